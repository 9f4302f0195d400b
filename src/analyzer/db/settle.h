/* From causes to findings, once suppressions and filters have said which causes do not count. */
#pragma once

#include <sqlite3.h>

#include "common/base/util.h"

/* A cause that does not count. */
struct excuse {
	int64_t cause_id;
	const char *rule; /* the suppression as people should see it; NULL for a filter */
};

struct settle_options {
	const struct excuse *excuses;
	size_t excuse_count;
	const char *skip;     /* an extended regular expression for more wrappers, or NULL */
	bool with_open;	      /* blame what was alive in processes that did not exit */
	bool with_bystanders; /* and in processes with none of the user's code */
};

/*
 * Makes the tables and views of views.sql. If DB has them already they are made in its temporary
 * schema, where they hide the stored ones, so DB may be read-only. What only excused causes keep
 * alive drops out with them. Returns 0, or -1 after reporting.
 */
int settle(sqlite3 *db, const struct settle_options *options);

/* Whether DB has the tables of views.sql stored. */
bool database_is_settled(sqlite3 *db);
