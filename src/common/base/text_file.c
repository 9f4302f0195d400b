#include "common/base/text_file.h"

#define UTF8_BOM "\xef\xbb\xbf"

char *text_file_read(const char *path, size_t max_size)
{
	size_t size;
	auto_free char *text = file_read(strcmp(path, "-") ? path : "/dev/stdin", max_size, &size);

	if (!text)
		return NULL;
	if (strlen(text) != size) {
		warn_user("%s has NUL bytes, so it is UTF-16 or no text; save it as UTF-8", path);
		return NULL;
	}
	for (char *at = text; (at = strchr(at, '\r')); at++)
		*at = at[1] == '\n' ? ' ' : '\n';
	return xstrdup(text + (strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? 0 : strlen(UTF8_BOM)));
}

char *text_copy_plain(const char *text, size_t length)
{
	char *copy = xmalloc(length + 1), *end = copy;

	for (const char *at = text; at < text + length; at++) {
		bool is_space = !strncmp(at, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));

		*end++ = is_space ? ' ' : *at;
		at += is_space;
	}
	*end = '\0';
	return copy;
}
