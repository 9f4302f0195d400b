/*
 * Chooses the processor, for the agent. A port supplies a folder with the same names as these
 * headers define, and the functions of entry.h in assembly.
 */
#pragma once

#if defined(__x86_64__)
#include "collector/agent/x86_64/frames.h"
#include "collector/agent/x86_64/host_registers.h"
#include "collector/agent/x86_64/instructions.h"
#include "collector/agent/x86_64/jumps.h"
#include "collector/agent/x86_64/kernel.h"
#else
#error "refcnt has not been ported to this processor"
#endif
