/*
 * Presets are spec files that are installed with refcnt. With discovery on, all are loaded except
 * those marked as on request: one that matches no module of the program costs next to nothing.
 */
#include "collector/presets.h"

#include <dirent.h>

#include "collector/install.h"
#include "common/base/text_file.h"

/* It tracks nothing by itself, and is part of every run. */
#define HELPERS "helpers"

struct catalog {
	char *directory;
	string_vec names;
};

static void catalog_fini(struct catalog *catalog)
{
	free(catalog->directory);
	string_vec_fini(&catalog->names);
}

#define auto_catalog __attribute__((cleanup(catalog_fini)))

static int catalog_read(struct catalog *catalog)
{
	struct dirent **entries;

	catalog->directory = install_presets_path();
	if (!catalog->directory)
		return -1;

	int count = scandir(catalog->directory, &entries, NULL, alphasort);

	if (count < 0)
		return fail_errno("cannot read %s", catalog->directory);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name, *suffix = strrchr(name, '.');

		if (suffix && !strcmp(suffix, SPEC_SUFFIX) &&
		    strcmp(name, HELPERS SPEC_SUFFIX) != 0)
			vec_push(&catalog->names, xstrndup(name, suffix - name));
		free(entries[i]);
	}
	free(entries);
	return 0;
}

int presets_print(void)
{
	auto_catalog struct catalog catalog = { 0 };

	if (catalog_read(&catalog))
		return -1;
	vec_for_each(name, &catalog.names)
		puts(*name);
	return 0;
}

static int spec_load(struct spec *spec, const char *path, const char *preset)
{
	vec_for_each(file, &spec->files)
		if (!strcmp(file->path, path))
			return 0;

	auto_free char *text = text_file_read(path, SPEC_MAX_SIZE);

	return text ? spec_parse(spec, path, preset, text) : -1;
}

static int preset_load(struct spec *spec, const struct catalog *catalog, const char *name)
{
	auto_free char *path = concat(catalog->directory, "/", name, SPEC_SUFFIX, NULL);

	return spec_load(spec, path, name);
}

/* PLACE begins a message. */
static int preset_request(struct spec *spec, const struct catalog *catalog, const char *name,
			  const char *place)
{
	vec_for_each(known, &catalog->names)
		if (!strcasecmp(*known, name))
			return preset_load(spec, catalog, *known);

	const char *meant =
		nearest_word(name, (const char *const *)catalog->names.items, catalog->names.count);

	if (meant)
		return fail("%sthere is no preset '%s'; did you mean '%s'?", place, name, meant);
	return fail("%sthere is no preset '%s'; --list-presets names them", place, name);
}

static int includes_load(struct spec *spec, const struct catalog *catalog)
{
	/* The list of files grows, and moves, on the way. */
	for (size_t at = 0; at < spec->files.count; at++) {
		const struct spec_file file = spec->files.items[at];

		vec_for_each(include, &file.includes) {
			auto_free char *place = xasprintf("%s:%d: ", file.path, include->line);

			if (preset_request(spec, catalog, include->preset, place))
				return -1;
		}
	}
	return 0;
}

static int automatic_presets_load(struct spec *spec, const struct catalog *catalog)
{
	vec_for_each(name, &catalog->names) {
		size_t count = spec->files.count;

		if (preset_load(spec, catalog, *name))
			return -1;
		if (spec->files.count > count && vec_last(&spec->files)->is_on_request)
			spec_drop_last(spec);
		else if (spec->files.count > count)
			vec_last(&spec->files)->is_automatic = true;
	}
	return 0;
}

int spec_gather(struct spec *spec, const struct options *options)
{
	auto_catalog struct catalog catalog = { 0 };

	if (catalog_read(&catalog))
		return -1;
	vec_for_each(path, &options->specs)
		if (spec_load(spec, *path, NULL))
			return -1;
	vec_for_each(name, &options->presets)
		if (preset_request(spec, &catalog, *name, ""))
			return -1;
	if (includes_load(spec, &catalog))
		return -1;
	if (options->should_discover && automatic_presets_load(spec, &catalog))
		return -1;
	if (preset_load(spec, &catalog, HELPERS))
		return -1;
	vec_last(&spec->files)->is_automatic = true;
	return 0;
}
