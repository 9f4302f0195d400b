/* Applies suppression rules to the `causes` table. */
#pragma once

#include "analyzer/db/query.h"
#include "analyzer/db/settle.h"
#include "analyzer/suppress/rules.h"

typedef VEC(struct excuse) excuse_vec;

/*
 * Appends an excuse, which points into RULES, for each cause that a rule matches; the first such
 * rule has it. Notes in each rule how it was used. The parameters :open and :bystanders say which
 * causes count.
 */
void rules_match(rule_vec *rules, struct database *database, excuse_vec *excuses);
