/*
 * From traces to a database with the schema in schema/. The steps, each once and in this order:
 *
 *   load_new      replays the traces, finds the causes, and fills tables.sql except for events
 *   settle        (db/settle.h) groups into findings the causes that the caller has not excused
 *   load_events   optional: replays again, and stores some or all events with their pairs
 *
 * A row that one level of detail stores is the same at every level, ids included. The exception is
 * the ids of the stacks and frames that no finding refers to.
 */
#pragma once

#include <sqlite3.h>

#include "common/binary/binary.h"

enum load_detail {
	/*
	 * For leaks, imbalance, summary and info. `objects` has those that are alive or at fault,
	 * `sites` those that findings need, `timeline` and `checkpoint_sites` nothing.
	 */
	DETAIL_VERDICT,
	/*
	 * Every site as well: for callers, a type's tree, growth, the timeline and any use of
	 * `skip`.
	 */
	DETAIL_SITES,
};

struct load_options {
	enum load_detail detail;
	const struct binary_search *search; /* may be NULL */
	/* Optional, and called often. STAGE is for people. Return false to stop the load. */
	bool (*progress)(void *context, const char *stage, uint64_t done, uint64_t total);
	void *context;
};

struct load;

/* DB is empty and writable, and outlives the result. NULL after reporting, or if stopped. */
struct load *load_new(sqlite3 *db, const char *const *paths, size_t count,
		      const struct load_options *options);
void load_free(struct load *load);

/* An object is selected if it meets every field that is set, so a zeroed selection takes all. */
struct event_selection {
	const char *type; /* a glob */
	uint32_t serial;
	uint64_t address;
	uint32_t process_id;
	const char *query; /* SQL that gives ids of objects, such as those of a finding */
};

/* Adds the selected objects, their events, and the sites and stacks of those. 0 or -1. */
int load_events(struct load *load, const struct event_selection *selection);
