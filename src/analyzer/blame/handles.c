#include "analyzer/blame/handles.h"

enum {
	HANDLE_MIN_CALLERS = 3,
	HANDLE_MIN_CALLERS_BY_VALUE = 2,
};

/* Each is by handle_key. */
struct survey {
	struct map slots;   /* the member that has the reference, or UINT64_MAX for several */
	struct map callers; /* how many lines make one */
	struct map seen;    /* with the caller's place mixed in */
};

static bool is_tracked(const struct model *model, const struct type_reference *reference)
{
	for (const char *const *alias = reference->aliases; alias && *alias; alias++)
		if (map_find(&model->sites.type_index, hash_string(*alias + (**alias == '_'), 0)))
			return true;
	return false;
}

/* The untracked struct in which the owner of SITE returns its reference, or NULL. */
static const struct type_reference *carrier_of(struct model *model, uint32_t site)
{
	const struct function_types *types = frame_types(model_owner(model, site));
	const struct statement *statement = model_role(model, site)->statement;

	if (!types || !types->result.name || is_tracked(model, &types->result))
		return NULL;
	if (statement->is_carried || (types->result.kind == REFERENCE_VALUE &&
				      (statement->is_returned || !statement->is_known)))
		return &types->result;
	return NULL;
}

static void site_survey(struct model *model, uint32_t site, struct survey *survey)
{
	uint32_t caller = calls_parent(&model->calls, model_resolve(model, site)->nodes.owner);
	const struct type_reference *carrier = carrier_of(model, site);

	if (!carrier)
		return;

	const struct statement *statement = model_role(model, site)->statement;
	uint64_t key = handle_key(model_site(model, site), carrier->name);
	struct map_entry *slot = map_findnew(&survey->slots, key);
	const struct function_types *types = frame_types(model_owner(model, site));
	uint64_t wanted =
		carrier->kind == REFERENCE_VALUE ? HANDLE_MIN_CALLERS_BY_VALUE : HANDLE_MIN_CALLERS;

	/* Only a handle has a function that copies it by value. */
	if (carrier->kind == REFERENCE_VALUE && types->parameter_count == 1 &&
	    types->parameters[0].name == carrier->name)
		wanted = 1;
	if (statement->is_carried)
		slot->value = !slot->value || slot->value == statement->slot ? statement->slot
									     : UINT64_MAX;
	if (!map_findnew(&survey->seen, key_mix(key, calls_frame(&model->calls, caller)->place))
		     ->value++ &&
	    ++map_findnew(&survey->callers, key)->value >= wanted)
		map_findnew(&model->owners.handles, key)->value = true;
}

void handles_find(struct model *model)
{
	struct survey survey = { 0 };

	for (uint32_t id = 1; id < model->sites.list.count; id++)
		if (site_takes(model_site(model, id)) && !model_site(model, id)->is_refuted)
			site_survey(model, id, &survey);
	map_for_each(slot, &survey.slots)
		if (slot->value == UINT64_MAX)
			map_remove(&model->owners.handles, slot->key);
	if (model->owners.handles.count) {
		map_fini(&model->owners.judgements);
		model_resolve_all(model);
	}
	map_fini(&survey.slots);
	map_fini(&survey.callers);
	map_fini(&survey.seen);
}
