#include "analyzer/blame/operands.h"

#include <ctype.h>

bool is_transparent(const struct tokens *tokens, int at)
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
		operand->type = kind == ')' ? type - 1 : type;
		operand->is_parameter = operand->is_local && (size_t)at < tokens->body;
		operand->is_output = operand->is_parameter && before == '*' &&
				     tokens_kind(tokens, at - 2) == '*';
		return;
	}
}

/* The variable in whose own struct the member at AT lies. */
static struct operand root_of(const struct tokens *tokens, int at)
{
	bool is_pointed_to = false;

	while (!is_pointed_to && tokens_kind(tokens, at - 1) == '.') {
		is_pointed_to = tokens->list.items[at - 1].length > 1;
		at -= tokens_kind(tokens, at - 2) == ')' && tokens_kind(tokens, at - 4) == '*' ? 3
											       : 2;
	}

	struct operand root = { .name = name_at(tokens, at) };

	if (root.name && tokens_kind(tokens, at - 1) != '.')
		operand_classify(tokens, &root);
	return root;
}

struct operand operand_ending(const struct tokens *tokens, int end)
{
	/* As in ((struct t *)x)->member. */
	while (tokens_kind(tokens, end) == ')' &&
	       tokens_kind(tokens, tokens_match(tokens, end) + 1) == '(' &&
	       tokens_kind(tokens, tokens_match(tokens, end) - 1) != TOKEN_NAME)
		end--;

	int at = end;

	while (tokens_kind(tokens, at) == ']')
		at = tokens_match(tokens, at) - 1;

	struct operand operand = { .name = name_at(tokens, at) };
	int outer = tokens_kind(tokens, at - 2);

	if (operand.name && at == end && tokens_kind(tokens, at - 1) != '.')
		operand_classify(tokens, &operand);
	if (operand.name && at == end && tokens_kind(tokens, at - 1) == '.') {
		struct operand root = root_of(tokens, at);

		operand.root = root.is_local ? root.name : 0;
		operand.is_root_parameter = root.is_parameter;
	}
	operand.is_dereferenced = tokens_kind(tokens, at - 1) == '*' && outer != TOKEN_NAME &&
				  outer != '*' && outer != ',' && outer != '>';
	return operand;
}

int expression_end(const struct tokens *tokens, int at)
{
	for (;; at++) {
		int kind = tokens_kind(tokens, at);

		if (kind == ',' || kind == ';' || kind == ')' || kind == ']' || kind == '}')
			return at - 1;
		if (kind == '(' || kind == '[')
			at = tokens_match(tokens, at);
	}
}

struct operand operand_beginning(const struct tokens *tokens, int at)
{
	int end = expression_end(tokens, at);

	while (end >= at && tokens_kind(tokens, end) == ')') {
		at = tokens_match(tokens, end) + 1;
		end = expression_end(tokens, at);
	}
	return end >= at ? operand_ending(tokens, end) : (struct operand){ 0 };
}

/* Whether the '{' at AT opens the values of a struct, and not a block. */
static bool opens_initializer(const struct tokens *tokens, int at)
{
	int before = tokens_kind(tokens, at - 1);

	if (before == '{')
		return opens_initializer(tokens, at - 1);
	if (before != ')')
		return before == '=' || before == ',' || before == TOKEN_RETURN;
	before = tokens_kind(tokens, tokens_match(tokens, at - 1) - 1);
	return before == '=' || before == TOKEN_RETURN;
}

/* Whether the '=' at AT follows the name of a member in an initializer. */
static bool is_designation(const struct tokens *tokens, int at)
{
	while (tokens_kind(tokens, at - 2) == '.')
		at -= 2;
	return tokens_kind(tokens, at) == '.' &&
	       (tokens_kind(tokens, at - 1) == '{' || tokens_kind(tokens, at - 1) == ',');
}

struct use use_of(const struct tokens *tokens, int at)
{
	bool is_listed = false;

	for (at--;; at--) {
		int kind = tokens_kind(tokens, at), before = tokens_kind(tokens, at - 1);

		if (kind == '{' && opens_initializer(tokens, at)) {
			is_listed = false;
			continue;
		}
		if (kind == ';' || kind == '{' || kind == '}' || kind == TOKEN_KEYWORD)
			return (struct use){ USE_NONE, at };
		if (kind == '=' && !is_listed && !is_designation(tokens, at))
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
