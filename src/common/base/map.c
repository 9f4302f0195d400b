#include "common/base/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

void map_grow(struct map *map)
{
	struct map old = *map;

	map->capacity = MAX(old.capacity * 2, 16);
	map->entries = XCNEWVEC(struct map_entry, map->capacity);
	map_for_each(entry, &old)
		*map_probe(map, entry->key) = *entry;
	free(old.entries);
}

/* Moves later entries back into the hole, so that no search ends early. */
void map_remove(struct map *map, uint64_t key)
{
	if (!map_find(map, key))
		return;

	size_t mask = map->capacity - 1;
	size_t hole = map_probe(map, key) - map->entries;

	for (size_t at = (hole + 1) & mask; map->entries[at].value; at = (at + 1) & mask) {
		size_t home = map_home(map, map->entries[at].key);

		if (((at - home) & mask) >= ((at - hole) & mask)) {
			map->entries[hole] = map->entries[at];
			hole = at;
		}
	}
	map->entries[hole].value = 0;
	map->count--;
}

void map_fini(struct map *map)
{
	free(map->entries);
	*map = (struct map){ 0 };
}

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
	/* XXH3 only XORs the seed into a short input, so close seeds collide on close names. */
	return XXH3_64bits_withSeed(bytes, size, seed ? XXH3_64bits(&seed, sizeof(seed)) : 0);
}
