/* A plan as it is cached. Only the build of refcnt-collect that wrote one ever reads it. */
#include "collector/plan/plan.h"
#include "common/trace/fields.h"

/* Either direction, so that the layout is written down once. */
struct codec {
	byte_vec *out;
	struct fields in;
};

static void code_bytes(struct codec *codec, void *bytes, size_t size)
{
	if (codec->out) {
		vec_append(codec->out, bytes, size);
		return;
	}

	struct fields slice = field_slice(&codec->in, size);

	if (size && !codec->in.is_bad)
		memcpy(bytes, slice.at, slice.end - slice.at);
}

static void code_string(struct codec *codec, char **string)
{
	if (codec->out)
		field_write_string(codec->out, *string);
	else
		*string = field_string(&codec->in);
}

static size_t code_count(struct codec *codec, size_t count)
{
	if (!codec->out)
		return field_below(&codec->in, codec->in.end - codec->in.at);
	field_write_number(codec->out, count);
	return count;
}

#define code_field(codec, field) code_bytes(codec, &(field), sizeof(field))
#define code_size(codec, vec) vec_resize(vec, code_count(codec, (vec)->count))

static void code_plan(struct codec *codec, struct plan *plan)
{
	bool has_obstacle = plan->debug_obstacle;

	code_size(codec, &plan->image);
	code_bytes(codec, plan->image.items, plan->image.count);
	code_size(codec, &plan->types);
	vec_for_each(type, &plan->types) {
		code_string(codec, &type->name);
		code_string(codec, &type->origin);
		code_string(codec, &type->listing);
		code_field(codec, type->layout);
		code_field(codec, type->size);
		code_field(codec, type->section);
	}
	code_size(codec, &plan->functions);
	vec_for_each(function, &plan->functions) {
		code_string(codec, &function->name);
		code_field(codec, function->type);
		code_field(codec, function->role);
		code_field(codec, function->call);
	}
	code_size(codec, &plan->probes);
	vec_for_each(probe, &plan->probes) {
		code_string(codec, &probe->function);
		code_field(codec, probe->vaddr);
		code_field(codec, probe->type);
		code_field(codec, probe->action);
		code_field(codec, probe->flags);
	}
	code_size(codec, &plan->notes);
	vec_for_each(note, &plan->notes) {
		code_string(codec, &note->text);
		code_field(codec, note->gap);
		code_field(codec, note->is_loss);
	}
	code_size(codec, &plan->pairs);
	vec_for_each(pair, &plan->pairs) {
		code_string(codec, &pair->get);
		code_string(codec, &pair->put);
		code_field(codec, pair->stem);
		code_field(codec, pair->is_tracked);
	}
	code_size(codec, &plan->uses);
	vec_for_each(name, &plan->uses)
		code_string(codec, name);
	code_size(codec, &plan->passed_over);
	vec_for_each(name, &plan->passed_over)
		code_string(codec, name);
	code_field(codec, plan->extent);
	code_field(codec, plan->data);
	code_field(codec, plan->has_debug_info);
	code_field(codec, plan->lacks_dwarf);
	code_field(codec, plan->has_preset);
	code_field(codec, has_obstacle);
	if (has_obstacle)
		code_string(codec, &plan->debug_obstacle);
}

void plan_serialize(const struct plan *plan, byte_vec *out)
{
	code_plan(&(struct codec){ .out = out }, (struct plan *)plan);
}

bool plan_deserialize(struct plan *plan, const byte_vec *bytes)
{
	struct codec codec = { .in = fields_of(bytes->items, bytes->count) };

	code_plan(&codec, plan);
	if (codec.in.is_bad)
		plan_fini(plan);
	return !codec.in.is_bad;
}

void plan_fini(struct plan *plan)
{
	vec_for_each(type, &plan->types) {
		free(type->name);
		free(type->origin);
		free(type->listing);
	}
	vec_for_each(function, &plan->functions)
		free(function->name);
	vec_for_each(probe, &plan->probes)
		free(probe->function);
	vec_for_each(note, &plan->notes)
		free(note->text);
	vec_for_each(pair, &plan->pairs) {
		free(pair->get);
		free(pair->put);
	}
	free(plan->debug_obstacle);
	string_vec_fini(&plan->uses);
	string_vec_fini(&plan->passed_over);
	vec_fini(&plan->pairs);
	vec_fini(&plan->image);
	vec_fini(&plan->types);
	vec_fini(&plan->functions);
	vec_fini(&plan->probes);
	vec_fini(&plan->notes);
	*plan = (struct plan){ 0 };
}
