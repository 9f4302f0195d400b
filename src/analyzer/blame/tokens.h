/* C and C++ source as tokens, without comments, literals' contents or preprocessor lines. */
#pragma once

#include "common/base/vec.h"

enum token_kind {
	TOKEN_NAME = 256, /* below this, a kind is the punctuation itself; "->" is '.' */
	TOKEN_KEYWORD,	  /* one that begins a statement or an expression, not a type */
	TOKEN_RETURN,
	TOKEN_STEP, /* ++ -- += -= */
	TOKEN_OTHER,
};

struct token {
	const char *text; /* in the line that was scanned */
	uint32_t length, line;
	int kind;
};

struct tokens {
	VEC(struct token) list;
	int depth;   /* of braces, after the last line */
	size_t body; /* the first '{', or 0 */
	bool in_comment;
};

/* Appends the tokens of one line. TEXT must outlive them. */
void tokens_scan(struct tokens *tokens, const char *text, uint32_t line);

/* The kind of token AT, or ';' outside the list. */
static inline int tokens_kind(const struct tokens *tokens, int at)
{
	return at >= 0 && (size_t)at < tokens->list.count ? tokens->list.items[at].kind : ';';
}

/* The bracket that matches the one at AT, or the place just outside the list. */
int tokens_match(const struct tokens *tokens, int at);
