/*
 * A load stores every cause, and options decide afterwards which of them count. That is why one
 * cached load or stored database can answer for any options. For `--type order -s known.supp`:
 *
 *   1. filter.sql makes temporary tables of what --type leaves to be shown.
 *   2. Each cause that a rule of known.supp or of a preset matches is excused.
 *   3. filtered.sql excuses the causes that are not shown, here those that touch no order.
 *   4. settle.sql groups the remaining causes into findings.
 */
#include "analyzer/input/selection.h"

#include "analyzer/cli/progress.h"
#include "analyzer/suppress/match.h"
#include "common/base/map.h"
#include "common/base/text_file.h"

enum {
	PROGRESS_INSTRUCTIONS = 100000
};

/* A filter that matches nothing is a mistake, which must not pass for a clean run. */
static const struct filter {
	enum option_id option;
	const char *parameter;
	const char *candidates_sql;
} filters[] = {
	{ OPTION_TYPE, ":types",
	  "SELECT type FROM type_totals UNION SELECT name FROM tracked WHERE refuted IS NULL" },
	{ OPTION_MODULE, ":modules", "SELECT name FROM modules UNION SELECT path FROM modules" },
	{ OPTION_FUNCTION, ":functions", "SELECT DISTINCT function FROM frames ORDER BY 1" },
	{ OPTION_PROCESS, ":processes", "SELECT DISTINCT name FROM process_names ORDER BY 1" },
};

int selection_read_rules(const struct options *options, rule_vec *rules)
{
	vec_for_each(path, &options->values[OPTION_SUPPRESSIONS]) {
		auto_free char *text = text_file_read(*path, RULES_MAX_FILE_SIZE);

		if (!text || rules_parse(rules, *path, text, false))
			return -1;
	}
	return 0;
}

uint64_t selection_hash(const struct options *options, const rule_vec *rules)
{
	static const enum option_id ids[] = {
		OPTION_TYPE,	   OPTION_PROCESS, OPTION_MODULE, OPTION_FUNCTION,
		OPTION_BYSTANDERS, OPTION_OPEN,	   OPTION_SKIP,	  OPTION_NO_PRESET_SUPPRESSIONS,
	};
	uint64_t hash = 0;

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		vec_for_each(value, &options->values[ids[i]])
			hash = hash_string(*value, hash + ids[i]);
	vec_for_each(rule, rules)
		hash = rule->is_preset ? hash : hash_string(rule->text, hash);
	return hash;
}

/* Each string is quoted by SQLite, which also passes on bytes that are no UTF-8. */
static char *json_array(struct database *database, const string_vec *words)
{
	char *array = xstrdup("[");

	vec_for_each(word, words) {
		parameter_set_text(database, ":word", *word);

		auto_query struct query query =
			query_open_sql(database, "SELECT json_quote(:word) AS json");

		if (query_next(&query))
			array = reconcat(array, array, word == words->items ? "" : ",",
					 query_text(&query, "json"), NULL);
	}
	return reconcat(array, array, "]", NULL);
}

static bool candidates_match(const string_vec *candidates, const char *glob)
{
	vec_for_each(candidate, candidates)
		if (!sqlite3_strglob(glob, *candidate) || !strcmp(glob, *candidate))
			return true;
	return !candidates->count;
}

static int filter_check(struct database *database, const struct filter *filter,
			const string_vec *globs)
{
	string_vec candidates = { 0 };
	int result = 0;

	query_strings(database, filter->candidates_sql, &candidates);
	vec_for_each(glob, globs)
		if (!result && !candidates_match(&candidates, *glob))
			result = fail_unknown(option_name(filter->option), *glob,
					      (const char *const *)candidates.items,
					      candidates.count);
	string_vec_fini(&candidates);
	return result;
}

static int filters_apply(struct database *database, const struct options *options)
{
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		const string_vec *globs = &options->values[filters[i].option];
		auto_free char *array = globs->count ? json_array(database, globs) : NULL;

		parameter_set_text(database, filters[i].parameter, array);
	}
	if (query_run(database, "filter"))
		return -1;
	for (size_t i = 0; i < ARRAY_SIZE(filters); i++) {
		const string_vec *globs = &options->values[filters[i].option];

		if (globs->count && filter_check(database, &filters[i], globs))
			return -1;
	}
	return 0;
}

/* A rule that this release cannot read is reported and excuses nothing; the report goes on. */
static void presets_read_rules(struct database *database, rule_vec *rules)
{
	auto_query struct query query = query_open_sql(
		database, "SELECT preset, text FROM preset_suppressions ORDER BY 1, 2");

	while (query_next(&query))
		rules_parse(rules, query_text(&query, "preset") ?: "",
			    query_text(&query, "text") ?: "", true);
}

static void filtered_excuse(struct database *database, excuse_vec *excuses)
{
	auto_query struct query query = query_open(database, "filtered");
	auto_map struct map excused = { 0 };

	vec_for_each(excuse, excuses)
		map_findnew(&excused, excuse->cause_id)->value = true;
	while (query_next(&query))
		if (!map_find(&excused, query_number(&query, "id")))
			vec_push(excuses, (struct excuse){ query_number(&query, "id"), NULL });
}

static char *skip_pattern(const string_vec *patterns)
{
	char *joined = NULL;

	vec_for_each(pattern, patterns)
		joined = reconcat(joined, joined ?: "", joined ? "|" : "", *pattern, NULL);
	return joined;
}

static int on_settling(void *context)
{
	(void)context;
	progress_show("grouping findings", 0, 0);
	return 0;
}

int selection_apply(struct database *database, const struct options *options, rule_vec *rules)
{
	auto_free char *skip = skip_pattern(&options->values[OPTION_SKIP]);
	auto_vec excuse_vec excuses = { 0 };
	struct settle_options settling = {
		.skip = skip,
		.with_open = option_is_set(options, OPTION_OPEN),
		.with_bystanders = option_is_set(options, OPTION_BYSTANDERS) ||
				   option_is_set(options, OPTION_PROCESS),
	};

	progress_clear();
	parameter_set_number(database, ":open", settling.with_open);
	parameter_set_number(database, ":bystanders", settling.with_bystanders);
	parameter_set_number(database, ":hide_arguments", options_hide_arguments(options));
	if (filters_apply(database, options))
		return -1;
	if (!option_is_set(options, OPTION_NO_PRESET_SUPPRESSIONS))
		presets_read_rules(database, rules);
	rules_match(rules, database, &excuses);
	filtered_excuse(database, &excuses);
	settling.excuses = excuses.items;
	settling.excuse_count = excuses.count;
	sqlite3_progress_handler(database->handle, PROGRESS_INSTRUCTIONS, on_settling, NULL);
	if (!database->has_failed && settle(database->handle, &settling))
		database->has_failed = true;
	sqlite3_progress_handler(database->handle, 0, NULL, NULL);
	progress_clear();
	return database->has_failed ? -1 : 0;
}
