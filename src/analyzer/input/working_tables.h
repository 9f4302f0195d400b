/* Makes a stored database one on which each file of schema/reports/ runs by itself. */
#pragma once

#include "analyzer/db/query.h"

/* DATABASE is writable and has its findings. Returns 0, or -1 after reporting. */
int working_tables_store(struct database *database);
