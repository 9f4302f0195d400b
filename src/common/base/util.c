#include "common/base/util.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

/* libiberty's own misreads %zu and its like, so these two take its place. */
char *xvasprintf(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		xmalloc_failed(0);
	return text;
}

char *xasprintf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}

/* Names in a message come from files and programs; none may drive the terminal. */
static void message_print(const char *cause, const char *format, va_list args)
{
	auto_free char *text = xvasprintf(format, args);

	for (char *c = text; *c; c++)
		if (iscntrl((unsigned char)*c) && *c != '\n' && *c != '\t')
			*c = '?';
	fprintf(stderr, "%s: %s%s%s\n", program_invocation_short_name, text, cause ? ": " : "",
		cause ? cause : "");
}

void warn_user(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	message_print(NULL, format, args);
	va_end(args);
}

void warn_errno(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	message_print(strerror(errno), format, args);
	va_end(args);
}

char *file_read(const char *path, size_t max_size, size_t *size)
{
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	auto_free char *text = NULL;
	size_t capacity = 0;
	ssize_t got = fd < 0 ? -1 : 1;

	for (*size = 0; got > 0 && *size <= max_size; *size += MAX(got, 0)) {
		if (*size + 1 >= capacity) {
			capacity = MAX(capacity * 2, 16384);
			text = xrealloc(text, capacity);
		}
		got = read(fd, text + *size, capacity - *size - 1);
	}
	if (got < 0) {
		warn_errno("cannot read %s", path);
		return NULL;
	}
	if (*size > max_size) {
		warn_user("%s is larger than the limit of %zu KiB", path, max_size >> 10);
		return NULL;
	}
	text[*size] = '\0';
	return take(text);
}

/* Levenshtein distance, blind to letter case. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t length = strlen(b);
	auto_free size_t *row = XNEWVEC(size_t, length + 1);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replace = diagonal + (strncasecmp(a, &b[j - 1], 1) != 0);

			diagonal = row[j];
			row[j] = MIN(replace, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

const char *nearest_word(const char *word, const char *const *candidates, size_t count)
{
	size_t best = strlen(word) / 4 + 2;
	const char *nearest = NULL;

	for (size_t i = 0; i < count; i++) {
		size_t distance = edit_distance(word, candidates[i]);

		if (distance < best || (distance == best && !nearest)) {
			best = distance;
			nearest = candidates[i];
		}
	}
	return nearest;
}
