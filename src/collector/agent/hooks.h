/* What the agent does when the host calls certain functions of libc and the loader. */
#pragma once

#include "collector/agent/agent.h"

/* Whether a hook runs even in a process that has nothing to track, as those for exec must. */
HOT bool hook_runs_always(enum probe_kind kind)
{
	return kind >= HOOK_ALWAYS;
}

/* REGISTERS are those at the hooked function or instruction. A hook may change its arguments. */
void hook_run(enum probe_kind hook, struct registers *registers);
