/* The rows of any statement, as aligned text, JSON or CSV. Memory does not grow with the rows. */
#pragma once

#include "analyzer/db/query.h"
#include "analyzer/render/emit.h"

/* Prints every row in the output's syntax; in JSON, as an array of objects. Returns how many. */
int64_t table_print(struct output *out, struct query *query);

/* The current row as a JSON object's members, without the braces. */
void table_print_members(struct output *out, const struct query *query);
