#include "analyzer/blame/pair/features.h"

#include <math.h>

#include "analyzer/blame/owner/transfers.h"

enum {
	COST_RULED_OUT = 200, /* more than all other evidence together */
	MAX_FRAMES = 5,	      /* that count towards a distance */
	ENOUGH_EXAMPLES = 3,
};

#define NEARLY_ALL 0.9F

/* Whether USE would release what a call gave the function, even if the get in HOP were not made. */
static bool is_for_earlier(const struct hop *hop, const struct use *use)
{
	if (!hop->origins || !hop->procedure->ops.items[hop->op].is_call || use->kind == USE_STORE)
		return false;
	vec_for_each(origin, &hop->origins->list)
		if (origin->kind != ORIGIN_CALL)
			return false;
	return hop->origins->list.count && hop_is_bypassed(hop, use->op);
}

static enum meeting meeting_in(const struct pointer_flow *flow, const struct route *get,
			       const struct hop *from, const struct hop *put)
{
	enum meeting meeting = MEETING_NONE;

	vec_for_each(use, &flow->uses) {
		if (use->op != put->op || use->location != put->subject)
			continue;
		meeting = MAX(meeting, put->is_block ? MEETING_BLOCK : MEETING_PASSED);
		vec_for_each(consumer, &get->consumers)
			if (consumer->use == use && !put->is_block && !is_for_earlier(from, use))
				meeting = MAX(meeting, consumer->is_first ? MEETING_CONSUMED
						       : get->is_copy	  ? MEETING_PASSED
									  : MEETING_STORED);
	}
	return meeting;
}

/* Looks for a function in which the get's pointer is the very value that is given to the put. */
static void meeting_find(struct route_pair *pair, const struct route *get, const struct route *put)
{
	for (const struct hop *from = get->last; from; from = from->inner) {
		for (const struct hop *to = put->last; to && from->flow; to = to->inner) {
			const struct pointer_flow *flow =
				to->is_block == from->is_block ? from->flow
				: to->is_block && from->block  ? from->block->flow
							       : NULL;
			enum meeting meeting = flow && to->procedure == from->procedure
						       ? meeting_in(flow, get, from, to)
						       : MEETING_NONE;

			if (meeting > pair->meeting)
				*pair = (struct route_pair){ .meeting = meeting,
							     .get_hop = from->index,
							     .put_hop = to->index };
		}
	}
}

/* Valid until the next call. */
static struct route_pair *route_pair_findnew(struct model *model, uint32_t get, uint32_t put)
{
	const struct site_view *from = model_view(model, get), *to = model_view(model, put);
	struct map_entry *entry =
		map_findnew(&model->route_pair_index, key_pair(from->profile, to->profile));
	struct route_pair pair = { 0 };

	if (entry->value)
		return &model->route_pairs.items[entry->value - 1];
	meeting_find(&pair, from->route, to->route);
	pair.shares_slot = slot_sets_share_slot(&from->route->slots, &to->route->slots);
	pair.shares_container =
		!pair.shares_slot && slot_sets_meet(&from->route->slots, &to->route->slots);
	vec_for_each(offset, &from->route->slots.offsets)
		pair.shares_offset |=
			keys_have(&to->route->slots.offsets, *offset) &&
			!(from->route->slots.slots.count && to->route->slots.slots.count);
	vec_for_each(callback, &from->route->callbacks)
		pair.is_callback |= keys_have(&to->route->callbacks, *callback);
	vec_push(&model->route_pairs, pair);
	entry->value = model->route_pairs.count;
	return vec_last(&model->route_pairs);
}

static bool is_same_activation(const struct model *model, const struct route_pair *pair,
			       uint32_t get, uint32_t put)
{
	return pair->meeting && model_caller_of_hop(model, get, pair->get_hop) ==
					model_caller_of_hop(model, put, pair->put_hop);
}

bool put_is_sinking(const struct model *model, uint32_t put)
{
	uint32_t node = model_view(model, put)->nodes.stack;

	for (int depth = 0; node && depth < 2; depth++, node = calls_parent(&model->calls, node)) {
		const struct source_function *function =
			calls_frame(&model->calls, node)->source->function;

		if (function && !strcmp(function->name, "g_object_ref_sink"))
			return !calls_frame(&model->calls, calls_parent(&model->calls, node))
					->is_own;
	}
	return false;
}

/* A constructor that sinks what it has made still returns that reference, as gst_task_new does. */
static bool sinks_birth(const struct model *model, uint32_t get, uint32_t put)
{
	const struct ownership *birth = &model_view(model, get)->nodes,
			       *sink = &model_view(model, put)->nodes;

	return model_site(model, get)->op == OP_NEW && put_is_sinking(model, put) &&
	       (!model_is_requested(model, get) || birth->entry != sink->entry ||
		calls_is_under(&model->calls, sink->stack,
			       calls_parent(&model->calls, birth->stack)));
}

bool pair_is_direct(struct model *model, uint32_t get, uint32_t put)
{
	const struct route_pair *pair = route_pair_findnew(model, get, put);

	return pair->meeting == MEETING_CONSUMED && is_same_activation(model, pair, get, put) &&
	       !put_is_sinking(model, put);
}

bool pair_meets(struct model *model, uint32_t get, uint32_t put)
{
	return is_same_activation(model, route_pair_findnew(model, get, put), get, put);
}

static bool is_from_call(const struct model *model, uint32_t get, uint32_t put)
{
	const struct site_view *to = model_view(model, put);

	for (size_t i = 0; i < ARRAY_SIZE(to->source_calls) && to->source_calls[i]; i++)
		if (calls_is_under(&model->calls, model_view(model, get)->nodes.stack,
				   to->source_calls[i]))
			return true;
	return false;
}

static bool route_pair_is_linked(const struct route_pair *pair)
{
	return pair->meeting > MEETING_PASSED || pair->shares_slot || pair->is_callback;
}

bool pair_is_linked(struct model *model, uint32_t get, uint32_t put)
{
	const struct route_pair *pair = route_pair_findnew(model, get, put);

	return route_pair_is_linked(pair) || pair->shares_container ||
	       is_from_call(model, get, put);
}

bool pair_is_local(const struct model *model, uint32_t get, uint32_t put)
{
	uint32_t owner = model_view(model, get)->nodes.owner;

	return owner &&
	       calls_shared_depth(&model->calls, owner, model_view(model, put)->nodes.stack) ==
		       calls_depth(&model->calls, owner);
}

/* By how far the reference has to travel through the call tree. */
static bool stacks_score(struct score *score, const struct model *model, uint32_t get, uint32_t put)
{
	const struct site_view *from = model_view(model, get), *to = model_view(model, put);
	int64_t shared = calls_shared_depth(&model->calls, from->nodes.stack, to->nodes.stack);
	int64_t up = calls_depth(&model->calls, from->nodes.owner) - shared;
	int64_t down = calls_depth(&model->calls, to->nodes.owner) - shared;

	if (up <= 0 && down <= 0) {
		score_add(score, PAIR_SAME_CALL, 1);
		score_add(score, PAIR_SHARED_LIBRARY_FRAME, (float)MIN(-MAX(up, down), MAX_FRAMES));
		return true;
	}
	score_add(score, PAIR_FRAME_APART, (float)MIN(MAX(up, 0) + MAX(down, 0), 2 * MAX_FRAMES));
	if (model_owner(model, get)->function == model_owner(model, put)->function)
		score_add(score, PAIR_SAME_FUNCTION, 1);
	else if (down <= 0 || (up <= 0 && !to->death))
		score_add(score, PAIR_NESTED_CALL, 1);
	return up <= 0;
}

static float together(const struct model *model, const struct affinity *affinity)
{
	const struct role_facts *get = &model->roles.items[affinity->get];
	const struct role_facts *put = &model->roles.items[affinity->put];

	return affinity->together /
	       (float)MAX(MIN(get->healthy + get->faulty, put->healthy + put->faulty), 1);
}

/* The share of the objects that have either role for which the two occur OFTEN alike. */
static float share_of_either(const struct model *model, const struct affinity *affinity,
			     float often)
{
	const struct role_facts *get = &model->roles.items[affinity->get];
	const struct role_facts *put = &model->roles.items[affinity->put];

	return often ? often / ((float)(get->healthy + get->faulty + put->healthy + put->faulty) -
				affinity->together)
		     : 0;
}

static float company(const struct model *model, const struct affinity *affinity)
{
	return share_of_either(model, affinity, affinity->alike + affinity->equal);
}

/* The share of the objects that could have paired the two roles and did. */
static float precedent(const struct model *model, const struct affinity *affinity, bool is_faulty)
{
	const struct role_facts *get = &model->roles.items[affinity->get];
	const struct role_facts *put = &model->roles.items[affinity->put];
	uint32_t objects =
		is_faulty ? MIN(get->faulty, put->faulty) : MIN(get->healthy, put->healthy);

	return sqrtf(affinity->paired[is_faulty] / (float)(objects + 1));
}

static void sample_score(struct score *score, struct model *model, const struct site_view *from,
			 const struct site_view *to)
{
	const struct affinity *affinity = model_affinity(model, from->role, to->role);

	score_add(score, PAIR_TOGETHER, together(model, affinity));
	score_add(score, PAIR_ALIKE, share_of_either(model, affinity, affinity->alike));
	score_add(score, PAIR_EQUAL, share_of_either(model, affinity, affinity->equal));
	score_add(score, PAIR_HEALTHY_PRECEDENT, precedent(model, affinity, false));
	score_add(score, PAIR_FAULTY_PRECEDENT, precedent(model, affinity, true));
	if (!from->inner_role || !to->inner_role)
		return;
	affinity = model_affinity(model, from->inner_role, to->inner_role);
	score_add(score, PAIR_INNER_COMPANY, company(model, affinity));
	score_add(score, PAIR_INNER_PRECEDENT, precedent(model, affinity, false));
}

/* All that is the same for every pair of sites with these roles and routes. */
static void profiles_score(struct score *score, struct model *model, const struct route_pair *pair,
			   uint32_t get, uint32_t put)
{
	const struct route *from = model_route(model, get), *to = model_route(model, put);
	const struct call_frame *taker = model_owner(model, get), *giver = model_owner(model, put);
	bool is_linked =
		route_pair_is_linked(pair) || pair->shares_container || pair->shares_offset;

	score_add(score, PAIR_CONSUMED_VALUE, pair->meeting == MEETING_CONSUMED);
	score_add(score, PAIR_STORED_VALUE, pair->meeting == MEETING_STORED);
	score_add(score, PAIR_PASSED_VALUE, pair->meeting == MEETING_PASSED);
	score_add(score, PAIR_SAME_BLOCK, pair->meeting == MEETING_BLOCK);
	score_add(score, PAIR_SAME_SLOT, pair->shares_slot && pair->meeting != MEETING_CONSUMED);
	score_add(score, PAIR_SAME_CONTAINER, pair->shares_container);
	score_add(score, PAIR_SAME_OFFSET, pair->shares_offset);
	score_add(score, PAIR_CALLBACK, pair->is_callback);
	score_add(score, PAIR_OTHER_SLOT,
		  !is_linked && from->slots.slots.count && to->slots.slots.count);
	score_add(score, PAIR_STORED_ELSEWHERE, !is_linked && from->is_known && from->is_stored);
	score_add(score, PAIR_CONFINED_GET,
		  !is_linked && !pair->meeting && route_is_confined(from));
	score_add(score, PAIR_USER_TO_LIBRARY,
		  !is_linked && to->is_internal && from->is_known && !from->is_offered);
	/* As in g_object_ref_sink(), whose put is of the reference that it was given. */
	score_add(score, PAIR_RETURNED_BY_LIBRARY,
		  pair->meeting && to->is_internal && from->is_known &&
			  pair->get_hop < from->owner_hop->index);
	/* By its own annotations, a library releases what it was given and not what it was lent. */
	if (!is_linked && to->is_internal && from->is_known && from->is_offered) {
		enum hand_over hand_over = route_hand_over(from);

		score_add(score, PAIR_CALLBACK, hand_over == HAND_OVER_CERTAIN);
		if (hand_over <= HAND_OVER_TO_CALLBACK && model_site(model, get)->op == OP_GET)
			score->cost += COST_RULED_OUT;
	}
	score_add(score, PAIR_SAME_LINE, taker->place == giver->place);
	score_add(score, PAIR_SAME_FILE,
		  taker->source->file && taker->source->file == giver->source->file);
	sample_score(score, model, model_view(model, get), model_view(model, put));
}

/* A function that works on a holder stores references there, for its death to release. */
static bool holder_dies(struct model *model, uint32_t get, uint32_t put)
{
	for (uint32_t at = model_view(model, put)->death; at; at = model->deaths.items[at].next)
		if (!route_is_confined(model_route(model, get)) &&
		    model_owner_handles(model, get, model->deaths.items[at].type))
			return true;
	return false;
}

bool score_pair(struct score *score, struct model *model, uint32_t get, uint32_t put)
{
	/* Where holders are named, a pair that they did not settle is a last resort. */
	if (model_site(model, get)->names_holder || model_site(model, put)->names_holder) {
		score->cost += COST_RULED_OUT;
		return false;
	}
	if (!site_is_seen(model_site(model, get)) || !site_is_seen(model_site(model, put))) {
		score_add(score, PAIR_UNSEEN, 1);
		return false;
	}

	if (sinks_birth(model, get, put))
		score->cost -= COST_RULED_OUT;

	struct route_pair *pair = route_pair_findnew(model, get, put);

	if (pair->round != model->round || score->amounts) {
		struct score part = { .amounts = score->amounts };

		profiles_score(&part, model, pair, get, put);
		pair->cost = part.cost;
		pair->round = model->round;
	}
	score->cost += pair->cost;

	bool is_linked = route_pair_is_linked(pair), is_result = is_from_call(model, get, put);

	score_add(score, PAIR_SAME_ACTIVATION,
		  pair->meeting > MEETING_PASSED && is_same_activation(model, pair, get, put));
	score_add(score, PAIR_FROM_CALL, is_result && !is_linked);
	score_add(score, PAIR_PUT_FROM_OTHER_CALL,
		  !is_result && !is_linked && !pair->shares_container &&
			  model_route(model, put)->is_from_call);
	score_add(score, PAIR_LIBRARY_TO_USER,
		  !is_result && model_route(model, get)->is_internal &&
			  !model_route(model, put)->is_internal);
	/* The owner was called through a pointer, and its jump to the put left no frame. */
	score_add(score, PAIR_TAIL_CALL,
		  !pair->meeting && model_route(model, get)->ends_in_tail_call &&
			  calls_is_under(&model->calls, model_view(model, get)->nodes.owner,
					 model_view(model, put)->nodes.caller));
	score_add(score, PAIR_HOLDER_DIES, holder_dies(model, get, put));
	/* Whoever empties a slot releases what is in it, however near or far that was taken. */
	if (pair->shares_slot && pair->meeting != MEETING_CONSUMED)
		return false;
	return stacks_score(score, model, get, put);
}

/* The logarithm of how much more often faulty objects have ROLE than healthy ones. */
static float rarity(const struct role_facts *role, const struct type *family)
{
	float healthy = (role->healthy + 0.5F) / (MIN(family->samples[0], SAMPLES_PER_ROLE) + 1.0F);
	float faulty = (role->faulty + 0.5F) / (MIN(family->samples[1], SAMPLES_PER_ROLE) + 1.0F);

	return logf(MIN(faulty, 1) / MIN(healthy, 1));
}

/* Whether its object belongs to a type system, such as GObject's. */
static bool site_is_tagged(const struct site *site)
{
	return site->input->trace->types.items[site->tracked].flags & TYPE_TAGGED;
}

static void lone_get_score(struct score *score, const struct model *model, uint32_t get)
{
	const struct site *site = model_site(model, get);
	const struct route *route = model_route(model, get);

	if (route->is_internal) {
		score_add(score, ALONE_TAGGED_BIRTH, site->op == OP_NEW && site_is_tagged(site));
		score_add(score, ALONE_FOR_LIVE_OBJECT,
			  map_find(&model->live_calls, model_view(model, get)->nodes.entry) != 0);
		return;
	}
	score_add(score, ALONE_DROPPED, route->drop.certainty == DROP_CERTAIN);
	score_add(score, ALONE_MAYBE_DROPPED, route->drop.certainty == DROP_AFTER_OFFER);
	score_add(score, ALONE_ALWAYS_RELEASED,
		  !route->drop.certainty && route->is_released && !route->is_stored &&
			  !route->leaves_owner);
	score_add(score, ALONE_LEAVES_OWNER, route->leaves_owner && !route->is_stored);
	score_add(score, ALONE_SLOT_UNRELEASED, route_is_left_in_slot(route));
}

static void lone_put_score(struct score *score, struct model *model, uint32_t put)
{
	const struct route *route = model_route(model, put);
	bool is_filled = false;

	vec_for_each(slot, &route->slots.slots)
		is_filled |= map_find(&model->routes.filled, slot->key);
	score_add(score, ALONE_SLOT_UNFILLED, route->slots.slots.count && !is_filled);
	score_add(score, ALONE_USED_AFTER, model_is_used_after(model, put));
	score_add(score, ALONE_SLOT_NOT_EMPTIED,
		  route->is_known && route->slots.slots.count && !route->is_emptied &&
			  !model_view(model, put)->death);
}

void score_alone(struct score *score, struct model *model, uint32_t id)
{
	const struct site *site = model_site(model, id);
	const struct route *route = model_route(model, id);
	bool takes = site_takes(site);
	uint32_t missing =
		model_missing_role(model, model->sites.types.items[site->type].family, !takes);
	uint32_t own = model_view(model, id)->role;
	const struct role_facts *role = model_role(model, id);

	/* Where an unseen change would do as well as a caller, it takes the blame. */
	if (!site_is_seen(site)) {
		score_add(score, ALONE_UNSEEN, site->op == OP_UNSEEN);
		return;
	}
	score_add(score, ALONE_INTERNAL, route->is_internal);
	score_add(score, ALONE_LIBRARY_FRAME, (float)MIN(role->library_frames, MAX_FRAMES));
	score_add(score, ALONE_NO_OWN_FRAME, !model_owner(model, id)->is_own);
	score_add(score, ALONE_AUTOMATIC, route->is_automatic);
	score_add(score, ALONE_SUSPECT, role->is_suspect);
	score_add(score, route->is_internal ? ALONE_RARE_INTERNAL : ALONE_RARE,
		  rarity(role, model_family(model, site->type)));
	score_add(score, ALONE_AS_OFTEN,
		  company(model,
			  model_affinity(model, takes ? own : missing, takes ? missing : own)));
	if (takes)
		lone_get_score(score, model, id);
	else
		lone_put_score(score, model, id);
}

/* Whether MEMBER is one of the names in PATH, such as "links.next" or "slots[3]". */
static bool is_in_path(const char *member, const char *path)
{
	for (size_t length; member && path && *path; path += length + !!path[length]) {
		length = strcspn(path, ".[");
		if (!strncmp(path, member, length) && !member[length])
			return true;
	}
	return false;
}

static bool is_stored_in_member(const struct route *route, const char *type,
				const struct link_kind *kind)
{
	vec_for_each(slot, &route->slots.slots)
		if (is_in_path(slot->member, kind->member))
			return true;
	return kind->member && slot_set_has_member(&route->slots, type, kind->member);
}

/* GLib keeps the members of a Foo in a struct _Foo, or in a FooPrivate before it. */
static bool is_stored_in_struct(const struct route *route, const char *type)
{
	vec_for_each(slot, &route->slots.slots) {
		const char *record = slot->record ? slot->record + (*slot->record == '_') : "";

		if (!strncmp(record, type, strlen(type)) &&
		    (!record[strlen(type)] || !strcmp(record + strlen(type), "Private")))
			return true;
	}
	return false;
}

/* By what became of such references on other objects. */
static enum feature usual_release(const struct model *model, uint32_t get,
				  const struct link_kind *kind)
{
	const struct role_facts *role = model_role(model, get);

	if (map_find(&model->dying_releases,
		     key_pair(model_view(model, get)->role, kind->holder_type)))
		return HELD_UNTIL_SUCH_DEATH;
	if (role->returned_locally > NEARLY_ALL * role->returned)
		return HELD_UNTIL_RETURN;
	if (role->returned_by_dying > NEARLY_ALL * role->returned)
		return HELD_UNTIL_OTHER_DEATH;
	if (role->returned >= ENOUGH_EXAMPLES && !model_route(model, get)->is_internal)
		return HELD_UNTIL_OTHER_PUT;
	if (map_find(&model->type_releases,
		     key_pair(kind->holder_type, model_site(model, get)->type)))
		return HELD_TYPE_RELEASES;
	return model->sites.types.items[kind->holder_type].deaths ? HELD_TYPE_NEVER_RELEASES
								  : FEATURE_COUNT;
}

void score_held(struct score *score, struct model *model, uint32_t get,
		const struct link_kind *kind)
{
	const struct site *site = model_site(model, get);
	const struct route *route = model_route(model, get);

	if (kind->claim_site) {
		score->cost += kind->claim_site == get ? -COST_RULED_OUT : COST_RULED_OUT;
		return;
	}
	score_add(score, HELD, 1);
	score_add(score, HELD_BY_ITSELF, kind->is_to_self);
	score_add(score, HELD_BY_TOO_MANY, kind->is_too_many);
	if (!site_is_seen(site))
		return;
	/*
	 * The objects of GTK and GStreamer are full of borrowed pointers. One may adopt a get that
	 * pairing leaves, but must not make that get take the place of a reference that the user
	 * lost.
	 */
	if (route->is_internal && site_is_tagged(site)) {
		score_add(score, HELD_INTERNAL_TAGGED, 1);
		return;
	}

	const char *type = model->sites.types.items[kind->holder_type].name;
	bool is_member = is_stored_in_member(route, type, kind);
	bool is_struct = !is_member && is_stored_in_struct(route, type);
	enum feature usual = usual_release(model, get, kind);

	/* A library owns the user's reference only if it was handed over, as a callback's data is.
	 */
	if (model_is_requested_of(model, get, kind->library_module) && !is_member &&
	    (site->op == OP_GET ? !route->is_offered && !route->is_stored : !kind->is_born_with))
		score->cost += COST_RULED_OUT;
	score_add(score, HELD_IN_SAME_MEMBER, is_member);
	score_add(score, HELD_IN_SAME_STRUCT, is_struct);
	score_add(score, HELD_IN_OTHER_MEMBER,
		  !is_member && route->slots.slots.count && kind->member && !kind->hops);
	score_add(score, HELD_BY_OTHER_TYPE, kind->holder_type != site->type);
	score_add(score, HELD_BY_OWNERS_OBJECT,
		  kind->holder_type != site->type &&
			  model_owner_handles(model, get, kind->holder_type));
	score_add(score, HELD_INTERNAL, route->is_internal);
	score_add(score, HELD_STORED, route->is_stored && !route->is_internal);
	score_add(score, HELD_CONFINED, route_is_confined(route));
	score_add(score, HELD_DROPPED, route->is_known && route->drop.certainty == DROP_CERTAIN);
	if (usual != FEATURE_COUNT)
		score_add(score, usual, 1);
}
