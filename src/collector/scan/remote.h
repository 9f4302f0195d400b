/* The memory of a process that is waiting at its exit, read through its agent. */
#pragma once

#include "collector/recording/run.h"

struct remote_cache {
	struct map blocks; /* by address */
	struct remote_block *last;
};

struct remote {
	struct run *run;
	const struct run_process *process;
	uint32_t chunk;
	bool is_gone;
	struct remote_cache memory, heap_map;
};

/* Has the agent carry out a command. NULL if the process is gone. */
const struct exit_message *remote_ask(struct remote *remote, enum exit_command command,
				      uint64_t address);
/* False if the aligned word at ADDRESS cannot be read. */
bool remote_word(struct remote *remote, uint64_t address, uint64_t *word);
/* The aligned eight bytes of the heap map among which is that for ADDRESS. */
uint64_t remote_heap_map_word(struct remote *remote, uint64_t address);
/* Leaves the command that lets the process go on to end. */
void remote_fini(struct remote *remote);
