#include "common/base/text.h"

#include <ctype.h>

#include "common/base/vec.h"

struct character character_decode(const char *text)
{
	struct character c = { .is_valid = true };
	mbstate_t state = { 0 };

	c.size = mbrtowc(&c.code, text, strnlen(text, 4), &state);
	return c.size > 4 || c.code > 0x10ffff ? (struct character){ .size = 1 } : c;
}

int text_width(const char *text)
{
	int width = 0;

	for (struct character c; *text; text += c.size) {
		c = character_at(text);
		if (!character_is_visible(c))
			width += 4 * (int)c.size;
		else
			width += c.code < 0x80 ? 1 : abs(wcwidth(c.code));
	}
	return width;
}

static bool text_is_visible(const char *text)
{
	for (struct character c; *text; text += c.size) {
		c = character_at(text);
		if (!character_is_visible(c))
			return false;
	}
	return true;
}

static bool shell_is_literal(const char *word)
{
	for (const char *c = word; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("%+,-./:=@_#", *c))
			return false;
	return *word && *word != '#';
}

static void shell_append(byte_vec *line, const char *word)
{
	/* Within $'...', the \xNN that stands for an invisible byte reads back as that byte. */
	bool has_escapes = !text_is_visible(word);
	size_t quotes = !shell_is_literal(word);
	char escape[sizeof("\\xff")];

	vec_append(line, "$", has_escapes);
	vec_append(line, "'", quotes);
	for (const unsigned char *c = (const unsigned char *)word; *c; c++) {
		if (has_escapes && (*c < ' ' || *c > '~' || *c == '\\' || *c == '\''))
			vec_append(line, escape, snprintf(escape, sizeof(escape), "\\x%02x", *c));
		else if (*c == '\'')
			vec_append(line, "'\\''", 4);
		else
			vec_push(line, *c);
	}
	vec_append(line, "'", quotes);
}

char *shell_join(char *const *words, size_t count)
{
	byte_vec line = { 0 };

	for (size_t i = 0; i < count; i++) {
		vec_append(&line, " ", i > 0);
		shell_append(&line, words[i]);
	}
	vec_push(&line, '\0');
	return (char *)line.items;
}

char *shell_quote(const char *word)
{
	return shell_join((char *const *)&word, 1);
}
