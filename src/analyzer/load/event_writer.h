/*
 * Inserts objects and their events on a second thread, a large batch at a time. Objects end in no
 * order, and SQLite inserts twice as fast in the order of its keys, so each batch is sorted first.
 * Nothing else may use the database until the writer is closed.
 */
#pragma once

#include <pthread.h>

#include "analyzer/load/object_facts.h"
#include "analyzer/load/state.h"

struct event_row {
	uint64_t stamp, seq, pair_seq;
	int64_t count;
	uint32_t stack, thread, site;
	int32_t delta;
	int32_t unpaired; /* references of `delta` that have no partner yet */
	uint8_t op, fault;
};

/* Some of one object's events. */
struct event_part {
	struct object_row object;  /* without a type unless this is the last part */
	struct object_facts facts; /* only with the last part */
	uint32_t first, count;
};

struct event_batch {
	VEC(struct event_row) rows;
	VEC(struct event_part) parts;
};

struct event_writer {
	struct event_batch filling, writing;
	struct table objects, events, unseen, facts;
	pthread_t thread;
	bool is_busy;
	bool has_failed; /* as of the last batch that was finished */
};

void event_writer_init(struct event_writer *writer, sqlite3 *db);
/* Makes the rows that were pushed on `filling` since the last call a part of OBJECT. */
void event_writer_end_part(struct event_writer *writer, const struct object_row *object,
			   const struct object_facts *facts);
/* Writes what is pending. Returns 0, or -1 after reporting. */
int event_writer_close(struct event_writer *writer);
