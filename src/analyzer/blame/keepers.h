/*
 * A function can return only one reference. If every call that seems to hand on one goes on to
 * hand on a second to the same object, as a find-or-create does, then it keeps the first. The
 * source says as much where it is at hand; this finds it from the events.
 */
#pragma once

#include "analyzer/blame/model.h"

/* Adds to model.owners.keepers, after which the sites need resolving again. */
void keepers_find(struct model *model, const history_vec *healthy, const history_vec *faulty);

/*
 * Makes a doubtful wrapper the owner if all its callers, and more than one, lose references through
 * it: one bug is likelier than several. LOSING has the sites that lost any.
 */
void keepers_recall(struct model *model, const struct map *losing);
