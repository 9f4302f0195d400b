/*
 * Integer members that might be reference counts, and what the code does with each. A count inside
 * a wrapper such as refcount_t or std::atomic belongs to the struct around the wrapper.
 */
#pragma once

#include "collector/plan/ctype.h"
#include "collector/plan/vocabulary.h"
#include "collector/plan_image.h"
#include "collector/probe_type.h"

struct counter {
	char *owner;  /* the struct's or class's name */
	char *member; /* as a spec would name it */
	struct ctype *record;
	struct probe_type layout;
	enum name_rank rank;
	bool is_wrapped; /* so code that knows only the wrapper may change it */
	char *derived;	 /* the class that a CRTP base stands for, or NULL */

	struct ctype *heir; /* a class that inherits it, the user's own if there is one; or NULL */

	/* The survey fills these. */
	uint32_t sets, increments, decrements, other_changes, hints;
	bool starts_at_one;
	bool is_length;		       /* it indexes an array, or a loop runs it down */
	bool is_freed_after_decrement; /* by the allocator itself */
	bool is_destroyed_after_decrement;
	u32_vec destructors, constructors; /* vaddrs of guesses */

	uint16_t type;	 /* in the plan, or 0 if it is not tracked as one type */
	bool is_claimed; /* by a spec; without a type, it is shared by several */
};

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
	VEC(struct counter *) all;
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
/* Whether it is a system library's business, once the survey is done. */
bool counter_is_of_library(const struct counter *counter);
/*
 * A header is a wrapper that has more than the count, such as a release function. Only a survey
 * tells it from an object. If there is one, this forgets all counters for a second survey.
 */
bool counters_find_headers(struct counters *counters);
void counters_fini(struct counters *counters);
