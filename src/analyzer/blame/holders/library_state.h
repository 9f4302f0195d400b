/*
 * A library's state is the objects that it keeps for the life of the process: registries, caches
 * and singletons. Presets suppress them, and with them whatever they seem to hold, so a stale or
 * borrowed pointer in one must not pass for the holder of a leak.
 */
#pragma once

#include "analyzer/blame/holders/holders.h"

enum library_use {
	LIBRARY_OBJECT = 1,
	LIBRARY_INDEX, /* it owns nothing that it points at */
};

/* Sets `makes_global` on sites. */
void library_state_mark_births(struct blame *blame);
/* Fills holders->library_state, once by_address is complete. */
void library_state_find(struct holders *holders, const struct trace_process *process);
/* The module that made subject ID if that is part of its state, or else 0. */
uint32_t library_state_module(const struct holders *holders, uint32_t id);
