/* The functions that each processor has in assembly, in its entry.S. */
#pragma once

#include <stdint.h>

/* Trampolines call these. The first saves the registers, calls probe_fire and restores them. */
void probe_entry(void);
/* The same, but it returns at once in a process that has nothing to track. */
void probe_entry_if_tracking(void);
/* Makes a constructor's tail call as a plain call, which returns to tail_call_return. */
void tail_call(void);
void tail_call_return(void);

/* Where the agent's signal handler returns to. It calls rt_sigreturn. */
void signal_return(void);

/*
 * Calls FUNCTION on another stack, where it may use vector registers. The host's are saved in the
 * top VECTOR_SAVE_SIZE bytes, which must be zeros the first time. CPU_FEATURES are the channel's.
 */
void call_on_stack(void (*function)(void *), void *argument, void *stack_top,
		   uint32_t cpu_features);
