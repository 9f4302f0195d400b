/* The agent's own memory, which counts against none of the host's limits. */
#pragma once

#include <sys/mman.h>

#include "collector/agent/agent.h"

static inline size_t page_round(size_t size)
{
	return (size + PAGE - 1) & -PAGE;
}

/* Zeroed memory that costs nothing until it is touched. NULL after counting a loss. */
void *memory_map(size_t size);
void memory_unmap(void *table, size_t size);
