/* Suppression files, parsed. refcnt-suppressions(5) describes the syntax. */
#pragma once

#include "common/base/vec.h"

enum {
	RULES_MAX_FILE_SIZE = 16 << 20,
	RULE_MAX_TERMS = 64,
};

enum finding_kind {
	KIND_LEAK,
	KIND_CYCLE,
	KIND_OVER_RELEASE,
	KIND_USE_AFTER_FREE,
	KIND_FREED_WHILE_HELD,
};

/* Sets of kinds, as kind_bit gives them. */
enum {
	LEAK_KINDS = 1 << KIND_LEAK | 1 << KIND_CYCLE,
	IMBALANCE_KINDS =
		1 << KIND_OVER_RELEASE | 1 << KIND_USE_AFTER_FREE | 1 << KIND_FREED_WHILE_HELD,
};

enum term_key {
	TERM_TYPE,
	TERM_FUNCTION,
	TERM_OWNER,
	TERM_OWNER_MODULE,
	TERM_FROM,
	TERM_CALLER,
	TERM_ENTRY,
	TERM_CALLEE,
	TERM_BIRTH,
	TERM_KEEPS,
	TERM_FILE,
	TERM_MODULE,
	TERM_GLOBAL,
	TERM_TAKER,
	TERM_MAKER,
	TERM_REACHED,
	TERM_KIND,
	TERM_MAX, /* these three are in the order of enum bound_kind */
	TERM_MAX_REFS,
	TERM_MAX_PER_LINE,
	TERM_LEAK,	/* LeakSanitizer's */
	TERM_UNCHECKED, /* accepts a gap in what was checked, and excuses no finding */
};

struct term {
	char *glob;	/* for fnmatch; a LeakSanitizer pattern is translated */
	int64_t number; /* for TERM_KEEPS */
	enum term_key key;
	bool is_negated;
	bool is_literal; /* the glob has no wildcard */
};

enum bound_kind {
	BOUND_OBJECTS,	  /* in a process */
	BOUND_REFERENCES, /* in a process */
	BOUND_LINE,	  /* objects on one blamed line of a process */
	BOUND_COUNT,
};

struct bound {
	bool is_given;
	int64_t limit;
	int64_t peak; /* the most that the rule matched; matching sets it, even with no limit */
};

struct rule {
	char *origin; /* the file or preset */
	char *text;   /* as written, without its comment */
	uint32_t line;
	bool is_preset;
	unsigned kinds; /* those it can excuse, as kind_bit gives them */
	struct bound bounds[BOUND_COUNT];
	VEC(struct term) terms;

	/* Matching sets these. */
	bool has_matched; /* something, if only what an earlier rule had excused already */
	int64_t objects;  /* that it excused */
	bool excess;	  /* somewhere it matched more than a bound allows */
};

typedef VEC(struct rule) rule_vec;

static inline bool rule_accepts_gaps(const struct rule *rule)
{
	return rule->terms.count && rule->terms.items[0].key == TERM_UNCHECKED;
}

/* Appends the rules in TEXT, or returns -1 after naming the line at fault. */
int rules_parse(rule_vec *rules, const char *origin, const char *text, bool is_preset);
void rules_fini(rule_vec *rules);

/* A bit for each kind of finding; 0 for an unknown one. */
unsigned kind_bit(const char *kind);

/* The term "KEY:NAME", written so that it matches NAME literally. malloc'd. */
char *term_format(enum term_key key, const char *name);
