/*
 * The lines that end every verdict, so that a pass never claims more than was looked at:
 *
 *   checked: item, order in shop; limited by --type 'o*'
 *   not checked: libvendor.so: it has no debug info; build it with -g
 */
#include "analyzer/render/coverage.h"

enum {
	BRIEF_NAMES = 4, /* in one list */
	BRIEF_LINES = 8,
};

static void names_print(struct output *out, const char *title, const string_vec *names,
			bool is_brief)
{
	size_t shown = is_brief && names->count > BRIEF_NAMES + 1 ? BRIEF_NAMES : names->count;

	for (size_t i = 0; i < shown; i++)
		emit(out, "%s%s", i ? ", " : title, names->items[i]);
	if (shown < names->count)
		emit(out, " and %zu more", names->count - shown);
}

/* The texts of the gaps of KIND that no rule accepts. COVERAGE owns the strings. */
static string_vec texts_of(const struct coverage *coverage, const char *kind)
{
	string_vec texts = { 0 };

	vec_for_each(gap, &coverage->gaps)
		if (!strcmp(gap->kind, kind) && !gap->is_accepted)
			vec_push(&texts, gap->text);
	return texts;
}

static void checked_print(struct output *out, const struct coverage *coverage, bool is_brief)
{
	auto_vec string_vec unseen = texts_of(coverage, "unseen-type");
	auto_vec string_vec accepted = { 0 };

	vec_for_each(gap, &coverage->gaps)
		if (gap->is_accepted)
			vec_push(&accepted, (char *)lbasename(gap->subject));
	emit(out, BOLD "checked:" PLAIN " %s", coverage->types.count ? "" : "no objects");
	names_print(out, "", &coverage->types, is_brief);
	names_print(out, " in ", &coverage->modules, is_brief);
	if (coverage->is_idle && coverage->types.count && coverage->modules.count)
		emit(out, "; only libraries used them");
	names_print(out, "; never seen: ", &unseen, is_brief);
	names_print(out, "; accepted unchecked: ", &accepted, is_brief);
	names_print(out, "; limited by ", &coverage->filters, false);
	if (coverage->bystanders)
		emit(out, "; left out: %ld process%s with none of your code", coverage->bystanders,
		     coverage->bystanders == 1 ? "" : "es");
	emit(out, "\n");
}

static void gap_line_end(struct output *out, const struct gap_row *gap)
{
	auto_free char *rule = gap_rule(gap);

	if (gap->is_barring)
		emit(out, " (a suppression file accepts this with %s)", rule);
	emit(out, "\n");
}

static void functions_print(struct output *out, const struct coverage *coverage, bool is_brief)
{
	auto_vec string_vec pairs = texts_of(coverage, "functions");

	vec_for_each(gap, &coverage->gaps) {
		if (!pairs.count || gap->text != pairs.items[0])
			continue;
		emit(out, YELLOW "not checked:" PLAIN);
		names_print(out, " nothing tracks ", &pairs, is_brief);
		emit(out, "; --spec can");
		gap_line_end(out, gap);
	}
}

void coverage_print_text(struct output *out, const struct coverage *coverage, bool is_brief)
{
	size_t lines = 0;

	checked_print(out, coverage, is_brief);
	functions_print(out, coverage, is_brief);
	vec_for_each(gap, &coverage->gaps) {
		if (gap->is_accepted || !strcmp(gap->kind, "unseen-type") ||
		    !strcmp(gap->kind, "functions") || (++lines > BRIEF_LINES && is_brief))
			continue;
		emit(out, YELLOW "not checked:" PLAIN " %s", gap->text);
		gap_line_end(out, gap);
	}
	if (is_brief && lines > BRIEF_LINES)
		emit(out,
		     YELLOW "not checked:" PLAIN " %zu more, which refcnt-analyze info lists\n",
		     lines - BRIEF_LINES);
}

static void strings_print_json(struct output *out, const char *key, const string_vec *strings)
{
	emit(out, "\"%s\": [", key);
	vec_for_each(string, strings)
		emit(out, "%s\"%s\"", string == strings->items ? "" : ", ", *string);
	emit(out, "], ");
}

static void gap_print_json(struct output *out, const struct gap_row *gap, bool *is_first)
{
	emit_separator(out, is_first, ",");
	emit(out, "\n  {\"kind\": \"%s\", \"subject\": ", gap->kind);
	emit_json_string(out, gap->subject);
	emit(out, ", \"text\": \"%s\", \"bars_verdict\": %s, \"accepted\": %s}", gap->text,
	     gap->is_barring ? "true" : "false", gap->is_accepted ? "true" : "false");
}

void coverage_print_json(struct output *out, const struct verdict *verdict)
{
	const struct coverage *coverage = &verdict->coverage;
	bool is_first = true;

	emit(out, "{");
	strings_print_json(out, "types", &coverage->types);
	strings_print_json(out, "modules", &coverage->modules);
	strings_print_json(out, "filters", &coverage->filters);
	emit(out, "\"idle\": %s, ", coverage->is_idle ? "true" : "false");
	emit(out, "\"bystanders\": %ld, \"unchecked\": [", coverage->bystanders);
	vec_for_each(note, &verdict->notes)
		if (note->gap)
			gap_print_json(out,
				       &(struct gap_row){ .kind = note->gap,
							  .text = note->text,
							  .is_barring = note->is_loss },
				       &is_first);
	vec_for_each(gap, &coverage->gaps)
		gap_print_json(out, gap, &is_first);
	emit(out, "]}");
}
