/*
 * Presets excuse what a library keeps, and with it whatever that holds. So a holder that was
 * wrongly inferred would turn a leak into a pass. This file lets holders stand on two facts only:
 * whether pointers lead from a library's variables to an object, and whether the user's code handed
 * its reference to something that can take it over.
 *
 *	g_object_ref(window);				the user's, and handed to nobody: it has no
 *							holder, whatever points at the window
 *	gtk_widget_add_controller(window, keys);	handed over: it follows the window
 *	g_timeout_add(10, tick, NULL);			the library's, in the default main context
 *
 * What the program has left with a library follows its holder, as that source does. Once one site
 * has left many, they get a cause of their own, so that a preset can excuse a few and not a
 *thousand.
 */
#include "analyzer/blame/holders/boundary.h"

#include "analyzer/blame/holders/orphans.h"
#include "analyzer/blame/owner/transfers.h"
#include "analyzer/blame/pair/features.h"

enum {
	FEW_REFERENCES = 8 /* from one site; presets set the bound for a whole line, above this */
};

/* Such as a signal's closure, which lasts as long as its instance although a table lists it too. */
static bool has_named_holder(const struct holders *holders, uint32_t id)
{
	for (const struct arc *arc = graph_first(&holders->inward, id);
	     arc < graph_end(&holders->inward, id); arc++)
		if (holders->kinds.items[arc->label]->claim_site)
			return true;
	return false;
}

static void reached_mark(const struct holders *holders)
{
	struct span subjects = holders->inward.vertices;
	const struct subject *first = subject_at(holders, subjects.first);
	const struct trace_module *modules = first->input->trace->modules.items;
	auto_free uint32_t *is_reached = XCNEWVEC(uint32_t, subjects.end - subjects.first);
	auto_vec u32_vec queue = { 0 };

	vec_for_each(pointer, &subject_process(first)->pointers) {
		uint32_t id = map_find(&holders->by_address, pointer->target);

		if (id && pointer->holder_module && !has_named_holder(holders, id) &&
		    !(modules[pointer->holder_module].flags & MODULE_OWN) &&
		    !is_reached[id - subjects.first]++)
			vec_push(&queue, id);
	}
	graph_spread(&holders->outward, &queue, is_reached);
	for (uint32_t id = subjects.first; id < subjects.end; id++)
		holders->blame->subjects.items[id].is_reached = is_reached[id - subjects.first];
}

/*
 * Whether the get was the tail call of a library's callback, whose result the library ignores. An
 * instance's init function may end so, and the get then seems to be the constructor's own.
 */
static bool is_from_library_callback(const struct route *route)
{
	const struct hop *hop = route->owner_hop;

	while (hop && hop->index > 1)
		hop = hop->inner;
	return hop && hop->index == 1 && hop->procedure && !hop->procedure->module->is_own &&
	       !code_callee(&hop->procedure->module->code, op_insn(hop->procedure, hop->op)) &&
	       !*code_callee_name(&hop->procedure->module->code,
				  op_insn(hop->procedure, hop->op)) &&
	       !procedure_uses_result(hop->procedure, hop->op, REG_RESULT);
}

/* What the code says about the references that one site takes. */
struct site_terms {
	bool is_users;	 /* the user's code has to release them */
	bool is_guessed; /* that they reach the user's code, through frames that were passed over */
	bool is_for_callback; /* the user's call registers one, as g_idle_add does */
	enum hand_over hand_over;
	int64_t left; /* references that are outstanding */
};

struct boundary {
	struct holders *holders;
	struct model *model;
	struct map terms; /* by site + 1 */
};

static struct site_terms *terms_findnew(struct boundary *boundary, uint32_t site)
{
	const struct model *model = boundary->model;
	struct map_entry *entry = map_findnew(&boundary->terms, site + 1);

	if (entry->pointer)
		return entry->pointer;

	struct site_terms *terms = entry->pointer = XCNEW(struct site_terms);

	const struct route *route = model_route(model, site);
	uint32_t node = model_view(model, site)->nodes.callee;
	const struct source_function *callee =
		node ? calls_frame(&model->calls, node)->source->function : NULL;

	terms->is_for_callback =
		callee && model_owner(model, site)->is_own && function_keeps_data(callee->name);
	if (!model_is_requested(model, site))
		return terms;
	terms->is_users =
		!(callee && function_lends_result(callee->name)) &&
		!(model_site(model, site)->op == OP_GET && is_from_library_callback(route));
	terms->hand_over = route_hand_over(route);
	for (const struct hop *hop = route->owner_hop; hop; hop = hop->inner)
		terms->is_guessed |= hop->is_skipped;
	return terms;
}

/* What the call that led to the event at site EVENT does with the reference from site GET. */
static enum hand_over hand_over_at(const struct model *model, uint32_t event, uint32_t get)
{
	const struct call_frame *entry =
		calls_frame(&model->calls, model_view(model, event)->nodes.entry);

	vec_for_each(consumer, &model_route(model, get)->consumers) {
		const struct insn *call = op_insn(consumer->procedure, consumer->use->op);

		if (entry->module == consumer->procedure->module->id &&
		    entry->vaddr >= call->vaddr && entry->vaddr < call->vaddr + call->size)
			return consumer_hand_over(consumer);
	}
	return HAND_OVER_NONE;
}

/* Whether subject ID was born in a call to which the reference from SITE may have been passed. */
static bool was_born_for(const struct boundary *boundary, uint32_t id, uint32_t site)
{
	return hand_over_at(boundary->model, birth_site(boundary->holders, id), site);
}

/* Whether the user's code makes the put at site PUT on the pointer from site GET. */
static bool is_put_for(const struct boundary *boundary, const struct subject *subject, uint32_t put,
		       uint32_t get)
{
	struct model *model = boundary->model;

	return hand_over_at(model, put, get) == HAND_OVER_TO_PUT ||
	       (model_is_requested(model, put) && pair_meets(model, get, put) &&
		(model_route(model, get)->is_released || subject->fate == FATE_KEPT));
}

/* Whether there is a pointer from a reached object for each reference that subject ID has. */
static bool is_all_pointed_for(const struct holders *holders, uint32_t id)
{
	int64_t pointers = 0;

	for (const struct arc *arc = graph_first(&holders->inward, id);
	     arc < graph_end(&holders->inward, id); arc++)
		pointers += arc->to != id && subject_at(holders, arc->to)->is_reached;
	return pointers >= subject_at(holders, id)->count;
}

/*
 * Whether the user's code has been seen to release what it got at the site of REFERENCE. The
 * matcher may have paired such a put with a library's get in the same call, and left the user's.
 */
static bool is_released_by_user(struct boundary *boundary, const struct outstanding *reference)
{
	const struct subject *subject = subject_at(boundary->holders, reference->subject);
	const struct object_history *history = subject->history;
	struct model *model = boundary->model;
	auto_vec u32_vec puts = { 0 };
	auto_map struct map seen = {
		0
	}; /* by site; above 1 for a get that those puts could release */
	int64_t balance = 0;

	if (history_folded(history))
		return false;
	for (size_t i = 0; i < history->count; i++) {
		uint32_t site = history->entries[i] & ~ENTRY_SETTLED;

		if (site_takes(model_site(model, site)) ||
		    !is_put_for(boundary, subject, site, reference->site))
			continue;
		balance--;
		if (!map_findnew(&seen, site)->value++)
			vec_push(&puts, site);
	}
	for (size_t i = 0; i < history->count; i++) {
		uint32_t site = history->entries[i] & ~ENTRY_SETTLED;

		if (!site_takes(model_site(model, site)) ||
		    !terms_findnew(boundary, site)->is_users)
			continue;
		/* The call that makes a kept object takes references for the library as well. */
		if (subject->fate == FATE_KEPT && site != reference->site &&
		    was_born_in_call(boundary->holders, reference->subject, site))
			continue;

		struct map_entry *entry = map_findnew(&seen, site);

		if (!entry->value) {
			entry->value = 1;
			vec_for_each(put, &puts)
				entry->value |= is_put_for(boundary, subject, *put, site) << 1;
		}
		balance += entry->value > 1;
	}
	return puts.count && balance <= 0;
}

/* Whether REFERENCE is one of many by which a library keeps objects or callbacks of the user's. */
static bool piles_up(struct boundary *boundary, const struct outstanding *reference)
{
	const struct site_terms *terms = terms_findnew(boundary, reference->site);

	return terms->left > FEW_REFERENCES &&
	       (terms->is_for_callback ||
		subject_at(boundary->holders, reference->subject)->is_users);
}

static void reference_judge(struct boundary *boundary, struct outstanding *reference)
{
	const struct subject *subject = subject_at(boundary->holders, reference->subject);
	const struct subject *holder = subject_at(boundary->holders, reference->holder);
	enum hand_over hand_over = terms_findnew(boundary, reference->site)->hand_over;
	bool is_in_state = reference->holder && holder->is_reached && !holder->is_users &&
			   !has_named_holder(boundary->holders, reference->holder);
	bool is_handed = hand_over >= HAND_OVER_POSSIBLE ||
			 (reference->is_users && reference->holder &&
			  was_born_for(boundary, reference->holder, reference->site));

	if (reference->is_users &&
	    ((subject->is_reached && terms_findnew(boundary, reference->site)->is_guessed) ||
	     ((subject->is_reached || !subject->is_users) &&
	      is_released_by_user(boundary, reference))))
		reference->is_users = false;
	/* Once a library has been given the user's reference, it is that library's. */
	if (reference->is_users && is_handed && (is_in_state || !reference->holder) &&
	    is_all_pointed_for(boundary->holders, reference->subject) &&
	    (hand_over == HAND_OVER_CERTAIN ||
	     (is_in_state && was_born_for(boundary, reference->holder, reference->site))))
		reference->is_users = false;
	if (reference->holder && subject_is_of_preset(holder) &&
	    ((is_in_state && (reference->is_users || piles_up(boundary, reference))) ||
	     (reference->is_users && !is_handed) || (holder->is_reached && !subject->is_reached)))
		outstanding_set_holder(reference, 0);
}

/*
 * A function that a preset lists under `new` returns a reference, even where the code could not be
 * followed to show which. So if such a call left more references than there are pointers to the
 * object, the latest of them are its caller's. REFERENCE is an object's last.
 */
static void surplus_assign(struct boundary *boundary, struct outstanding *reference,
			   const struct map *pointers)
{
	const struct subject *subject = subject_at(boundary->holders, reference->subject);
	const struct model *model = boundary->model;
	int64_t surplus = subject->count - (int64_t)map_find(pointers, subject->address);
	uint32_t id = reference->subject;

	for (const struct outstanding *at = reference; at->subject == id; at--)
		surplus -= at->is_users && !at->holder ? at->refs : 0;
	for (; surplus > 0 && reference->subject == id; reference--) {
		struct site as_birth = *model_site(model, reference->site);
		uint32_t callee = model_view(model, reference->site)->nodes.callee;

		if (reference->is_users || as_birth.op != OP_GET || !callee ||
		    !model_owner(model, reference->site)->is_own)
			continue;
		as_birth.op = OP_NEW;
		if (!site_names_function(&as_birth,
					 calls_frame(&model->calls, callee)->source->function))
			continue;
		reference->is_users = true;
		outstanding_set_holder(reference, 0);
		surplus -= reference->refs;
	}
}

static void surpluses_assign(struct boundary *boundary, struct span outstanding)
{
	struct blame *blame = boundary->holders->blame;
	const struct subject *first =
		subject_at(boundary->holders, boundary->holders->inward.vertices.first);
	auto_map struct map pointers = { 0 }; /* address → how many lead there */

	vec_for_each(pointer, &subject_process(first)->pointers)
		map_findnew(&pointers, pointer->target)->value++;
	for (uint32_t id = outstanding.first; id < outstanding.end; id++) {
		struct outstanding *reference = &blame->outstanding.items[id];
		const struct subject *subject = &blame->subjects.items[reference->subject];

		if ((id + 1 == outstanding.end || reference[1].subject != reference->subject) &&
		    subject_is_of_preset(subject))
			surplus_assign(boundary, reference, &pointers);
	}
}

void boundary_apply(struct holders *holders, struct span outstanding)
{
	struct blame *blame = holders->blame;
	struct span subjects = holders->inward.vertices;
	struct boundary boundary = { holders, &blame->model };

	reached_mark(holders);
	for (uint32_t id = subjects.first; id < subjects.end; id++)
		blame->subjects.items[id].is_users =
			terms_findnew(&boundary, birth_site(holders, id))->is_users;
	for (uint32_t id = outstanding.first; id < outstanding.end; id++)
		terms_findnew(&boundary, blame->outstanding.items[id].site)->left +=
			blame->outstanding.items[id].refs;
	for (uint32_t id = outstanding.first; id < outstanding.end; id++) {
		struct outstanding *reference = &blame->outstanding.items[id];

		reference->is_users = terms_findnew(&boundary, reference->site)->is_users;
		if (subject_is_of_preset(subject_at(holders, reference->subject)) &&
		    reference->evidence != EVIDENCE_ANNOTATION)
			reference_judge(&boundary, reference);
	}
	surpluses_assign(&boundary, outstanding);
	map_for_each(entry, &boundary.terms)
		free(entry->pointer);
	map_fini(&boundary.terms);
	orphans_settle(holders, outstanding);
}
