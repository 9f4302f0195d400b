#include "analyzer/input/coverage.h"

#include "common/base/text.h"

static void filters_read(struct coverage *coverage, struct input *input)
{
	static const enum option_id ids[] = { OPTION_TYPE, OPTION_PROCESS, OPTION_MODULE,
					      OPTION_FUNCTION, OPTION_SUPPRESSIONS };
	const struct options *options = input->options;

	query_strings(&input->database,
		      "SELECT DISTINCT 'refcnt-collect ' || options FROM traces "
		      "WHERE options <> '' ORDER BY 1",
		      &coverage->filters);
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++) {
		vec_for_each(value, &options->values[ids[i]]) {
			/* The value of --process may be a command line, with arguments to hide. */
			bool is_cut = ids[i] == OPTION_PROCESS && options_hide_arguments(options);
			auto_free char *shown =
				xstrndup(*value, strcspn(*value, is_cut ? " " : ""));
			auto_free char *quoted = shell_quote(shown);

			vec_push(&coverage->filters,
				 xasprintf("--%s %s", option_name(ids[i]), quoted));
		}
	}
	coverage->bystanders = query_scalar(
		&input->database,
		"SELECT count(*) FROM processes WHERE is_bystander AND events > 0 AND NOT :bystanders");
}

void coverage_read(struct coverage *coverage, struct input *input)
{
	auto_query struct query checked = query_open(&input->database, "checked");
	auto_query struct query gaps = query_open(&input->database, "gaps");

	while (query_next(&checked)) {
		string_vec *names = strcmp(query_text(&checked, "kind"), "type")
					    ? &coverage->modules
					    : &coverage->types;

		vec_push(names, xstrdup(query_text(&checked, "name") ?: ""));
	}
	while (query_next(&gaps))
		vec_push(&coverage->gaps,
			 { xstrdup(query_text(&gaps, "kind") ?: ""),
			   xstrdup(query_text(&gaps, "subject") ?: ""),
			   xstrdup(query_text(&gaps, "text") ?: ""),
			   query_number(&gaps, "is_barring"), query_number(&gaps, "is_accepted") });
	coverage->is_idle = !query_scalar(
		&input->database,
		"SELECT count(*) FROM active_processes WHERE process_id IN chosen_processes");
	filters_read(coverage, input);
}

void coverage_fini(struct coverage *coverage)
{
	vec_for_each(gap, &coverage->gaps) {
		free(gap->kind);
		free(gap->subject);
		free(gap->text);
	}
	vec_fini(&coverage->gaps);
	string_vec_fini(&coverage->types);
	string_vec_fini(&coverage->modules);
	string_vec_fini(&coverage->filters);
}

char *gap_rule(const struct gap_row *gap)
{
	return term_format(TERM_UNCHECKED, lbasename(gap->subject));
}
