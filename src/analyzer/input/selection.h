/* Which causes count: the user's filters and suppressions, applied to a loaded database. */
#pragma once

#include "analyzer/cli/options.h"
#include "analyzer/db/query.h"
#include "analyzer/suppress/rules.h"

/* Appends the rules of the files that OPTIONS names. */
int selection_read_rules(const struct options *options, rule_vec *rules);

/* Changes with whatever changes the findings. 0 if nothing departs from the defaults. */
uint64_t selection_hash(const struct options *options, const rule_vec *rules);

/* Runs filter.sql, appends the presets' rules to RULES, and has the findings made. */
int selection_apply(struct database *database, const struct options *options, rule_vec *rules);
