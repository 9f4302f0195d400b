/* Several databases as one, so that a database is accepted wherever a trace is. */
#pragma once

#include "analyzer/db/query.h"

/* Makes the tables of tables.sql in WHOLE, which is empty. */
void combine_begin(struct database *whole);
/* Appends PART's rows, numbered after those already there. */
int combine_add(struct database *whole, struct database *part, bool with_events);
int combine_end(struct database *whole);
