#include "analyzer/blame/holders/holders.h"

#include "analyzer/blame/holders/library_state.h"

enum {
	SIBLING_MAX_DISTANCE = 16 /* pointers */
};

/* The label of the kind with KEY. A new kind is a copy of KIND. */
static uint32_t kind_findnew(struct holders *holders, uint64_t key, const struct link_kind *kind)
{
	struct map_entry *label = map_findnew(&holders->kind_labels, key);

	if (!label->value) {
		struct map_entry *entry = map_findnew(&holders->blame->link_kinds, key);

		entry->pointer = entry->pointer ?: xmemdup(kind, sizeof(*kind), sizeof(*kind));
		vec_push(&holders->kinds, entry->pointer);
		label->value = holders->kinds.count;
	}
	return label->value - 1;
}

static void pointer_add(struct holders *holders, const struct trace_pointer *pointer,
			uint32_t holder, uint32_t target)
{
	const struct subject *from = subject_at(holders, holder);
	uint32_t library = library_state_module(holders, holder);
	struct link_kind kind = { .holder_type = from->history->type,
				  .hops = MIN(pointer->hops, 1),
				  .is_to_self = holder == target,
				  .library_module = library,
				  .is_born_with = library &&
						  was_born_in_call(holders, holder,
								   birth_site(holders, target)) };
	uint64_t flags = kind.is_born_with << 3 | !library << 2 | kind.hops << 1 | kind.is_to_self;
	uint64_t key =
		key_mix(key_pair(kind.holder_type, subject_at(holders, target)->history->type),
			(uint64_t)pointer->offset << 4 | flags);
	const u32_vec *modules = &subject_process(from)->modules;

	if (!map_find(&holders->blame->link_kinds, key))
		kind.member = symbolizer_member(
			from->input->symbolizer, modules->count ? modules->items[0] : 0,
			holders->blame->model.sites.types.items[kind.holder_type].name,
			pointer->offset);
	vec_push(&holders->inward.arcs, { target, holder, kind_findnew(holders, key, &kind) });
}

static void claims_add(struct holders *holders, uint32_t target)
{
	const struct history_annex *annex = subject_at(holders, target)->history->annex;

	if (!annex)
		return;
	map_for_each(entry, &annex->claims) {
		uint32_t holder = map_find(&holders->by_address, entry->key);

		for (const struct claim *claim = entry->pointer; claim && holder;
		     claim = claim->older) {
			struct link_kind kind = { .claim_site = claim->site };

			vec_push(&holders->inward.arcs,
				 { target, holder, kind_findnew(holders, claim->site, &kind) });
		}
	}
}

/* Marks the kinds of which TARGET has more pointers than references: they cannot all be owning. */
static void kinds_check(struct holders *holders, uint32_t target, uint32_t *counts)
{
	const struct arc *first = graph_first(&holders->inward, target);
	const struct arc *end = graph_end(&holders->inward, target);

	for (const struct arc *arc = first; arc < end; arc++) {
		struct link_kind *kind = holders->kinds.items[arc->label];

		/* Paths through other blocks may meet on their way to one pointer. */
		if (++counts[arc->label] > subject_at(holders, target)->count && !kind->hops)
			kind->is_too_many = true;
	}
	for (const struct arc *arc = first; arc < end; arc++)
		counts[arc->label] = 0;
}

static void pointers_add(struct holders *holders, const struct trace_process *process)
{
	uint32_t first = holders->inward.vertices.first;

	library_state_find(holders, process);
	vec_for_each(pointer, &process->pointers) {
		uint32_t holder = pointer->holder_module
					  ? 0
					  : map_find(&holders->by_address, pointer->holder);

		if (holder && map_find(&holders->library_state, holder) == LIBRARY_INDEX)
			continue;
		for (uint32_t target = map_find(&holders->by_address, pointer->target);
		     holder && target; target = holders->twins.items[target - first])
			pointer_add(holders, pointer, holder, target);
	}
}

void holders_init(struct holders *holders, struct blame *blame, struct span subjects)
{
	*holders = (struct holders){ .blame = blame,
				     .inward.vertices = subjects,
				     .outward.vertices = subjects };
	vec_resize(&holders->twins, subjects.end - subjects.first);
	for (uint32_t id = subjects.first; id < subjects.end; id++) {
		if (!subject_is_alive(subject_at(holders, id)))
			continue;

		struct map_entry *entry =
			map_findnew(&holders->by_address, subject_at(holders, id)->address);

		holders->twins.items[id - subjects.first] = entry->value;
		entry->value = id;
	}
	for (uint32_t id = subjects.first; id < subjects.end; id++)
		claims_add(holders, id);
	pointers_add(holders, subject_process(subject_at(holders, subjects.first)));
	vec_for_each(arc, &holders->inward.arcs)
		vec_push(&holders->outward.arcs, { arc->to, arc->from, arc->label });
	graph_index(&holders->inward);
	graph_index(&holders->outward);

	auto_free uint32_t *counts = XCNEWVEC(uint32_t, holders->kinds.count + 1);

	for (uint32_t id = subjects.first; id < subjects.end; id++)
		kinds_check(holders, id, counts);
}

void holders_fini(struct holders *holders)
{
	graph_fini(&holders->inward);
	graph_fini(&holders->outward);
	vec_fini(&holders->kinds);
	vec_fini(&holders->twins);
	map_fini(&holders->kind_labels);
	map_fini(&holders->by_address);
	map_fini(&holders->library_state);
}

/* Which of the groups of POINTERS a pointer of KIND is part of. When all are in use, the last one
 * takes the rest. */
static int group_index(const struct pointer_group *pointers, const struct link_kind *kind)
{
	int at = 0;

	while (at < MATCH_MAX_POINTER_GROUPS - 1 && pointers[at].kind && pointers[at].kind != kind)
		at++;
	return at;
}

static void groups_make(struct holders *holders, uint32_t id, struct pointer_group *pointers)
{
	int count = 0;

	for (const struct arc *arc = graph_first(&holders->inward, id);
	     arc < graph_end(&holders->inward, id); arc++) {
		const struct link_kind *kind = holders->kinds.items[arc->label];
		struct pointer_group *group = &pointers[group_index(pointers, kind)];

		count += !group->kind;
		group->kind = group->kind ?: kind;
		group->refs++;
	}
	if (count && !map_find(&holders->blame->pointers, id))
		map_findnew(&holders->blame->pointers, id)->pointer = xmemdup(
			pointers, count * sizeof(*pointers), (count + 1) * sizeof(*pointers));
}

/*
 * Of the pointers from NEXT on, moves to the front one whose holder was born in the call that took
 * the reference.
 */
static void arcs_prefer_sibling(struct holders *holders, uint32_t id, const struct arc *next,
				uint32_t site)
{
	struct arc *first = holders->inward.arcs.items + (next - holders->inward.arcs.items);

	for (struct arc *arc = first;
	     arc < graph_end(&holders->inward, id) && arc < first + SIBLING_MAX_DISTANCE; arc++) {
		if (arc->label == first->label && was_born_in_call(holders, arc->to, site)) {
			struct arc chosen = *arc;

			*arc = *first;
			*first = chosen;
			return;
		}
	}
}

/* The references that a forked child found on an object are its parent's to release. */
static bool is_inherited(const struct blame *blame, const struct outstanding *reference)
{
	return model_site(&blame->model, reference->site)->op == OP_FOUND &&
	       subject_process(&blame->subjects.items[reference->subject])->is_forked &&
	       blame->subjects.items[reference->subject].count > reference->refs;
}

void holders_explain(struct holders *holders, uint32_t id)
{
	struct blame *blame = holders->blame;
	struct pointer_group pointers[MATCH_MAX_POINTER_GROUPS] = { 0 };
	const struct arc *next[MATCH_MAX_POINTER_GROUPS];

	if (subject_at(holders, id)->fate != FATE_KEPT)
		groups_make(holders, id, pointers);
	blame_match(blame, id);
	for (int i = 0; i < MATCH_MAX_POINTER_GROUPS; i++)
		next[i] = graph_first(&holders->inward, id);
	vec_for_each(leftover, &blame->match.leftovers) {
		struct outstanding reference = outstanding_of(blame, id, leftover);

		if (leftover->holder < 0 && reference.refs > 0 && !is_inherited(blame, &reference))
			vec_push(&blame->outstanding, reference);
		for (int64_t left = leftover->refs; leftover->holder >= 0 && left;) {
			const struct arc *arc = next[leftover->holder]++;
			const struct link_kind *kind = holders->kinds.items[arc->label];

			if (group_index(pointers, kind) != leftover->holder)
				continue;
			arcs_prefer_sibling(holders, id, arc, reference.site);
			reference.refs = 1;
			reference.holder = arc->to;
			reference.member = kind->member;
			reference.evidence =
				kind->claim_site ? EVIDENCE_ANNOTATION : EVIDENCE_POINTER;
			vec_push(&blame->outstanding, reference);
			left--;
		}
	}
}
