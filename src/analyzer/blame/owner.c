#include "analyzer/blame/owner.h"

#include <fnmatch.h>

#include "analyzer/blame/words.h"

enum {
	FUNCTION_MAX_LINES = 1000, /* read on either side of a statement */
	PRIMITIVE_MAX_LINES = 12,  /* from the head of a get or put function to its count */
	PRIMITIVE_MAX_DEPTH = 12,  /* frames */
};

/* How surely a pointer's type is the object's. */
enum kinship {
	KIN_NOT,
	KIN_MAYBE, /* void, or another class of the same family */
	KIN_SAME,
};

enum judgement {
	JUDGED = 1 << 0,
	IS_NAMED = 1 << 1,     /* a spec names it for this operation */
	IS_COUNTER = 1 << 2,   /* it works on a bare count */
	IS_PRIMITIVE = 1 << 3, /* it is a get or put function, if nothing but counters are inside */
	IS_WRAPPER = 1 << 4,
};

struct walk {
	struct owners *owners;
	const struct calls *calls;
	const struct site *site;
	const struct trace_type *tracked;
	const char *type;
	const char *struct_name; /* as the get or put function knows the object, or NULL */
	uint32_t node, callee;
};

void owners_fini(struct owners *owners)
{
	map_for_each(entry, &owners->statements)
		free(entry->pointer);
	map_fini(&owners->statements);
	map_fini(&owners->judgements);
	map_fini(&owners->keepers);
	map_fini(&owners->handles);
}

static bool line_names(const struct frame *frame, uint32_t line, const char *name)
{
	const char *text =
		symbolizer_current_line(frame->input->symbolizer, frame->source->path, line);

	/* A macro often has the name of the function that it calls, less the underscores. */
	return text && name && strstr(text, name + strspn(name, "_"));
}

/* A file that was edited elsewhere will do, if the function and the call are in place. */
static bool source_is_usable(const struct frame *frame, const char *callee)
{
	const struct source_frame *source = frame->source;

	return symbolizer_source_line(frame->input->symbolizer, frame->module, source) ||
	       (line_names(frame, source->line, callee) && source->function &&
		line_names(frame, source->function->line, source->function->base_name));
}

static void function_scan(struct tokens *tokens, const struct frame *frame)
{
	const struct source_frame *source = frame->source;
	uint32_t line = source->line, head = source->function ? source->function->line : 0;
	uint32_t at = head && head <= line && line - head < FUNCTION_MAX_LINES ? head : line;

	for (; at < line + FUNCTION_MAX_LINES; at++) {
		const char *text =
			symbolizer_current_line(frame->input->symbolizer, source->path, at);

		if (!text)
			return;
		tokens_scan(tokens, text, at);
		if (at >= line && (tokens->depth < 0 || (tokens->body && !tokens->depth)))
			return;
	}
}

struct statement *owners_statement(struct owners *owners, const struct calls *calls, uint32_t node,
				   uint32_t callee, bool is_get)
{
	const struct frame *frame = calls_frame(calls, node), *called = calls_frame(calls, callee);
	uint64_t key = key_mix(calls->nodes.items[node].frame * 2 + is_get, called->function);
	struct map_entry *entry = map_findnew(&owners->statements, key);
	struct tokens tokens = { 0 };

	if (entry->pointer)
		return entry->pointer;
	if (source_is_usable(frame, frame_base_name(called)))
		function_scan(&tokens, frame);

	struct statement statement =
		statement_read(&tokens, frame->source->line, frame_base_name(called), is_get);

	vec_fini(&tokens.list);
	return entry->pointer = xmemdup(&statement, sizeof(statement), sizeof(statement));
}

static const struct statement *walk_statement(const struct walk *walk)
{
	return owners_statement(walk->owners, walk->calls, walk->node, walk->callee,
				site_takes(walk->site));
}

static unsigned frame_senses(const struct frame *frame)
{
	const char *name = frame_base_name(frame);

	return name ? words_senses(name, strlen(name)) : 0;
}

/* Whether the frame's function knows only of counts, as the methods of std::atomic do. */
static bool is_counter(const struct frame *frame)
{
	const struct source_function *function = frame->source->function;

	return frame_senses(frame) & WORD_COUNTER ||
	       (function && function->in_system_header &&
		words_senses(function->name, strcspn(function->name, "<")) & WORD_COUNTER);
}

/* Whether the frame writes the count itself, or through a counter. */
static bool is_at_count(const struct walk *walk)
{
	return !walk->callee || is_counter(calls_frame(walk->calls, walk->callee));
}

/* GLib's struct _Foo is the type Foo. */
static bool is_same_name(const char *a, const char *b)
{
	return a && b && !strcmp(a + (*a == '_'), b + (*b == '_'));
}

static bool is_handle(const struct walk *walk, const struct type_reference *reference)
{
	return reference->name &&
	       map_find(&walk->owners->handles, handle_key(walk->site, reference->name));
}

static enum kinship kinship(const struct walk *walk, const struct type_reference *reference)
{
	enum kinship kin = KIN_NOT;

	if (is_handle(walk, reference))
		return KIN_SAME;
	if (reference->kind == REFERENCE_NONE || reference->kind == REFERENCE_VALUE ||
	    reference->kind == REFERENCE_BYTES)
		return KIN_NOT;
	if (!reference->name || walk->tracked->flags & TYPE_PAIR)
		return KIN_MAYBE;
	if (is_same_name(reference->name, walk->struct_name))
		return KIN_SAME;
	for (const char *const *alias = reference->aliases; alias && *alias; alias++) {
		if (is_same_name(*alias, walk->type))
			return KIN_SAME;
		if (is_same_name(*alias, walk->tracked->name) ||
		    is_same_name(*alias, walk->struct_name))
			kin = KIN_MAYBE;
	}
	return kin;
}

/* A string may be the payload of a counted object, but only a result is likely enough to be. */
static enum kinship result_kinship(const struct walk *walk, const struct function_types *types)
{
	return types->result.kind == REFERENCE_BYTES ? KIN_MAYBE : kinship(walk, &types->result);
}

static bool role_fits(enum role role, enum op op)
{
	switch (op) {
	case OP_NEW:
		return role == ROLE_NEW || role == ROLE_INIT;
	case OP_GET:
		return role == ROLE_GET;
	default:
		return role == ROLE_PUT || (role == ROLE_FREE && op == OP_FREE);
	}
}

static bool is_named(const struct walk *walk, const struct source_function *function)
{
	vec_for_each(named, &walk->site->input->trace->functions)
		if (named->type == walk->site->tracked && role_fits(named->role, walk->site->op) &&
		    !fnmatch(named->name, function->name, 0))
			return true;
	return false;
}

static bool has_output(const struct walk *walk, const struct function_types *types)
{
	for (uint32_t i = 0; i < types->parameter_count; i++)
		if (types->parameters[i].kind == REFERENCE_OUT &&
		    kinship(walk, &types->parameters[i]))
			return true;
	return false;
}

/* Whether the function gives the reference to its caller, as its result or through a parameter. */
static bool hands_on(const struct walk *walk, const struct function_types *types)
{
	const struct statement *statement = walk_statement(walk);
	enum kinship result = result_kinship(walk, types);

	if (!statement->is_known && !statement->is_returned)
		return result == KIN_SAME || (result && types->result.name) ||
		       has_output(walk, types);
	if (statement->is_returned && (result || walk->tracked->flags & (TYPE_PAIR | TYPE_HANDLE)))
		return true;
	if (statement->is_carried && is_handle(walk, &types->result))
		return true;
	if (statement->is_output)
		return has_output(walk, types) || walk->tracked->flags & (TYPE_PAIR | TYPE_HANDLE);
	if (statement->is_stored || statement->is_released || statement->is_passed)
		return false;
	/* The source does not show where it goes. */
	return !statement->variable ? result == KIN_SAME || has_output(walk, types)
				    : !result && has_output(walk, types);
}

/* Whether it releases what its caller's pointer has, as detach(&x) and assign(&x, y) do. */
static bool empties_output(const struct walk *walk, const struct function_types *types)
{
	const struct statement *statement = walk_statement(walk);

	if (statement->is_known)
		return statement->is_output && has_output(walk, types);
	return types->parameter_count && types->parameter_count <= 2 &&
	       types->parameters[0].kind == REFERENCE_OUT &&
	       kinship(walk, &types->parameters[0]) == KIN_SAME;
}

/* Whether it is a method of a smart pointer. */
static bool is_pointer_method(const struct walk *walk, const struct source_function *function,
			      const struct function_types *types)
{
	if (function->name == function->base_name || !types->parameter_count ||
	    types->parameters[0].kind != REFERENCE_OUT || !kinship(walk, &types->parameters[0]))
		return false;

	bool copies =
		types->parameter_count == 2 && types->parameters[1].kind == REFERENCE_SMART_POINTER;

	/*
	 * A class that is no template, such as a string, is one only in how it is made and copied.
	 */
	return strchr(function->name, '<') || function->is_destructor ||
	       (function->is_constructor && (copies || walk->site->op == OP_NEW));
}

/* Whether the function is named as a get or put is, and does little else. */
static bool is_plain_wrapper(const struct walk *walk, const struct frame *frame, unsigned wanted)
{
	const struct source_function *function = frame->source->function;
	const struct statement *statement = walk_statement(walk);
	bool is_short = frame->source->line - function->line <= PRIMITIVE_MAX_LINES;

	if (is_at_count(walk) && (statement->steps_count || !statement->is_known))
		return frame_senses(frame) & wanted && (is_short || !site_takes(walk->site));
	/* session_get_timeout() is no get function. */
	return words_outer_senses(function->base_name) & wanted && is_short &&
	       !statement->is_stored && !statement->is_released;
}

/* Whether the function is given a handle, and does the get or put on that handle's reference. */
static bool serves_handle(const struct walk *walk, const struct frame *frame)
{
	const struct function_types *types = frame_types(frame);
	const struct statement *statement = walk_statement(walk);

	if (!types->parameter_count || !is_handle(walk, &types->parameters[0]))
		return false;
	if (site_takes(walk->site))
		return statement->is_in_parameter;
	return frame_senses(frame) & (WORD_PUT | WORD_FREE) &&
	       (statement->is_in_parameter || statement->is_parameter || !statement->is_known);
}

/* A line that sets or steps the count may say nothing of where the object goes. */
static bool returns_counted(const struct walk *walk, const struct function_types *types)
{
	const struct statement *statement = walk_statement(walk);
	enum kinship result = result_kinship(walk, types);

	if (walk->site->op != OP_NEW)
		return result == KIN_SAME && statement->steps_count && !statement->variable &&
		       !statement->slot;
	return result == KIN_SAME
		       ? !statement->is_passed
		       : result && (!statement->is_known ||
				    (statement_stays_local(statement) && !statement->is_released));
}

/* Whether it is a destructor that discovery did not know of, seen only by its call of free(). */
static bool frees_directly(const struct walk *walk, const struct frame *frame)
{
	return frame_senses(frame) & WORD_FREE && frame_types(frame)->parameter_count == 1 &&
	       walk->callee && !calls_frame(walk->calls, walk->callee)->is_own;
}

static unsigned judge_by_types(const struct walk *walk, const struct frame *frame, unsigned wanted)
{
	const struct source_function *function = frame->source->function;
	const struct function_types *types = frame_types(frame);
	const struct statement *statement = walk_statement(walk);
	bool takes = site_takes(walk->site);
	bool is_about = types->parameter_count && kinship(walk, &types->parameters[0]);
	bool is_short = frame->source->line - function->line <= PRIMITIVE_MAX_LINES;

	if (serves_handle(walk, frame))
		return IS_WRAPPER;
	if (walk->site->op == OP_NEW && is_about &&
	    (function->is_constructor || is_at_count(walk) || frame_senses(frame) & WORD_INIT))
		return IS_PRIMITIVE | IS_WRAPPER;
	/* The count may be in a header before what the function is given. */
	is_about |= types->parameter_count == 1 && types->parameters[0].kind == REFERENCE_BYTES &&
		    is_at_count(walk) && statement->steps_count;
	if (is_about && walk->site->op != OP_NEW && is_plain_wrapper(walk, frame, wanted))
		return IS_PRIMITIVE | IS_WRAPPER;
	if (walk->site->op == OP_FREE && is_about &&
	    (function->is_destructor || frees_directly(walk, frame)))
		return IS_PRIMITIVE | IS_WRAPPER;

	bool is_bare = is_about && types->parameter_count == 1 && is_short &&
		       (statement->steps_count || !statement->is_known);
	bool is_wrapper = is_pointer_method(walk, function, types) ||
			  (takes ? hands_on : empties_output)(walk, types);

	is_wrapper |= takes && is_at_count(walk) && returns_counted(walk, types);
	return (is_bare ? IS_PRIMITIVE : 0) | (is_wrapper ? IS_WRAPPER : 0);
}

static unsigned judge(const struct walk *walk, const struct frame *frame)
{
	const struct source_function *function = frame->source->function;

	/*
	 * With no symbols, the frame that holds the probe is taken to be the get or put function.
	 */
	if (!function)
		return walk->callee ? 0 : IS_PRIMITIVE | IS_WRAPPER;
	if (is_named(walk, function))
		return IS_NAMED | IS_PRIMITIVE | IS_WRAPPER;

	const struct function_types *types = frame_types(frame);
	unsigned senses = frame_senses(frame);
	unsigned wanted = site_takes(walk->site)      ? WORD_GET
			  : walk->site->op == OP_FREE ? WORD_PUT | WORD_FREE
						      : WORD_PUT;

	if (function->in_system_header || function->is_artificial)
		return IS_WRAPPER | (senses & wanted || is_counter(frame) ? IS_COUNTER : 0);
	if (senses & WORD_COUNTER && is_at_count(walk))
		return IS_COUNTER | IS_WRAPPER;
	if (!types && senses & wanted && is_at_count(walk))
		return IS_PRIMITIVE | IS_WRAPPER;
	if (!types)
		return walk->site->op == OP_GET &&
				       words_outer_senses(function->base_name) & WORD_GET
			       ? IS_COUNTER | IS_WRAPPER
			       : 0;
	if (senses & wanted && types->parameter_count && types->parameters[0].name &&
	    is_at_count(walk) && walk_statement(walk)->steps_count &&
	    !kinship(walk, &types->parameters[0]) && types->parameter_count == 1)
		return IS_COUNTER | IS_WRAPPER;
	return judge_by_types(walk, frame, wanted);
}

static unsigned walk_judge(const struct walk *walk)
{
	const struct node *nodes = walk->calls->nodes.items;
	uint64_t frames = (uint64_t)nodes[walk->node].frame << 32 | nodes[walk->callee].frame;
	uint64_t key = key_mix(frames, (uint64_t)walk->site->type << 8 | walk->site->op);
	unsigned judgement = map_find(&walk->owners->judgements, key);

	if (!judgement) {
		judgement = JUDGED | judge(walk, calls_frame(walk->calls, walk->node));
		map_findnew(&walk->owners->judgements, key)->value = judgement;
	}
	return judgement;
}

static bool walk_step(struct walk *walk)
{
	uint32_t parent = calls_parent(walk->calls, walk->node);

	if (parent) {
		walk->callee = walk->node;
		walk->node = parent;
	}
	return parent;
}

/* A put function that calls itself is releasing another object, which the dying one held. */
static bool walk_recurs(const struct walk *walk, uint32_t innermost)
{
	const struct frame *frame = calls_frame(walk->calls, walk->node);
	uint32_t node = innermost;

	for (int i = 0; node != walk->node && i < PRIMITIVE_MAX_DEPTH; i++) {
		if (calls_frame(walk->calls, node)->function == frame->function)
			return frame->place != calls_frame(walk->calls, node)->place &&
			       walk->site->op == OP_PUT;
		node = calls_parent(walk->calls, node);
	}
	return false;
}

static void walk_learn_struct(struct walk *walk)
{
	const struct function_types *types = frame_types(calls_frame(walk->calls, walk->node));

	if (types && walk->site->op == OP_NEW && types->result.name)
		walk->struct_name = types->result.name;
	else if (types && types->parameter_count && types->parameters[0].name)
		walk->struct_name = types->parameters[0].name;
}

/* Moves past the get or put function and whatever that is made of. */
static void walk_past_primitives(struct walk *walk)
{
	struct walk ahead = *walk;
	uint32_t innermost = walk->node;
	bool has_primitive = false;

	for (int i = 0; i < PRIMITIVE_MAX_DEPTH && !walk_recurs(&ahead, innermost); i++) {
		unsigned judgement = walk_judge(&ahead);
		bool counts = judgement & (IS_NAMED | IS_COUNTER) ||
			      (judgement & IS_PRIMITIVE && !has_primitive);

		/* A named function may count in helpers of its own, which nothing describes. */
		if (!counts && (has_primitive || (i > 1 && !(judgement & IS_WRAPPER))))
			return;
		if (judgement & IS_NAMED)
			walk_learn_struct(&ahead);
		counts &= judgement & IS_NAMED || ahead.node == walk->node;
		has_primitive |= counts && judgement & IS_PRIMITIVE;
		if (!walk_step(&ahead))
			return;
		if (counts)
			*walk = ahead;
	}
}

/* Moves to the user's own code, if the stack has any. */
static void walk_to_own(struct walk *walk)
{
	struct walk ahead = *walk;

	while (!calls_frame(ahead.calls, ahead.node)->is_own)
		if (!walk_step(&ahead))
			return;
	if (calls_parent(ahead.calls, ahead.node))
		*walk = ahead;
}

/* Whether the reference leaves in a struct that the caller lent, and knows how to release. */
static bool fills_struct(const struct walk *walk)
{
	const struct statement *statement = walk_statement(walk);
	struct walk ahead = *walk;

	return site_takes(walk->site) && statement->variable && !statement->is_stored &&
	       !statement->is_released && walk_step(&ahead) && walk_statement(&ahead)->lends_struct;
}

static bool walk_is_in_wrapper(const struct walk *walk, uint32_t innermost)
{
	const struct frame *frame = calls_frame(walk->calls, walk->node);
	const struct frame *caller =
		calls_frame(walk->calls, calls_parent(walk->calls, walk->node));

	/* A library that calls back does not answer for the put that the callback makes. */
	if (map_find(&walk->owners->keepers, frame->place) ||
	    (frame->is_own && !site_takes(walk->site) && !frame_is_in_own_module(caller)))
		return false;
	return (walk_judge(walk) & IS_WRAPPER && !walk_recurs(walk, innermost)) ||
	       fills_struct(walk);
}

struct ownership owners_find(struct owners *owners, struct calls *calls, const struct site *site,
			     const char *type)
{
	struct ownership found = { .stack = calls_findnew(calls, site->input, site->stack) };
	struct walk walk = { .owners = owners,
			     .calls = calls,
			     .site = site,
			     .tracked = &site->input->trace->types.items[site->tracked],
			     .type = type,
			     .node = found.stack };

	if (!found.stack || !site_is_seen(site))
		return found;
	walk_past_primitives(&walk);
	found.caller = walk.node;
	walk_to_own(&walk);
	found.entry = walk.node;
	found.entered = walk.callee;
	while (walk_is_in_wrapper(&walk, found.stack) && walk_step(&walk))
		walk_to_own(&walk);
	found.owner = walk.node;
	found.callee = walk.callee;
	return found;
}
