#include "analyzer/db/sandbox.h"

#include "common/base/util.h"

static bool pragma_only_reads(const char *name)
{
	static const char *const names[] = {
		"table_info",  "table_xinfo",	"table_list",	   "index_list",  "index_info",
		"index_xinfo", "function_list", "integrity_check", "quick_check",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcasecmp(name, names[i]))
			return true;
	return false;
}

int sandbox_authorize(void *context, int action, const char *first, const char *second,
		      const char *schema, const char *trigger)
{
	(void)context;
	(void)trigger;
	switch (action) {
	case SQLITE_SELECT:
	case SQLITE_READ:
	case SQLITE_FUNCTION:
	case SQLITE_RECURSIVE:
	case SQLITE_TRANSACTION:
		return SQLITE_OK;
	case SQLITE_PRAGMA:
		return pragma_only_reads(first) || (!second && !strcasecmp(first, "user_version"))
			       ? SQLITE_OK
			       : SQLITE_DENY;
	case SQLITE_UPDATE:
		/*
		 * SQLite asks for this when a function such as json_each is first used as a table.
		 * Defensive mode still refuses a real update.
		 */
		if (!strcmp(first, "sqlite_master"))
			return SQLITE_OK;
		break;
	}
	return schema && !strcmp(schema, "temp") ? SQLITE_OK : SQLITE_DENY;
}

void sandbox_enter(sqlite3 *db)
{
	sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
	sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
	sqlite3_set_authorizer(db, sandbox_authorize, NULL);
}
