/*
 * Every command reports on one SQLite database. This file gets it, by the cheapest way there is:
 *
 *   leaks run.db           opens the stored database, read-only
 *   leaks a.zst b.zst      opens a cached load of these traces (cache.c), or loads and caches them
 *   leaks run.db b.zst     gets each of them by itself, and copies them into one (combine.c)
 *
 * Then the user's filters and suppressions are applied (selection.c). A load goes only as deep as
 * the command needs, and a cached load serves any command that needs no more than it has.
 */
#include "analyzer/input/input.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "analyzer/cli/progress.h"
#include "analyzer/db/schema.h"
#include "analyzer/input/cache.h"
#include "analyzer/input/combine.h"
#include "analyzer/input/selection.h"
#include "analyzer/input/working_tables.h"
#include "common/base/map.h"
#include "common/trace/format.h"

enum file_kind file_kind_of(const char *path)
{
	static const char sqlite_magic[] = "SQLite format 3";
	struct frame_header header = { 0 };
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return FILE_OTHER;

	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0 || read(fd, &header, sizeof(header)) < 0)
		return FILE_OTHER;
	if (!memcmp(&header, sqlite_magic, sizeof(sqlite_magic)))
		return FILE_DATABASE;
	return header.magic == FRAME_MAGIC ? FILE_TRACE : FILE_OTHER;
}

static int stored_open(struct database *database, const char *path)
{
	if (database_open(database, path, path, false))
		return -1;

	int64_t application = query_scalar(database, "PRAGMA application_id");
	int64_t version = query_scalar(database, "PRAGMA user_version");

	if (database->has_failed)
		return -1;
	if (application != SCHEMA_APPLICATION_ID)
		return fail("%s is a database, but not one that refcnt-analyze load made", path);
	if (version > SCHEMA_VERSION)
		return fail("%s has schema version %ld, which needs a later refcnt", path, version);
	if (version > 1)
		return 0;
	query_run_sql(database, schema_from_version_1);
	return database->has_failed ? -1
				    : schema_create_temporary(database->handle, schema_balances);
}

static bool on_progress(void *context, const char *stage, uint64_t done, uint64_t total)
{
	(void)context;
	progress_show(stage, done, total);
	return true;
}

static int traces_load(struct input *input, const struct request *request)
{
	const struct options *options = input->options;
	struct binary_search search = { options->values[OPTION_DEBUG_DIR],
					option_is_set(options, OPTION_DEBUGINFOD) };
	struct load_options load_options = {
		.detail = request->need == NEED_VERDICT ? DETAIL_VERDICT : DETAIL_SITES,
		.search = &search,
		.progress = on_progress,
	};
	const struct event_selection everything = { 0 };
	const struct event_selection *events =
		request->need == NEED_EVENTS ? &everything : request->events;

	if (database_open(&input->database, request->file ?: "", input->paths.items[0], true))
		return -1;

	struct load *load =
		load_new(input->database.handle, (const char *const *)input->paths.items,
			 input->paths.count, &load_options);
	bool has_failed = !load || selection_apply(&input->database, options, &input->rules) ||
			  (events && load_events(load, events)) ||
			  (request->need == NEED_EVENTS && working_tables_store(&input->database));

	load_free(load);
	progress_clear();
	return has_failed ? -1 : 0;
}

/* Names what a load for REQUEST holds, among the cached loads of the same traces. */
static uint64_t contents_name(const struct input *input, const struct request *request)
{
	const struct event_selection *events = request->events;
	uint64_t selection = selection_hash(input->options, &input->rules);

	/*
	 * Commands apply their own options to whatever load they open, but the sqlite3 shell shows
	 * the stored findings. So a full load made with other options is cached under another name.
	 */
	if (!events)
		return request->need + (request->need == NEED_EVENTS ? selection : 0);

	uint64_t fields[] = { request->need, events->serial, events->address, events->process_id,
			      selection };
	const char *text = events->type ?: events->query;

	return hash_string(text ?: "", hash_bytes(fields, sizeof(fields), 0));
}

static bool cached_open(struct input *input, const struct request *request, uint64_t key)
{
	static const enum need levels[] = { NEED_VERDICT, NEED_SITES, NEED_EVENTS };
	enum need least = request->events ? NEED_EVENTS : request->need;
	const char *name = input->paths.items[0];

	if (cache_open(&input->database, name, key, contents_name(input, request)))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		if (need_covers(levels[i], least) &&
		    cache_open(&input->database, name, key, levels[i]))
			return true;
	return false;
}

static int traces_open(struct input *input, const struct request *request)
{
	const struct options *options = input->options;
	bool uses_cache = !request->file && !option_is_set(options, OPTION_NO_CACHE) &&
			  !option_is_set(options, OPTION_DEBUG_DIR) &&
			  !option_is_set(options, OPTION_DEBUGINFOD);
	uint64_t key = uses_cache ? cache_key(&input->paths) : 0;

	if (key && cached_open(input, request, key))
		return selection_apply(&input->database, options, &input->rules);
	if (traces_load(input, request))
		return -1;
	if (key)
		cache_save(&input->database, key, contents_name(input, request));
	return 0;
}

/* Adds the trace or database at PATH, unfiltered: filters and suppressions apply to the whole. */
static int part_add(struct input *input, const struct request *request, char *path)
{
	static const enum option_id kept[] = { OPTION_DEBUG_DIR, OPTION_DEBUGINFOD,
					       OPTION_NO_CACHE };
	struct options options = { 0 };
	auto_input struct input part = { .options = &options };
	/* A finding counts all gets on its line, also those in a trace where that line leaks
	 * nothing. */
	enum need need = request->events ? NEED_EVENTS : need_at_least(request->need, NEED_SITES);

	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		options.values[kept[i]] = input->options->values[kept[i]];
	vec_push(&part.paths, path);
	if (file_kind_of(path) == FILE_DATABASE
		    ? stored_open(&part.database, path)
		    : traces_open(&part, &(struct request){ .need = need }))
		return -1;
	return combine_add(&input->database, &part.database, need == NEED_EVENTS);
}

static int parts_combine(struct input *input, const struct request *request)
{
	if (database_open(&input->database, request->file ?: "", input->paths.items[0], true))
		return -1;
	combine_begin(&input->database);
	vec_for_each(path, &input->paths)
		if (part_add(input, request, *path))
			return -1;
	return combine_end(&input->database);
}

/* The same file given twice would count each leak twice. */
static void paths_add(struct input *input, const struct request *request)
{
	auto_map struct map seen = { 0 };

	for (size_t i = 0; i < request->path_count; i++) {
		struct stat status = { 0 };
		bool exists = !stat(request->paths[i], &status);
		struct map_entry *entry = map_findnew(
			&seen, hash_bytes(&status.st_ino, sizeof(status.st_ino), status.st_dev));

		if (!exists || !entry->value)
			vec_push(&input->paths, request->paths[i]);
		entry->value = true;
	}
	if (!input->paths.count)
		vec_push(&input->paths, DEFAULT_TRACE);
}

static int directories_check(const string_vec *directories)
{
	vec_for_each(directory, directories) {
		auto_close int fd = open(*directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

		if (fd < 0)
			return fail_errno("--debug-dir %s", *directory);
	}
	return 0;
}

int input_open(struct input *input, const struct options *options, const struct request *request)
{
	struct request full = *request;

	input->options = options;
	paths_add(input, request);
	vec_for_each(path, &input->paths)
		input->has_stored |= file_kind_of(*path) == FILE_DATABASE;
	if (directories_check(&options->values[OPTION_DEBUG_DIR]) ||
	    selection_read_rules(options, &input->rules))
		return -1;
	if (option_is_set(options, OPTION_SKIP) || option_is_set(options, OPTION_FUNCTION))
		full.need = need_at_least(full.need, NEED_SITES);
	if (!input->has_stored)
		return traces_open(input, &full);
	if (input->paths.count > 1 || request->file
		    ? parts_combine(input, &full)
		    : stored_open(&input->database, input->paths.items[0]))
		return -1;
	if (selection_apply(&input->database, options, &input->rules))
		return -1;
	return request->file ? working_tables_store(&input->database) : 0;
}

int input_open_operands(struct input *input, const struct options *options, enum need need)
{
	struct request request = { options->operands.items, options->operands.count, .need = need };

	return input_open(input, options, &request);
}

void input_close(struct input *input)
{
	stacks_fini(&input->stacks);
	rules_fini(&input->rules);
	vec_fini(&input->paths);
	database_close(&input->database);
}

struct stacks *input_stacks(struct input *input)
{
	stacks_load(&input->stacks, &input->database);
	return &input->stacks;
}
