/* Keeps the host's signal handlers out of the agent's slow paths. */
#pragma once

#include <signal.h>

#include "collector/protocol/sys.h"

/* Blocks every signal in this thread, and returns the mask that it had. */
static inline uint64_t signals_block(void)
{
	uint64_t all = ~0ULL, old = 0;

	sys(rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof(all));
	return old;
}

static inline void signals_restore(const uint64_t *mask)
{
	sys(rt_sigprocmask, SIG_SETMASK, mask, 0, sizeof(*mask));
}

/* Until the end of the scope, no handler of the host can find the agent half-way. */
#define WITHOUT_SIGNALS \
	__attribute__((cleanup(signals_restore), unused)) uint64_t saved_mask = signals_block()
