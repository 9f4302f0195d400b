/* Finds a put too many that left no fault in the trace, because the program crashed first. */
#pragma once

#include "analyzer/blame/holders/causes.h"

/*
 * Whether the events of HISTORY before the one numbered END are better explained by a put too many,
 * which killed the object while one reference was still out. Returns by how much, or 0.
 */
int64_t early_death_margin(struct match *match, const struct object_history *history, uint64_t end);

/* Call it before the study. Makes a subject of the one among blame->last_deaths of each process
 * that died most plainly early. */
void early_deaths_find(struct blame *blame);
