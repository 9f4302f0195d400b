/* What the agent does when the host calls certain functions of libc and the loader. */
#pragma once

#include "collector/agent/agent.h"

/* REGISTERS are those at the hooked function or instruction. A hook may change its arguments. */
void hook_run(enum probe_kind hook, struct registers *registers);
