/*
 * Every report is written through emit(), which escapes each %s argument for the syntax being
 * written. The format string is trusted markup; a name or path never is, whatever bytes it holds.
 */
#pragma once

#include "common/base/text.h"

/* For format strings. They are dropped unless the output has colour. */
#define PLAIN "\033[m"
#define BOLD "\033[1m"
#define DIM "\033[2m"
#define RED "\033[1;31m"
#define GREEN "\033[1;32m"
#define YELLOW "\033[1;33m"
#define CYAN "\033[36m"

/* What the arguments are placed in. The caller's format string supplies any quotes. */
enum syntax {
	SYNTAX_TERMINAL,
	SYNTAX_JSON,
	SYNTAX_SCRIPT, /* JSON inside an HTML script element */
	SYNTAX_XML,
	SYNTAX_CSV,
	SYNTAX_DOT,
	SYNTAX_FOLDED,
};

struct output {
	FILE *file;
	enum syntax syntax;
	bool has_color;
};

/* Takes %s, %d, %ld, %lx, %zu and %%, with printf's flags and a width, which may be `*`. */
void emit(struct output *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Writes a JSON string, or null for NULL. */
void emit_json_string(struct output *out, const char *text);

/* Writes nothing if *IS_FIRST, which it clears, and otherwise SEPARATOR. */
void emit_separator(struct output *out, bool *is_first, const char *separator);

static inline const char *plural(int64_t count)
{
	return count == 1 ? "" : "s";
}

/* An output that collects a string. */
struct capture {
	struct output out;
	char *text;
	size_t size;
};

/* Terminal syntax, without colour. CAPTURE must not move until it is closed. */
struct output *capture_open(struct capture *capture);
/* Returns the malloc'd text. */
char *capture_close(struct capture *capture);
