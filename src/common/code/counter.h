/*
 * Integer members that might be reference counts, and what the code does with each. A count inside
 * a wrapper such as refcount_t or std::atomic belongs to the struct around the wrapper.
 */
#pragma once

#include "common/code/ctype.h"
#include "common/code/probe_type.h"
#include "common/code/vocabulary.h"

struct counter {
	char *owner;  /* the struct's or class's name */
	char *member; /* as a spec would name it */
	struct ctype *record;
	struct probe_type layout;
	enum name_rank rank;
	bool is_wrapped; /* so code that knows only the wrapper may change it */
	bool is_bit_field;
	char *derived; /* the class that a CRTP base stands for, or NULL */

	bool is_declared_by_library;
	bool has_own_heir; /* a class of the user's inherits it */

	/* The survey fills these. */
	uint32_t sets, increments, decrements, other_changes, hints;
	struct put_habits {
		uint32_t tested;     /* puts after which the code acts on the last reference */
		uint32_t zero_based; /* those of them for which that is 0 */
		uint32_t final;	     /* those after which it destroys the object */
		uint8_t shift;	     /* the least of them subtracts 1 << shift */
		uint8_t flags_from;  /* the lowest bit above the count that they ignore, or 0 */
	} puts;
	bool has_typed_write, has_typed_put; /* as opposed to those that casts.c gives it */
	bool is_indexed;		     /* it is written as an element of an array */
	bool has_stand_in; /* its puts are made through a struct that begins alike */
	bool has_cast_offset;
	int32_t cast_offset; /* from the pointer that an untyped put is given */
	bool stores_one;     /* as the whole word; starts_at_one knows of flags and the bias */
	bool starts_at_one;
	bool is_length;		       /* it indexes an array, or bounds a loop */
	bool is_freed_after_decrement; /* by the allocator itself */
	bool is_destroyed_after_decrement;
	u32_vec destructors, constructors; /* vaddrs of guesses */

	uint16_t type;	 /* in the plan, or 0 if it is not tracked as one type */
	bool is_claimed; /* by a spec; without a type, it is shared by several */
};

typedef VEC(struct counter *) counter_vec;

enum scalar_kind {
	SCALAR_UNKNOWN,
	SCALAR_OTHER,
	SCALAR_INTEGER, /* no member of anything, as far as is known */
	SCALAR_WRAPPED, /* in a wrapper whose owner is not known */
	SCALAR_COUNTER,
};

/* What lies at some offset in a type. */
struct scalar {
	struct counter *counter;
	struct ctype *pointee;
	uint32_t offset, size;
	enum scalar_kind kind;
	bool is_in_array;
};

struct counters {
	struct ctypes *types;
	counter_vec all;
	struct map by_name;
	VEC(struct scalar) scalars;
	struct map by_place;
	struct map embedded; /* by name: small structs that were seen as members of others */
	VEC(struct count_header {
		const char *name;
		uint32_t count_offset;
	})
	headers;
};

struct scalar scalar_find(struct counters *counters, struct ctype *type, int64_t offset);
/* The TYPE of a global VARIABLE; in a box with its name, if that suggests a table of counts. */
struct ctype *global_type_box(struct counters *counters, Dwarf_Die *variable, struct ctype *type);
/* For a count in no struct, OFFSET bytes into what FUNCTION allocates. COUNTERS owns it. */
struct counter *counter_new_bare(struct counters *counters, Dwarf_Die *function, int32_t offset,
				 unsigned width);
/* Whether it is a system library's business, once the survey is done. */
bool counter_is_of_library(const struct counter *counter);
/*
 * A header is a wrapper that has more than the count, such as a release function. Only a survey
 * tells it from an object. If there is one, this forgets all counters for a second survey.
 */
bool counters_find_headers(struct counters *counters);
void counters_fini(struct counters *counters);
