#include "analyzer/render/verdict_text.h"
#include "analyzer/render/coverage.h"
#include "analyzer/render/finding.h"

enum {
	MAX_NOTES = 20,
	MAX_LEAKED_TYPES = 8,
};

static void excess_print(struct output *out, const struct rule *rule, enum bound_kind kind)
{
	const struct bound *bound = &rule->bounds[kind];

	if (bound->is_given && bound->peak > bound->limit)
		emit(out,
		     "%s:%d: " YELLOW "warning:" PLAIN
		     " suppression exceeded, with %ld %s%s %s: %s\n",
		     rule->origin, rule->line, bound->peak,
		     kind == BOUND_REFERENCES ? "reference" : "object", plural(bound->peak),
		     kind == BOUND_LINE ? "from one line" : "in a process", rule->text);
}

static void rule_print(struct output *out, const struct rule *rule, bool warns_if_stale)
{
	for (enum bound_kind kind = 0; kind < BOUND_COUNT; kind++)
		excess_print(out, rule, kind);
	if (rule->is_preset)
		return;
	if (rule->objects)
		emit(out, "%s:%d: " BOLD "note:" PLAIN " suppressed %ld object%s: %s\n",
		     rule->origin, rule->line, rule->objects, plural(rule->objects), rule->text);
	else if (!rule->has_matched && warns_if_stale)
		emit(out,
		     "%s:%d: " YELLOW "warning:" PLAIN " stale suppression, matches nothing: %s\n",
		     rule->origin, rule->line, rule->text);
}

/* A preset has rules for all of a library, so only their sum is of interest. */
static void rules_print(struct output *out, const struct verdict *verdict)
{
	const rule_vec *rules = &verdict->input->rules;
	bool warns_if_stale = !option_is_set(verdict->input->options, OPTION_NO_STALE_WARNINGS);
	int64_t objects = 0;

	vec_for_each(rule, rules) {
		if (verdict_concerns(verdict, rule)) {
			rule_print(out, rule, warns_if_stale);
			objects += rule->is_preset ? rule->objects : 0;
		}
		if (!objects || (rule != vec_last(rules) && !strcmp(rule[1].origin, rule->origin)))
			continue;
		emit(out,
		     BOLD "note:" PLAIN " the %s preset suppressed %ld object%s kept on purpose "
			  "(--no-preset-suppressions)\n",
		     rule->origin, objects, plural(objects));
		objects = 0;
	}
}

void note_print(struct output *out, const struct note *note)
{
	emit(out, note->is_loss ? YELLOW "warning:" PLAIN " %s\n" : BOLD "note:" PLAIN " %s\n",
	     note->text);
}

void verdict_print_notes(struct output *out, const struct verdict *verdict)
{
	for (size_t i = 0; i < MIN(verdict->notes.count, MAX_NOTES); i++)
		note_print(out, &verdict->notes.items[i]);
	if (verdict->notes.count > MAX_NOTES)
		emit(out, BOLD "note:" PLAIN " refcnt-analyze info has %zu more notes\n",
		     verdict->notes.count - MAX_NOTES);
	rules_print(out, verdict);
	coverage_print_text(out, &verdict->coverage, true);
}

void verdict_print_text(struct output *out, const struct verdict *verdict)
{
	vec_for_each(finding, &verdict->findings) {
		finding_print(out, verdict, finding);
		emit(out, "\n");
	}
	verdict_print_notes(out, verdict);
}

static void leaked_print(struct output *out, const struct verdict *verdict)
{
	bool has_open = option_is_set(verdict->input->options, OPTION_OPEN);
	int64_t objects = 0;

	vec_for_each(tally, &verdict->leaked)
		objects += tally->objects;
	emit(out, RED "%ld object%s %s" PLAIN " (", objects, plural(objects),
	     has_open ? "alive" : "leaked");
	for (size_t i = 0; i < MIN(verdict->leaked.count, MAX_LEAKED_TYPES); i++)
		emit(out, "%s%ld %s", i ? ", " : "", verdict->leaked.items[i].objects,
		     verdict->leaked.items[i].type);
	if (verdict->leaked.count > MAX_LEAKED_TYPES)
		emit(out, " and %zu more types", verdict->leaked.count - MAX_LEAKED_TYPES);
	emit(out, "), %ld cause%s", verdict->leak_count, plural(verdict->leak_count));
}

void verdict_print_conclusion(struct output *out, const struct verdict *verdict)
{
	int64_t count = verdict->leak_count + verdict->imbalance_count;

	if (verdict->leak_count)
		leaked_print(out, verdict);
	if (verdict->imbalance_count)
		emit(out, "%s" RED "%ld imbalance%s" PLAIN, verdict->leak_count ? "; " : "",
		     verdict->imbalance_count, plural(verdict->imbalance_count));
	if (count && !verdict->is_complete)
		emit(out, "; there may be more, since %s", verdict->obstacle);
	if (count)
		return;
	if (verdict->obstacle) {
		emit(out, YELLOW "no verdict:" PLAIN " %s", verdict->obstacle);
		return;
	}
	emit(out, GREEN "no %s%s%s" PLAIN ": ", verdict->of_leaks ? "leaks" : "",
	     verdict->of_leaks && verdict->of_imbalance ? " and no " : "",
	     verdict->of_imbalance ? "imbalance" : "");
	if (!verdict->events) {
		emit(out, "there was nothing to count");
		return;
	}
	emit(out, "%ld object%s and %ld event%s in %ld process%s", verdict->created,
	     plural(verdict->created), verdict->events, plural(verdict->events), verdict->processes,
	     verdict->processes == 1 ? "" : "es");
}
