/*
 * Divides the live objects of a process into causes and consequences. A reference without a holder
 * is a cause. So is a ring of holders that nothing else keeps alive. Every other object gets the
 * cause of the nearest object that holds it.
 */
#pragma once

#include "analyzer/blame/holders/causes.h"

/* POINTERS lead from each of the subjects to those that it points at. */
void roots_find(struct blame *blame, const struct graph *pointers, struct span outstanding);
