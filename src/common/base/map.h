/*
 * A hash table from integers to non-zero integers or pointers, inlined because the analyzer looks
 * one up per event. A zeroed map is empty. A value of 0 means absent.
 */
#pragma once

#include "common/base/util.h"

struct map_entry {
	uint64_t key;
	union {
		uint64_t value;
		void *pointer;
	};
};

struct map {
	struct map_entry *entries;
	size_t count, capacity; /* the capacity is 0 or a power of two */
};

void map_grow(struct map *map);
void map_remove(struct map *map, uint64_t key);
void map_fini(struct map *map);

/* A key for a string or other bytes. At 64 bits, callers take equal keys for equal contents. */
uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed);

static inline uint64_t hash_string(const char *string, uint64_t seed)
{
	return hash_bytes(string, strlen(string), seed);
}

static inline size_t map_home(const struct map *map, uint64_t key)
{
	key *= 0x9e3779b97f4a7c15;
	return (key ^ key >> 32) * 0x9e3779b97f4a7c15 >> (__builtin_clzll(map->capacity) + 1);
}

static inline struct map_entry *map_probe(const struct map *map, uint64_t key)
{
	size_t at = map_home(map, key);

	while (map->entries[at].value && map->entries[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->entries[at];
}

static inline uint64_t map_find(const struct map *map, uint64_t key)
{
	return map->capacity ? map_probe(map, key)->value : 0;
}

static inline void *map_find_pointer(const struct map *map, uint64_t key)
{
	return map->capacity ? map_probe(map, key)->pointer : NULL;
}

/* If the entry's value is 0 it is new, and the caller sets it before using the map again. */
static inline struct map_entry *map_findnew(struct map *map, uint64_t key)
{
	if (map->count * 2 >= map->capacity)
		map_grow(map);

	struct map_entry *entry = map_probe(map, key);

	if (!entry->value) {
		entry->key = key;
		map->count++;
	}
	return entry;
}

#define map_for_each(entry, map)                                         \
	for (struct map_entry *entry = (map)->entries;                   \
	     entry && entry < (map)->entries + (map)->capacity; entry++) \
		if (entry->value)

#define auto_map __attribute__((cleanup(map_fini)))
