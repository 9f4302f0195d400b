/* Names come from the program's debug info, so control characters are kept off the terminal. */
#include "collector/recording/listing.h"

#include <ctype.h>

static void line_print(const char *prefix, const char *text, const char *suffix)
{
	fputs(prefix, stdout);
	for (; *text; text++)
		putchar(iscntrl((unsigned char)*text) ? '?' : *text);
	puts(suffix);
}

static void presets_list(const struct spec *spec, const struct type_table *types)
{
	vec_for_each(file, &spec->files) {
		if (!file->preset || !type_table_uses_file(types, file))
			continue;
		fputs("# The program loads the library that has", stdout);
		vec_for_each(type, type_table_list(types))
			if (type->spec && type->spec->file == file->path)
				printf(" %s", type->plan->name);
		printf(".\ninclude = %s\n\n", file->preset);
	}
}

static bool is_listed_earlier(const struct type_table *types, const struct run_type *type)
{
	for (const struct run_type *other = type_table_list(types)->items + 1; other < type;
	     other++)
		if (!strcmp(other->plan->name, type->plan->name))
			return true;
	return false;
}

void listing_print(const struct spec *spec, const struct type_table *types)
{
	presets_list(spec, types);
	vec_for_each(type, type_table_list(types)) {
		if (!type->plan || type->layout.flags & TYPE_PRESET)
			continue;
		line_print("# ", type->plan->origin, "");
		if (type->layout.flags & TYPE_DOUBTFUL)
			puts("# Doubtful: it gives no finding unless its count behaves as one. In a spec, it is trusted.");
		if (!*type->plan->listing || is_listed_earlier(types, type)) {
			line_print("# [", type->plan->name, "]\n");
			continue;
		}
		line_print("[", type->plan->name, "]");
		puts(type->plan->listing);
	}
}
