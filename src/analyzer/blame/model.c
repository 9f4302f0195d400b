#include "analyzer/blame/model.h"

enum {
	MANNER_FRAMES = 3,
	DEATH_MAX_DISTANCE =
		64, /* frames from the call that killed an object to a put that it made */
	DEATH_MAX_TYPES = 16,
};

static const struct statement no_statement;

void model_init(struct model *model)
{
	*model = (struct model){ .round = 1 };
	sites_init(&model->sites);
	calls_init(&model->calls);
	vec_push(&model->roles, { .statement = &no_statement });
	vec_resize(&model->deaths, 1);
}

void model_fini(struct model *model)
{
	sites_fini(&model->sites);
	calls_fini(&model->calls);
	owners_fini(&model->owners);
	vec_fini(&model->views);
	vec_fini(&model->roles);
	vec_fini(&model->affinities);
	vec_fini(&model->deaths);
	map_fini(&model->role_index);
	map_fini(&model->affinity_index);
	map_fini(&model->handled);
	map_fini(&model->live_names);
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
		vec_push(&model->roles, { .statement = &no_statement, .site = site });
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
	uint64_t kind = key_pair(model->sites.types.items[site->type].family,
				 site->op * 2 + site_takes(site));
	uint64_t key = kind, manner = 0;
	uint32_t frames = 0, hidden = 0;
	bool is_automatic = false;

	for (uint32_t node = view->nodes.caller; node != view->nodes.owner;
	     node = calls_parent(calls, node)) {
		const struct frame *frame = calls_frame(calls, node);

		key = key_mix(key, frame->place);
		hidden += !frame_is_in_own_module(frame);
		if (frame->source->function && site->op != OP_NEW)
			is_automatic |= frame->source->function->is_constructor ||
					frame->source->function->is_destructor;
		if (frames++ < MANNER_FRAMES)
			manner = ~key;
	}
	view->manner = manner ? role_findnew(model, manner, 0) : 0;
	view->role =
		role_findnew(model, key_mix(key, calls_frame(calls, view->nodes.owner)->place), id);

	struct role_facts *role = &model->roles.items[view->role];

	if (role->site == id && view->nodes.owner) {
		/* Without a frame of the user's, the whole stack is a library's business. */
		hidden += calls_frame(calls, view->nodes.owner)->is_own ? 0 : MANNER_FRAMES;
		role->hidden_frames = hidden;
		role->is_automatic = is_automatic;
		role->statement = owners_statement(&model->owners, calls, view->nodes.owner,
						   view->nodes.callee, site_takes(site));
		role->is_internal =
			hidden &&
			(!site_takes(site) || !calls_frame(calls, view->nodes.owner)->is_own ||
			 (site->op == OP_GET && role->statement->is_unclaimed));
	}
}

const struct site_view *model_resolve(struct model *model, uint32_t id)
{
	if (id >= model->views.count)
		vec_resize(&model->views, model->sites.list.count);

	struct site_view *view = &model->views.items[id];
	const struct site *site = model_site(model, id);

	if (!view->role) {
		view->nodes = owners_find(&model->owners, &model->calls, site,
					  model->sites.types.items[site->type].name);
		view_find_roles(model, view, id);
	}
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
	const struct frame *owner = model_owner(model, site);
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
	vec_resize(&model->views, model->sites.list.count);
	map_fini(&model->death_index);
	map_fini(&model->type_releases);
	for (uint32_t id = 1; id < model->sites.list.count; id++) {
		if (model_site(model, id)->is_refuted)
			continue;
		model->views.items[id] = (struct site_view){ 0 };

		uint32_t caller = model_resolve(model, id)->nodes.caller;

		if (model_site(model, id)->has_killed && caller)
			death_note(model, caller, model_site(model, id)->type);
	}
	for (uint32_t id = 1; id < model->sites.list.count; id++)
		if (!model_site(model, id)->is_refuted && !site_takes(model_site(model, id)))
			put_find_death(model, id);
}
