/*
 * Guesses the holders that no pointer shows: from where such references are normally released, from
 * the library call that made both objects, or from the container that the source names.
 */
#pragma once

#include "analyzer/blame/holders/holders.h"

/* Gives a holder to those of the lost references in OUTSTANDING that habit accounts for. */
void unseen_holders_guess(struct holders *holders, struct span outstanding);
