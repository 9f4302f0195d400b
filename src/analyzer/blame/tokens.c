#include "analyzer/blame/tokens.h"

#include <ctype.h>

static bool is_name_char(unsigned char c)
{
	return isalnum(c) || c == '_' || c >= 0x80;
}

static bool is_text(const char *text, size_t length, const char *word)
{
	return strlen(word) == length && !memcmp(text, word, length);
}

static int name_kind(const char *text, size_t length)
{
	static const char *const keywords[] = { "if",	"else", "while",  "for",    "switch",
						"case", "do",	"sizeof", "delete", "goto" };

	if (isdigit((unsigned char)*text) || is_text(text, length, "NULL") ||
	    is_text(text, length, "nullptr"))
		return TOKEN_OTHER;
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++)
		if (is_text(text, length, keywords[i]))
			return TOKEN_KEYWORD;
	return is_text(text, length, "return") ? TOKEN_RETURN : TOKEN_NAME;
}

static size_t literal_length(const char *text)
{
	size_t at = 1;

	while (text[at] && text[at] != *text)
		at += text[at] == '\\' && text[at + 1] ? 2 : 1;
	return at + !!text[at];
}

static struct token token_read(const char *text)
{
	struct token token = { .text = text, .length = 2, .kind = TOKEN_OTHER };
	char first = text[0], second = text[1];

	if (is_name_char(first)) {
		for (token.length = 1; is_name_char(text[token.length]);)
			token.length++;
		token.kind = name_kind(text, token.length);
	} else if (first == '"' || first == '\'') {
		token.length = literal_length(text);
	} else if (first == '-' && second == '>') {
		token.kind = '.';
	} else if (strchr("+-", first) && (second == first || second == '=')) {
		token.kind = TOKEN_STEP;
	} else if (!(second == '=' && strchr("=!<>|&*/^%", first)) &&
		   !(second == first && strchr("&|:", first))) {
		token.length = 1;
		token.kind = (unsigned char)first;
	}
	return token;
}

void tokens_scan(struct tokens *tokens, const char *text, uint32_t line)
{
	if (*text == '#' && !tokens->in_comment)
		return;
	while (*text) {
		if (!strncmp(text, tokens->in_comment ? "*/" : "/*", 2)) {
			tokens->in_comment = !tokens->in_comment;
			text += 2;
		} else if (tokens->in_comment || isspace((unsigned char)*text)) {
			text++;
		} else if (!strncmp(text, "//", 2)) {
			return;
		} else {
			struct token token = token_read(text);

			token.line = line;
			vec_push(&tokens->list, token);
			tokens->depth += (token.kind == '{') - (token.kind == '}');
			if (token.kind == '{' && !tokens->body)
				tokens->body = tokens->list.count - 1;
			text += token.length;
		}
	}
}

int tokens_match(const struct tokens *tokens, int at)
{
	int kind = tokens_kind(tokens, at), step = kind == '(' || kind == '[' ? 1 : -1;

	for (int depth = 0; at >= 0 && (size_t)at < tokens->list.count; at += step) {
		kind = tokens_kind(tokens, at);
		depth += (kind == '(' || kind == '[') - (kind == ')' || kind == ']');
		if (!depth)
			break;
	}
	return at;
}
