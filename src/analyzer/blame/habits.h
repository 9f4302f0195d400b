/*
 * Guesses the holders that no pointer shows: from where such references are normally released, from
 * the library call that made both objects, or from the container that the source names.
 */
#pragma once

#include "analyzer/blame/holders.h"

/* Gives a holder to those lost REMNANTS that habit accounts for. */
void habits_apply(struct holders *holders, struct span remnants);
