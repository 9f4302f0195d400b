/* Names and paths hold any bytes. This tells which of them can be shown, and quotes them. */
#pragma once

#include <wchar.h>

#include "common/base/util.h"

struct character {
	wchar_t code;
	size_t size; /* in bytes; 1 for a byte that is no UTF-8 */
	bool is_valid;
};

/* main() selects a UTF-8 locale. */
struct character character_decode(const char *text);

static inline struct character character_at(const char *text)
{
	return *text & 0x80 ? character_decode(text) : (struct character){ *text, 1, true };
}

/* Not controls, line separators, what reorders the text around it, or what XML forbids. */
static inline bool character_is_visible(struct character c)
{
	return c.is_valid && c.code >= ' ' && !(c.code >= 0x7f && c.code < 0xa0) &&
	       !(c.code >= 0x2028 && c.code <= 0x202e) && !(c.code >= 0x2066 && c.code <= 0x2069) &&
	       c.code != 0xfffe && c.code != 0xffff;
}

/* The terminal columns that TEXT takes, with \xNN for each byte that is not visible. */
int text_width(const char *text);

/* WORD, or WORDS with spaces between them, as a shell reads them back; malloc'd. */
char *shell_quote(const char *word);
char *shell_join(char *const *words, size_t count);
