/* Growable arrays. A zeroed vec is empty; growing one moves its items. */
#pragma once

#include "common/base/util.h"

#define VEC(type)                       \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))

#define vec_reserve(vec, wanted)                                                              \
	do {                                                                                  \
		size_t wanted_ = (wanted);                                                    \
		if (wanted_ > (vec)->capacity) {                                              \
			(vec)->capacity = MAX(wanted_, MAX((vec)->capacity * 2, 4));          \
			(vec)->items =                                                        \
				xrealloc((vec)->items, (vec)->capacity * vec_item_size(vec)); \
		}                                                                             \
	} while (0)

#define vec_push(vec, ...)                                       \
	do {                                                     \
		__typeof__(*(vec)->items) pushed_ = __VA_ARGS__; \
		vec_reserve(vec, (vec)->count + 1);              \
		(vec)->items[(vec)->count++] = pushed_;          \
	} while (0)

/* Sets the count; new items are zeroed. */
#define vec_resize(vec, size)                                                \
	do {                                                                 \
		size_t size_ = (size);                                       \
		vec_reserve(vec, size_);                                     \
		if (size_ > (vec)->count)                                    \
			memset((vec)->items + (vec)->count, 0,               \
			       (size_ - (vec)->count) * vec_item_size(vec)); \
		(vec)->count = size_;                                        \
	} while (0)

#define vec_append(vec, source, length)                                                            \
	do {                                                                                       \
		size_t length_ = (length);                                                         \
		vec_reserve(vec, (vec)->count + length_);                                          \
		if (length_)                                                                       \
			memcpy((vec)->items + (vec)->count, source, length_ * vec_item_size(vec)); \
		(vec)->count += length_;                                                           \
	} while (0)

#define vec_sort(vec, comparison)                                                          \
	do {                                                                               \
		if ((vec)->count > 1)                                                      \
			qsort((vec)->items, (vec)->count, vec_item_size(vec), comparison); \
	} while (0)

/* The number of leading items for which BEFORE, an expression of the pointer `it`, holds. */
#define vec_partition(vec, before)                                  \
	({                                                          \
		size_t low_ = 0, high_ = (vec)->count;              \
		while (low_ < high_) {                              \
			size_t middle_ = low_ + (high_ - low_) / 2; \
			__auto_type it = &(vec)->items[middle_];    \
			if (before)                                 \
				low_ = middle_ + 1;                 \
			else                                        \
				high_ = middle_;                    \
		}                                                   \
		low_;                                               \
	})

#define vec_last(vec) (&(vec)->items[(vec)->count - 1])

#define vec_for_each(item, vec) \
	for (__auto_type item = (vec)->items; item && item < (vec)->items + (vec)->count; item++)

#define vec_fini(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

/* The items are a vec's first member. */
#define auto_vec auto_free

typedef VEC(uint8_t) byte_vec;
typedef VEC(uint32_t) u32_vec;
typedef VEC(uint64_t) u64_vec;
typedef VEC(char *) string_vec;

/* Frees the strings too. */
static inline void string_vec_fini(string_vec *strings)
{
	vec_for_each(string, strings)
		free(*string);
	vec_fini(strings);
}
