/*
 * Learns how a program's gets and puts go together, from a sample of its objects: pairs them with
 * what is known, counts the pairs, and does so again with those counts.
 */
#pragma once

#include "analyzer/blame/match.h"

/* HEALTHY objects died properly; FAULTY ones are still alive, or had an imbalance. */
void study(struct match *match, const history_vec *healthy, const history_vec *faulty);
