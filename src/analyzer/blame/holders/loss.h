/* Where a reference was lost, and how likely it is that a cause has the right line. */
#pragma once

#include "analyzer/blame/holders/causes.h"

/*
 * Moves the blame for the leaks from cause FIRST on into a callee that can drop the reference,
 * where the caller is seen to take care of those that other callees give it.
 */
void losses_attribute(struct blame *blame, uint32_t first);

/* Sets `lost_node`, `holder` and `certainty` in every cause. */
void losses_describe(struct blame *blame);

/* The evidence that CAUSE has the wrong line, as the logarithm of the odds times ten. */
void score_doubt(struct score *score, const struct blame *blame, const struct root_cause *cause);
