/*
 * From the histories of objects to the causes of their leaks and imbalances. docs/blame.md explains
 * the method. The loader fills `model.sites`, `subjects`, `healthy` and `last_deaths` in a struct
 * blame, and blame_run fills the rest.
 */
#pragma once

#include "analyzer/blame/holders/causes.h"

void blame_init(struct blame *blame);
void blame_fini(struct blame *blame);

/* Returns -1 if `progress` stopped it. */
int blame_run(struct blame *blame);

/* Learns how the gets and puts go together, unless that has been done. */
void blame_study(struct blame *blame);
