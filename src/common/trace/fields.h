/* Writing and reading the numbers and strings of records, definitions and cached plans. */
#pragma once

#include "common/base/vec.h"
#include "common/trace/format.h"

/* Every read of untrusted bytes goes through one. Past the end, it yields zeros and turns bad. */
struct fields {
	const uint8_t *at, *end;
	bool is_bad;
};

static inline struct fields fields_of(const void *bytes, size_t size)
{
	return (struct fields){ bytes, (const uint8_t *)bytes + size, false };
}

static inline bool fields_left(const struct fields *fields)
{
	return !fields->is_bad && fields->at < fields->end;
}

static inline uint64_t field_number(struct fields *fields)
{
	uint64_t value = 0;

	for (int shift = 0; shift < 64 && fields->at < fields->end; shift += 7) {
		uint8_t byte = *fields->at++;

		value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return value;
	}
	fields->is_bad = true;
	return 0;
}

/* A number that must be less than LIMIT, such as an index. */
static inline uint32_t field_below(struct fields *fields, uint64_t limit)
{
	uint64_t value = field_number(fields);

	if (value < limit)
		return (uint32_t)value;
	fields->is_bad = true;
	return 0;
}

/* The next SIZE bytes, as fields of their own. */
static inline struct fields field_slice(struct fields *fields, uint64_t size)
{
	if (size > (size_t)(fields->end - fields->at)) {
		fields->is_bad = true;
		size = 0;
	}
	fields->at += size;
	return fields_of(fields->at - size, size);
}

static inline struct fields field_bytes(struct fields *fields)
{
	return field_slice(fields, field_number(fields));
}

/* Returns it malloc'd. */
static inline char *field_string(struct fields *fields)
{
	struct fields text = field_bytes(fields);

	return xmemdup(text.at, text.end - text.at, text.end - text.at + 1);
}

static inline void field_write_number(byte_vec *out, uint64_t value)
{
	vec_reserve(out, out->count + VARINT_MAX);
	out->count = varint_write(out->items + out->count, value) - out->items;
}

static inline void field_write_bytes(byte_vec *out, const void *bytes, size_t size)
{
	field_write_number(out, size);
	vec_append(out, bytes, size);
}

static inline void field_write_string(byte_vec *out, const char *string)
{
	field_write_bytes(out, string, strlen(string));
}
