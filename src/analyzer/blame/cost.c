#include "analyzer/blame/cost.h"

#include <math.h>

#include "analyzer/blame/words.h"

enum {
	COST_UNSEEN = 20, /* of a pair with a change that no probe saw */
	COST_WRONG_HOLDER = 200,
	COST_INTERNAL = 24, /* of blaming a reference that a library took for itself */
	COST_STILL_NEEDED = -30,
	COST_TAIL_CALL = -45,
	COST_AUTOMATIC = 14, /* of blaming a smart pointer's constructor or destructor */
	COST_BORROWED = -14, /* of blaming a put whose pointer stays in its slot, or in use */
	COST_SAME_CALL = 10,
	COST_NESTED_CALL = 24,
	COST_SAME_FUNCTION = 22,
	COST_SAME_SLOT = 26,
	COST_FAR = 34,
	COST_PER_FRAME = 2,
	FRAMES_THAT_COUNT = 5,
};

static int frames_cost(int64_t frames)
{
	return COST_PER_FRAME * (int)MIN(frames, FRAMES_THAT_COUNT);
}

bool pair_is_local(const struct model *model, uint32_t get, uint32_t put)
{
	uint32_t owner = model_view(model, get)->nodes.owner;

	return owner &&
	       calls_shared_depth(&model->calls, owner, model_view(model, put)->nodes.stack) ==
		       calls_depth(&model->calls, owner);
}

/* By how far the reference has to travel through the call tree. */
static int cost_by_stacks(const struct model *model, uint32_t get, uint32_t put, bool *is_local)
{
	const struct ownership *from = &model_view(model, get)->nodes;
	const struct ownership *to = &model_view(model, put)->nodes;
	int64_t shared = calls_shared_depth(&model->calls, from->stack, to->stack);
	int64_t up = calls_depth(&model->calls, from->owner) - shared;
	int64_t down = calls_depth(&model->calls, to->owner) - shared;

	*is_local = up <= 0;
	if (up <= 0 && down <= 0)
		return COST_SAME_CALL - frames_cost(-MAX(up, down));
	if (down <= 0 && calls_is_under(&model->calls, from->owner, to->owner)) {
		*is_local = true;
		/*
		 * The owner was called through a pointer, and its tail call to the put left no
		 * frame.
		 */
		if (calls_real_caller(&model->calls, from->owner) == to->caller &&
		    !model_role(model, get)->is_internal)
			return COST_TAIL_CALL *
			       (1 + model_role(model, get)->statement->is_released);
		/* One call led to both, as when a library cleans up after a callback. */
		return COST_SAME_CALL + frames_cost(up - 1);
	}
	if (model_owner(model, get)->function == model_owner(model, put)->function)
		return COST_SAME_FUNCTION;
	if (up <= 0 && model_view(model, put)->death)
		return COST_FAR;
	if (up <= 0 || down <= 0)
		return COST_NESTED_CALL + frames_cost(MAX(up, down));
	return COST_FAR + frames_cost(up + down - 2);
}

static int cost_by_statements(const struct statement *get, const struct statement *put,
			      bool is_same_function)
{
	/* To a lambda, a variable that it captured looks like a member. */
	bool same_variable = get->variable &&
			     get->variable == (put->variable
						       ?: is_same_function && !put->root ? put->slot
											 : 0);

	if (get->slot && get->slot == put->slot)
		return get->is_stored == put->is_stored ? -28 : -14;
	if (is_same_function && get->slot && !get->is_stored && get->slot == put->variable)
		return same_variable ? -22 : -14;
	/*
	 * The get is for whatever the variable is given to, and the put for the slot that had it.
	 */
	if (is_same_function && same_variable && put->is_emptied &&
	    (get->is_passed || get->is_stored))
		return 14;
	if (is_same_function && same_variable)
		return get->is_stored ? -14 : -22;
	if (is_same_function && (get->variable || get->slot) && (put->variable || put->slot))
		return get->variable ? 14 : 24;
	if (!is_same_function && statement_stays_local(get))
		return 12;
	if (put->calls_pointer)
		return get->companions[0] ? -12 : 0;
	if (get->is_stored && put->is_known)
		return put->is_stored ? 12 : 4;
	return same_variable ? -2 - 6 * get->is_unclaimed : 0;
}

static bool is_callback_of(const struct statement *get, const char *function)
{
	for (size_t i = 0; function && i < STATEMENT_MAX_COMPANIONS; i++)
		if (get->companions[i] == hash_string(function, 0))
			return true;
	return false;
}

/* Whether INNER is OUTER, or a lambda or local class of it. */
static bool is_within(const struct frame *inner, const struct frame *outer)
{
	const struct source_function *in = inner->source->function, *out = outer->source->function;
	size_t length = out ? strlen(out->name) : 0;

	return inner->function == outer->function ||
	       (in && out && !strncmp(in->name, out->name, length) && in->name[length] &&
		strchr("(:", in->name[length]));
}

static int cost_by_names(const struct model *model, uint32_t get, uint32_t put)
{
	const struct frame *from = model_owner(model, get), *to = model_owner(model, put);
	const char *type = model->sites.types.items[model_site(model, get)->type].name;

	/*
	 * A put of the user's own on the line of the get is a cleanup handler's, or a temporary's.
	 */
	if (from->place == to->place)
		return model_role(model, get)->is_internal || model_role(model, put)->is_internal ||
				       !model_role(model, get)->statement->is_known
			       ? -12
			       : -34;

	int cost = cost_by_statements(model_role(model, get)->statement,
				      model_role(model, put)->statement, is_within(to, from));

	if (is_callback_of(model_role(model, get)->statement, frame_base_name(to)))
		cost -= 25;
	if (from->function == to->function || !from->source->function || !to->source->function)
		return cost - 4 * (from->function == to->function);
	if (from->source->file && from->source->file == to->source->file)
		cost -= 2;
	if (words_undo(frame_base_name(from), frame_base_name(to)))
		cost -= 8;
	return cost - 4 * (int)MIN(words_shared(from->source->function->name,
						to->source->function->name, type),
				   2);
}

/* Roles that come together, and as often as each other, tend to be partners. */
static float company(const struct model *model, const struct affinity *affinity)
{
	const struct role_facts *get = &model->roles.items[affinity->get];
	const struct role_facts *put = &model->roles.items[affinity->put];
	float gets = (float)(get->healthy + get->faulty),
	      puts = (float)(put->healthy + put->faulty);
	float either = gets + puts - affinity->together;

	if (!affinity->together)
		return 0;
	return 6 * affinity->together / MIN(gets, puts) +
	       (12 * affinity->alike + 12 * affinity->equal) / either;
}

/* What was paired on other objects, above all on those that died properly, is paired here too. */
static float precedent(const struct model *model, const struct affinity *affinity)
{
	const struct role_facts *get = &model->roles.items[affinity->get];
	const struct role_facts *put = &model->roles.items[affinity->put];
	float healthy = affinity->paired[0] / ((float)MIN(get->healthy, put->healthy) + 0.5F);
	float faulty = affinity->paired[1] / ((float)MIN(get->faulty, put->faulty) + 1.5F);

	return 26 * sqrtf(healthy) + 6 * faulty;
}

static int cost_by_manners(struct model *model, uint32_t get, uint32_t put)
{
	const struct affinity *affinity;

	if (!get || !put)
		return 0;
	affinity = model_affinity(model, get, put);
	return -(int)(0.7F * (company(model, affinity) + precedent(model, affinity)));
}

/* A library releases its own references, and its caller's only if it was given them. */
static int cost_by_sides(const struct role_facts *get, const struct role_facts *put)
{
	const struct statement *statement = get->statement;

	if (get->is_internal)
		return put->is_internal ? 0 : 32;
	return put->is_internal && statement->is_known && !statement->is_passed &&
			       !statement->is_unclaimed
		       ? 16
		       : 0;
}

static int cost_by_roles(struct model *model, uint32_t get, uint32_t put)
{
	const struct site_view *from = model_view(model, get), *to = model_view(model, put);
	struct affinity *affinity = model_affinity(model, from->role, to->role);

	if (affinity->cost_round == model->round)
		return affinity->cost;

	int cost = cost_by_names(model, get, put) -
		   (int)(company(model, affinity) + precedent(model, affinity));

	if (model_owner(model, get)->place != model_owner(model, put)->place)
		cost += cost_by_sides(model_role(model, get), model_role(model, put));
	cost += cost_by_manners(model, from->manner, to->manner);
	affinity = model_affinity(model, from->role, to->role);
	affinity->cost_round = model->round;
	return affinity->cost = cost;
}

/* A function that works on a holder stores references there, for its death to release. */
static int cost_by_death(struct model *model, uint32_t get, uint32_t put)
{
	const struct statement *statement = model_role(model, get)->statement;

	for (uint32_t at = model_view(model, put)->death; at; at = model->deaths.items[at].next)
		if ((statement->is_stored || !statement->is_known) &&
		    model_owner_handles(model, get, model->deaths.items[at].type))
			return -14;
	return 0;
}

int cost_of_pair(struct model *model, uint32_t get, uint32_t put, bool *is_local)
{
	*is_local = false;
	/* Where holders are named, a pair that they did not settle is a last resort. */
	if (model_site(model, get)->names_holder || model_site(model, put)->names_holder)
		return COST_WRONG_HOLDER;
	if (!site_is_seen(model_site(model, get)) || !site_is_seen(model_site(model, put)))
		return COST_UNSEEN;
	const struct statement *taken = model_role(model, get)->statement;
	const struct statement *released = model_role(model, put)->statement;

	/* Whoever empties a slot releases what is in it, however near or far that was taken. */
	if (taken->is_stored && released->is_stored && taken->slot == released->slot)
		return COST_SAME_SLOT + cost_by_roles(model, get, put);
	return cost_by_stacks(model, get, put, is_local) + cost_by_death(model, get, put) +
	       cost_by_roles(model, get, put);
}

/* A role that healthy objects lack and faulty ones have is likely to be why they are faulty. */
static float rarity(const struct role_facts *role, const struct type *family)
{
	float healthy = (role->healthy + 0.5F) / (MIN(family->samples[0], SAMPLES_PER_ROLE) + 1.0F);
	float faulty = (role->faulty + 0.5F) / (MIN(family->samples[1], SAMPLES_PER_ROLE) + 1.0F);

	return (role->is_internal ? 2.0F : 7.0F) * logf(MIN(faulty, 1) / MIN(healthy, 1));
}

/* Whether a library took the reference for another object, which is still alive. */
static bool is_still_needed(const struct model *model, uint32_t get)
{
	const struct statement *statement = model_role(model, get)->statement;
	uint32_t named =
		statement->is_unclaimed
			? map_find(&model->live_names,
				   key_mix(model_owner(model, get)->function, statement->variable))
			: 0;

	return map_find(&model->live_calls, model_view(model, get)->nodes.entry) ||
	       (named && named != model_site(model, get)->type);
}

int cost_of_unpaired(struct model *model, uint32_t id)
{
	const struct site *site = model_site(model, id);
	bool takes = site_takes(site);
	uint32_t missing =
		model_missing_role(model, model->sites.types.items[site->type].family, !takes);
	uint32_t own = model_view(model, id)->role;
	const struct role_facts *role = model_role(model, id);

	/* Where an unseen change would do as well as a caller, it takes the blame. */
	if (!site_is_seen(site))
		return site->op == OP_UNSEEN ? -30 : 0;

	if (takes && role->is_internal && is_still_needed(model, id))
		return COST_STILL_NEEDED;

	const struct affinity *affinity =
		model_affinity(model, takes ? own : missing, takes ? missing : own);

	bool is_borrowed = !takes && role->statement->is_stored && !role->statement->is_emptied &&
			   !role->is_internal && !model_view(model, id)->death;

	/* A library's inner workings are better tested than the code that calls it. */
	return frames_cost(role->hidden_frames) + COST_INTERNAL * role->is_internal +
	       COST_AUTOMATIC * role->is_automatic +
	       COST_BORROWED * (is_borrowed + role->statement->is_used_after) +
	       12 * !model_owner(model, id)->is_own - role->suspicion -
	       (int)(0.6F * company(model, affinity) +
		     rarity(role, model_family(model, site->type)));
}

static int holding_by_source(const struct role_facts *role, const struct site *site,
			     const struct link_kind *kind)
{
	const struct statement *statement = role->statement;

	if (slot_is_in(statement->slot, kind->member))
		return -35;
	if (role->is_internal)
		return -COST_INTERNAL;
	if (role->hidden_frames && statement->is_unclaimed)
		return -COST_INTERNAL / 2;
	/* One call may make a whole tree of objects, of which it returns only the root. */
	if ((role->hidden_frames && site->op == OP_NEW && kind->holder_type == site->type) ||
	    !statement->is_known || statement->is_returned)
		return 0;
	if (statement->is_stored)
		return kind->member && !kind->hops ? 10 : 0;
	return statement_stays_local(statement) ? 18 : 0;
}

static int holding_by_habit(const struct model *model, uint32_t get, const struct link_kind *kind)
{
	const struct role_facts *role = model_role(model, get);
	const struct site *site = model_site(model, get);

	if (map_find(&model->dying_releases,
		     key_pair(model_view(model, get)->role, kind->holder_type)))
		return -30;
	if (role->returned_locally > 0.9F * role->returned)
		return 25;
	if (role->returned_by_dying > 0.9F * role->returned)
		return 15;
	/* Many such references came back, and none because such a holder died. */
	if (role->returned >= 3 && !role->is_internal)
		return 7;
	if (map_find(&model->type_releases, key_pair(kind->holder_type, site->type)))
		return -6;
	if (!model->sites.types.items[kind->holder_type].deaths)
		return 0;
	return site->op == OP_NEW && !role->is_internal ? 10 : 3;
}

int cost_of_holding(struct model *model, uint32_t get, const struct link_kind *kind)
{
	if (kind->claim_site)
		return kind->claim_site == get ? -COST_WRONG_HOLDER : COST_WRONG_HOLDER;

	int cost = -6 + 25 * kind->is_to_self + 30 * kind->is_too_many;
	const struct site *site = model_site(model, get);

	if (!site_is_seen(site))
		return cost;
	/* A library owns such a reference only if it was handed over, as a callback's data is. */
	if (model_is_requested_of(model, get, kind->resident_module) &&
	    !slot_is_in(model_role(model, get)->statement->slot, kind->member) &&
	    (site->op == OP_GET ? !model_role(model, get)->statement->receivers[0]
				: !kind->is_born_with))
		return COST_WRONG_HOLDER;
	if (kind->holder_type != site->type)
		cost -= model_owner_handles(model, get, kind->holder_type) ? 8 : 2;
	return cost + holding_by_source(model_role(model, get), site, kind) +
	       holding_by_habit(model, get, kind);
}
