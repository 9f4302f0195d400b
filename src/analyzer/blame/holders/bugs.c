/*
 * One missing put can leave references from several lines, and what those objects hold may look
 * lost too, if the scan at exit could not follow the way there:
 *
 *	body.c:199	90 GBytes, stored in body.chunks		the finding
 *	body.c:232	3 GBytes, stored in body.chunks			the same slot: a peer
 *	libglib		93 GByteArray, taken by GLib for itself		a consequence
 *
 * The causes of one line and type are taken together. Each such line, from the least convincing to
 * the most, joins the first other one that explains it. A line whose own code can drop a reference
 * needs no other explanation.
 */
#include "analyzer/blame/holders/bugs.h"

struct faulty_line {
	const struct root_cause *cause; /* its most convincing */
	const struct call_frame *owner;
	u32_vec causes;
	uint64_t objects, weight; /* the second counts what they keep alive too */
	uint32_t type;
	int conviction;
	struct map pointed_from,
		touched_by; /* another line → how many of the objects it bears on */
	struct faulty_line *parent;
	bool is_consequence;
};

struct grouper {
	struct blame *blame;
	VEC(struct faulty_line) lines;
	struct map line_of; /* cause → its line */
};

static bool is_leak(const struct root_cause *cause)
{
	return cause->kind == CAUSE_LEAK || cause->kind == CAUSE_CYCLE;
}

/* 0 for a line that is not the user's. Of the rest, more if the code shows how it goes wrong. */
static int conviction_of(const struct model *model, const struct root_cause *cause)
{
	const struct route *route = model_route(model, cause->site);

	if (!model_is_requested(model, cause->site))
		return 0;
	if (!is_leak(cause))
		return model_role(model, cause->site)->healthy ? 1 : 2;
	if ((model_drop(model, cause->site).certainty == DROP_CERTAIN &&
	     (!route->is_stored || model_view(model, cause->site)->blames_inner)) ||
	    cause->kind == CAUSE_CYCLE)
		return 3;
	if (route->is_stored)
		return route->is_slot_released ? 1 : 2;
	return route->is_released && !route->drop.certainty ? 1 : 2;
}

static int line_compare(const void *left, const void *right)
{
	const struct faulty_line *a = left, *b = right;

	return compare(b->conviction, a->conviction) ?: compare(b->weight, a->weight)
		?: compare(a->owner->source->line, b->owner->source->line)
		?: compare(a->owner->function, b->owner->function);
}

static void lines_make(struct grouper *grouper, uint32_t first, struct span subjects)
{
	const struct blame *blame = grouper->blame;
	auto_map struct map index = { 0 };
	auto_map struct map weights = { 0 };

	for (uint32_t id = subjects.first; id < subjects.end; id++)
		map_findnew(&weights, blame->subjects.items[id].cause)->value++;
	for (uint32_t id = first; id < blame->causes.count; id++) {
		const struct root_cause *cause = &blame->causes.items[id];
		const struct call_frame *owner = model_owner(&blame->model, cause->site);
		uint32_t type = model_site(&blame->model, cause->site)->type;

		if (cause->fate == FATE_KEPT)
			continue;

		struct map_entry *entry =
			map_findnew(&index, key_mix(key_pair(owner->place, type), cause->kind));

		if (!entry->value) {
			vec_push(&grouper->lines, { cause, owner, .type = type });
			entry->value = grouper->lines.count;
		}

		struct faulty_line *line = &grouper->lines.items[entry->value - 1];

		vec_push(&line->causes, id);
		line->objects += cause->objects;
		line->weight += MAX(map_find(&weights, id), cause->objects);
		int conviction = conviction_of(&blame->model, cause);

		if (conviction > line->conviction) {
			line->conviction = conviction;
			line->cause = cause;
		}
	}
	vec_sort(&grouper->lines, line_compare);
	vec_for_each(line, &grouper->lines)
		vec_for_each(id, &line->causes)
			map_findnew(&grouper->line_of, *id)->pointer = line;
}

/* Counts for each line the other lines that point at its objects, or whose gets or puts they had.
 */
static void bearings_count(struct grouper *grouper, const struct graph *pointers)
{
	const struct blame *blame = grouper->blame;
	auto_map struct map by_place = { 0 };
	auto_map struct map counted = { 0 };

	vec_for_each(line, &grouper->lines)
		map_findnew(&by_place, key_pair(line->owner->place, line->type))->pointer = line;
	vec_for_each(charge, &blame->charges) {
		uint32_t id = *charge >> 32;
		const struct object_history *history = blame->subjects.items[id].history;
		struct faulty_line *line = map_find_pointer(&grouper->line_of, (uint32_t)*charge);

		if (!line)
			continue;
		for (const struct arc *arc = graph_first(pointers, id);
		     arc < graph_end(pointers, id); arc++) {
			uint64_t other =
				map_find(&grouper->line_of, blame->subjects.items[arc->to].cause);

			if (other && !map_findnew(&counted, key_mix(*charge, other))->value++)
				map_findnew(&line->pointed_from, other)->value++;
		}
		for (size_t i = 0; i < history->count; i++) {
			uint32_t site = history->entries[i] & ~ENTRY_SETTLED;
			uint64_t other = map_find(
				&by_place,
				key_pair(model_owner(&blame->model, site)->place, history->type));

			if (other && !map_findnew(&counted, key_mix(*charge, ~other))->value++)
				map_findnew(&line->touched_by, other)->value++;
		}
	}
}

static bool bears_on_most(const struct faulty_line *line, const struct map *counts,
			  const struct faulty_line *other)
{
	return 2 * map_find(counts, (uintptr_t)other) >= line->objects;
}

/* Whether each get of LINE was made somewhere inside the call on the line OUTER. */
static bool is_inside_call(const struct blame *blame, const struct faulty_line *line,
			   const struct faulty_line *outer)
{
	const struct calls *calls = &blame->model.calls;

	vec_for_each(id, &line->causes) {
		uint32_t node =
			model_view(&blame->model, blame->causes.items[*id].site)->nodes.owner;

		do
			node = calls_parent(calls, node);
		while (node && calls_frame(calls, node)->place != outer->owner->place);
		if (!node)
			return false;
	}
	return true;
}

/* Whether one put is meant for the references of both routes, as for two that fill one variable. */
static bool share_put(const struct route *a, const struct route *b)
{
	vec_for_each(own, &a->consumers)
		vec_for_each(other, &b->consumers)
			if (own->use->kind == USE_RELEASE && own->is_first && other->is_first &&
			    own->use->op == other->use->op && own->procedure == other->procedure)
				return true;
	return false;
}

/* The function that the line calls to get its references. The same for all that call none. */
static uint64_t callee_of(const struct model *model, const struct faulty_line *line)
{
	uint32_t callee = model_view(model, line->cause->site)->nodes.callee;

	return callee ? calls_frame(&model->calls, callee)->function : 0;
}

/*
 * A compiler copies a line when it peels a loop or inlines a function twice. Without line numbers,
 * the same get of the same type in the same function is taken for a copy.
 */
static bool may_be_copy(const struct model *model, const struct faulty_line *line,
			const struct faulty_line *other)
{
	const struct hop *own = model_route(model, line->cause->site)->owner_hop;
	const struct hop *others = model_route(model, other->cause->site)->owner_hop;

	return !line->owner->source->line && !other->owner->source->line && own && others &&
	       own->procedure && own->procedure == others->procedure && line->type == other->type &&
	       callee_of(model, line) == callee_of(model, other);
}

/* Whether the two lines lost their references in the same way. */
static bool is_peer(const struct blame *blame, const struct faulty_line *line,
		    const struct faulty_line *other)
{
	const struct route *own = model_route(&blame->model, line->cause->site);

	if (line->cause->kind != other->cause->kind || !line->conviction)
		return false;
	if (line->owner->place == other->owner->place || may_be_copy(&blame->model, line, other))
		return true;
	/* After one put too many, the count is too low for each put that follows. */
	if (!is_leak(line->cause))
		return bears_on_most(line, &line->touched_by, other);

	const struct slot_set *slots = &model_route(&blame->model, other->cause->site)->slots;

	if (share_put(own, model_route(&blame->model, other->cause->site)) &&
	    line->owner->function == other->owner->function && line->type == other->type)
		return true;
	if (line->conviction == 3 || other->conviction == 3 || !own->is_stored)
		return false;
	return own->slots.slots.count || slots->slots.count
		       ? slot_sets_share_slot(&own->slots, slots)
		       : line->owner->source->file == other->owner->source->file &&
				 slot_sets_meet(&own->slots, slots);
}

/* Whether the objects of OTHER would have released those of LINE, had they died. */
static bool is_consequence(struct blame *blame, const struct faulty_line *line,
			   const struct faulty_line *other)
{
	uint32_t site = line->cause->site;
	const struct route *route = model_route(&blame->model, site);

	if (!is_leak(line->cause) || !is_leak(other->cause) ||
	    !site_is_seen(model_site(&blame->model, site)))
		return false;
	if (is_inside_call(blame, line, other) && line->type != other->type &&
	    (line->conviction < 3 || model_role(&blame->model, site)->returned))
		return true;
	if (line->conviction == 3 || route->is_in_global)
		return false;
	if ((route->is_stored || route->is_released || !route->is_known) &&
	    bears_on_most(line, &line->pointed_from, other))
		return true;
	/* With a narrow margin, the other line may have lost this reference as well. */
	if (line->cause->least_margin < MARGIN_NARROW &&
	    bears_on_most(line, &line->touched_by, other))
		return true;
	return route->is_stored && line->type != other->type &&
	       model_owner_handles(&blame->model, site, other->type);
}

static struct faulty_line *line_root(struct faulty_line *line)
{
	while (line->parent)
		line = line->parent;
	return line;
}

static void line_join(struct grouper *grouper, struct faulty_line *line)
{
	struct faulty_line *first_leak = NULL;

	vec_for_each(other, &grouper->lines) {
		if (!other->conviction || line_root(other) == line)
			continue;
		line->is_consequence = !(other < line && is_peer(grouper->blame, line, other));
		if (!line->is_consequence || is_consequence(grouper->blame, line, other)) {
			line->parent = other;
			return;
		}
		first_leak = first_leak ?: is_leak(other->cause) ? other : NULL;
	}
	/* A library's inner workings are better tested than the code that calls it. */
	if (is_leak(line->cause) && !line->conviction &&
	    model_route(&grouper->blame->model, line->cause->site)->is_internal)
		line->parent = first_leak;
}

void bugs_group(struct blame *blame, uint32_t first, const struct graph *pointers)
{
	enum {
		MAX_LINES = 256 /* that are compared with each other, the most convincing first */
	};
	struct grouper grouper = { blame };

	lines_make(&grouper, first, pointers->vertices);
	if (grouper.lines.count > 1 && grouper.lines.items[0].conviction)
		bearings_count(&grouper, pointers);
	for (size_t i = MIN(grouper.lines.count, MAX_LINES); i--;)
		line_join(&grouper, &grouper.lines.items[i]);
	vec_for_each(line, &grouper.lines) {
		const struct faulty_line *root = line_root(line);
		bool is_consequence = false, has_second_line = false;

		for (size_t i = 0; i < MIN(grouper.lines.count, MAX_LINES); i++)
			has_second_line |= &grouper.lines.items[i] != line &&
					   grouper.lines.items[i].conviction &&
					   grouper.lines.items[i].type == line->type;
		for (const struct faulty_line *at = line; at != root; at = at->parent)
			is_consequence |= at->is_consequence;
		vec_for_each(id, &line->causes) {
			struct root_cause *cause = &blame->causes.items[*id];

			cause->has_second_line = has_second_line;
			cause->parent = root == line ? 0 : root->causes.items[0];
			cause->is_consequence = is_consequence || line->type != root->type;
		}
	}
	vec_for_each(line, &grouper.lines) {
		vec_fini(&line->causes);
		map_fini(&line->pointed_from);
		map_fini(&line->touched_by);
	}
	vec_fini(&grouper.lines);
	map_fini(&grouper.line_of);
}
