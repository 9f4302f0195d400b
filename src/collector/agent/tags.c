/* One open-addressed table for all threads. Entries are only added, each by a compare-and-swap. */
#include "collector/agent/tags.h"

#include "collector/agent/memory.h"
#include "collector/agent/shadow.h"
#include "collector/agent/signal_mask.h"

enum {
	MAX_TAGS = 1 << 16,
};

static struct tag_facts *_Atomic table; /* NULL until the first tag */
const struct tag_facts *_Atomic tag_newest;

/* Returns TAG's entry, or the unused one where it belongs, or NULL if the table is full. */
static struct tag_facts *tag_probe(uint64_t tag)
{
	uint64_t home = hash_mix(tag);

	for (size_t step = 0; table && step < MAX_TAGS; step++) {
		struct tag_facts *facts = &table[(home + step) % MAX_TAGS];

		if (facts->tag == tag || !facts->tag)
			return facts;
	}
	return NULL;
}

const struct tag_facts *tag_find(uint64_t tag)
{
	const struct tag_facts *facts = tag ? tag_probe(tag) : NULL;

	return facts && facts->tag == tag ? facts : NULL;
}

static struct tag_facts *tag_findnew(uint64_t tag)
{
	struct tag_facts *none = NULL,
			 *fresh = table ? NULL : memory_map(MAX_TAGS * sizeof(*fresh));

	if (fresh && !atomic_compare_exchange_strong(&table, &none, fresh))
		memory_unmap(fresh, MAX_TAGS * sizeof(*fresh));
	for (struct tag_facts *facts; (facts = tag_probe(tag));) {
		uint64_t found = 0;

		if (atomic_compare_exchange_strong(&facts->tag, &found, tag)) {
			facts->older = atomic_exchange(&tag_newest, facts);
			return facts;
		}
		if (found == tag)
			return facts;
	}
	agent.process->slot->lost_events++;
	return NULL;
}

uint64_t tag_root(uint64_t tag)
{
	for (int depth = 0; depth < MAX_ANCESTORS; depth++) {
		const struct tag_facts *facts = tag_find(tag);

		if (!facts || !facts->parent)
			break;
		tag = facts->parent;
	}
	return tag;
}

static void tag_name(struct stream *stream, uint64_t tag, uint64_t address)
{
	const uint64_t fields[] = { DEFINE_TAG, tag };
	char name[TRACE_MAX_NAME + 1];
	size_t length = 0;
	uint64_t byte;

	while (length < TRACE_MAX_NAME && host_read(address + length, 1, &byte) && byte)
		name[length++] = (char)byte;
	name[length] = '\0';

	WITHOUT_SIGNALS;

	/* The row puts the definition in order with the events of other threads. */
	if (length && (stream->rows < BLOCK_MAX_ROWS || stream_next_chunk(stream)) &&
	    stream_define(stream, fields, 2, name)) {
		stream_add(stream, SITE_NOTHING, 0, 0);
		stream_commit(stream);
	}
}

SLOW void tag_learn(struct stream *stream, enum probe_kind kind, uint64_t tag, uint64_t value)
{
	struct tag_facts *facts = tag && kind != PROBE_TAG_NAME ? tag_findnew(tag) : NULL;

	if (kind == PROBE_TAG_NAME)
		tag_name(stream, tag, value);
	else if (facts && kind == PROBE_TAG_PARENT)
		facts->parent = value;
	else if (facts && kind == PROBE_TAG_SIZE)
		facts->size = value;
	else if (facts && kind == PROBE_TAG_KEPT)
		facts->kept_bit = value;
	else if (facts)
		facts->prefix = value;
}
