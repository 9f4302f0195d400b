/* The bounds of the blocks that an exiting process has in use, from its agent's heap map. */
#pragma once

#include "collector/scan/remote.h"

struct extent {
	uint64_t start, end;
};

/* The allocation that begins at START. False if none that is in use does. */
bool allocation_at(struct remote *remote, uint64_t start, struct extent *block);
/* The same for an ADDRESS that may lie a little way into it. */
bool allocation_around(struct remote *remote, uint64_t address, struct extent *block);
