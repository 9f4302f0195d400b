/*
 * What names suggest. These only nominate: the code must then treat a member as a count, and the
 * analyzer checks that it behaved as one.
 */
#pragma once

#include <stdbool.h>

enum {
	NAME_WORDS_SIZE = 128
};

/*
 * Writes NAME, which may be NULL, in lower case with a space around each word. Digits and template
 * arguments are dropped: "getRef_count2<int>" gives " get ref count ".
 */
void name_words_split(const char *name, char words[NAME_WORDS_SIZE]);
/*
 * Whether NAME, split in that way, contains one of PHRASES, which are separated by commas. A space
 * stands for the edge of a word: " ref ,cnt " matches "obj_ref" and "usecnt", but not "prefix".
 */
bool name_has_phrase(const char *name, const char *phrases);

enum name_rank {
	NAME_UNRELATED,
	NAME_POSSIBLE, /* users, holds, count */
	NAME_LIKELY,   /* refs, ref */
	NAME_SURE,     /* refcnt, use_count */
};

/* Whether a name of this rank speaks of references, and not just of counting. */
static inline bool rank_says_references(enum name_rank rank)
{
	return rank == NAME_LIKELY || rank == NAME_SURE;
}

/* Each takes NULL, and snake_case and CamelCase alike. */
enum name_rank count_name_rank(const char *member);
bool is_count_name(const char *member);
/* nrefs, num_refs: how many references there are, to the object or else in it. */
bool is_quantity_name(const char *member);
bool is_length_name(const char *member);
/* A type whose whole purpose is to be a reference count: refcount_t, kref, gatomicrefcount. */
bool is_count_type_name(const char *type);
/* The same, or any atomic integer. */
bool is_wrapper_type_name(const char *type);
/* A small struct that may be embedded to give an object its count: struct ref, struct rc. */
bool is_header_type_name(const char *type);
/* A function that changes whichever count it is given the address of. */
bool is_count_helper_name(const char *function);
bool is_constructor_name(const char *function);
bool is_destructor_name(const char *function);
/* free, g_free or operator delete. */
bool is_deallocator_name(const char *function);
/* calloc, xcalloc, g_malloc0, kzalloc. */
bool is_zeroing_allocator_name(const char *function);
