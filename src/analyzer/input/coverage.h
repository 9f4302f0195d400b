/* What a verdict covers and what it leaves out, read once for whichever format prints it. */
#pragma once

#include "analyzer/input/input.h"

/* A row of gaps.sql. */
struct gap_row {
	char *kind, *subject, *text;
	bool is_barring;  /* it rules out a clean verdict */
	bool is_accepted; /* by an `unchecked:` rule */
};

struct coverage {
	string_vec types, modules; /* that were checked */
	VEC(struct gap_row) gaps;
	string_vec filters; /* the options of either command that narrow the verdict, as typed */
	bool is_idle;	    /* the user's code caused no event itself */
	int64_t bystanders; /* processes that had events, and are left out */
};

void coverage_read(struct coverage *coverage, struct input *input);
void coverage_fini(struct coverage *coverage);

/* The suppression rule that accepts GAP, malloc'd. */
char *gap_rule(const struct gap_row *gap);
