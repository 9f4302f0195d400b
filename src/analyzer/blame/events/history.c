#include "analyzer/blame/events/history.h"

enum {
	FIRST_CAPACITY = 12 /* fills a block of malloc's */
};

static size_t history_size(size_t capacity)
{
	return offsetof(struct object_history, entries) + MAX(capacity, 1) * sizeof(uint32_t);
}

struct object_history *history_new(uint32_t type)
{
	struct object_history *history = xmalloc(history_size(FIRST_CAPACITY));

	*history = (struct object_history){ .type = type, .capacity = FIRST_CAPACITY };
	return history;
}

void history_free(struct object_history *history)
{
	struct history_annex *annex = history ? history->annex : NULL;

	if (annex) {
		map_for_each(entry, &annex->claims) {
			for (struct claim *claim = entry->pointer, *older; claim; claim = older) {
				older = claim->older;
				free(claim);
			}
		}
		map_fini(&annex->claims);
		map_fini(&annex->tally_index);
		vec_fini(&annex->tallies);
		free(annex);
	}
	free(history);
}

struct history_annex *history_annex(struct object_history *history)
{
	if (!history->annex)
		history->annex = XCNEW(struct history_annex);
	return history->annex;
}

struct object_history *history_copy(const struct object_history *history)
{
	size_t size = history_size(history->count);
	struct object_history *copy = xmemdup(history, size, size);

	copy->capacity = copy->count;
	copy->annex = NULL;
	if (history_folded(history)) {
		struct history_annex *annex = history_annex(copy);

		annex->folded = history->annex->folded;
		vec_append(&annex->tallies, history->annex->tallies.items,
			   history->annex->tallies.count);
	}
	return copy;
}

static void history_fold(struct object_history *history)
{
	struct history_annex *annex = history_annex(history);

	for (size_t i = 0; i < history->count; i++) {
		uint32_t site = history->entries[i];
		uint64_t seq = ++annex->folded;

		if (site & ENTRY_SETTLED)
			continue;

		struct map_entry *entry = map_findnew(&annex->tally_index, site);

		if (!entry->value) {
			vec_push(&annex->tallies, { .first_seq = seq, .site = site });
			entry->value = annex->tallies.count;
		}
		annex->tallies.items[entry->value - 1].events++;
		annex->tallies.items[entry->value - 1].last_seq = seq;
	}
	history->count = 0;
}

struct object_history *history_grow(struct object_history *history)
{
	if (history->capacity == HISTORY_MAX_ENTRIES) {
		history_fold(history);
		return history;
	}
	history->capacity = MIN(history->capacity * 2 + 3, HISTORY_MAX_ENTRIES);
	return xrealloc(history, history_size(history->capacity));
}

static void claim_settle(struct object_history *history, const struct claim *claim)
{
	struct history_annex *annex = history->annex;

	history->entries[history->count - 1] |= ENTRY_SETTLED;
	if (claim->seq > annex->folded) {
		history->entries[claim->seq - annex->folded - 1] |= ENTRY_SETTLED;
		return;
	}

	uint64_t tally = map_find(&annex->tally_index, claim->site);

	if (tally)
		annex->tallies.items[tally - 1].events--;
}

uint64_t history_claim(struct object_history *history, uint64_t holder, bool is_get)
{
	struct map *claims = &history_annex(history)->claims;

	if (is_get) {
		struct map_entry *entry = map_findnew(claims, holder);
		struct claim claim = { entry->pointer, history_length(history),
				       history->entries[history->count - 1] };

		entry->pointer = xmemdup(&claim, sizeof(claim), sizeof(claim));
		return 0;
	}

	auto_free struct claim *claim = map_find_pointer(claims, holder);

	if (!claim)
		return 0;
	if (claim->older)
		map_findnew(claims, holder)->pointer = claim->older;
	else
		map_remove(claims, holder);
	claim_settle(history, claim);
	return claim->seq;
}

uint64_t history_hash(const struct object_history *history)
{
	uint64_t hash = hash_bytes(history->entries, history->count * sizeof(uint32_t), 0);

	if (history->annex)
		vec_for_each(tally, &history->annex->tallies)
			hash = key_mix(hash + tally->site, tally->events);
	return hash;
}
