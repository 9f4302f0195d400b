/* Corrects the holders of references that cross the boundary between a program and its libraries.
 */
#pragma once

#include "analyzer/blame/holders/holders.h"

/* Also sets `is_reached` and `is_users` on the subjects, and `is_users` on the OUTSTANDING. */
void boundary_apply(struct holders *holders, struct span outstanding);
