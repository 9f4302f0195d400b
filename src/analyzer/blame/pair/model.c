#include "analyzer/blame/pair/model.h"

enum {
	INNER_ROLE_FRAMES = 3,
	DEATH_MAX_DISTANCE =
		64, /* frames from the call that killed an object to a put that it made */
	DEATH_MAX_TYPES = 16,
};

void model_init(struct model *model)
{
	*model = (struct model){ .round = 1 };
	sites_init(&model->sites);
	calls_init(&model->calls);
	vec_resize(&model->roles, 1);
	vec_resize(&model->deaths, 1);
}

void model_fini(struct model *model)
{
	sites_fini(&model->sites);
	calls_fini(&model->calls);
	routes_fini(&model->routes);
	vec_for_each(program, &model->programs) {
		program_fini(*program);
		free(*program);
	}
	vec_fini(&model->programs);
	vec_fini(&model->route_pairs);
	map_fini(&model->route_pair_index);
	map_fini(&model->profile_index);
	map_fini(&model->used_after);
	map_fini(&model->consumers);
	vec_fini(&model->views);
	vec_fini(&model->roles);
	vec_fini(&model->affinities);
	vec_fini(&model->deaths);
	map_fini(&model->role_index);
	map_fini(&model->affinity_index);
	map_fini(&model->handled);
	map_fini(&model->live_calls);
	map_fini(&model->death_index);
	map_fini(&model->dying_releases);
	map_fini(&model->type_releases);
}

static uint32_t role_findnew(struct model *model, uint64_t key, uint32_t site)
{
	struct map_entry *entry = map_findnew(&model->role_index, key);

	if (!entry->value) {
		entry->value = model->roles.count;
		vec_push(&model->roles, { .site = site });
	}
	return entry->value;
}

uint32_t model_missing_role(struct model *model, uint32_t family, bool is_get)
{
	return role_findnew(model, key_pair(family, is_get), 0);
}

static void view_find_roles(struct model *model, struct site_view *view, uint32_t id)
{
	const struct site *site = model_site(model, id);
	const struct calls *calls = &model->calls;
	uint64_t key = key_pair(model->sites.types.items[site->type].family,
				site->op * 2 + site_takes(site));
	uint64_t inner_key = 0;
	uint32_t frames = 0, library_frames = 0;

	for (uint32_t node = view->nodes.caller; node != view->nodes.owner;
	     node = calls_parent(calls, node)) {
		key = key_mix(key, calls_frame(calls, node)->place);
		library_frames += !frame_is_in_own_module(calls_frame(calls, node));
		if (frames++ < INNER_ROLE_FRAMES)
			inner_key = ~key;
	}
	view->inner_role = inner_key ? role_findnew(model, inner_key, 0) : 0;
	view->role =
		role_findnew(model, key_mix(key, calls_frame(calls, view->nodes.owner)->place), id);
	model->roles.items[view->role].library_frames = library_frames;

	struct map_entry *profile =
		map_findnew(&model->profile_index, key_pair(view->role, view->route->id));

	view->profile = profile->value = profile->value ?: model->profile_index.count;
}

static uint32_t node_at_height(const struct calls *calls, uint32_t innermost, uint32_t height)
{
	uint32_t depth = calls_depth(calls, innermost);

	return calls_ancestor(calls, innermost, height < depth ? depth - height : 1);
}

/* The one that NODE called on the way to INNERMOST, or 0. */
static uint32_t node_called_by(const struct calls *calls, uint32_t innermost, uint32_t node)
{
	return node == innermost ? 0
				 : calls_ancestor(calls, innermost, calls_depth(calls, node) + 1);
}

/* The first of the user's frames from NODE outwards that no spec names, if the stack has one. */
static uint32_t node_of_user(const struct calls *calls, const struct site *site, uint32_t node)
{
	uint32_t at = node;

	while (at && (!calls_frame(calls, at)->is_own ||
		      (site_names_function(site, calls_frame(calls, at)->source->function) &&
		       (at == node && calls_depth(calls, node) ? site_takes(site) : true))))
		at = calls_parent(calls, at);
	return calls_parent(calls, at) ? at : node;
}

void model_move_owner(struct model *model, uint32_t site, uint32_t node)
{
	struct ownership *nodes = &model->views.items[site].nodes;

	nodes->owner = node;
	nodes->callee = node_called_by(&model->calls, nodes->stack, node);
}

uint32_t model_caller_of_hop(const struct model *model, uint32_t site, uint32_t index)
{
	uint32_t frame = model_view(model, site)->machine_frame;

	for (uint32_t i = 0; i <= index; i++)
		frame = model->calls.machine_frames.items[frame].parent;
	return frame;
}

static void view_find_source_calls(struct model *model, struct site_view *view, uint32_t id)
{
	size_t count = 0;

	for (const struct hop *hop = view->route->last; hop; hop = hop->inner) {
		if (!hop->origins || hop->is_block)
			continue;
		vec_for_each(origin, &hop->origins->list) {
			if (origin->kind != ORIGIN_CALL || count == ARRAY_SIZE(view->source_calls))
				continue;

			/* A stack has the last byte of each call. */
			struct code_address at = op_address(hop->procedure, origin->op);

			at.vaddr += op_insn(hop->procedure, origin->op)->size - 1;

			uint32_t frame =
				calls_append(&model->calls, model_site(model, id)->input,
					     model_caller_of_hop(model, id, hop->index), at);

			view->source_calls[count++] = model->calls.machine_frames.items[frame].node;
		}
	}
}

static void view_find_nodes(struct model *model, struct site_view *view, uint32_t id)
{
	const struct calls *calls = &model->calls;
	const struct site *site = model_site(model, id);
	struct ownership *nodes = &view->nodes;
	uint32_t owner = node_at_height(calls, nodes->stack, view->route->owner_height);

	nodes->caller = node_at_height(calls, nodes->stack,
				       MIN(view->route->caller_height, view->route->owner_height));
	model_move_owner(model, id, node_of_user(calls, site, owner));
	nodes->entry = node_of_user(calls, site, nodes->caller);
	if (calls_depth(calls, nodes->entry) < calls_depth(calls, nodes->owner))
		nodes->entry = nodes->owner;
	nodes->entered = node_called_by(calls, nodes->stack, nodes->entry);
}

/* The events of a trace show which of its instructions are gets and puts. */
static void program_open(struct model *model, struct trace_input *input)
{
	input->program = XCNEW(struct program);
	input->program->input = input;
	vec_push(&model->programs, input->program);
	vec_for_each(site, &model->sites.list) {
		const struct trace_stack *frame = &input->trace->stacks.items[site->stack];

		if (site->input == input && !site->is_refuted &&
		    (site->op == OP_GET || site->op == OP_PUT))
			program_note_event(input->program,
					   (struct code_address){ frame->vaddr, frame->module },
					   site_takes(site));
	}
}

const struct site_view *model_resolve(struct model *model, uint32_t id)
{
	static const struct route no_route;

	if (id >= model->views.count)
		vec_resize(&model->views, model->sites.list.count);

	struct site_view *view = &model->views.items[id];
	const struct site *site = model_site(model, id);

	if (view->role)
		return view;
	view->route = &no_route;
	view->machine_frame = calls_machine_frame(&model->calls, site->input, site->stack);
	view->nodes.stack = model->calls.machine_frames.items[view->machine_frame].node;
	if (view->machine_frame && site_is_seen(site)) {
		if (!site->input->program)
			program_open(model, site->input);
		view->route = routes_findnew(&model->routes, &model->calls, view->machine_frame,
					     site, model->sites.types.items[site->type].name);
		view_find_nodes(model, view, id);
		if (!site_takes(site))
			view_find_source_calls(model, view, id);
	}
	view_find_roles(model, view, id);
	return view;
}

struct affinity *model_affinity(struct model *model, uint32_t get_role, uint32_t put_role)
{
	struct map_entry *entry = map_findnew(&model->affinity_index, key_pair(get_role, put_role));

	if (!entry->value) {
		vec_push(&model->affinities, { .get = get_role, .put = put_role });
		entry->value = model->affinities.count;
	}
	return &model->affinities.items[entry->value - 1];
}

static bool is_about_type(const struct type_reference *reference, const char *type)
{
	for (const char *const *alias = reference->aliases; reference->kind && alias && *alias;
	     alias++)
		if (!strcmp(*alias, type))
			return true;
	return false;
}

bool model_owner_handles(struct model *model, uint32_t site, uint32_t type)
{
	const struct call_frame *owner = model_owner(model, site);
	struct map_entry *known = map_findnew(&model->handled, key_pair(owner->place, type));

	if (!known->value) {
		const struct function_types *types = frame_types(owner);
		const char *name = model->sites.types.items[type].name;
		bool handles = types && is_about_type(&types->result, name);

		for (uint32_t i = 0; types && i < types->parameter_count; i++)
			handles |= is_about_type(&types->parameters[i], name);
		known->value = 1 + handles;
	}
	return known->value - 1;
}

bool model_is_used_after(struct model *model, uint32_t site)
{
	const struct route *route = model_route(model, site);
	struct map_entry *known = map_findnew(&model->used_after, route->id);

	known->value = known->value ?: 1U + route_is_used_after(route);
	return known->value - 1;
}

static void death_note(struct model *model, uint32_t node, uint32_t type)
{
	uint32_t head = map_find(&model->death_index, node), length = 0;

	for (uint32_t at = head; at; at = model->deaths.items[at].next)
		if (model->deaths.items[at].type == type || ++length == DEATH_MAX_TYPES)
			return;
	map_findnew(&model->death_index, node)->value = model->deaths.count;
	vec_push(&model->deaths, { type, head });
}

/*
 * A put is part of a death if it was made inside a call that kills. Stacks tell this better than
 * time does, since an object may release what it holds before or after its own last put.
 */
static void put_find_death(struct model *model, uint32_t id)
{
	struct site_view *view = &model->views.items[id];
	uint32_t node = view->nodes.caller;

	for (int i = 0; node && !view->death && i < DEATH_MAX_DISTANCE; i++) {
		node = calls_parent(&model->calls, node);
		view->death = map_find(&model->death_index, node);
	}
	for (uint32_t at = view->death; at; at = model->deaths.items[at].next)
		map_findnew(&model->type_releases,
			    key_pair(model->deaths.items[at].type, model_site(model, id)->type))
			->value = 1;
}

void model_resolve_all(struct model *model)
{
	model_resolve(model, 0); /* the blank one, which stands for none */
	for (uint32_t id = 1; id < model->sites.list.count; id++) {
		if (model_site(model, id)->is_refuted || site_takes(model_site(model, id)))
			continue;

		uint32_t caller = model_resolve(model, id)->nodes.caller;

		if (model_site(model, id)->has_killed && caller)
			death_note(model, caller, model_site(model, id)->type);
	}
	for (uint32_t id = 1; id < model->sites.list.count; id++)
		if (!model_site(model, id)->is_refuted)
			model_resolve(model, id);
	for (uint32_t id = 1; id < model->sites.list.count; id++)
		if (!model_site(model, id)->is_refuted && !site_takes(model_site(model, id)))
			put_find_death(model, id);
}
