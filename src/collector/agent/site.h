/* Gives ids to stacks and sites, and defines each in the stream the first time it is used. */
#pragma once

#include "collector/agent/stream.h"

/* All that is the same each time an event recurs. The stack is in the stream's unwinder. */
struct site_key {
	uint64_t pc; /* of the innermost frame */
	uint64_t tag;
	int32_t delta;
	uint16_t type;
	uint8_t action; /* enum action */
	uint8_t flags;	/* enum site_flag */
};

/* False if there is no memory for it. */
bool id_table_init(struct id_table *table);
void id_table_clear(struct id_table *table);

HOT struct id_entry *id_table_probe(const struct id_table *table, uint64_t hash)
{
	uint32_t at = hash >> 32;

	while (unlikely(table->entries[at & table->mask].hash != hash) &&
	       table->entries[at & table->mask].id)
		at++;
	return &table->entries[at & table->mask];
}

uint32_t site_define(struct stream *stream, struct site_key key, uint64_t hash);

/*
 * The high half of a site's hash, which gives its place in the table. It leaves out the action, so
 * that the entry can be prefetched before the count has been read.
 */
HOT uint64_t site_place(uint64_t callers, uint64_t pc, uint64_t tag)
{
	return (callers ^ hash_mix(pc * HASH_FACTOR + tag)) * HASH_FACTOR;
}

HOT void site_prefetch(const struct stream *stream, uint64_t callers, uint64_t pc)
{
	const struct id_table *table = &stream->site_ids;

	__builtin_prefetch(&table->entries[site_place(callers, pc, 0) >> 32 & table->mask]);
}

/* Returns the site's id, or SITE_NOTHING if it could not be defined. */
HOT uint32_t site_findnew(struct stream *stream, uint64_t callers, const struct site_key *key)
{
	uint64_t what = (uint64_t)(uint32_t)key->delta << 32 | (uint32_t)key->type << 16 |
			key->action << 8 | key->flags;
	uint64_t hash = site_place(callers, key->pc, key->tag) ^ what * HASH_FACTOR >> 32;
	uint32_t id = id_table_probe(&stream->site_ids, hash)->id;

	return likely(id) ? id : site_define(stream, *key, hash);
}
