#include "analyzer/load/event_writer.h"

enum {
	/* The first batches are smaller, so that the second thread has work early. */
	FIRST_BATCH_ROWS = 1 << 15,
	BATCH_ROWS = 3 << 17,
};

void event_writer_init(struct event_writer *writer, sqlite3 *db)
{
	*writer = (struct event_writer){ .objects = { .db = db, .name = "objects" },
					 .events = { .db = db, .name = "events" },
					 .unseen = { .db = db, .name = "unseen_changes" },
					 .facts = { .db = db, .name = "object_facts" } };
}

static int key_compare(const void *a, const void *b)
{
	return compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

static void row_add(struct event_writer *writer, uint32_t object, const struct event_row *row)
{
	static const char *const faults[] = { NULL, "over-release", "use-after-free",
					      "freed-while-held" };
	bool is_paired = !row->unpaired || row->op == OP_FREE;

	table_row(op_is_seen(row->op) ? &writer->events : &writer->unseen, INTEGER(object),
		  INTEGER(row->seq), INTEGER(row->stamp), INTEGER(row->thread),
		  TEXT(op_name(row->op)), INTEGER(row->delta), INTEGER(row->count),
		  INTEGER(row->site), cell_id(row->stack), cell_id(is_paired ? row->pair_seq : 0),
		  TEXT(faults[row->fault]));
}

static void *batch_write(void *context)
{
	struct event_writer *writer = context;
	struct event_batch *batch = &writer->writing;
	auto_vec u64_vec order = { 0 };

	for (uint32_t i = 0; i < batch->parts.count; i++)
		vec_push(&order, key_pair(batch->parts.items[i].object.id, i));
	vec_sort(&order, key_compare);
	vec_for_each(key, &order) {
		const struct event_part *part = &batch->parts.items[(uint32_t)*key];

		for (uint32_t i = 0; i < part->count; i++)
			row_add(writer, part->object.id, &batch->rows.items[part->first + i]);
		if (!part->object.type)
			continue;
		object_row_add(&writer->objects, &part->object);
		object_facts_store(&writer->facts, part->object.id, &part->facts);
	}
	return NULL;
}

static void writer_wait(struct event_writer *writer)
{
	if (writer->is_busy)
		pthread_join(writer->thread, NULL);
	writer->is_busy = false;
	writer->has_failed = writer->objects.has_failed || writer->events.has_failed;
}

static void batches_swap(struct event_writer *writer)
{
	writer_wait(writer);

	struct event_batch written = writer->writing;

	writer->writing = writer->filling;
	writer->filling = written;
	writer->filling.rows.count = writer->filling.parts.count = 0;
}

void event_writer_end_part(struct event_writer *writer, const struct object_row *object,
			   const struct object_facts *facts)
{
	struct event_batch *batch = &writer->filling;
	uint32_t first = batch->parts.count
				 ? vec_last(&batch->parts)->first + vec_last(&batch->parts)->count
				 : 0;

	vec_push(&batch->parts, { *object, *facts, first, batch->rows.count - first });
	if (batch->rows.count < MIN(BATCH_ROWS, FIRST_BATCH_ROWS + 2 * writer->writing.rows.count))
		return;
	batches_swap(writer);
	writer->is_busy = !pthread_create(&writer->thread, NULL, batch_write, writer);
	if (!writer->is_busy)
		batch_write(writer);
}

int event_writer_close(struct event_writer *writer)
{
	batches_swap(writer);
	batch_write(writer);
	vec_fini(&writer->filling.rows);
	vec_fini(&writer->filling.parts);
	vec_fini(&writer->writing.rows);
	vec_fini(&writer->writing.parts);
	return table_close(&writer->objects) | table_close(&writer->events) |
	       table_close(&writer->unseen) | table_close(&writer->facts);
}
