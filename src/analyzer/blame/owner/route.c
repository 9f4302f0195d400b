/*
 * The line to fix is seldom the one that changes the count. The owner of a reference is the first
 * frame, going outwards from its get, that does not hand it to its caller:
 *
 *	atomic_inc(&entry->refs)	is given the count, and does nothing else with it
 *	entry_hold(entry)		the same, with the object
 *	cache_find(cache, id)		returns it
 *	lookup(&tree, repo, id)		writes it through a parameter
 *	walk(repo)			has it in a variable, and is the owner
 *
 * One frame further in may still be at fault. If lookup() has an error path that neither writes the
 * pointer nor releases it, while every path of walk() releases what it gets, then the reference can
 * only have been lost in lookup().
 *
 * The owner of a put is the first frame that does more than pass its argument on to be released.
 */
#include "analyzer/blame/owner/route.h"

#include "analyzer/blame/owner/drop.h"

enum {
	MAX_HELPER_PARAMETERS = 2, /* the object, and a context or an amount */
	SAME_STATEMENT_LINES = 1,
};

/* The search for an owner, as it goes outwards. */
struct climb {
	struct routes *routes;
	struct route *route;
	bool follows_block;	/* the last frame that was passed made a handle */
	bool has_passed_helper; /* one that knows the object, and not just its count */
	const char *handle;	/* the struct that last carried the pointer by value */
	struct scope passed;	/* the last frame inside the owner */
	struct scope
		dropper; /* the frame that most clearly can drop a reference that it hands on */
	enum drop drop;
};

void routes_fini(struct routes *routes)
{
	map_for_each(entry, &routes->index) {
		struct route *route = entry->pointer;

		slot_set_fini(&route->slots);
		vec_fini(&route->callbacks);
		vec_fini(&route->consumers);
		free(route);
	}
	map_fini(&routes->index);
	map_fini(&routes->released);
	map_fini(&routes->filled);
	hops_fini(&routes->hops);
}

static uint32_t scope_height(const struct scope *scope)
{
	return scope->hop->height + scope->level;
}

static bool is_released_from(const struct routes *routes, const struct slot_set *set)
{
	vec_for_each(slot, &set->slots)
		if (map_find(&routes->released, slot->key))
			return true;
	return !set->slots.count && set->containers.count &&
	       map_find(&routes->released, set->containers.items[0]);
}

/* Whether a parameter of SCOPE points to a pointer, or to a struct that stands for one. */
static bool has_indirect_parameter(const struct climb *climb, const struct scope *scope)
{
	for (uint32_t i = 0; scope->types && i < scope->types->parameter_count; i++)
		if (climb->handle && scope->types->parameters[i].name == climb->handle &&
		    scope->types->parameters[i].kind == REFERENCE_POINTER)
			return true;
	return scope_has_output(scope);
}

/* Whether SCOPE is a get or put function, or is no more than a call of one. */
static bool is_helper(const struct climb *climb, const struct scope *scope)
{
	const struct hop *hop = scope->hop;
	const struct function_types *types = scope->types;
	uint32_t parameters = types ? types->parameter_count : 1;
	bool is_about = types && parameters && scope_likeness(scope, &types->parameters[0]);
	bool is_given = scope_is_given_pointer(scope);

	bool takes_count = types && parameters && parameters <= MAX_HELPER_PARAMETERS &&
			   types->parameters[0].kind == REFERENCE_POINTER &&
			   types->parameters[0].size && types->parameters[0].size <= WORD_SIZE;

	/* The optimizer may move the load of an argument into the function that it inlines. */
	if (!climb->has_passed_helper && scope_is_inlined(scope) &&
	    ((parameters == 1 && is_about) || takes_count))
		is_given = true;
	/* As kref_put(), whatever else it calls. */
	if (!climb->has_passed_helper && takes_count && is_given && !hop->is_get)
		return true;
	for (uint32_t i = 1; types && i < parameters; i++)
		is_about |= scope_likeness(scope, &types->parameters[i]);
	if (climb->has_passed_helper && types && !is_about && !hop->is_block)
		return false;
	if (!is_given && !(parameters && has_indirect_parameter(climb, scope)))
		return false;
	if (scope->site->op == OP_NEW ||
	    (!climb->has_passed_helper && parameters == 1 && !hop->is_get))
		return true;
	if (!climb->has_passed_helper && parameters == 1 && hop->flow &&
	    !(scope_uses(scope, hop->flow, true) &
	      (USE_OFFER | USE_LEND | (types && !types->has_result ? 0 : USE_READ))))
		return true;
	if (parameters > MAX_HELPER_PARAMETERS && climb->has_passed_helper)
		return false;
	if (hop->is_get)
		return scope_is_quiet(scope, NULL) &&
		       !(climb->has_passed_helper && hop->flow &&
			 scope_uses(scope, hop->flow, true) & USE_READ && types &&
			 types->has_result);
	return !is_given || !hop->origins ||
	       ((!climb->has_passed_helper || !types || !types->has_result ||
		 scope_likeness(scope, &types->result)) &&
		scope_is_quiet(scope, &hop->origins->passed));
}

static uint32_t lines_to_store(const struct scope *scope, uint32_t op)
{
	uint32_t least = UINT32_MAX;

	vec_for_each(use, &scope->hop->flow->uses)
		if (use->kind == USE_STORE && scope_has(scope, use->op) && scope_has(scope, op))
			least = MIN(least, (uint32_t)abs((int)scope_line(scope, use->op) -
							 (int)scope_line(scope, op)));
	return least;
}

/* Whether the function may also return what it finds in the slot, with no get: a lazy getter. */
static bool lends_slot(const struct hop *hop)
{
	struct procedure *procedure = hop->procedure;
	bool lends = false;

	for (uint32_t op = 0; op < procedure->ops.count && !lends; op++) {
		if (op_insn(procedure, op)->flow != FLOW_RETURN)
			continue;

		struct origins *origins = origins_find(procedure, op, REG_RESULT);

		lends = !origins->is_taken &&
			slot_sets_share_slot(&origins->slots, &hop->flow->kept);
		origins_free(origins);
	}
	return lends;
}

/*
 * SCOPE both stores the pointer and gives it to its caller. If it has two references, the one that
 * is taken nearer to the store is the slot's. If it has one, that is the slot's if the slot owns.
 */
static bool keeps_reference(const struct climb *climb, const struct scope *scope)
{
	const struct hop *hop = scope->hop;
	uint32_t own = lines_to_store(scope, hop->op);

	if (scope_is_inlined(scope) && scope->site->op == OP_NEW &&
	    !(scope_uses(scope, hop->flow, true) & USE_TAKE) &&
	    (scope_uses(scope, hop->flow, true) & USE_DUPLICATE ||
	     scope_uses(scope, hop->flow, false) == USE_DUPLICATE))
		return true;
	if (!hop->procedure->has_dwarf)
		return hop->flow->is_stored_in_global && !(hop->flow->kinds & USE_TAKE);
	vec_for_each(use, &hop->flow->uses)
		if (use->kind == USE_TAKE && scope_has(scope, use->op))
			return own < lines_to_store(scope, use->op);
	if (hop->origins && scope->site->op == OP_GET)
		vec_for_each(origin, &hop->origins->list)
			if (origin->kind == ORIGIN_CALL && lines_to_store(scope, origin->op) < own)
				return false;
	return (own <= SAME_STATEMENT_LINES && scope->site->op == OP_GET) ||
	       is_released_from(climb->routes, &hop->flow->kept) || lends_slot(hop);
}

/* Whether the get is of an object that a call in SCOPE has made, which came with a reference. */
static bool has_other_reference(const struct scope *scope)
{
	const struct origins *origins = scope->hop->origins;

	if (!origins || scope->site->op != OP_GET || origins->slots.slots.count)
		return false;
	vec_for_each(origin, &origins->list)
		if (origin->kind != ORIGIN_CALL || !scope_has(scope, origin->op))
			return false;
	return origins->list.count;
}

/* An inlined function has no result register and no parameters, so its prototype has to tell. */
static bool inlined_gives(const struct climb *climb, const struct scope *scope, unsigned inside)
{
	unsigned outside = scope_uses(scope, scope->hop->flow, false);
	enum likeness result = scope->types ? scope_likeness(scope, &scope->types->result) : UNLIKE;

	if (has_indirect_parameter(climb, scope) &&
	    (inside & (USE_STORE | USE_OUTPUT) || outside || !inside))
		return !(inside & USE_STORE && has_other_reference(scope));
	if (!result || !scope->types->has_result)
		return false;
	if (inside & (USE_STORE | USE_OUTPUT))
		return (result == LIKE || (outside && !scope_is_given_pointer(scope))) &&
		       !keeps_reference(climb, scope);
	if (inside & USE_RELEASE)
		return outside & ~(USE_READ | USE_LEND | USE_DUPLICATE);
	return outside || (result == LIKE && scope->site->op == OP_NEW) ||
	       !(inside & (USE_LEND | USE_OFFER | USE_TAKE | USE_DUPLICATE));
}

/*
 * Whether HOP fills a struct in its caller's frame, which the caller empties on some paths only.
 * Such a struct cannot outlive the caller, so it is an output and not a holder.
 */
static bool fills_callers_struct(const struct climb *climb, const struct hop *hop)
{
	const struct hop *caller = climb->route->last;

	while (caller && caller->inner != hop)
		caller = caller->inner;
	if (!caller || !caller->flow || caller->is_block || !(caller->flow->kinds & USE_RELEASE) ||
	    !(caller->flow->drop || caller->flow->kinds & USE_STORE))
		return false;
	vec_for_each(output, &hop->flow->outputs)
		if (output->kind == PASSAGE_INDIRECT &&
		    op_step(caller->procedure, caller->op)->registers[output->reg].id ==
			    VALUE_FRAME)
			return true;
	return false;
}

static bool function_gives(const struct climb *climb, const struct scope *scope, unsigned inside)
{
	const struct pointer_flow *flow = scope->hop->flow;
	bool is_returned = flow->kinds & USE_RETURN;
	bool returns_struct =
		scope->types && (scope->types->result.kind == REFERENCE_VALUE ||
				 scope->types->result.kind == REFERENCE_SMART_POINTER);
	bool is_written = flow->outputs.count && flow->kinds & USE_OUTPUT &&
			  (!scope->types || returns_struct ||
			   has_indirect_parameter(climb, scope) || !flow->kept.containers.count);

	if (fills_callers_struct(climb, scope->hop))
		return true;
	/* As in `find(out); get(*out);`. */
	vec_for_each(argument, &scope->hop->arguments)
		is_written |=
			argument->kind == PASSAGE_INDIRECT && has_indirect_parameter(climb, scope);
	if (!is_returned && !is_written)
		return false;
	return !(inside & USE_STORE) || flow->gives_unstored || !keeps_reference(climb, scope);
}

/*
 * A reference in a block that the function has just made goes where the block goes, provided that
 * the block's destructor is seen to release it. That makes the function's caller the owner if the
 * block is a handle, with nothing else to it.
 */
static bool gives_handle(const struct climb *climb, const struct scope *scope)
{
	const struct hop *hop = scope->hop;
	struct slot_set inside = { 0 };

	if (!hop->block || !scope->types || scope->types->result.kind != REFERENCE_POINTER ||
	    !scope_has(scope, hop->block->op) || !(scope_is_inlined(scope) || hop->outputs.count))
		return false;
	vec_for_each(use, &hop->flow->uses)
		if (use->kind == USE_STORE && use->is_held && scope_has(scope, use->op))
			slot_set_merge(&inside, &use->kept);

	bool is_handle = !inside.slots.count && is_released_from(climb->routes, &inside);

	slot_set_fini(&inside);
	return is_handle;
}

static bool get_passes(struct climb *climb, const struct scope *scope)
{
	const struct hop *hop = scope->hop;

	if (!hop->flow)
		return hop_continues(hop);

	unsigned inside = scope_uses(scope, hop->flow, true);

	if (scope_is_inlined(scope) ? inlined_gives(climb, scope, inside)
				    : function_gives(climb, scope, inside))
		return true;
	if (inside & (USE_STORE | USE_OUTPUT | USE_RELEASE))
		return climb->follows_block = gives_handle(climb, scope);
	return is_helper(climb, scope) && (scope_is_inlined(scope) || hop_continues(hop));
}

/* Notes SCOPE, which hands the reference on, if it is the one that may drop it instead. */
static void drop_note(struct climb *climb, const struct scope *scope)
{
	const struct hop *hop = scope->hop;

	if (!scope->is_own || !climb->has_passed_helper || !hop->flow || !hop->flow->drop ||
	    hop->flow->drop < climb->drop || hop->arguments.count ||
	    site_names_function(scope->site, scope->function))
		return;
	if (scope_is_inlined(scope) &&
	    (drop_turn(scope) == UINT32_MAX || !scope_has(scope, drop_turn(scope))))
		return;
	if (climb->dropper.hop == hop)
		return;
	climb->dropper = *scope;
	climb->drop = hop->flow->drop;
}

static struct drop_site drop_site_of(const struct scope *scope)
{
	const struct hop *hop = scope->hop;
	struct drop_site drop = { hop->flow ? hop->flow->drop : DROP_NONE, scope_height(scope),
				  hop->index };

	if (drop.certainty)
		drop.at = drop_place(scope);
	return drop;
}

static void owner_set(struct route *route, const struct scope *owner)
{
	route->owner_hop = owner->hop;
	route->owner_height = scope_height(owner);
	route->drop = drop_site_of(owner);
}

/* Whether a later get lies closer to the store at OP than the owner's does, as in `add(x); get(x)`.
 */
static bool is_another_gets(const struct scope *owner, uint32_t op)
{
	int line = (int)scope_line(owner, op);

	vec_for_each(use, &owner->hop->flow->uses)
		if (use->kind == USE_TAKE && scope_has(owner, use->op) &&
		    abs((int)scope_line(owner, use->op) - line) <
			    MIN(abs((int)scope_line(owner, owner->hop->op) - line),
				SAME_STATEMENT_LINES + 1))
			return true;
	return false;
}

/* Whether the statement with the get has a put too, so that no store before it needs the reference.
 */
static bool releases_at_once(const struct scope *owner)
{
	vec_for_each(use, &owner->hop->flow->uses)
		if (use->kind == USE_RELEASE && scope_has(owner, use->op) &&
		    scope_line(owner, use->op) == scope_line(owner, owner->hop->op))
			return true;
	return false;
}

/* Notes the uses in HOP that may be of the reference, and not merely of the pointer. */
static void uses_gather(const struct climb *climb, const struct scope *owner, const struct hop *hop)
{
	struct route *route = climb->route;
	const struct scope *passed = &climb->passed;
	/* A function that returned the reference has stored another. */
	bool has_returner = passed->hop == hop && passed->types && passed->types->has_result &&
			    scope_likeness(passed, &passed->types->result) == LIKE && !hop->block;
	bool is_owners = hop == owner->hop || (hop->index > owner->hop->index && !hop->is_block &&
					       (hop->procedure->module->is_own || !owner->is_own));
	bool should_stay =
		hop == owner->hop &&
		(scope_uses(owner, hop->flow, true) & USE_RELEASE ||
		 (hop->origins && scope_is_inlined(owner) && !(hop->flow->kinds & USE_RETURN)));
	bool is_kept_inside =
		hop == owner->hop && scope_uses(owner, hop->flow, true) & (USE_STORE | USE_OUTPUT);

	vec_for_each(use, &hop->flow->uses) {
		if (!use->is_held ||
		    !(use->kind & (USE_STORE | USE_OUTPUT | USE_OFFER | USE_RELEASE)) ||
		    (is_kept_inside && !scope_has(owner, use->op)) ||
		    (has_returner && use->kind == USE_STORE && scope_has(passed, use->op)) ||
		    (is_kept_inside && use->kind == USE_STORE && is_another_gets(owner, use->op)))
			continue;

		bool is_inside = hop != owner->hop || scope_has(owner, use->op);

		if (use->is_earlier &&
		    (!is_inside || (hop == owner->hop && releases_at_once(owner))))
			continue;
		vec_push(&route->consumers,
			 { hop->procedure, use, use->is_first && (is_inside || !should_stay) });
		/* An inlined function that has a put of its own is not meant to leave one to its
		 * caller. */
		if (!is_inside && should_stay) {
			route->leaves_owner = true;
			continue;
		}
		(is_owners ? slot_set_merge : slot_set_surround)(&route->slots, &use->kept);
		route->is_stored |=
			is_owners && (use->kind == USE_STORE ||
				      (use->kind == USE_OUTPUT && use->kept.containers.count));
		route->is_offered |= hop == route->last && use->kind == USE_OUTPUT;
		route->ends_in_tail_call |=
			use->kind == USE_RELEASE && op_leaves(hop->procedure, use->op);
		route->is_offered |= is_owners && use->kind == USE_OFFER;
		route->is_in_global |=
			is_owners && use->kind == USE_STORE &&
			word_at(hop->procedure, use->location) &&
			word_at(hop->procedure, use->location)->address.id == VALUE_MODULE;
		route->is_released |= is_owners && use->kind == USE_RELEASE && is_inside;
	}
	route->is_offered |= !hop->flow->is_complete;
	if (hop->block && hop->block != owner->hop)
		slot_set_surround(&route->slots, &hop->block->flow->kept);
	vec_for_each(callback, &(hop->block ?: hop)->flow->callbacks)
		keys_add(&route->callbacks, *callback);
}

static void get_describe(struct climb *climb, const struct scope *owner)
{
	struct route *route = climb->route;
	const struct hop *own = owner->hop;

	owner_set(route, owner);
	if (own->flow && own->flow->kinds & USE_STORE && !own->block && !own->is_block &&
	    !(own->flow->kinds & USE_OUTPUT))
		route->last = own;
	for (const struct hop *hop = route->last; hop; hop = hop->inner)
		if (hop->flow)
			uses_gather(climb, owner, hop);
	if (own->is_block && !own->leaves_in_block)
		uses_gather(climb, owner, own);
	/* In `get(self->member)` alone, the reference is taken for that member. */
	if (own->origins && !route->is_stored && !route->is_released && !route->is_offered) {
		slot_set_surround(&route->slots, &own->origins->slots);
		/* If the member owns, and the pointer has no other use, nothing is dropped. */
		if (own->flow && !own->flow->later_kinds && own->origins->slots.slots.count &&
		    is_released_from(climb->routes, &own->origins->slots))
			route->drop =
				(struct drop_site){ DROP_NONE, route->owner_height, own->index };
	}
	route->is_slot_released = is_released_from(climb->routes, &route->slots);
	vec_for_each(slot, &route->slots.slots)
		map_findnew(&climb->routes->filled, slot->key)->value = 1;
	route->is_known = own->flow && owner->is_own;
	route->is_copy = route->is_known && own->origins && owner->site->op == OP_GET &&
			 route->owner_height == route->caller_height;
	route->may_be_for_caller =
		route->is_known && scope_is_given_pointer(owner) &&
		!(scope_uses(owner, own->flow, true) & ~(USE_READ | USE_LEND | USE_DUPLICATE));
	if (climb->drop && (climb->dropper.hop == own ||
			    (climb->drop > route->drop.certainty && !route->is_stored)))
		owner_set(route, &climb->dropper);
	else if (climb->drop && route->is_slot_released)
		route->inner_drop = drop_site_of(&climb->dropper);
}

static void put_describe(struct climb *climb, const struct scope *owner)
{
	struct route *route = climb->route;
	bool is_borrowed = false, has_slot = false;

	owner_set(route, owner);
	for (const struct hop *hop = route->last; hop; hop = hop->inner) {
		if (!hop->origins)
			continue;
		vec_for_each(origin, &hop->origins->list)
			route->is_emptied |= origin->kind == ORIGIN_LOAD && !hop->is_block &&
					     procedure_writes_to(hop->procedure, origin->location);
		has_slot |= !hop->is_block && hop->origins->slots.slots.count;
		if (!hop->is_block)
			(hop->origins->is_taken && !route->is_emptied
				 ? slot_set_surround
				 : slot_set_merge)(&route->slots, &hop->origins->slots);
		if (hop->block_origins)
			slot_set_surround(&route->slots, &hop->block_origins->slots);
		is_borrowed |= hop->origins->is_taken;
		if (hop->arguments.count)
			keys_add(&route->callbacks,
				 callback_key(hop->procedure, hop->procedure->entry_vaddr));
		if (hop->is_block)
			continue;

		bool is_outermost = hop == route->last || hop->leaves_in_block;

		route->is_from_call |= is_outermost && hop->origins->list.count &&
				       !hop->origins->slots.slots.count;
		vec_for_each(origin, &hop->origins->list)
			route->is_from_call &= !is_outermost || origin->kind == ORIGIN_CALL;
	}
	for (const struct hop *hop = route->last; hop && hop->is_block; hop = hop->inner)
		if (hop->origins)
			(has_slot ? slot_set_surround : slot_set_merge)(&route->slots,
									&hop->origins->slots);
	route->is_known = owner->hop->origins && owner->is_own;
	route->takes_handle = owner->types && owner->types->parameter_count &&
			      scope_is_given_pointer(owner) && climb->handle;
	/* A callback that makes a get of its own first does not release what it was given. */
	if (is_borrowed)
		route->callbacks.count = 0;
	vec_for_each(slot, &route->slots.slots)
		map_findnew(&climb->routes->released, slot->key)->value = 1;
	vec_for_each(key, &route->slots.containers)
		if (!route->slots.slots.count || route->last->is_block ||
		    route->owner_hop->block_origins)
			map_findnew(&climb->routes->released, *key)->value = 1;
}

/* Whether the search goes on past SCOPE. */
static bool scope_passes(struct climb *climb, const struct scope *scope)
{
	const struct hop *hop = scope->hop;
	bool is_named = site_names_function(scope->site, scope->function);
	/* A put function that calls itself is releasing another object, which the dying one held.
	 */
	bool is_recursion = !hop->is_get && climb->has_passed_helper && hop->origins &&
			    !scope_is_given_pointer(scope);

	if (scope->types && scope->types->result.kind == REFERENCE_VALUE && hop->is_get)
		climb->handle = scope->types->result.name;
	if (scope->types && scope->types->parameter_count && !hop->is_get &&
	    scope->types->parameters[0].kind == REFERENCE_VALUE)
		climb->handle = scope->types->parameters[0].name;
	if (is_named && !is_recursion)
		return true;
	if (!scope->is_own)
		return !hop->is_get || scope_is_inlined(scope) || get_passes(climb, scope);
	/* A separate debug file has the prototypes, but not the code. */
	if (!hop->procedure && scope->types && climb->has_passed_helper)
		return hop->is_get && (scope_likeness(scope, &scope->types->result) == LIKE ||
				       scope_has_output(scope));
	return hop->is_get ? get_passes(climb, scope) : is_helper(climb, scope);
}

static void helper_note(struct climb *climb, const struct scope *scope)
{
	const struct function_types *types = scope->types;
	const struct source_function *function = scope->function;
	bool is_named = site_names_function(scope->site, function);
	bool knows_object = is_named || !types || scope_likeness(scope, &types->result) == LIKE;

	for (uint32_t i = 0; types && i < types->parameter_count; i++) {
		const struct type_reference *parameter = &types->parameters[i];

		knows_object |= scope_likeness(scope, parameter) == LIKE ||
				parameter->kind == REFERENCE_VALUE ||
				(parameter->kind == REFERENCE_POINTER && !parameter->name);
	}
	if (is_named || !climb->has_passed_helper)
		climb->route->caller_height = scope_height(scope) + 1;
	climb->has_passed_helper |= is_named || (knows_object && scope->is_own);
	if (function && scope->site->op != OP_NEW)
		climb->route->is_automatic |= function->is_constructor || function->is_destructor;
}

static void route_climb(struct climb *climb, const struct site *site, const char *type)
{
	struct route *route = climb->route;
	const struct hop *hops[MAX_HOPS];
	struct scope owner = { 0 }, last_own = { 0 };

	for (const struct hop *hop = route->last; hop; hop = hop->inner)
		hops[hop->index] = hop;
	for (uint32_t i = 0; i <= route->last->index; i++) {
		climb->follows_block = false;
		for (uint32_t level = 0; level < hop_frames(hops[i], site)->count; level++) {
			struct scope scope = scope_of(
				climb->follows_block && hops[i]->block ? hops[i]->block : hops[i],
				site, type, level);

			if (!route->given_height && !hops[i]->is_get &&
			    !scope_is_given_pointer(&scope))
				route->given_height = scope_height(&scope);
			if (owner.hop)
				continue;
			if (!(scope_passes(climb, &scope) ||
			      (hops[i] != route->last && hops[i + 1]->is_skipped)) ||
			    (hops[i] == route->last && !scope_is_inlined(&scope))) {
				owner = scope;
				continue;
			}
			if (scope.is_own && climb->has_passed_helper &&
			    !site_names_function(site, scope.function))
				last_own = scope;
			climb->passed = scope;
			drop_note(climb, &scope);
			helper_note(climb, &scope);
		}
	}
	route->is_internal =
		!(site->input->trace->modules.items[owner.hop->at.module].flags & MODULE_OWN);
	/* A library that calls back does not answer for what the callback does. */
	if (route->is_internal && last_own.hop) {
		route->is_internal = false;
		route->is_offered = true;
		owner = last_own;
	}
	(site_takes(site) ? get_describe : put_describe)(climb, &owner);
}

const struct route *routes_findnew(struct routes *routes, const struct calls *calls, uint32_t frame,
				   const struct site *site, const char *type)
{
	const struct hop *hop = hops_follow(&routes->hops, calls, frame, site, type);
	uint64_t key = key_mix((uintptr_t)hop, site->type);
	struct route *route = map_find_pointer(&routes->index, key);

	if (route)
		return route;
	map_findnew(&routes->index, key)->pointer = route = XCNEW(struct route);
	route->id = routes->index.count;
	route->last = hop;
	if (hop)
		route_climb(&(struct climb){ routes, route }, site, type);
	return route;
}

bool route_is_used_after(const struct route *route)
{
	const struct hop *hop = route->owner_hop;

	if (!route->is_known)
		return false;

	struct pointer_flow *flow = pointer_follow(
		hop->procedure, &(struct flow_start){ .op = hop->op, .subject = hop->subject });
	bool is_used =
		flow->later_kinds & ~USE_RELEASE && hop->procedure->ops.items[hop->op].is_call;

	pointer_flow_free(flow);
	return is_used;
}
