/* Chooses the processor. */
#pragma once

#if defined(__x86_64__)
#include "common/machine/x86_64/registers.h"
#else
#error "refcnt has not been ported to this processor"
#endif
