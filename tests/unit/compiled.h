/* Builds a small library for a test to read, whatever flags the test itself was built with. */
#pragma once

#include "common/base/util.h"

#include "unit.h"

static inline void compiled_remove(char **path)
{
	unlink(*path);
	free(*path);
}

#define auto_compiled __attribute__((cleanup(compiled_remove)))

/* Returns its path. FLAGS end in the language of SOURCE, as in "-O2 -x c". */
static inline char *compiled(const char *flags, const char *source)
{
	char *path = make_temp_file(".so");
	auto_free char *command =
		xasprintf("gcc -shared -fPIC -nostartfiles -o '%s' %s -", path, flags);
	FILE *compiler = popen(command, "w"); // NOLINT(cert-env33-c): the test wrote the command

	assert_non_null(compiler);
	fputs(source, compiler);
	assert_int_equal(pclose(compiler), 0);
	return path;
}
