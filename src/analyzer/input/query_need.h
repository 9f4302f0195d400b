/* How much of a trace must be loaded for the user's own SQL. */
#pragma once

#include "analyzer/input/input.h"

/* The least that gives every statement of SQL the same rows as a full load would. */
enum need query_need(const char *sql);
