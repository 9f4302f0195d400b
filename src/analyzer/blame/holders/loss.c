#include "analyzer/blame/holders/loss.h"

#include <math.h>

static uint32_t inner_dropper(const struct model *model, uint32_t site)
{
	const struct site_view *view = model_view(model, site);

	return view->route->inner_drop.certainty == DROP_CERTAIN
		       ? calls_ancestor(&model->calls, view->nodes.stack,
					calls_depth(&model->calls, view->nodes.stack) -
						view->route->inner_drop.height)
		       : 0;
}

void losses_attribute(struct blame *blame, uint32_t first)
{
	struct model *model = &blame->model;
	auto_map struct map losing = { 0 }; /* by place: 1, and 2 if not through an inner dropper */
	auto_map struct map careful = { 0 };

	for (uint32_t id = first; id < blame->causes.count; id++) {
		uint32_t site = blame->causes.items[id].site;

		if (blame->causes.items[id].kind == CAUSE_LEAK)
			map_findnew(&losing, model_owner(model, site)->place)->value |=
				inner_dropper(model, site) ? 1 : 2;
	}
	for (uint32_t site = 1; site < model->views.count; site++)
		if (model_view(model, site)->role && site_takes(model_site(model, site)) &&
		    map_find(&losing, model_owner(model, site)->place) == 1 &&
		    !inner_dropper(model, site) && model_role(model, site)->returned)
			map_findnew(&careful, model_owner(model, site)->place)->value = 1;
	for (uint32_t site = 1; site < model->views.count && careful.count; site++) {
		if (model_view(model, site)->role && inner_dropper(model, site) &&
		    map_find(&careful, model_owner(model, site)->place)) {
			model_move_owner(model, site, inner_dropper(model, site));
			model->views.items[site].blames_inner = true;
		}
	}
}

/* The owner's frame at the place where it let go of the pointer. */
static uint32_t drop_node(struct model *model, uint32_t site)
{
	struct drop_site drop = model_drop(model, site);
	struct calls *calls = &model->calls;

	if (!drop.certainty || !drop.at.module)
		return 0;

	uint32_t frame = calls_append(calls, model_site(model, site)->input,
				      model_caller_of_hop(model, site, drop.hop_index), drop.at);

	return calls_ancestor(calls, calls->machine_frames.items[frame].node,
			      calls_depth(calls, model_view(model, site)->nodes.owner));
}

/* For each tracked type of each process, the site at which most of its objects were freed. */
static void frees_index(const struct model *model, struct map *frees)
{
	for (uint32_t id = 1; id < model->views.count; id++) {
		const struct site *site = model_site(model, id);

		if (site->op != OP_FREE || !site->events || !model_view(model, id)->role)
			continue;

		const char *name = model->sites.types.items[site->type].name;
		struct map_entry *most =
			map_findnew(frees, hash_string(name + (*name == '_'), site->process));

		if (!most->value || site->events > model_site(model, most->value)->events)
			most->value = id;
	}
}

/* If nothing ever releases a member, its reference is lost when the struct is freed. */
static void slot_loss_describe(struct model *model, struct root_cause *cause,
			       const struct map *frees)
{
	const struct route *route = model_route(model, cause->site);

	vec_for_each(slot, &route->slots.slots) {
		if (!slot->member || route->is_in_global)
			continue;

		const char *record = slot->record ? slot->record + (*slot->record == '_') : "";
		uint32_t death = map_find(
			frees, hash_string(record, model_site(model, cause->site)->process));
		uint32_t node = death && !route->is_slot_released
					? model_view(model, death)->nodes.stack
					: 0;

		while (node && !calls_frame(&model->calls, node)->is_own)
			node = calls_parent(&model->calls, node);
		cause->lost_node = node;
		cause->holder = xasprintf("%s%s%s", record, *record ? "." : "", slot->member);
		return;
	}
}

void score_doubt(struct score *score, const struct blame *blame, const struct root_cause *cause)
{
	const struct model *model = &blame->model;
	const struct route *route = model_route(model, cause->site);
	bool is_leak = cause->kind == CAUSE_LEAK;

	score_add(score, DOUBT, 1);
	score_add(score, DOUBT_MARGIN, (float)(cause->margin_sum / (double)cause->objects));
	score_add(score, DOUBT_NOT_FOLLOWED, !route->is_known);
	score_add(score, DOUBT_INTERNAL, route->is_internal);
	score_add(score, DOUBT_OVER_RELEASE, cause->kind == CAUSE_OVER_RELEASE);
	score_add(score, DOUBT_NO_FAULT_SEEN,
		  blame->subjects.items[cause->example].died_before_crash);
	score_add(score, DOUBT_DROPPED, is_leak && model_drop(model, cause->site).certainty);
	score_add(score, DOUBT_SLOT_UNRELEASED, is_leak && route_is_left_in_slot(route));
	score_add(score, DOUBT_ALWAYS_RELEASED,
		  is_leak && route->is_released && !route->is_stored &&
			  !model_drop(model, cause->site).certainty);
	score_add(score, DOUBT_INLINED, model_owner(model, cause->site)->source->is_inlined);
	score_add(score, DOUBT_SECOND_LINE, cause->has_second_line);
	score_add(score, DOUBT_ONE_OBJECT, cause->line_objects == 1);
}

void losses_describe(struct blame *blame)
{
	struct model *model = &blame->model;
	auto_map struct map frees = { 0 };
	auto_map struct map objects = { 0 }; /* by place */

	if (blame->causes.count > 1)
		frees_index(model, &frees);
	for (struct root_cause *cause = vec_last(&blame->causes); cause->site; cause--)
		map_findnew(&objects, model_owner(model, cause->site)->place)->value +=
			cause->objects;
	for (struct root_cause *cause = vec_last(&blame->causes); cause->site; cause--) {
		struct score doubt = { 0 };

		cause->line_objects = map_find(&objects, model_owner(model, cause->site)->place);
		score_doubt(&doubt, blame, cause);
		cause->certainty = 1 / (1 + expf(doubt.cost / 10));
		if (cause->kind != CAUSE_LEAK || !model_is_requested(model, cause->site))
			continue;
		if (model_route(model, cause->site)->is_stored &&
		    !model_view(model, cause->site)->blames_inner)
			slot_loss_describe(model, cause, &frees);
		else if (model_drop(model, cause->site).certainty == DROP_CERTAIN ||
			 !model_route(model, cause->site)->callbacks.count)
			cause->lost_node = drop_node(model, cause->site);
	}
}
