/* Finds the roots among the objects that a library has lost sight of and has references to. */
#pragma once

#include "analyzer/blame/holders/holders.h"

/* Changes the holders of the OUTSTANDING. `is_reached` and `is_users` must have been set. */
void orphans_settle(struct holders *holders, struct span outstanding);
