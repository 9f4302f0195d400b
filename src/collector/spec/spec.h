/*
 * Spec files and presets, parsed: which types to track, and by which functions. See refcnt-spec(5).
 */
#pragma once

#include "collector/protocol/plan_image.h"
#include "common/base/vec.h"
#include "common/code/probe_type.h"

#define SPEC_SUFFIX ".spec"

enum {
	SPEC_MAX_SIZE = 1 << 20,
	/* Functions that a spec names for other reasons than an enum role. */
	ROLE_TAGS = ROLE_COUNT, /* registers a type with a run-time type system */
	ROLE_HOLDER,		/* takes a reference on behalf of its first argument */
	ROLE_KEEPER,		/* keeps its object for good */
	ROLE_HELPER,		/* changes whichever count its first argument points to */
	ROLE_DEALLOCATOR,	/* takes back memory, and with it whichever object lies there */
	ROLE_COMPLAINT,		/* tells the user of a mistake */
	SPEC_ROLE_COUNT,
};

/* The order of PROBE_TAG_*. */
enum tag_fact {
	FACT_NAME,
	FACT_PARENT,
	FACT_SIZE,
	FACT_PREFIX,
	/* 1 + the number of the bit, from the start of the object, that marks it as kept. */
	FACT_KEPT,
	FACT_COUNT,
};

/* Operands start from BASE_ARGUMENT + N, REG_RESULT for the result, BASE_OBJECT or BASE_NONE. */
struct spec_call {
	char *name;    /* may be a glob, or a qualified C++ name */
	unsigned role; /* enum role, or one of those above */
	int line;
	struct operand subject;		  /* the object, or the tag */
	struct operand facts[FACT_COUNT]; /* FACT_SIZE is also that of a new object */
	unsigned given_facts;		  /* a bit for each */
	struct condition conditions[MAX_CONDITIONS];
};

enum count_source {
	COUNT_INFERRED, /* used if get and put are seen to agree on one */
	COUNT_AUTO,	/* used if get is seen to change one */
	COUNT_GIVEN,	/* by `record` and `member`, by the offset, or by both */
	COUNT_ABSENT,
};

struct spec_type {
	char *name;
	const char *file; /* owned by the spec */
	int line, count_line;
	VEC(struct spec_call) calls;
	enum count_source count_source;
	char *record, *member;
	bool has_offset, has_bias;
	bool has_births_in_code;
	bool is_inlined;       /* the library's header changes the count in its users' code */
	char *required_symbol; /* the section applies only to modules that define it */
	struct probe_type layout;
	uint32_t size;
	struct condition leaf; /* an object that meets it holds no other */
	uint32_t kept_bit;     /* as FACT_KEPT; 0 for none */
};

struct spec_file {
	char *path;
	char *preset;	    /* its name, or NULL for a user's spec */
	bool is_on_request; /* it is used only when named */
	bool is_automatic;  /* nobody named it */
	VEC(struct spec_include {
		char *preset;
		int line;
	})
	includes;
};

struct spec {
	VEC(struct spec_type) types;
	VEC(struct spec_file) files;
	uint64_t hash; /* of all the text */
};

/* Adds the sections in TEXT. PRESET is NULL for a user's spec. Reports a mistake with its line. */
int spec_parse(struct spec *spec, const char *path, const char *preset, const char *text);
/* Removes the last file and its sections. */
void spec_drop_last(struct spec *spec);
void spec_fini(struct spec *spec);

/* The suppressions that lie beside PRESET, malloc'd, or NULL if it has none. */
char *spec_file_suppressions(const struct spec_file *preset);

/* Whether ROLE is an enum role, which the trace records, and not one that only specs have. */
static inline bool role_is_in_trace(unsigned role)
{
	return role < ROLE_COUNT;
}

static inline bool role_is_birth(unsigned role)
{
	return role == ROLE_NEW || role == ROLE_INIT;
}

/* Whether a function with ROLE serves objects of any type. */
static inline bool role_is_typeless(unsigned role)
{
	return role == ROLE_HELPER || role == ROLE_DEALLOCATOR || role == ROLE_COMPLAINT;
}

bool spec_has_role(const struct spec_type *type, unsigned role);
/* Whether the section names no type, only helpers that serve any. */
bool spec_is_helpers(const struct spec_type *type);
const char *role_name(unsigned role);
