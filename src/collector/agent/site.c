/*
 * A row has room for one number, the site, to say what happened and where. A site is an action, a
 * type and a whole stack. Stacks form a tree of nodes, each a frame and the id of its caller's
 * node. A stream defines a node or a site once, in the chunk of its first use:
 *
 *	a get in main > run > node_ref		node 1	main
 *						node 2	run, called by 1
 *						node 3	node_ref, called by 2
 *						site	a change by +1, at node 3
 *	a put in main > run > node_unref	node 4	node_unref, called by 2
 *						site	a change by -1, at node 4
 *
 * Two hash tables map 64-bit hashes to the ids. They store no keys: equal hashes are taken for
 * equal stacks. Each stream has its own tables and ids, so nothing is locked. A table may be
 * cleared at any time, which only makes stacks be defined again.
 */
#include "collector/agent/site.h"

#include "collector/agent/entry.h"
#include "collector/agent/memory.h"
#include "collector/agent/modules.h"
#include "collector/agent/runtime.h"
#include "collector/agent/signal_mask.h"

enum {
	FIRST_ENTRIES = 1 << 8,
	/* A smaller table is kept sparse, since a collision costs a mispredicted branch. */
	SPARSE_ENTRIES = 1 << 16,
	MAX_ENTRIES = 1 << 22, /* then it starts over: stacks get new ids, and memory stays flat */
};

static size_t table_size(const struct id_table *table)
{
	return ((size_t)table->mask + 1) * sizeof(*table->entries);
}

bool id_table_init(struct id_table *table)
{
	table->mask = FIRST_ENTRIES - 1;
	table->entries = memory_map(table_size(table));
	return table->entries;
}

void id_table_clear(struct id_table *table)
{
	memset(table->entries, 0, table_size(table));
	table->count = 0;
}

static SLOW void id_table_grow(struct id_table *table)
{
	struct id_table larger = { .mask = table->mask * 4 + 3, .count = table->count };
	WITHOUT_SIGNALS;

	larger.entries = larger.mask < MAX_ENTRIES ? memory_map(table_size(&larger)) : NULL;
	if (!larger.entries) {
		id_table_clear(table);
		return;
	}
	sys(madvise, larger.entries, table_size(&larger), MADV_HUGEPAGE);
	/*
	 * A page that is read before it is written faults twice, and interrupts the other threads.
	 */
	sys(madvise, larger.entries, table_size(&larger), MADV_POPULATE_WRITE);
	for (struct id_entry *entry = table->entries; entry <= table->entries + table->mask;
	     entry++)
		if (entry->id)
			*id_table_probe(&larger, entry->hash) = *entry;
	memory_unmap(table->entries, table_size(table));
	*table = larger;
}

static void id_table_add(struct id_table *table, struct id_entry entry)
{
	if (++table->count > table->mask / (table->mask < SPARSE_ENTRIES ? 8 : 2))
		id_table_grow(table);
	*id_table_probe(table, entry.hash) = entry;
}

/* Splits ADDRESS into a module and a vaddr, in two fields of a definition. */
static const struct module *address_split(uint64_t address, uint64_t *fields)
{
	const struct module *module = module_find(address);

	fields[0] = module ? module->id : 0;
	fields[1] = module ? address - module->bias : address;
	return module;
}

static const struct id_entry *node_probe(const struct stream *stream, uint64_t hash)
{
	return id_table_probe(&stream->node_ids, hash * HASH_FACTOR);
}

/* Defines the child of NODE at PC, and moves NODE to it. */
static bool node_define(struct stream *stream, struct id_entry *node, uint64_t pc)
{
	uint64_t fields[4] = { DEFINE_NODE, stream->nodes - node->id };

	/* The agent's frame stands in for a constructor that made a tail call, and is left out. */
	if (pc + 1 == (uint64_t)tail_call_return) {
		node->flags |= SITE_IN_CONSTRUCTOR;
		return true;
	}

	const struct module *module = address_split(pc, fields + 2);

	if (!stream_define(stream, fields, 4, NULL))
		return false;
	node->id = ++stream->nodes;
	if (module && module_is_constructor(module, pc))
		node->flags |= SITE_IN_CONSTRUCTOR;
	if (!stream->unwinder.is_reusable && unwind_rule_find(pc).kind == RULE_SIGNAL)
		node->flags |= SITE_IN_HANDLER;
	return true;
}

/*
 * Defines the frames that the stream has not had yet, and leaves the innermost in NODE. That one is
 * not looked up or remembered, since few sites share it.
 */
static bool stack_define(struct stream *stream, uint64_t pc, struct id_entry *node)
{
	const struct frame *frames = stream->unwinder.frames;
	uint32_t depth = stream->unwinder.depth, at = depth;

	while (at && !node_probe(stream, frames[at].hash)->id)
		at--;
	if (at)
		*node = *node_probe(stream, frames[at].hash);
	while (at++ < depth) {
		if (!node_define(stream, node, return_address_strip(frames[at].pc) - 1))
			return false;
		node->hash = frames[at].hash * HASH_FACTOR;
		if (node->id)
			id_table_add(&stream->node_ids, *node);
	}
	return node_define(stream, node, pc);
}

static uint32_t site_write(struct stream *stream, struct site_key key, uint64_t hash)
{
	struct id_entry node = { 0 };

	unwinder_list(&stream->unwinder);
	if (!stack_define(stream, key.pc, &node))
		return SITE_NOTHING;

	uint64_t fields[8] = { DEFINE_SITE, stream->nodes - node.id,
			       key.action,  key.flags | node.flags,
			       key.type,    zigzag(key.delta),
			       0,	    key.tag };

	if (agent.channel->types[key.type].flags & TYPE_VTABLE)
		address_split(key.tag, fields + 6);
	if (!stream_define(stream, fields, 8, NULL))
		return SITE_NOTHING;
	id_table_add(&stream->site_ids, (struct id_entry){ .hash = hash, .id = stream->sites });
	return stream->sites++;
}

SLOW uint32_t site_define(struct stream *stream, struct site_key key, uint64_t hash)
{
	stream->is_defining = true;
	atomic_signal_fence(memory_order_seq_cst);

	uint32_t site = site_write(stream, key, hash);

	atomic_signal_fence(memory_order_seq_cst);
	stream->is_defining = false;
	return site;
}
