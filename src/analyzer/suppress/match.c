/*
 * A rule excuses the causes for which all of its terms hold. So each rule starts with the list of
 * all causes, and each term strikes some out:
 *
 *   type:font function:cache_* max:1
 *
 * keeps the causes of type font, then those with a function cache_* on their stack, and excuses
 * what is left in each process where that comes to at most one object.
 *
 * Stacks share their outer frames, and thousands of causes may share a few deep stacks. A term
 * therefore remembers its answer for each frame and stack, and tests each only once. What only some
 * terms need, such as the stacks of births, is read only if a rule has such a term.
 */
#include "analyzer/suppress/match.h"

#include <fnmatch.h>

#include "analyzer/stacks/stacks.h"
#include "common/base/map.h"

enum {
	MAX_HELPER_FRAMES = 4 /* between a get function and its write of the count */
};

/* A global that points at an object or, without a module, an object that none points at. */
struct global_pointer {
	int64_t object;
	char *name, *module_path;
};

struct matched_cause {
	int64_t id, process, objects, references;
	int64_t line; /* frames.place of its owner */
	int64_t rank; /* as suppressible_ranks.sql gives it */
	char *type, *callee, *taker, *maker;
	unsigned kind; /* kind_bit */
	uint32_t stack, owner_stack, caller_stack, entry_stack;
	bool is_reached, is_excused;
	u32_vec birth_stacks;
	VEC(struct global_pointer) pointers; /* by object; empty if no global points at any */
};

typedef VEC(struct matched_cause *) cause_list;

struct matcher {
	struct stacks stacks;
	VEC(struct matched_cause) causes; /* by process */
	struct map by_id;
};

/* A name that is typed as it is printed matches too, as in `operator[]`. */
static bool name_matches(const struct term *term, const char *name)
{
	return name &&
	       (!strcmp(term->glob, name) || (!term->is_literal && !fnmatch(term->glob, name, 0)));
}

/* The term may match the whole path, or any trailing part that starts after a slash. */
static bool path_matches(const struct term *term, const char *path)
{
	while (path && !name_matches(term, path)) {
		const char *slash = strchr(path, '/');

		path = slash ? slash + 1 : NULL;
	}
	return path;
}

/* LeakSanitizer names a function `f(int)` where we name it `f`, so try without the parameters. */
static bool sanitizer_function_matches(const struct term *term, const char *function)
{
	const char *parameters = strrchr(term->glob, '(');
	auto_free char *bare = parameters ? xstrndup(term->glob, parameters - term->glob) : NULL;

	return name_matches(term, function) ||
	       (bare && bare[strspn(bare, "*")] &&
		name_matches(&(struct term){ .glob = bare }, function));
}

static bool frame_matches(const struct term *term, const struct stored_frame *frame)
{
	switch (term->key) {
	case TERM_FILE:
		return path_matches(term, frame->path) || path_matches(term, frame->file);
	case TERM_MODULE:
	case TERM_OWNER_MODULE:
		return path_matches(term, frame->module_path);
	case TERM_FROM:
	case TERM_CALLER:
		return path_matches(term, frame->module_path) ||
		       name_matches(term, frame->function);
	case TERM_LEAK:
		return sanitizer_function_matches(term, frame->function) ||
		       name_matches(term, frame->path) || name_matches(term, frame->file) ||
		       name_matches(term, frame->module_path);
	default:
		return name_matches(term, frame->function);
	}
}

enum answer {
	ANSWER_UNKNOWN,
	ANSWER_NO,
	ANSWER_YES,
};

/* A term, and what it has answered so far. */
struct term_memo {
	const struct term *term;
	const struct stacks *stacks;
	uint8_t *by_frame, *by_stack; /* enum answer */
};

/* Whether the term matches any frame of STACK. */
static bool stack_matches(const struct term_memo *memo, uint32_t stack)
{
	uint32_t at = stack;

	for (; at && !memo->by_stack[at]; at = stack_parent(memo->stacks, at)) {
		uint8_t *answer = &memo->by_frame[memo->stacks->nodes.items[at].frame];

		if (!*answer)
			*answer = frame_matches(memo->term, stack_frame(memo->stacks, at))
					  ? ANSWER_YES
					  : ANSWER_NO;
		if (*answer == ANSWER_YES) {
			memo->by_stack[at] = ANSWER_YES;
			break;
		}
	}

	enum answer answer = at ? memo->by_stack[at] : ANSWER_NO;

	for (; stack != at; stack = stack_parent(memo->stacks, stack))
		memo->by_stack[stack] = answer;
	return answer == ANSWER_YES;
}

static bool pointer_matches(const struct term *term, const struct global_pointer *pointer)
{
	auto_free char *variable =
		pointer->name ? xstrndup(pointer->name, strcspn(pointer->name, ".[+")) : NULL;

	return name_matches(term, pointer->name) || name_matches(term, variable) ||
	       path_matches(term, pointer->module_path);
}

/* Whether each of the objects of CAUSE has a matching global that points at it. */
static bool globals_match(const struct term *term, const struct matched_cause *cause)
{
	bool is_held = false;

	vec_for_each(pointer, &cause->pointers) {
		is_held = is_held || pointer_matches(term, pointer);
		if (pointer != vec_last(&cause->pointers) && pointer[1].object == pointer->object)
			continue;
		if (!is_held)
			return false;
		is_held = false;
	}
	return cause->pointers.count;
}

static bool births_match(const struct term_memo *memo, const struct matched_cause *cause)
{
	vec_for_each(stack, &cause->birth_stacks)
		if (!stack_matches(memo, *stack))
			return false;
	return cause->birth_stacks.count;
}

static bool cause_matches(const struct term_memo *memo, const struct matched_cause *cause)
{
	switch (memo->term->key) {
	case TERM_TYPE:
		return name_matches(memo->term, cause->type);
	case TERM_OWNER:
	case TERM_OWNER_MODULE:
		return frame_matches(memo->term, stack_frame(memo->stacks, cause->owner_stack));
	case TERM_FROM:
		return frame_matches(
			memo->term,
			stack_frame(memo->stacks, stack_parent(memo->stacks, cause->owner_stack)));
	case TERM_CALLER:
		return frame_matches(memo->term, stack_frame(memo->stacks, cause->caller_stack));
	case TERM_CALLEE:
		return name_matches(memo->term, cause->callee);
	case TERM_ENTRY:
		return frame_matches(memo->term, stack_frame(memo->stacks, cause->entry_stack));
	case TERM_BIRTH:
		return births_match(memo, cause);
	case TERM_TAKER:
		return name_matches(memo->term, cause->taker);
	case TERM_MAKER:
		return name_matches(memo->term, cause->maker);
	case TERM_REACHED:
		return name_matches(memo->term, cause->is_reached ? "yes" : "no");
	case TERM_KEEPS:
		return cause->rank <= memo->term->number;
	case TERM_GLOBAL:
		return globals_match(memo->term, cause);
	case TERM_LEAK:
		return stack_matches(memo, cause->stack) || births_match(memo, cause);
	default:
		return stack_matches(memo, cause->stack);
	}
}

static void causes_narrow(cause_list *list, const struct term *term, const struct stacks *stacks)
{
	auto_free uint8_t *answers = xcalloc(stacks->frames.count + stacks->nodes.count, 1);
	struct term_memo memo = { term, stacks, answers, answers + stacks->frames.count };
	size_t kept = 0;

	vec_for_each(cause, list)
		if (cause_matches(&memo, *cause) != term->is_negated)
			list->items[kept++] = *cause;
	list->count = kept;
}

static bool bound_allows(struct rule *rule, enum bound_kind kind, int64_t amount)
{
	struct bound *bound = &rule->bounds[kind];
	bool is_over = bound->is_given && amount > bound->limit;

	bound->peak = MAX(bound->peak, amount);
	rule->excess |= is_over;
	return !is_over;
}

/* CAUSES are those of one process that RULE matches. */
static void rule_excuse(struct rule *rule, struct matched_cause **causes, size_t count,
			excuse_vec *excuses)
{
	auto_map struct map lines = { 0 }; /* line + 1 → objects */
	int64_t objects = 0, references = 0;

	rule->has_matched = true;
	for (size_t i = 0; i < count; i++) {
		if (causes[i]->is_excused)
			continue;
		objects += causes[i]->objects;
		references += causes[i]->references;
		map_findnew(&lines, causes[i]->line + 1)->value += causes[i]->objects;
	}
	if (!bound_allows(rule, BOUND_OBJECTS, objects) ||
	    !bound_allows(rule, BOUND_REFERENCES, references))
		return;
	for (size_t i = 0; i < count; i++) {
		if (causes[i]->is_excused ||
		    !bound_allows(rule, BOUND_LINE, (int64_t)map_find(&lines, causes[i]->line + 1)))
			continue;
		vec_push(excuses, (struct excuse){ causes[i]->id, rule->text });
		rule->objects += causes[i]->objects;
		causes[i]->is_excused = true;
	}
}

static void rule_apply(struct rule *rule, struct matcher *matcher, excuse_vec *excuses)
{
	auto_vec cause_list list = { 0 };

	vec_for_each(cause, &matcher->causes)
		if (rule->kinds & cause->kind)
			vec_push(&list, cause);
	vec_for_each(term, &rule->terms)
		if (list.count)
			causes_narrow(&list, term, &matcher->stacks);
	for (size_t start = 0, end = 0; start < list.count; start = end) {
		while (end < list.count && list.items[end]->process == list.items[start]->process)
			end++;
		rule_excuse(rule, list.items + start, end - start, excuses);
	}
}

static void causes_load(struct matcher *matcher, struct database *database)
{
	auto_query struct query query = query_open(database, "suppressible");
	struct stacks *stacks = &matcher->stacks;

	while (query_next(&query)) {
		stacks_load(stacks, database);

		struct matched_cause cause = {
			.id = query_number(&query, "id"),
			.process = query_number(&query, "process_id"),
			.objects = query_number(&query, "objects"),
			.references = query_number(&query, "refs"),
			.line = query_number(&query, "place"),
			.kind = kind_bit(query_text(&query, "kind") ?: ""),
			.type = query_text_copy(&query, "type"),
			.callee = query_text_copy(&query, "callee"),
			.taker = query_text_copy(&query, "taker"),
			.maker = query_text_copy(&query, "maker"),
			.is_reached = query_number(&query, "is_reached"),
			.rank = 1,
			.stack = stack_checked(stacks, query_number(&query, "stack_id")),
			.owner_stack =
				stack_checked(stacks, query_number(&query, "owner_stack_id")),
		};

		vec_push(&matcher->causes, cause);
	}
	vec_for_each(cause, &matcher->causes)
		map_findnew(&matcher->by_id, cause->id)->pointer = cause;
}

static void births_load(struct matcher *matcher, struct database *database)
{
	auto_query struct query query = query_open(database, "suppressible_births");

	while (query_next(&query)) {
		struct matched_cause *cause =
			map_find_pointer(&matcher->by_id, query_number(&query, "id"));

		if (cause)
			vec_push(&cause->birth_stacks,
				 stack_checked(&matcher->stacks, query_number(&query, "stack_id")));
	}
}

static void ranks_load(struct matcher *matcher, struct database *database)
{
	auto_query struct query query = query_open(database, "suppressible_ranks");

	while (query_next(&query)) {
		struct matched_cause *cause =
			map_find_pointer(&matcher->by_id, query_number(&query, "id"));

		if (cause)
			cause->rank = query_number(&query, "rank");
	}
}

static void pointers_load(struct matcher *matcher, struct database *database)
{
	auto_query struct query query = query_open(database, "suppressible_globals");

	while (query_next(&query)) {
		struct matched_cause *cause =
			map_find_pointer(&matcher->by_id, query_number(&query, "id"));

		if (cause)
			vec_push(&cause->pointers,
				 (struct global_pointer){ query_number(&query, "object_id"),
							  query_text_copy(&query, "name"),
							  query_text_copy(&query, "module_path") });
	}
}

/* Which frames are of functions that specs and presets name, worked out as they are met. */
struct named_frames {
	string_vec globs;
	uint8_t *answers; /* enum answer, by frame */
};

static bool is_named(struct named_frames *named, const struct stacks *stacks, uint32_t stack)
{
	uint8_t *answer = &named->answers[stacks->nodes.items[stack].frame];
	const char *function = stack_frame(stacks, stack)->function;

	if (!*answer) {
		*answer = ANSWER_NO;
		vec_for_each(glob, &named->globs)
			if (function && !fnmatch(*glob, function, 0))
				*answer = ANSWER_YES;
	}
	return *answer == ANSWER_YES;
}

/*
 * The frame for `caller:`, which is the first past the functions that a spec names:
 *
 *   atomic_inc < g_object_ref < cache_add < main   gives cache_add
 *
 * If none is near the top of the stack, the get goes by another name, and its caller is taken.
 */
static uint32_t caller_find(struct named_frames *named, const struct stacks *stacks, uint32_t stack)
{
	uint32_t innermost = stack;

	for (int depth = 0; !is_named(named, stacks, stack); stack = stack_parent(stacks, stack))
		if (++depth > MAX_HELPER_FRAMES)
			return stack_parent(stacks, innermost);
	while (stack && is_named(named, stacks, stack))
		stack = stack_parent(stacks, stack);
	return stack;
}

/* The outermost frame that is reached from STACK without leaving its module. */
static uint32_t entry_find(const struct stacks *stacks, uint32_t stack)
{
	const char *module = stack_frame(stacks, stack)->module_path;

	for (uint32_t outer; module && (outer = stack_parent(stacks, stack)); stack = outer)
		if (strcmp(stack_frame(stacks, outer)->module_path ?: "", module) != 0)
			break;
	return stack;
}

static void callers_load(struct matcher *matcher, struct database *database)
{
	auto_query struct query query = query_open(database, "suppressible_functions");
	auto_free uint8_t *answers = xcalloc(matcher->stacks.frames.count + 1, 1);
	struct named_frames named = { .answers = answers };

	while (query_next(&query))
		vec_push(&named.globs, xstrdup(query_text(&query, "name") ?: ""));
	vec_for_each(cause, &matcher->causes) {
		cause->caller_stack = caller_find(&named, &matcher->stacks, cause->stack);
		cause->entry_stack = entry_find(&matcher->stacks, cause->caller_stack);
	}
	string_vec_fini(&named.globs);
}

static bool rules_use(const rule_vec *rules, enum term_key key)
{
	vec_for_each(rule, rules)
		vec_for_each(term, &rule->terms)
			if (term->key == key)
				return true;
	return false;
}

static void matcher_fini(struct matcher *matcher)
{
	vec_for_each(cause, &matcher->causes) {
		vec_for_each(pointer, &cause->pointers) {
			free(pointer->name);
			free(pointer->module_path);
		}
		vec_fini(&cause->pointers);
		vec_fini(&cause->birth_stacks);
		free(cause->type);
		free(cause->callee);
		free(cause->taker);
		free(cause->maker);
	}
	vec_fini(&matcher->causes);
	map_fini(&matcher->by_id);
	stacks_fini(&matcher->stacks);
}

static void gaps_accept(struct rule *rule, struct database *database)
{
	auto_query struct query query =
		query_open_sql(database, "SELECT id, subject FROM notes WHERE subject IS NOT NULL");

	while (query_next(&query)) {
		if (!path_matches(&rule->terms.items[0], query_text(&query, "subject")))
			continue;
		rule->has_matched = true;
		parameter_set_number(database, ":note", query_number(&query, "id"));
		query_run_sql(database, "INSERT OR IGNORE INTO accepted_notes VALUES (:note)");
	}
}

void rules_match(rule_vec *rules, struct database *database, excuse_vec *excuses)
{
	struct matcher matcher = { 0 };

	if (!rules->count)
		return;
	causes_load(&matcher, database);
	if (rules_use(rules, TERM_LEAK) || rules_use(rules, TERM_BIRTH))
		births_load(&matcher, database);
	if (rules_use(rules, TERM_CALLER) || rules_use(rules, TERM_ENTRY))
		callers_load(&matcher, database);
	if (rules_use(rules, TERM_KEEPS))
		ranks_load(&matcher, database);
	if (rules_use(rules, TERM_GLOBAL))
		pointers_load(&matcher, database);
	vec_for_each(rule, rules) {
		if (rule_accepts_gaps(rule))
			gaps_accept(rule, database);
		else
			rule_apply(rule, &matcher, excuses);
	}
	matcher_fini(&matcher);
}
