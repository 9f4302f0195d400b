#include "analyzer/blame/statement.h"

#include "analyzer/blame/operands.h"

/* Whether a function with SENSE is called at AT. The name in the function's heading is no call. */
static bool is_body_call(const struct tokens *tokens, int at, unsigned sense)
{
	return (size_t)at > tokens->body && is_call(tokens, at) && senses_at(tokens, at) & sense;
}

static void statement_name(struct statement *statement, const struct tokens *tokens,
			   struct operand operand)
{
	if (operand.is_local && operand.is_dereferenced) {
		statement->is_output = true;
	} else if (operand.is_local) {
		const struct token *type = &tokens->list.items[MAX(operand.type, 0)];

		statement->variable = operand.name;
		snprintf(statement->type, sizeof(statement->type), "%.*s", (int)type->length,
			 type->text);
		statement->is_parameter = operand.is_parameter;
	} else if (operand.name && !statement->is_stored) {
		statement->slot = operand.name;
		statement->root = operand.root;
		statement->is_in_parameter = operand.is_root_parameter;
		statement->is_stored = true;
	}
}

/* Notes that the value at AT is an argument of the call whose '(' is at OPEN. */
static void statement_pass(struct statement *statement, const struct tokens *tokens, int open,
			   int at)
{
	size_t count = 0;
	bool has_receiver = tokens_kind(tokens, open - 2) == '.';

	/* A function's first argument is what it works on, not what it is given. */
	if (!has_receiver && expression_end(tokens, open + 1) >= at)
		return;
	statement->is_passed = true;
	while (count < STATEMENT_MAX_RECEIVERS - 1 && statement->receivers[count])
		count++;
	statement->receivers[count] = name_at(tokens, open - 1);
	count = 0;
	if (!statement->slot)
		statement->slot = has_receiver ? operand_ending(tokens, open - 3).name
					       : operand_beginning(tokens, open + 1).name;
	for (at = open;
	     (at == open || tokens_kind(tokens, at) == ',') && count < STATEMENT_MAX_COMPANIONS;
	     at = expression_end(tokens, at + 1) + 1) {
		struct operand operand = operand_beginning(tokens, at + 1);

		if (operand.name && !operand.is_local)
			statement->companions[count++] = operand.name;
	}
}

/* Whether the name at AT stands for its value, not for a member, a test or an assignment. */
static bool is_value(const struct tokens *tokens, int at)
{
	int after = at + 1;

	/*
	 * The address of a member is the object too, when it goes to the caller or into a struct.
	 */
	if (tokens_kind(tokens, at - 1) == '&' && tokens_kind(tokens, after) == '.')
		return tokens_kind(tokens, at - 2) == TOKEN_RETURN ||
		       tokens_kind(tokens, at - 2) == '{';
	if (tokens_kind(tokens, after) == '[')
		after = tokens_match(tokens, after) + 1;
	after = tokens_kind(tokens, after);
	return tokens_kind(tokens, at - 1) != '!' &&
	       (after == ';' || after == ',' || after == ')' || after == ':' || after == '}');
}

/* Whether the address at AT is stored, or passed along with something else, as a lock is not. */
static bool is_link(const struct tokens *tokens, int at)
{
	struct use use = use_of(tokens, at);

	return use.kind == USE_ASSIGNED ||
	       (use.kind == USE_PASSED &&
		tokens_kind(tokens, expression_end(tokens, use.at + 1) + 1) == ',');
}

/* Whether the function links the object that is called NAME into something. */
static bool is_linked(const struct tokens *tokens, uint64_t name)
{
	for (int at = 1; name && (size_t)at < tokens->list.count; at++)
		if (tokens_kind(tokens, at - 1) == '&' && tokens_kind(tokens, at + 1) == '.' &&
		    name_at(tokens, at) == name && is_link(tokens, at - 1))
			return true;
	return false;
}

/* The name by which the function can use the reference again, or 0. */
static uint64_t statement_subject(const struct statement *statement)
{
	return statement->variable ?: statement->is_stored ? statement->slot : 0;
}

/* Whether the name at AT is the object of a get whose result is not used: get(x), x->get(). */
static bool is_bare_get(const struct tokens *tokens, int at)
{
	if (tokens_kind(tokens, at + 1) == '.')
		return is_body_call(tokens, at + 2, WORD_GET) &&
		       tokens_kind(tokens, at + 4) == ')' && use_of(tokens, at).kind == USE_NONE;
	return is_body_call(tokens, at - 2, WORD_GET) && tokens_kind(tokens, at + 1) == ')' &&
	       use_of(tokens, at - 2).kind == USE_NONE;
}

/* Notes what the use of the reference's name at AT does with it. Returns its new name, or 0. */
static uint64_t use_note(struct statement *statement, const struct tokens *tokens, int at)
{
	struct use use = use_of(tokens, at);

	if (use.kind == USE_RETURNED) {
		statement->is_returned = true;
	} else if (use.kind == USE_ASSIGNED) {
		struct operand target = operand_ending(tokens, use.at - 1);

		if (target.is_local && !target.is_dereferenced)
			return target.name;
		statement_name(statement, tokens, target);
	} else if (use.kind == USE_PASSED && senses_at(tokens, use.at - 1) & WORD_PUT) {
		statement->is_released = true;
	} else if (use.kind == USE_PASSED) {
		statement_pass(statement, tokens, use.at, at);
	}
	return 0;
}

/* Whether the statement that AT is in runs whenever the one at FROM has, unless that returns. */
static bool always_follows(const struct tokens *tokens, int from, int at)
{
	int start = at, depth = 0;

	while (tokens_kind(tokens, start) != ';' && tokens_kind(tokens, start) != '}' &&
	       tokens_kind(tokens, start) != '{') {
		if (tokens_kind(tokens, start--) == TOKEN_KEYWORD)
			return false;
	}
	for (; from < at && depth >= 0; from++) {
		int before = tokens_kind(tokens, from - 2);

		depth += (tokens_kind(tokens, from) == '{') - (tokens_kind(tokens, from) == '}');
		if (tokens_kind(tokens, from) == ':' && (before == ';' || before == '}'))
			return false;
	}
	return !depth;
}

/*
 * Follows the reference that was taken before AT through the rest of the function. After a second
 * get of the same object, the next place that it goes to gets that second reference.
 */
static void get_follow(struct statement *statement, const struct tokens *tokens, int at)
{
	uint64_t name = statement_subject(statement), alias = 0;
	struct statement second = { 0 }, *current = statement;
	int start = at;

	for (; name && (size_t)at < tokens->list.count; at++) {
		uint64_t here = name_at(tokens, at);

		if (!here || (here != name && here != alias) ||
		    (statement->variable && tokens_kind(tokens, at - 1) == '.'))
			continue;
		if (is_bare_get(tokens, at)) {
			second = (struct statement){ 0 };
			current = &second;
		} else if (is_value(tokens, at)) {
			alias = use_note(current, tokens, at) ?: alias;
			/* What is returned after a put is borrowed. */
			if (current == statement && is_body_call(tokens, at - 2, WORD_PUT) &&
			    always_follows(tokens, start, at))
				return;
		} else if (tokens_kind(tokens, at + 1) == '.' &&
			   is_body_call(tokens, at + 2, WORD_PUT)) {
			statement->is_released |= tokens_kind(tokens, at + 4) == ')';
		}
		statement->is_released |= second.is_released;
		if (second.is_stored || second.is_passed)
			current = statement;
	}
}

/* Notes where the statement before the one at AT stored the variable, as in a->x = x; get(x). */
static void get_look_back(struct statement *statement, const struct tokens *tokens, int at)
{
	int end = use_of(tokens, at).at;

	if (tokens_kind(tokens, end) == ';' && tokens_kind(tokens, end - 2) == '=' &&
	    name_at(tokens, end - 1) == statement_subject(statement))
		use_note(statement, tokens, end - 1);
}

/* Whether the function gives the variable NAME to its caller. */
static bool is_given_back(const struct tokens *tokens, uint64_t name, int at)
{
	struct statement whole = { .variable = name };

	get_follow(&whole, tokens, at);
	return whole.is_returned || whole.is_output;
}

/* Whether AT is in the head of a loop, which then takes one reference after another. */
static bool is_in_loop_head(const struct tokens *tokens, int at)
{
	while (--at > 0 && tokens_kind(tokens, at) != '{' && tokens_kind(tokens, at) != '}') {
		const struct token *token = &tokens->list.items[at - 1];

		if (tokens_kind(tokens, at) == ')')
			at = tokens_match(tokens, at);
		else if (tokens_kind(tokens, at) == '(' && token->kind == TOKEN_KEYWORD)
			return *token->text == 'w' || *token->text == 'f'; /* while, for */
	}
	return false;
}

/* The object whose count ends at END: the x of x->refs, or of x->kref.refcount. */
static struct operand count_subject(const struct tokens *tokens, int end)
{
	if (tokens_kind(tokens, end - 1) != '.')
		return (struct operand){ 0 };
	while (tokens->list.items[end - 1].length == 1 && tokens_kind(tokens, end - 3) == '.')
		end -= 2;
	return operand_ending(tokens, end - 2);
}

/* The receiver of x->call(), or else the first argument. */
static struct operand call_subject(const struct tokens *tokens, int call)
{
	if (senses_at(tokens, call) & WORD_COUNTER && tokens_kind(tokens, call + 2) == '&')
		return count_subject(tokens, expression_end(tokens, call + 2));
	if (tokens_kind(tokens, call - 1) == '.' && tokens_kind(tokens, call + 2) == ')')
		return operand_ending(tokens, call - 2);
	return operand_beginning(tokens, call + 2);
}

static int puts_of(const struct tokens *tokens, uint64_t name)
{
	int count = 0;

	for (int at = 0; name && (size_t)at < tokens->list.count; at++)
		count +=
			is_body_call(tokens, at, WORD_PUT) && call_subject(tokens, at).name == name;
	return count;
}

/*
 * Whether the function fills a slot that it found empty, at AT, and has no get for the case that it
 * was not. What it returns is then borrowed from the slot.
 */
static bool fills_lazily(const struct tokens *tokens, int at, uint64_t slot)
{
	bool is_tested = false;

	for (int other = 0; (size_t)other < tokens->list.count; other++) {
		if (other != at && is_body_call(tokens, other, WORD_GET))
			return false;
		is_tested |= other < at && name_at(tokens, other) == slot &&
			     tokens->list.items[other].line != tokens->list.items[at].line;
	}
	return is_tested;
}

/* The last &pointer among the arguments of the call whose '(' is at OPEN. Notes a lent struct. */
static struct operand addresses_read(struct statement *statement, const struct tokens *tokens,
				     int open)
{
	struct operand filled = { 0 };

	for (int at = open; at == open || tokens_kind(tokens, at) == ',';
	     at = expression_end(tokens, at + 1) + 1) {
		struct operand operand = operand_beginning(tokens, at + 1);

		if (operand.is_output && expression_end(tokens, at + 1) == at + 1) {
			filled = operand;
			filled.is_dereferenced = true;
		}
		if (tokens_kind(tokens, at + 1) != '&')
			continue;
		if (operand.is_pointer || (!operand.is_local && at != open))
			filled = operand;
		else if (operand.is_local)
			statement->lends_struct |= puts_of(tokens, operand.name) > 0;
	}
	return filled;
}

/* The object if the token at AT steps or sets its count, as in x->refs++ and x->refs = 1. */
static struct operand step_subject(const struct tokens *tokens, int at)
{
	if (tokens_kind(tokens, at) == TOKEN_OTHER && tokens_kind(tokens, at - 1) == '=')
		return count_subject(tokens, at - 2);
	if (tokens_kind(tokens, at) != TOKEN_STEP)
		return (struct operand){ 0 };
	if (tokens_kind(tokens, at + 1) != TOKEN_NAME)
		return count_subject(tokens, at - 1);
	while (tokens_kind(tokens, at + 2) == '.')
		at += 2;
	return count_subject(tokens, at + 1);
}

/* Notes what the line itself does with the reference. Returns whether it assigns it. */
static bool get_place(struct statement *statement, const struct tokens *tokens, int at)
{
	struct use use = use_of(tokens, at);
	struct operand target = { 0 }, filled = { 0 }, stepped = step_subject(tokens, at);
	bool has_call = is_call(tokens, at);

	if (use.kind == USE_ASSIGNED)
		target = operand_ending(tokens, use.at - 1);
	if (has_call && !(senses_at(tokens, at) & WORD_COUNTER))
		filled = addresses_read(statement, tokens, at + 1);
	if (stepped.name) {
		statement_name(statement, tokens, stepped);
	} else if (use.kind == USE_RETURNED) {
		statement->is_returned = true;
		if (filled.name)
			statement_name(statement, tokens, filled);
	} else if (use.kind == USE_PASSED) {
		statement->is_passed = true;
		statement_pass(statement, tokens, use.at, at);
	} else if (target.name && (!target.is_local || target.is_pointer || !filled.name)) {
		statement_name(statement, tokens, target);
		return true;
	} else if (has_call) {
		statement_name(statement, tokens, filled.name ? filled : call_subject(tokens, at));
		statement->is_unclaimed = !filled.name && !(senses_at(tokens, at) &
							    (WORD_GET | WORD_INIT | WORD_COUNTER));
	}
	return false;
}

static void get_read(struct statement *statement, const struct tokens *tokens, int at)
{
	bool is_assigned = get_place(statement, tokens, at);
	int next = is_call(tokens, at) ? tokens_match(tokens, at + 1) : at + 1;

	if (statement_subject(statement) && !is_assigned && !statement->is_unclaimed)
		get_look_back(statement, tokens, at);
	get_follow(statement, tokens, next);
	statement->is_linked = is_linked(tokens, statement->variable);
	statement->is_passed |= statement->is_linked;
	statement->is_carried = is_given_back(tokens, statement->root, next);
	/* A search that returns one of the objects it walks over must put the others. */
	if (is_assigned && statement->variable && !statement->is_released &&
	    is_in_loop_head(tokens, at))
		statement->is_returned = false;
	if (is_assigned && statement->is_returned && statement->is_stored &&
	    fills_lazily(tokens, at, statement->slot))
		statement->is_returned = false;
}

/* Whether the token at AT overwrites SLOT, lends its address, or frees a parameter. */
static bool empties(const struct tokens *tokens, int at, uint64_t slot)
{
	if (is_call(tokens, at))
		return senses_at(tokens, at) & WORD_FREE && call_subject(tokens, at).is_parameter;
	if (tokens_kind(tokens, at) == '&')
		return operand_beginning(tokens, at).name == slot;
	return tokens_kind(tokens, at) == '=' && operand_ending(tokens, at - 1).name == slot;
}

/* Whether the statements after the one at AT go straight on to use a member of NAME. */
static bool is_used_after(const struct tokens *tokens, int at, uint64_t name)
{
	while (tokens_kind(tokens, at) != ';')
		at++;
	for (; name && (size_t)at < tokens->list.count; at++) {
		if (tokens_kind(tokens, at) == '}' || tokens_kind(tokens, at) == TOKEN_KEYWORD)
			return false;
		if (name_at(tokens, at) == name && tokens_kind(tokens, at - 1) != '.')
			return tokens_kind(tokens, at + 1) == '.';
	}
	return false;
}

static void put_read(struct statement *statement, const struct tokens *tokens, int at)
{
	if (is_call(tokens, at))
		statement_name(statement, tokens, call_subject(tokens, at));
	else if (tokens_kind(tokens, at) == TOKEN_STEP)
		statement_name(statement, tokens, step_subject(tokens, at));
	else if (tokens_kind(tokens, at - 1) == '=')
		statement_name(statement, tokens, operand_ending(tokens, at - 2));
	statement->is_used_after =
		is_call(tokens, at) && is_used_after(tokens, at, statement->variable);
	statement->is_released = puts_of(tokens, statement->variable) > 1;
	for (; statement->variable && at > 0; at--) {
		if (tokens_kind(tokens, at) != '=' || tokens_kind(tokens, at - 2) == '.' ||
		    name_at(tokens, at - 1) != statement->variable)
			continue;

		struct operand source = operand_beginning(tokens, at + 1);

		statement->is_output = source.is_output && source.is_dereferenced;
		/* A call may have emptied the slot, or may only have looked in it. */
		if (!source.is_local) {
			statement->is_stored = !is_call(tokens, at + 1);
			statement->slot = source.name;
		}
		return;
	}
}

/* How likely a token is to be where the get or put happens. */
enum anchor {
	ANCHOR_NOT,
	ANCHOR_VALUE,
	ANCHOR_CALL,
	ANCHOR_STEP,
	ANCHOR_BY_SENSE,
	ANCHOR_BY_NAME,
};

static enum anchor anchor_rank(const struct tokens *tokens, int at, uint64_t callee, unsigned sense)
{
	if (tokens_kind(tokens, at) == TOKEN_STEP && !callee && step_subject(tokens, at).name &&
	    tokens_kind(tokens, at + 1) != ']')
		return ANCHOR_STEP;
	if (!is_call(tokens, at))
		return tokens_kind(tokens, at - 1) == '=' ? ANCHOR_VALUE : ANCHOR_NOT;
	if (name_at(tokens, at) == callee)
		return ANCHOR_BY_NAME;
	if (senses_at(tokens, at) & sense)
		return ANCHOR_BY_SENSE;
	/* What a function pointer is given says little about what its target does. */
	return is_transparent(tokens, at) || (callee && tokens_kind(tokens, at - 1) == '.')
		       ? ANCHOR_NOT
		       : ANCHOR_CALL;
}

struct statement statement_read(const struct tokens *tokens, uint32_t line, const char *callee,
				bool is_get)
{
	struct statement statement = { 0 };
	uint64_t callee_name = callee ? hash_string(callee, 0) : 0;
	enum anchor best = ANCHOR_NOT;
	int anchor = 0;

	for (int at = 0; (size_t)at < tokens->list.count; at++) {
		const struct token *token = &tokens->list.items[at];

		if (token->line != line)
			continue;

		enum anchor rank =
			anchor_rank(tokens, at, callee_name, is_get ? WORD_GET : WORD_PUT);

		statement.steps_count |=
			token->kind == TOKEN_STEP ||
			(is_call(tokens, at) && senses_at(tokens, at) & WORD_COUNTER);
		statement.is_returned |= token->kind == TOKEN_RETURN;
		statement.calls_pointer |=
			is_call(tokens, at) && (tokens_kind(tokens, at - 1) == '.' ||
						operand_ending(tokens, at).is_parameter);
		if (rank > best) {
			best = rank;
			anchor = at;
		}
	}
	statement.is_known = best;
	statement.is_returned &= !best;
	statement.calls_pointer &= best < ANCHOR_STEP;
	if (best)
		(is_get ? get_read : put_read)(&statement, tokens, anchor);
	for (int at = 0; !is_get && statement.is_stored && (size_t)at < tokens->list.count; at++)
		statement.is_emptied |= empties(tokens, at, statement.slot);
	return statement;
}

void statement_lend(struct statement *get, const char *name)
{
	uint64_t lent = hash_string(name, 0);
	bool was_receiver = false, has_others = get->is_linked;

	for (size_t i = 0; i < STATEMENT_MAX_RECEIVERS; i++) {
		was_receiver |= get->receivers[i] == lent;
		get->receivers[i] = get->receivers[i] == lent ? 0 : get->receivers[i];
		has_others |= get->receivers[i] != 0;
	}
	if (was_receiver && !has_others && get->variable) {
		get->is_passed = false;
		get->slot = get->is_stored ? get->slot : 0;
	}
}

bool slot_is_in(uint64_t slot, const char *path)
{
	while (slot && path && *path) {
		size_t length = strcspn(path, ".[]+:");

		if (hash_bytes(path, length, 0) == slot)
			return true;
		path += length + !!path[length];
	}
	return false;
}
