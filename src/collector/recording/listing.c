/* --list: what the modules of a program would have tracked, and why, written as a spec. */
#include <ctype.h>

#include "collector/recording/run.h"

static void line_print(const char *prefix, const char *text, const char *suffix)
{
	fputs(prefix, stdout);
	for (; *text; text++)
		putchar(iscntrl((unsigned char)*text) ? '?' : *text);
	puts(suffix);
}

static void presets_list(const struct run *run)
{
	vec_for_each(file, &run->spec.files) {
		if (!file->preset || !map_find(&run->known, (uintptr_t)file))
			continue;
		fputs("# The program loads the library that has", stdout);
		vec_for_each(type, &run->types)
			if (type->spec && type->spec->file == file->path)
				printf(" %s", type->plan->name);
		printf(".\ninclude = %s\n\n", file->preset);
	}
}

static bool is_listed_earlier(const struct run *run, const struct run_type *type)
{
	for (const struct run_type *other = run->types.items + 1; other < type; other++)
		if (!strcmp(other->plan->name, type->plan->name))
			return true;
	return false;
}

void listing_print(const struct run *run)
{
	presets_list(run);
	vec_for_each(type, &run->types) {
		if (!type->plan || type->layout.flags & TYPE_PRESET)
			continue;
		line_print("# ", type->plan->origin, "");
		if (type->layout.flags & TYPE_DOUBTFUL)
			puts("# Doubtful: it gives no finding unless its count behaves as one. In a spec, it is trusted.");
		if (!*type->plan->listing || is_listed_earlier(run, type)) {
			line_print("# [", type->plan->name, "]\n");
			continue;
		}
		line_print("[", type->plan->name, "]");
		puts(type->plan->listing);
	}
}
