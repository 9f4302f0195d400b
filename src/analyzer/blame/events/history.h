/*
 * The sites of one object's events, in bounded space. The latest are kept in order; when there are
 * too many they are folded into a tally per site. Gets and puts that name their holder, through
 * refcnt.h, are paired on the spot.
 */
#pragma once

#include "analyzer/blame/events/sites.h"

enum {
	HISTORY_MAX_ENTRIES = 2048
};

/* In an entry: the event is paired already. */
#define ENTRY_SETTLED (UINT32_C(1) << 31)

/* Events are numbered from 1 in each object. */
struct tally {
	uint64_t events, first_seq, last_seq;
	uint32_t site;
};

/* A get whose holder has not put it yet. */
struct claim {
	struct claim *older;
	uint64_t seq;
	uint32_t site;
};

/* What few histories need. */
struct history_annex {
	VEC(struct tally) tallies;
	struct map tally_index;
	struct map claims; /* holder → its latest */
	uint64_t folded;   /* events */
	uint64_t fault_seq;
	int64_t fault_count;
	uint32_t fault_site, death_site;
	enum fault fault;
};

struct object_history {
	struct history_annex *annex;
	uint32_t type;
	uint32_t slot, class; /* for whoever fills it */
	uint16_t count, capacity;
	uint32_t entries[];
};

typedef VEC(struct object_history *) history_vec;

struct object_history *history_new(uint32_t type);
void history_free(struct object_history *history);
/* Without claims or a fault. */
struct object_history *history_copy(const struct object_history *history);

struct history_annex *history_annex(struct object_history *history);

/* Makes room for one more entry. HISTORY may move. */
struct object_history *history_grow(struct object_history *history);

static inline struct object_history *history_append(struct object_history *history, uint32_t site)
{
	if (history->count == history->capacity)
		history = history_grow(history);
	history->entries[history->count++] = site;
	return history;
}

static inline uint64_t history_folded(const struct object_history *history)
{
	return history->annex ? history->annex->folded : 0;
}

static inline uint64_t history_length(const struct object_history *history)
{
	return history_folded(history) + history->count;
}

/* 0 if it is empty. */
static inline uint32_t history_first_site(const struct object_history *history)
{
	if (history_folded(history) && history->annex->tallies.count)
		return history->annex->tallies.items[0].site;
	return history->count ? history->entries[0] & ~ENTRY_SETTLED : 0;
}

/* Says that HOLDER made the latest event. For a put, returns the seq of its get, or else 0. */
uint64_t history_claim(struct object_history *history, uint64_t holder, bool is_get);

/* Equal for histories that pair alike. */
uint64_t history_hash(const struct object_history *history);
