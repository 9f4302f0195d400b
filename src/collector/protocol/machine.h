/* Chooses the processor, for what the agent and refcnt-collect both need. */
#pragma once

#if defined(__x86_64__)
#include "collector/protocol/x86_64/processor.h"
#else
#error "refcnt has not been ported to this processor"
#endif
