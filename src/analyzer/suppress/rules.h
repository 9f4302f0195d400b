/* Suppression files, parsed. refcnt-suppressions(5) describes the syntax. */
#pragma once

#include "common/vec.h"

enum {
	RULES_MAX_FILE_SIZE = 16 << 20,
	RULE_MAX_TERMS = 64,
};

enum term_key {
	TERM_TYPE,
	TERM_FUNCTION,
	TERM_OWNER,
	TERM_FILE,
	TERM_MODULE,
	TERM_GLOBAL,
	TERM_KIND,
	TERM_MAX,
	TERM_LEAK, /* LeakSanitizer's */
};

struct term {
	char *glob; /* for fnmatch; a LeakSanitizer pattern is translated */
	enum term_key key;
};

struct rule {
	char *origin; /* the file or preset */
	char *text;   /* as written, without its comment */
	uint32_t line;
	bool is_preset;
	int64_t max; /* objects in a process; -1 for any number */
	VEC(struct term) terms;

	/* Matching sets these. */
	bool has_matched; /* even if only what an earlier rule had excused */
	int64_t objects;  /* that it excused */
	int64_t excess;	  /* the most objects in a process where they were more than `max` */
};

typedef VEC(struct rule) rule_vec;

/* Appends the rules in TEXT, or returns -1 after naming the line at fault. */
int rules_parse(rule_vec *rules, const char *origin, const char *text, bool is_preset);
void rules_fini(rule_vec *rules);

/* Whether RULE can excuse a finding of this KIND. */
bool rule_covers(const struct rule *rule, const char *kind);
/* Whether it can excuse any kind of leak, or else any kind of imbalance. */
bool rule_covers_any(const struct rule *rule, bool of_leaks);

/* The term "KEY:NAME", written so that it matches NAME literally. malloc'd. */
char *term_format(enum term_key key, const char *name);
