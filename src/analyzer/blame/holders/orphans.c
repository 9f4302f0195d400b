/*
 * When a program loses a pipeline, all its elements, pads and buses stay alive. A library took
 *their references, and they all point at each other, since each has a pointer to its parent:
 *
 *	pipeline <-> element <-> pad <-> pad <-> element
 *
 * Which of those pointers own is not known, but a library does not leak rings of its own accord. So
 * such orphans are explained from the outside in. First the objects on which the user lost a
 * reference explain all that they lead to. If a group is then left that nothing points into, the
 * user was given one of them without that being seen. That is taken to be the one that still has
 * the reference of its birth, and was born the fewest calls deep.
 */
#include "analyzer/blame/holders/orphans.h"

#include "analyzer/blame/pair/features.h"

enum orphan_state {
	ORPHAN_NOT, /* it is reached, or only has references of the user's */
	ORPHAN_OPEN,
	ORPHAN_INNER, /* something that is still open points into its group */
	ORPHAN_EXPLAINED,
};

struct orphan {
	struct outstanding *references, *end;
	uint32_t search; /* the candidate whose search came here last */
	enum orphan_state state;
};

struct orphanage {
	const struct holders *holders;
	struct orphan *orphans;
	u32_vec queue;
};

static struct orphan *orphan_at(const struct orphanage *orphanage, uint32_t id)
{
	return &orphanage->orphans[id - orphanage->holders->outward.vertices.first];
}

static bool is_unexplained(const struct orphan *orphan)
{
	return orphan->state == ORPHAN_OPEN || orphan->state == ORPHAN_INNER;
}

/* Gives each orphan that ROOT leads to a holder on the way there, unless it has an explained one.
 */
static void explain_from(struct orphanage *orphanage, uint32_t root)
{
	const struct graph *pointers = &orphanage->holders->outward;
	u32_vec *queue = &orphanage->queue;

	queue->count = 0;
	vec_push(queue, root);
	orphan_at(orphanage, root)->state = ORPHAN_EXPLAINED;
	for (size_t next = 0; next < queue->count; next++) {
		uint32_t from = queue->items[next];

		for (const struct arc *arc = graph_first(pointers, from);
		     arc < graph_end(pointers, from); arc++) {
			struct orphan *orphan = orphan_at(orphanage, arc->to);

			if (!is_unexplained(orphan))
				continue;
			for (struct outstanding *at = orphan->references; at < orphan->end; at++)
				if (!at->is_users && at->evidence != EVIDENCE_ANNOTATION &&
				    (!at->holder ||
				     is_unexplained(orphan_at(orphanage, at->holder))))
					outstanding_set_holder(at, from);
			orphan->state = ORPHAN_EXPLAINED;
			vec_push(queue, arc->to);
		}
	}
}

/* Whether CANDIDATE leads to all that points at it. If not, nothing that it leads to is a root. */
static bool is_outermost(struct orphanage *orphanage, uint32_t candidate)
{
	const struct holders *holders = orphanage->holders;
	u32_vec *queue = &orphanage->queue;
	bool is_outermost = true;

	queue->count = 0;
	vec_push(queue, candidate);
	orphan_at(orphanage, candidate)->search = candidate;
	for (size_t next = 0; next < queue->count; next++) {
		for (const struct arc *arc = graph_first(&holders->outward, queue->items[next]);
		     arc < graph_end(&holders->outward, queue->items[next]); arc++) {
			struct orphan *orphan = orphan_at(orphanage, arc->to);

			if (orphan->state == ORPHAN_OPEN && orphan->search != candidate) {
				orphan->search = candidate;
				vec_push(queue, arc->to);
			}
		}
	}
	for (const struct arc *arc = graph_first(&holders->inward, candidate);
	     arc < graph_end(&holders->inward, candidate); arc++)
		is_outermost &= orphan_at(orphanage, arc->to)->search == candidate;
	if (!is_outermost)
		vec_for_each(id, queue)
			orphan_at(orphanage, *id)->state = ORPHAN_INNER;
	return is_outermost;
}

/* Whether REFERENCE, a library's, may be the one that its object was born with. */
static bool may_be_birth(const struct holders *holders, const struct outstanding *reference)
{
	const struct model *model = &holders->blame->model;
	const struct subject *subject = subject_at(holders, reference->subject);

	if (model_site(model, reference->site)->op == OP_NEW)
		return reference->evidence != EVIDENCE_HABIT;
	/* The matcher cannot tell a library's references apart well. */
	if (subject->count > 1 || subject->is_users || history_folded(subject->history) ||
	    model_site(model, birth_site(holders, reference->subject))->op != OP_NEW ||
	    !(subject->input->trace->types.items[subject->tracked].flags & TYPE_TAGGED))
		return false;
	for (size_t i = 0; i < subject->history->count; i++)
		if (put_is_sinking(model, subject->history->entries[i] & ~ENTRY_SETTLED))
			return false;
	return true;
}

/* Also lists the references that may be births, as key_pair(depth of the birth, outstanding). */
static void orphans_list(struct orphanage *orphanage, struct span outstanding, u64_vec *births)
{
	struct blame *blame = orphanage->holders->blame;

	for (uint32_t id = outstanding.first; id < outstanding.end; id++) {
		struct outstanding *reference = &blame->outstanding.items[id];
		const struct subject *subject = &blame->subjects.items[reference->subject];
		struct orphan *orphan = orphan_at(orphanage, reference->subject);

		orphan->references = orphan->references ?: reference;
		orphan->end = reference + 1;
		if (subject->is_reached || !subject_is_of_preset(subject) ||
		    subject->fate == FATE_KEPT)
			continue;
		orphan->state = ORPHAN_OPEN;

		uint32_t birth = birth_site(orphanage->holders, reference->subject);
		uint32_t depth = calls_depth(&blame->model.calls,
					     model_view(&blame->model, birth)->nodes.stack);

		if (!reference->is_users && may_be_birth(orphanage->holders, reference))
			vec_push(births, key_pair(depth, id));
	}
}

static int key_compare(const void *a, const void *b)
{
	return compare(*(const uint64_t *)a, *(const uint64_t *)b);
}

void orphans_settle(struct holders *holders, struct span outstanding)
{
	struct span subjects = holders->outward.vertices;
	struct outstanding *references = holders->blame->outstanding.items;
	auto_free struct orphan *orphans = XCNEWVEC(struct orphan, subjects.end - subjects.first);
	struct orphanage orphanage = { holders, orphans };
	auto_vec u64_vec births = { 0 };

	orphans_list(&orphanage, outstanding, &births);
	for (uint32_t id = outstanding.first; id < outstanding.end; id++)
		if (references[id].is_users && !references[id].holder &&
		    orphan_at(&orphanage, references[id].subject)->state == ORPHAN_OPEN)
			explain_from(&orphanage, references[id].subject);
	vec_sort(&births, key_compare);
	vec_for_each(birth, &births) {
		struct outstanding *reference = &references[(uint32_t)*birth];

		if (orphan_at(&orphanage, reference->subject)->state == ORPHAN_OPEN &&
		    is_outermost(&orphanage, reference->subject)) {
			reference->site = birth_site(holders, reference->subject);
			reference->seq = 1;
			outstanding_set_holder(reference, 0);
			explain_from(&orphanage, reference->subject);
		}
	}
	vec_fini(&orphanage.queue);
}
