/* The memory of a process that is waiting at its exit, read through its agent. */
#pragma once

#include "collector/scan/exiting_process.h"
#include "common/base/map.h"

struct remote_cache {
	struct map blocks; /* by address */
	struct remote_block *last;
};

struct remote {
	const struct exiting_process *process;
	bool is_gone; /* it died or stopped answering, so every read fails */
	struct remote_cache memory, heap_map;
};

/* Has the agent carry out a command. NULL if the process is gone. */
const struct exit_message *remote_ask(struct remote *remote, enum exit_command command,
				      uint64_t address);
/* False if the aligned word at ADDRESS cannot be read. */
bool remote_word(struct remote *remote, uint64_t address, uint64_t *word);
/* The aligned word of the heap map that includes ADDRESS's byte. */
uint64_t remote_heap_map_word(struct remote *remote, uint64_t address);
void remote_fini(struct remote *remote);
