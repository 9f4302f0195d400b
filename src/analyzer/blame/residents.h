/*
 * Residents are the objects that a library keeps for the life of the process: registries, caches
 * and singletons. Presets suppress them, and with them whatever they seem to hold, so a stale or
 * borrowed pointer in a resident must not pass for the holder of a leak.
 */
#pragma once

#include "analyzer/blame/holders.h"

enum residence {
	RESIDENT = 1,
	RESIDENT_INDEX, /* it owns nothing that it points at */
};

/* Sets `makes_global` on sites. */
void residents_mark_births(struct blame *blame);
/* Fills holders->residents, once by_address is complete. */
void residents_find(struct holders *holders, const struct trace_process *process);
/* The module that made subject ID if that is a resident, or else 0. */
uint32_t resident_module(const struct holders *holders, uint32_t id);
