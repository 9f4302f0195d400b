/*
 * What every file outside the agent uses: messages, scope guards, and libiberty's allocators
 * (xmalloc, xcalloc, xstrdup, xasprintf), which end the program when memory runs out.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/libiberty.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

/* Each prints "PROGRAM: message" on standard error. fail_errno appends the text of errno. */
void warn_user(const char *format, ...) PRINTF_LIKE(1, 2);
void warn_errno(const char *format, ...) PRINTF_LIKE(1, 2);
#define fail(...) (warn_user(__VA_ARGS__), -1)
#define fail_errno(...) (warn_errno(__VA_ARGS__), -1)

/* Returns the malloc'd, NUL-terminated contents of a file or pipe, or NULL after reporting. */
char *file_read(const char *path, size_t max_size, size_t *size);

/* Returns the candidate that WORD is most likely a misspelling of, or NULL if none is close. */
const char *nearest_word(const char *word, const char *const *candidates, size_t count);

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

static inline void cleanup_close(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

#define auto_free __attribute__((cleanup(cleanup_free)))
#define auto_close __attribute__((cleanup(cleanup_close)))

/* Moves a pointer out of a guarded variable. */
#define take(pointer)                           \
	({                                      \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL;               \
		taken_;                         \
	})

/* -1, 0 or 1, for comparison functions. */
#define compare(a, b) (((a) > (b)) - ((a) < (b)))
