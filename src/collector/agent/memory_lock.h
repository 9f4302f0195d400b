/* Stands in for mlockall(), so that it locks the host's memory and not the agent's. */
#pragma once

#include "collector/agent/agent.h"

/* Returns whether the work is done. If not, the host's own call is to go on. */
bool memory_lock_all(uint32_t flags);
