/* The few things that statement.c needs to know about expressions. Positions index the tokens. */
#pragma once

#include "analyzer/blame/tokens.h"
#include "analyzer/blame/words.h"
#include "common/base/map.h"

/* An expression that names something: x, *x, &x, a->x, x[i]. Names are hashes, or 0. */
struct operand {
	uint64_t name;
	uint64_t root; /* the `a` of a->x or a.b.x, if that is a local variable */
	int type;      /* of a local: the last word of its declared type */
	bool is_local, is_parameter, is_pointer, is_dereferenced;
	bool is_root_parameter;
	bool is_output; /* a parameter that points to a pointer */
};

/* What becomes of an expression's value. */
struct use {
	enum {
		USE_NONE,
		USE_ASSIGNED,
		USE_RETURNED,
		USE_PASSED,
	} kind;
	int at; /* the '=', or the '(' of the call, or what else came before the expression */
};

/* The operand whose last token is at END. */
struct operand operand_ending(const struct tokens *tokens, int end);
/* The operand that begins at AT. A call stands for its first argument, as in pop(&queue). */
struct operand operand_beginning(const struct tokens *tokens, int at);

/* The last token of the expression that begins at AT. */
int expression_end(const struct tokens *tokens, int at);
struct use use_of(const struct tokens *tokens, int at);

/* Whether the call at AT gives back its argument, as a cast macro or a move does. */
bool is_transparent(const struct tokens *tokens, int at);

static inline uint64_t name_at(const struct tokens *tokens, int at)
{
	if (tokens_kind(tokens, at) != TOKEN_NAME)
		return 0;
	return hash_bytes(tokens->list.items[at].text, tokens->list.items[at].length, 0);
}

static inline unsigned senses_at(const struct tokens *tokens, int at)
{
	if (tokens_kind(tokens, at) != TOKEN_NAME)
		return 0;
	return words_senses(tokens->list.items[at].text, tokens->list.items[at].length);
}

static inline bool is_call(const struct tokens *tokens, int at)
{
	return tokens_kind(tokens, at) == TOKEN_NAME && tokens_kind(tokens, at + 1) == '(';
}
