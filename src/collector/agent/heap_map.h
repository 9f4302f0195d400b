/* The agent's side of the heap map, which collector/protocol/heap_map.h describes. */
#pragma once

#include "collector/agent/shadow.h"
#include "collector/protocol/heap_map.h"

void heap_map_add(uint64_t block, uint64_t size);
void heap_map_remove(uint64_t block);
/* In bytes, rounded up to words. 0 if no block is known to begin there. */
uint64_t heap_map_size(uint64_t block);
/* Copies READ_SIZE bytes of the map, from that of ADDRESS on. False if they would all be 0. */
bool heap_map_copy(uint64_t address, uint8_t *to);
