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

	/* The survey fills these. The first five are numbers of instructions. */
	uint32_t sets, increments, decrements, other_changes, helper_calls;
	struct put_habits {
		uint32_t tested;     /* puts after which the code acts on the last reference */
		uint32_t zero_based; /* those of them whose last reference is a count of 0 */
		uint32_t final;	     /* those after which it destroys the object */
		uint8_t shift;	     /* the smallest of them subtracts 1 << shift */
		uint8_t flags_from;  /* the lowest bit above the count that they ignore, or 0 */
	} puts;
	bool has_typed_write, has_typed_put; /* as opposed to those that casts.c gives it */
	bool is_indexed;		     /* it is written as an element of an array */
	bool has_stand_in; /* its puts are made through a struct that begins alike */
	bool has_cast_offset;
	int32_t cast_offset; /* from the pointer that an untyped put is given */
	bool stores_one;     /* some store sets the whole word to 1 */
	bool starts_at_one;  /* some store sets the count to 1, given its flags and bias */
	bool is_length;	     /* it indexes an array, or bounds a loop */
	bool is_freed_after_decrement; /* by the allocator itself */
	bool is_destroyed_after_decrement;
	u32_vec destructors, constructors; /* vaddrs of guesses */

	uint16_t type;	 /* in the plan, or 0 if it is not tracked as one type */
	bool is_claimed; /* by a spec; if `type` is 0, several of the spec's types share it */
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
/* Whether it is a library's count and so is not tracked. Call it once the survey is done. */
bool counter_is_of_library(const struct counter *counter);
/*
 * Finds the headers (see counter.c) among the surveyed structs. If there is one, this forgets all
 * counters and returns true, and the survey must be made again.
 */
bool counters_find_headers(struct counters *counters);
void counters_fini(struct counters *counters);
