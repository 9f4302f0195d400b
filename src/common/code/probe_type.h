/* A tracked type as the agent knows it: where its count lies, and how to read that. */
#pragma once

#include "common/machine/operand.h"
#include "common/trace/format.h"

/* What the agent needs to know of a type. */
struct probe_type {
	int64_t immortal_min, immortal_max; /* counts that mark an object as never counted */
	uint64_t tag_root;  /* if not 0, only objects whose tag descends from this one */
	struct operand tag; /* for TYPE_TAGGED */
	int32_t count_offset;
	uint32_t flags;	     /* enum type_flag */
	uint8_t count_width; /* bytes; 0 without a count */
	uint8_t count_shift, count_bits;
	bool is_signed;
	bool is_negated;      /* it counts downwards from 0, as GLib's grefcount does */
	uint8_t handle_width; /* bytes, for TYPE_HANDLE */
	uint8_t verification; /* enum verification */
	uint8_t count_bias;   /* added to what is stored: 1 where 0 means one owner */
};

/* The count in WORD, the count_width bytes at count_offset. */
static inline int64_t probe_type_count(const struct probe_type *type, uint64_t word)
{
	unsigned spare = 64 - type->count_bits;

	word = ((word >> type->count_shift) + type->count_bias) << spare;
	word = type->is_signed ? (uint64_t)((int64_t)word >> spare) : word >> spare;
	return (int64_t)(type->is_negated ? -word : word);
}
