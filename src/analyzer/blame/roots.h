/*
 * Divides the live objects of a process into causes and consequences. A reference without a holder
 * is a cause. So is a ring of holders that nothing else keeps alive. Every other object gets the
 * cause of the nearest object that holds it.
 */
#pragma once

#include "analyzer/blame/blame.h"

void roots_find(struct blame *blame, struct span subjects, struct span remnants);
