#include "common/text_file.h"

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
	return xstrdup(text + (strncmp(text, UTF8_BOM, strlen(UTF8_BOM)) ? 0 : strlen(UTF8_BOM)));
}
