/* Passes the signals that refcnt-collect gets on to the command. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Catches every signal from now on. All are blocked on entry, and none on return. Each one raises
 * BELL, so that a futex wait on it cannot sleep through the signal.
 */
void signals_start(pid_t command_pid, _Atomic uint32_t *bell);
/* The command has been waited for, so its pid may be another's and must get no more signals. */
void signals_forget_command(void);
/* Ends the helper process that signals_start made. */
void signals_end(void);

/* Whether SIGCHLD has come since the last call. */
bool signals_take_sigchld(void);
/* Whether a signal that came after the command's end has asked the run to end. */
bool signals_were_interrupted(void);

/* Whether the kernel sends SIGNAL to a process for something that the process itself has done. */
bool signal_is_fault(int signal);
