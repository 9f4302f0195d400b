#include "collector/presets.h"

#include <dirent.h>

#include "collector/install.h"
#include "common/base/text_file.h"

#define SPEC_SUFFIX ".spec"
/* It tracks nothing by itself, and is part of every run. */
#define HELPERS "helpers"

struct shelf {
	char *directory;
	string_vec names;
};

static void shelf_fini(struct shelf *shelf)
{
	free(shelf->directory);
	string_vec_fini(&shelf->names);
}

#define auto_shelf __attribute__((cleanup(shelf_fini)))

static int shelf_read(struct shelf *shelf)
{
	struct dirent **entries;

	shelf->directory = install_presets_path();
	if (!shelf->directory)
		return -1;

	int count = scandir(shelf->directory, &entries, NULL, alphasort);

	if (count < 0)
		return fail_errno("cannot read %s", shelf->directory);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name, *suffix = strrchr(name, '.');

		if (suffix && !strcmp(suffix, SPEC_SUFFIX) &&
		    strcmp(name, HELPERS SPEC_SUFFIX) != 0)
			vec_push(&shelf->names, xstrndup(name, suffix - name));
		free(entries[i]);
	}
	free(entries);
	return 0;
}

int presets_print(void)
{
	auto_shelf struct shelf shelf = { 0 };

	if (shelf_read(&shelf))
		return -1;
	vec_for_each(name, &shelf.names)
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

static int preset_load(struct spec *spec, const struct shelf *shelf, const char *name)
{
	auto_free char *path = concat(shelf->directory, "/", name, SPEC_SUFFIX, NULL);

	return spec_load(spec, path, name);
}

/* PLACE begins a message. */
static int preset_request(struct spec *spec, const struct shelf *shelf, const char *name,
			  const char *place)
{
	vec_for_each(known, &shelf->names)
		if (!strcasecmp(*known, name))
			return preset_load(spec, shelf, *known);

	const char *meant =
		nearest_word(name, (const char *const *)shelf->names.items, shelf->names.count);

	if (meant)
		return fail("%sthere is no preset '%s'; did you mean '%s'?", place, name, meant);
	return fail("%sthere is no preset '%s'; --list-presets names them", place, name);
}

static int includes_load(struct spec *spec, const struct shelf *shelf)
{
	/* The list of files grows, and moves, on the way. */
	for (size_t at = 0; at < spec->files.count; at++) {
		const struct spec_file file = spec->files.items[at];

		vec_for_each(include, &file.includes) {
			auto_free char *place = xasprintf("%s:%d: ", file.path, include->line);

			if (preset_request(spec, shelf, include->preset, place))
				return -1;
		}
	}
	return 0;
}

static int automatic_presets_load(struct spec *spec, const struct shelf *shelf)
{
	vec_for_each(name, &shelf->names) {
		size_t count = spec->files.count;

		if (preset_load(spec, shelf, *name))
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
	auto_shelf struct shelf shelf = { 0 };

	if (shelf_read(&shelf))
		return -1;
	vec_for_each(path, &options->specs)
		if (spec_load(spec, *path, NULL))
			return -1;
	vec_for_each(name, &options->presets)
		if (preset_request(spec, &shelf, *name, ""))
			return -1;
	if (includes_load(spec, &shelf))
		return -1;
	if (options->should_discover && automatic_presets_load(spec, &shelf))
		return -1;
	if (preset_load(spec, &shelf, HELPERS))
		return -1;
	vec_last(&spec->files)->is_automatic = true;
	return 0;
}

char *preset_suppressions(const struct spec_file *preset)
{
	auto_free char *path = xasprintf(
		"%.*s.supp", (int)(strlen(preset->path) - strlen(SPEC_SUFFIX)), preset->path);

	return access(path, F_OK) ? NULL : text_file_read(path, SPEC_MAX_SIZE / 4);
}
