#include "analyzer/blame/owner/scope.h"

enum {
	MAX_PURE_DEPTH = 2
};

struct scope scope_of(const struct hop *hop, const struct site *site, const char *type,
		      uint32_t level)
{
	const struct source_frames *frames = hop_frames(hop, site);
	const struct source_function *function = frames->items[level].function;
	bool is_own = site->input->trace->modules.items[hop->at.module].flags & MODULE_OWN &&
		      !(function && (function->in_system_header || function->is_artificial));

	return (struct scope){ hop,
			       site,
			       type,
			       frames,
			       level,
			       function,
			       is_own ? symbolizer_function_types(site->input->symbolizer, function)
				      : NULL,
			       is_own };
}

static const struct source_frames *op_frames(const struct scope *scope, uint32_t op)
{
	return symbolizer_frames(scope->site->input->symbolizer, scope->hop->at.module,
				 op_insn(scope->hop->procedure, op)->vaddr);
}

bool scope_has(const struct scope *scope, uint32_t op)
{
	if (!scope_is_inlined(scope))
		return true;

	const struct source_frames *own = scope->frames, *other = op_frames(scope, op);
	uint32_t depth = own->count - scope->level;

	if (other->count < depth || op_insn(scope->hop->procedure, op)->flow == FLOW_RETURN)
		return false;
	for (uint32_t i = 1; i <= depth; i++) {
		const struct source_frame *a = &own->items[own->count - i];
		const struct source_frame *b = &other->items[other->count - i];

		if (a->function != b->function ||
		    (i < depth && (a->line != b->line || a->column != b->column)))
			return false;
	}
	return true;
}

uint32_t scope_line(const struct scope *scope, uint32_t op)
{
	const struct source_frames *other = op_frames(scope, op);

	return other->items[other->count - (scope->frames->count - scope->level)].line;
}

unsigned scope_uses(const struct scope *scope, const struct pointer_flow *flow, bool is_inside)
{
	unsigned kinds = 0;

	vec_for_each(use, &flow->uses)
		if (use->is_held && !(kinds & use->kind) &&
		    (use->kind != USE_RETURN && scope_has(scope, use->op)) == is_inside)
			kinds |= use->kind;
	return kinds;
}

bool scope_is_given_pointer(const struct scope *scope)
{
	const struct hop *hop = scope->hop;

	if (!hop->procedure)
		return hop->arguments.count;
	if (!hop->origins)
		return false;
	vec_for_each(origin, &hop->origins->list)
		if (origin->kind == ORIGIN_PARAMETER || !scope_has(scope, origin->op))
			return true;
	return false;
}

/* A call that never returns, as that of a failed assertion, is no effect. */
// NOLINTNEXTLINE(misc-no-recursion): to MAX_PURE_DEPTH
static bool has_effect(struct procedure *procedure, uint32_t op, int depth)
{
	const struct insn *insn = op_insn(procedure, op);

	if (!procedure->ops.items[op].is_call)
		return insn->store_width && op_step(procedure, op)->address.id != VALUE_FRAME &&
		       !procedure->ops.items[op].count_change;
	if (insn->flow == FLOW_CALL &&
	    procedure->next.starts.items[op] == procedure->next.starts.items[op + 1])
		return false;

	struct procedure *callee = procedure_callee(procedure, op);

	for (uint32_t inner = 0; callee && depth < MAX_PURE_DEPTH; inner++) {
		if (inner == callee->ops.count)
			return false;
		if (has_effect(callee, inner, depth + 1))
			break;
	}
	return true;
}

bool scope_is_quiet(const struct scope *scope, const struct map *among)
{
	struct procedure *procedure = scope->hop->procedure;
	struct scope inner = *scope;

	inner.level -= scope->level > 0;
	for (uint32_t op = 0; procedure && op < procedure->ops.count; op++)
		if (op != scope->hop->op && (!among || map_find(among, op)) &&
		    (procedure->ops.items[op].is_call || op_insn(procedure, op)->store_width) &&
		    scope_has(scope, op) && !(scope->level && scope_has(&inner, op)) &&
		    has_effect(procedure, op, 0))
			return false;
	return true;
}

/* GLib's struct _Foo is the type Foo. */
static bool is_same_name(const char *a, const char *b)
{
	return !strcmp(a + (*a == '_'), b + (*b == '_'));
}

enum likeness scope_likeness(const struct scope *scope, const struct type_reference *reference)
{
	const struct trace_type *tracked =
		&scope->site->input->trace->types.items[scope->site->tracked];

	if (reference->kind == REFERENCE_NONE)
		return tracked->flags & TYPE_HANDLE ? MAYBE_LIKE : UNLIKE;
	for (const char *const *alias = reference->aliases; alias && *alias; alias++)
		if (is_same_name(*alias, scope->type) || is_same_name(*alias, tracked->name))
			return LIKE;
	if (!reference->aliases || !reference->name || scope->hop->is_block)
		return MAYBE_LIKE;
	/* A smart pointer is often declared with a base class of its object. */
	if (scope->function && strstr(scope->function->name, "::") &&
	    (reference->kind == REFERENCE_OUT || reference->kind == REFERENCE_SMART_POINTER))
		return MAYBE_LIKE;
	/* A spec may call a type what it likes, and a library's classes are often opaque. */
	return tracked->flags & TYPE_DISCOVERED ||
			       (!(tracked->flags & TYPE_PRESET) && scope->hop->procedure &&
				ctype_find(&scope->hop->procedure->module->index.types,
					   tracked->name))
		       ? UNLIKE
		       : MAYBE_LIKE;
}

bool scope_has_output(const struct scope *scope)
{
	for (uint32_t i = 0; scope->types && i < scope->types->parameter_count; i++)
		if (scope->types->parameters[i].kind == REFERENCE_OUT &&
		    scope_likeness(scope, &scope->types->parameters[i]))
			return true;
	return false;
}
