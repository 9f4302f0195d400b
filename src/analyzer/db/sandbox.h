/* Confines the user's own SQL: it may read everything, and write only temporary tables. */
#pragma once

#include <sqlite3.h>

/* Applies to every statement that DB prepares from now on. */
void sandbox_enter(sqlite3 *db);

/* The authorizer that sandbox_enter sets, for a stricter one to build on. */
int sandbox_authorize(void *context, int action, const char *first, const char *second,
		      const char *schema, const char *trigger);
