/* The files at the top of schema/, which are built into the program. */
#pragma once

#include "analyzer/db/query.h"

enum {
	SCHEMA_APPLICATION_ID = 0x52434e54, /* "RCNT" */
	SCHEMA_VERSION = 2,
};

extern const char schema_views[], schema_balances[], schema_settle[], schema_from_version_1[];

/* Makes the tables that a load fills, in an empty database. Returns 0, or -1 after reporting. */
int schema_create_tables(struct database *database);

/*
 * Runs each CREATE statement of SCRIPT in the temporary schema, in place of any earlier run. What
 * it makes hides what DB has stored under the same names. Returns 0, or -1 after reporting.
 */
int schema_create_temporary(sqlite3 *db, const char *script);
