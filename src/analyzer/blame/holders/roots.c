#include "analyzer/blame/holders/roots.h"

enum {
	MARGIN_BELIEVED = 12, /* a pointer that won its reference by less may be borrowed */
	MARGIN_PROVEN = 30,
};

struct roots {
	struct blame *blame;
	struct graph holds;  /* from holder to held; the labels are outstanding */
	uint32_t *causes;    /* by subject */
	uint32_t *held_by;   /* by subject: its least certain reference that has a holder */
	uint32_t *seen_from; /* by subject: the root of the last search that met it */
	uint32_t *reached;   /* by subject: the last `flood` that came to it */
	uint32_t floods;
	u32_vec queue;
};

static size_t slot_of(const struct roots *roots, uint32_t subject)
{
	return subject - roots->holds.vertices.first;
}

static void reference_charge(struct roots *roots, struct outstanding *reference,
			     enum cause_kind kind)
{
	uint32_t *cause = &roots->causes[slot_of(roots, reference->subject)];

	if (kind == CAUSE_LEAK) {
		reference->holder = 0;
		reference->member = NULL;
		reference->evidence = EVIDENCE_NONE;
	}
	reference->cause = blame_charge(roots->blame, kind, reference);
	if (!*cause) {
		*cause = reference->cause;
		vec_push(&roots->queue, reference->subject);
	}
}

struct visit {
	uint32_t subject;
	const struct arc *next;
};

/* Appends what START leads to in the order in which a depth-first search is done with it. */
static void order_from(struct roots *roots, uint32_t start, u32_vec *order)
{
	auto_vec VEC(struct visit) path = { 0 };

	roots->seen_from[slot_of(roots, start)] = UINT32_MAX;
	vec_push(&path, { start, graph_first(&roots->holds, start) });
	while (path.count) {
		struct visit *visit = vec_last(&path);

		if (visit->next == graph_end(&roots->holds, visit->subject)) {
			vec_push(order, visit->subject);
			path.count--;
			continue;
		}

		uint32_t held = visit->next++->to;

		if (!roots->causes[slot_of(roots, held)] &&
		    !roots->seen_from[slot_of(roots, held)]) {
			roots->seen_from[slot_of(roots, held)] = UINT32_MAX;
			vec_push(&path, { held, graph_first(&roots->holds, held) });
		}
	}
}

/* Follows holders from START until they repeat, and stores the outstanding of that ring. */
static void ring_trace(struct roots *roots, uint32_t start, u32_vec *ring)
{
	const struct outstanding *outstanding = roots->blame->outstanding.items;
	uint32_t at = start;

	while (roots->seen_from[slot_of(roots, at)] != start) {
		roots->seen_from[slot_of(roots, at)] = start;
		if (!roots->held_by[slot_of(roots, at)])
			return;
		at = outstanding[roots->held_by[slot_of(roots, at)]].holder;
	}
	do {
		vec_push(ring, roots->held_by[slot_of(roots, at)]);
		at = outstanding[*vec_last(ring)].holder;
	} while (at != outstanding[ring->items[0]].subject);
}

static uint32_t subject_type(const struct blame *blame, uint32_t subject)
{
	return blame->subjects.items[subject].history->type;
}

/* Whether the holder has the same type, and nothing says that its pointer is an owning one. */
static bool is_sibling_link(const struct blame *blame, const struct outstanding *link)
{
	return link->evidence == EVIDENCE_POINTER && link->margin < MARGIN_PROVEN &&
	       subject_type(blame, link->holder) == subject_type(blame, link->subject);
}

/* What a link says about its ring. The last kind that a ring has decides. */
enum link_grade {
	LINK_INTERNAL, /* a library's own: it neither makes a cycle nor is likely to be lost */
	LINK_PLAIN,    /* the first reference, or a sibling's: the pointers may be borrowed */
	LINK_MADE,     /* the program took it and put it there: a cycle */
	LINK_UNSTORED, /* the code shows it going nowhere, so the pointer is not it */
};

/* Whether the object was born with no reference, and this is the first. */
static bool is_first_get(const struct blame *blame, const struct outstanding *link)
{
	uint32_t birth = history_first_site(blame->subjects.items[link->subject].history);

	return link->seq == 1 + (model_site(&blame->model, birth)->delta == 0);
}

static enum link_grade link_grade(const struct blame *blame, const struct outstanding *link)
{
	const struct site *site = model_site(&blame->model, link->site);
	const struct route *route = model_route(&blame->model, link->site);
	bool is_doubted = link->evidence == EVIDENCE_POINTER && link->margin < MARGIN_BELIEVED &&
			  !route->is_stored;

	if (route->is_internal || !site_is_seen(site))
		return LINK_INTERNAL;
	if (link->evidence == EVIDENCE_POINTER && route->is_known && !route->is_stored &&
	    (route->drop.certainty == DROP_CERTAIN || !(route->is_offered || route->is_released)))
		return LINK_UNSTORED;
	if (site->op != OP_GET || is_first_get(blame, link))
		return LINK_PLAIN;
	return is_doubted && is_sibling_link(blame, link) ? LINK_PLAIN : LINK_MADE;
}

/* The same link of every such cycle ranks highest, so that they make one finding. */
static uint64_t link_rank(const struct blame *blame, const struct outstanding *link)
{
	enum link_grade grade = link_grade(blame, link);
	const struct model *model = &blame->model;
	uint32_t birth = history_first_site(blame->subjects.items[link->subject].history);

	if (grade == LINK_MADE)
		return key_pair(grade * 2 + !model_role(model, link->site)->library_frames,
				model_view(model, link->site)->role);
	/* Of objects that only seem to hold each other, a global one or the oldest is the root. */
	return key_pair(grade * 2 + model_site(model, birth)->makes_global, ~link->subject);
}

static void ring_charge(struct roots *roots, const u32_vec *ring)
{
	struct blame *blame = roots->blame;
	struct outstanding *outstanding = blame->outstanding.items;
	size_t best = 0;

	for (size_t i = 1; i < ring->count; i++)
		if (link_rank(blame, &outstanding[ring->items[i]]) >
		    link_rank(blame, &outstanding[ring->items[best]]))
			best = i;

	struct outstanding *link = &outstanding[ring->items[best]];

	if (link_grade(blame, link) != LINK_MADE) {
		reference_charge(roots, link, CAUSE_LEAK);
		return;
	}
	link->margin = (int16_t)MAX(link->margin, MARGIN_BELIEVED);
	reference_charge(roots, link, CAUSE_CYCLE);

	u32_vec *example = &blame->causes.items[link->cause].ring;

	for (size_t i = example->count ? ring->count : 0; i < ring->count; i++)
		vec_push(example, ring->items[(best + ring->count - i) % ring->count]);
}

/* Whether LINK is a first reference, and only a pointer makes it a younger object's. */
static bool is_back_pointer(const struct blame *blame, const struct outstanding *link)
{
	if (link->evidence != EVIDENCE_POINTER || link->holder <= link->subject ||
	    link_grade(blame, link) == LINK_INTERNAL ||
	    (model_site(&blame->model, link->site)->op != OP_NEW && !is_first_get(blame, link)))
		return false;
	return link->margin < MARGIN_PROVEN;
}

/* Marks what START holds and has no cause yet. Returns the back pointer to the oldest, or NULL. */
static struct outstanding *flood(struct roots *roots, uint32_t start)
{
	auto_vec u32_vec queue = { 0 };
	struct outstanding *oldest = NULL;

	roots->floods++;
	vec_push(&queue, start);
	for (size_t i = 0; i < queue.count; i++) {
		for (const struct arc *arc = graph_first(&roots->holds, queue.items[i]);
		     arc < graph_end(&roots->holds, queue.items[i]); arc++) {
			struct outstanding *link = &roots->blame->outstanding.items[arc->label];

			if (roots->causes[slot_of(roots, arc->to)])
				continue;
			if ((!oldest || link->subject < oldest->subject) &&
			    is_back_pointer(roots->blame, link))
				oldest = link;
			if (roots->reached[slot_of(roots, arc->to)] != roots->floods)
				vec_push(&queue, arc->to);
			roots->reached[slot_of(roots, arc->to)] = roots->floods;
		}
	}
	return oldest;
}

/* A lost parent whose children point back at it looks like a ring. False if START's is not. */
static bool parent_charge(struct roots *roots, uint32_t start)
{
	struct outstanding *link = flood(roots, start);

	if (!link)
		return false;
	flood(roots, link->subject);
	if (roots->reached[slot_of(roots, start)] != roots->floods)
		return false;
	reference_charge(roots, link, CAUSE_LEAK);
	return true;
}

/* The subject that a search finishes last is in a ring that no other one leads to. */
static void rings_find(struct roots *roots)
{
	struct span span = roots->holds.vertices;
	auto_vec u32_vec order = { 0 };
	auto_vec u32_vec ring = { 0 };

	for (uint32_t id = span.end; id-- > span.first;)
		if (roots->held_by[slot_of(roots, id)] && !roots->causes[slot_of(roots, id)] &&
		    !roots->seen_from[slot_of(roots, id)])
			order_from(roots, id, &order);
	for (size_t i = order.count; i--;) {
		ring.count = 0;
		if (!roots->causes[slot_of(roots, order.items[i])] &&
		    !parent_charge(roots, order.items[i]))
			ring_trace(roots, order.items[i], &ring);
		if (ring.count)
			ring_charge(roots, &ring);
		graph_spread(&roots->holds, &roots->queue, roots->causes);
	}
}

static bool may_reroute(const struct blame *blame, const struct outstanding *link, uint32_t holder)
{
	return is_sibling_link(blame, link) || link_grade(blame, link) == LINK_INTERNAL ||
	       (link_grade(blame, link) == LINK_PLAIN &&
		subject_type(blame, holder) == subject_type(blame, link->holder));
}

/*
 * The members of a linked list or tree point at each other, so the holders chosen for them may form
 * rings of no meaning. Where an object with a cause points at such a member, it becomes the holder.
 */
static void links_reroute(struct roots *roots, const struct graph *pointers)
{
	struct span span = roots->holds.vertices;

	for (uint32_t id = span.first; id < span.end && pointers->arcs.count; id++)
		if (roots->causes[slot_of(roots, id)])
			vec_push(&roots->queue, id);
	for (size_t i = 0; i < roots->queue.count; i++) {
		uint32_t from = roots->queue.items[i];

		for (const struct arc *arc = graph_first(pointers, from);
		     arc < graph_end(pointers, from); arc++) {
			struct outstanding *link =
				&roots->blame->outstanding
					 .items[roots->held_by[slot_of(roots, arc->to)]];

			if (roots->causes[slot_of(roots, arc->to)] || !link->holder ||
			    !may_reroute(roots->blame, link, from))
				continue;
			if (link->holder != from)
				link->member = NULL;
			link->holder = from;
			roots->causes[slot_of(roots, arc->to)] =
				roots->causes[slot_of(roots, from)];
			vec_push(&roots->queue, arc->to);
		}
	}
	graph_spread(&roots->holds, &roots->queue, roots->causes);
}

void roots_find(struct blame *blame, const struct graph *pointers, struct span outstanding)
{
	struct span subjects = pointers->vertices;
	size_t count = subjects.end - subjects.first;
	auto_free uint32_t *tables = XCNEWVEC(uint32_t, 4 * count);
	struct roots roots = { .blame = blame,
			       .holds.vertices = subjects,
			       .causes = tables,
			       .held_by = tables + count,
			       .seen_from = tables + 2 * count,
			       .reached = tables + 3 * count };

	for (uint32_t id = outstanding.first; id < outstanding.end; id++) {
		struct outstanding *reference = &blame->outstanding.items[id];
		uint32_t *best = &roots.held_by[slot_of(&roots, reference->subject)];

		if (!reference->holder) {
			reference_charge(&roots, reference, CAUSE_LEAK);
			continue;
		}
		vec_push(&roots.holds.arcs, { reference->holder, reference->subject, id });
		if (!*best || reference->margin < blame->outstanding.items[*best].margin)
			*best = id;
	}
	graph_index(&roots.holds);
	graph_spread(&roots.holds, &roots.queue, roots.causes);
	links_reroute(&roots, pointers);
	rings_find(&roots);
	for (uint32_t id = subjects.first; id < subjects.end; id++)
		if (!blame->subjects.items[id].cause)
			blame->subjects.items[id].cause = roots.causes[slot_of(&roots, id)];
	graph_fini(&roots.holds);
	vec_fini(&roots.queue);
}
