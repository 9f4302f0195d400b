/* What the agent does when the host allocates, reallocates or frees memory. */
#pragma once

#include "collector/agent/operand.h"

HOT bool is_heap_hook(enum probe_kind kind)
{
	return kind >= HOOK_FREE && kind <= HOOK_FREE_CHAIN;
}

void heap_hook_run(const struct firing *firing);
