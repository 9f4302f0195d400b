#include "analyzer/blame/statement.h"

#include <ctype.h>

#include "analyzer/blame/words.h"
#include "common/map.h"

/* An expression that names something: x, *x, &x, a->x, x[i]. */
struct operand {
	uint64_t name, type;
	bool is_local, is_parameter, is_pointer, is_dereferenced;
};

/* What becomes of an expression's value. */
struct use {
	enum {
		USE_NONE,
		USE_ASSIGNED,
		USE_RETURNED,
		USE_PASSED,
	} kind;
	int at; /* the '=', or the '(' of the call */
};

static uint64_t name_at(const struct tokens *tokens, int at)
{
	if (tokens_kind(tokens, at) != TOKEN_NAME)
		return 0;
	return hash_bytes(tokens->list.items[at].text, tokens->list.items[at].length, 0);
}

static unsigned senses_at(const struct tokens *tokens, int at)
{
	if (tokens_kind(tokens, at) != TOKEN_NAME)
		return 0;
	return words_senses(tokens->list.items[at].text, tokens->list.items[at].length);
}

static bool is_call(const struct tokens *tokens, int at)
{
	return tokens_kind(tokens, at) == TOKEN_NAME && tokens_kind(tokens, at + 1) == '(';
}

/* Whether a function with SENSE is called at AT. The name in the function's heading is no call. */
static bool is_body_call(const struct tokens *tokens, int at, unsigned sense)
{
	return (size_t)at > tokens->body && is_call(tokens, at) && senses_at(tokens, at) & sense;
}

/* Whether the call at AT gives back its argument, as a cast macro or a move does. */
static bool is_transparent(const struct tokens *tokens, int at)
{
	const struct token *token = &tokens->list.items[at];
	bool has_lower = false;

	for (uint32_t i = 0; i < token->length; i++)
		has_lower |= islower((unsigned char)token->text[i]);
	if (!has_lower)
		return !senses_at(tokens, at);
	return name_at(tokens, at) == hash_string("move", 0) ||
	       memmem(token->text, token->length, "steal_p", strlen("steal_p"));
}

/* A name is local if its first use looks like a declaration. */
static void operand_classify(const struct tokens *tokens, struct operand *operand)
{
	for (int at = 0; (size_t)at < tokens->list.count; at++) {
		int before = tokens_kind(tokens, at - 1), type = at - 1;

		if (before == '.' || name_at(tokens, at) != operand->name)
			continue;
		while (tokens_kind(tokens, type) == '*' || tokens_kind(tokens, type) == '&')
			type--;

		int kind = tokens_kind(tokens, type);

		operand->is_pointer = before == '*' || kind == '>' || kind == ')';
		operand->is_local =
			kind == TOKEN_NAME || kind == '>' || (kind == ',' && before == '*') ||
			(kind == ')' && is_call(tokens, tokens_match(tokens, type) - 1));
		operand->type = name_at(tokens, kind == ')' ? type - 1 : type);
		operand->is_parameter = operand->is_local && (size_t)at < tokens->body;
		return;
	}
}

/* The operand whose last token is at END. */
static struct operand operand_ending(const struct tokens *tokens, int end)
{
	int at = end;

	while (tokens_kind(tokens, at) == ']')
		at = tokens_match(tokens, at) - 1;

	struct operand operand = { .name = name_at(tokens, at) };
	int outer = tokens_kind(tokens, at - 2);

	if (operand.name && at == end && tokens_kind(tokens, at - 1) != '.')
		operand_classify(tokens, &operand);
	operand.is_dereferenced = tokens_kind(tokens, at - 1) == '*' && outer != TOKEN_NAME &&
				  outer != '*' && outer != ',' && outer != '>';
	return operand;
}

/* The last token of the expression that begins at AT. */
static int expression_end(const struct tokens *tokens, int at)
{
	for (;; at++) {
		int kind = tokens_kind(tokens, at);

		if (kind == ',' || kind == ';' || kind == ')' || kind == ']' || kind == '}')
			return at - 1;
		if (kind == '(' || kind == '[')
			at = tokens_match(tokens, at);
	}
}

/* The operand that begins at AT. A call stands for its first argument, as in pop(&queue). */
static struct operand operand_beginning(const struct tokens *tokens, int at)
{
	int end = expression_end(tokens, at);

	while (end >= at && tokens_kind(tokens, end) == ')') {
		at = tokens_match(tokens, end) + 1;
		end = expression_end(tokens, at);
	}
	return end >= at ? operand_ending(tokens, end) : (struct operand){ 0 };
}

static struct use use_of(const struct tokens *tokens, int at)
{
	bool is_listed = false;

	for (at--;; at--) {
		int kind = tokens_kind(tokens, at), before = tokens_kind(tokens, at - 1);

		if (kind == ';' || kind == '{' || kind == '}' || kind == TOKEN_KEYWORD)
			return (struct use){ USE_NONE, at };
		if (kind == '=' && !is_listed)
			return (struct use){ USE_ASSIGNED, at };
		if (kind == TOKEN_RETURN)
			return (struct use){ USE_RETURNED, at };
		if (kind == '(' && before == TOKEN_NAME && !is_transparent(tokens, at - 1))
			return (struct use){ USE_PASSED, at };
		is_listed |= kind == ',';
		if (kind == ')' || kind == ']')
			at = tokens_match(tokens, at);
	}
}

static void statement_name(struct statement *statement, struct operand operand)
{
	if (operand.is_local && operand.is_dereferenced) {
		statement->is_output = true;
	} else if (operand.is_local) {
		statement->variable = operand.name;
		statement->type = operand.type;
		statement->is_parameter = operand.is_parameter;
	} else if (operand.name && !statement->is_stored) {
		statement->slot = operand.name;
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

/* Follows the reference that was taken before AT through the rest of the function. */
static void get_follow(struct statement *statement, const struct tokens *tokens, int at)
{
	uint64_t name = statement->variable ?: statement->slot, alias = 0;
	bool is_retaken = false;

	for (; name && (size_t)at < tokens->list.count; at++) {
		uint64_t here = name_at(tokens, at);

		if (!here || (here != name && here != alias) || !is_value(tokens, at) ||
		    (statement->variable && tokens_kind(tokens, at - 1) == '.'))
			continue;

		struct use use = use_of(tokens, at);
		unsigned senses = use.kind == USE_PASSED ? senses_at(tokens, use.at - 1) : 0;

		if (use.kind == USE_RETURNED) {
			statement->is_returned |= !is_retaken;
		} else if (use.kind == USE_ASSIGNED) {
			struct operand target = operand_ending(tokens, use.at - 1);

			if (target.is_local && !target.is_dereferenced)
				alias = target.name;
			else
				statement_name(statement, target);
		} else if (senses & WORD_PUT) {
			statement->is_released = true;
		} else if (senses & WORD_GET && use.at == at - 1 &&
			   tokens_kind(tokens, at + 1) == ')') {
			/* What the function returns is then that second reference. */
			is_retaken |= use_of(tokens, use.at - 1).kind == USE_NONE;
		} else if (use.kind == USE_PASSED) {
			statement_pass(statement, tokens, use.at, at);
		}
	}
}

/* The receiver of x->call(), or else the first argument. */
static struct operand call_subject(const struct tokens *tokens, int call)
{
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
		if (tokens_kind(tokens, at + 1) != '&')
			continue;

		struct operand operand = operand_beginning(tokens, at + 1);

		if (operand.is_pointer || (!operand.is_local && at != open))
			filled = operand;
		else if (operand.is_local)
			statement->lends_struct |= puts_of(tokens, operand.name) > 0;
	}
	return filled;
}

static void get_read(struct statement *statement, const struct tokens *tokens, int at)
{
	struct use use = use_of(tokens, at);
	struct operand target = { 0 }, filled = { 0 };
	bool has_call = is_call(tokens, at);

	if (use.kind == USE_ASSIGNED)
		target = operand_ending(tokens, use.at - 1);
	if (has_call)
		filled = addresses_read(statement, tokens, at + 1);
	if (use.kind == USE_RETURNED) {
		statement->is_returned = true;
	} else if (use.kind == USE_PASSED) {
		statement->is_passed = true;
		statement_pass(statement, tokens, use.at, at);
	} else if (target.name && (!target.is_local || target.is_pointer || !filled.name)) {
		statement_name(statement, target);
	} else if (has_call) {
		statement_name(statement, filled.name ? filled : call_subject(tokens, at));
		statement->is_unclaimed =
			!filled.name && !(senses_at(tokens, at) & (WORD_GET | WORD_INIT));
	}
	get_follow(statement, tokens, has_call ? tokens_match(tokens, at + 1) : at + 1);
	statement->is_passed |= is_linked(tokens, statement->variable);
	if (statement->is_returned && statement->is_stored &&
	    fills_lazily(tokens, at, statement->slot))
		statement->is_returned = false;
}

static void put_read(struct statement *statement, const struct tokens *tokens, int at)
{
	if (is_call(tokens, at))
		statement_name(statement, call_subject(tokens, at));
	else if (tokens_kind(tokens, at - 1) == '=')
		statement_name(statement, operand_ending(tokens, at - 2));
	statement->is_released = puts_of(tokens, statement->variable) > 1;
	for (; statement->variable && at > 0; at--) {
		if (tokens_kind(tokens, at) != '=' || tokens_kind(tokens, at - 2) == '.' ||
		    name_at(tokens, at - 1) != statement->variable)
			continue;

		struct operand source = operand_beginning(tokens, at + 1);

		/* A call may have emptied the slot, or may only have looked in it. */
		if (!source.is_local) {
			statement->is_stored = !is_call(tokens, at + 1);
			statement->slot = source.name;
		}
		return;
	}
}

/* How likely the token at AT is to be where the get or put happens. */
static int anchor_rank(const struct tokens *tokens, int at, uint64_t callee, unsigned sense)
{
	if (!is_call(tokens, at))
		return tokens_kind(tokens, at - 1) == '=';
	if (name_at(tokens, at) == callee)
		return 4;
	if (senses_at(tokens, at) & sense)
		return 3;
	/* What a function pointer is given says little about what its target does. */
	return is_transparent(tokens, at) || (callee && tokens_kind(tokens, at - 1) == '.') ? 0 : 2;
}

struct statement statement_read(const struct tokens *tokens, uint32_t line, const char *callee,
				bool is_get)
{
	struct statement statement = { 0 };
	uint64_t callee_name = callee ? hash_string(callee, 0) : 0;
	int anchor = 0, best = 0;

	for (int at = 0; (size_t)at < tokens->list.count; at++) {
		const struct token *token = &tokens->list.items[at];

		if (token->line != line)
			continue;

		int rank = anchor_rank(tokens, at, callee_name, is_get ? WORD_GET : WORD_PUT);

		statement.steps_count |=
			token->kind == TOKEN_STEP ||
			(is_call(tokens, at) && senses_at(tokens, at) & WORD_COUNTER);
		statement.is_returned |= token->kind == TOKEN_RETURN;
		if (rank > best) {
			best = rank;
			anchor = at;
		}
	}
	statement.is_known = best;
	statement.is_returned &= !best;
	if (best)
		(is_get ? get_read : put_read)(&statement, tokens, anchor);
	return statement;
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
