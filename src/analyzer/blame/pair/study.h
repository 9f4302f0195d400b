/*
 * Learns how a program's gets and puts go together, from a sample of its objects: pairs them with
 * what is known, counts the pairs, and does so again with those counts.
 */
#pragma once

#include "analyzer/blame/pair/match.h"

/* HEALTHY objects died properly; FAULTY ones are still alive, or had an imbalance. */
void study(struct match *match, const history_vec *healthy, const history_vec *faulty);

/* Moves the blame for PUT out of the functions that consume their argument by design. */
void study_put_owner(struct model *model, uint32_t put);
