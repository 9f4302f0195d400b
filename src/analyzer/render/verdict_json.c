/* Scripts rely on these members: add to them, and never change what one means. */
#include "analyzer/render/coverage.h"
#include "analyzer/render/finding.h"
#include "analyzer/render/verdict.h"

static void names_print(struct output *out, const char *key, const struct detail_list *list)
{
	emit(out, ",\n   \"%s\": [", key);
	vec_for_each(detail, list)
		emit(out, "%s\"%s\"", detail == list->items ? "" : ", ", detail->name);
	emit(out, "]");
}

static void ring_print(struct output *out, const struct detail_list *ring)
{
	emit(out, ",\n   \"ring\": [");
	vec_for_each(link, ring) {
		emit(out, "%s{\"holder\": \"%s\", \"member\": ", link == ring->items ? "" : ", ",
		     link->name);
		emit_json_string(out, link->text);
		emit(out, ", \"taken_at\": ");
		frame_print_json(out, link->frame);
		emit(out, "}");
	}
	emit(out, "]");
}

static void frames_print(struct output *out, const char *key, const struct detail_list *list)
{
	emit(out, ",\n   \"%s\": [", key);
	vec_for_each(detail, list) {
		emit(out, "%s", detail == list->items ? "" : ", ");
		frame_print_json(out, detail->frame);
	}
	emit(out, "]");
}

static void leak_print(struct output *out, const struct stacks *stacks,
		       const struct finding *finding)
{
	const struct detail *loss = finding_detail(finding, DETAIL_LOST);

	emit(out, ",\n   \"bytes\": %ld, \"taken\": %ld, \"returned\": %ld, \"open\": %s",
	     finding->bytes, finding->taken, finding->returned,
	     finding->is_open ? "true" : "false");
	frames_print(out, "released_at", &finding->details[DETAIL_RELEASE]);
	emit(out, ",\n   \"left_in\": ");
	emit_json_string(out, loss->name);
	emit(out, ", \"lost_at\": ");
	frame_print_json(out, loss->stack ? stack_frame(stacks, loss->stack) : NULL);
	emit(out, ",\n   \"lost_stack\": ");
	stack_print_json(out, stacks, loss->stack);
	names_print(out, "globals", &finding->details[DETAIL_GLOBAL]);
	if (finding->details[DETAIL_RING].count)
		ring_print(out, &finding->details[DETAIL_RING]);
}

static void imbalance_print(struct output *out, const struct stacks *stacks,
			    const struct finding *finding)
{
	emit(out, ",\n   \"death_stack\": ");
	stack_print_json(out, stacks, finding_detail(finding, DETAIL_DEATH)->stack);
	emit(out, ",\n   \"fault_stack\": ");
	stack_print_json(out, stacks,
			 finding_detail(finding, DETAIL_FAULT)->stack ?: finding->stack);
}

static void finding_print_json(struct output *out, const struct stacks *stacks,
			       const struct finding *finding)
{
	const struct detail_list *kept = &finding->details[DETAIL_KEPT];

	emit(out,
	     "\n  {\"kind\": \"%s\", \"type\": \"%s\", \"objects\": %ld, \"references\": %ld,\n"
	     "   \"id\": %ld, \"fingerprint\": \"%s\", \"confidence\": \"%s\"",
	     finding->kind, finding->type, finding->objects, finding->references, finding->id,
	     finding->fingerprint, finding->confidence);
	if (finding->change)
		emit(out, ", \"change\": \"%s\", \"old_references\": %ld", finding->change,
		     finding->old_references);
	emit(out, ",\n   \"blame\": ");
	frame_print_json(out, finding->frame);
	emit(out, ",\n   \"source\": ");
	emit_json_string(out, finding->frame ? finding->frame->source : NULL);
	emit(out, ", \"callee\": ");
	emit_json_string(out, finding->callee);
	emit(out, ",\n   \"runner_up\": ");
	frame_print_json(out, finding_detail(finding, DETAIL_RUNNER_UP)->frame);
	frames_print(out, "also_at", &finding->details[DETAIL_ALSO]);
	emit(out, ",\n   \"stack\": ");
	stack_print_json(out, stacks, finding->stack);
	if (finding->is_leak)
		leak_print(out, stacks, finding);
	else
		imbalance_print(out, stacks, finding);
	emit(out, ",\n   \"keeps_alive\": {");
	vec_for_each(detail, kept)
		emit(out, "%s\"%s\": %ld", detail == kept->items ? "" : ", ", detail->name,
		     detail->amount);
	emit(out, "}");
	names_print(out, "examples", &finding->details[DETAIL_EXAMPLE]);
	names_print(out, "commands", &finding->details[DETAIL_COMMAND]);
	emit(out, "}");
}

static void rules_print(struct output *out, const struct verdict *verdict)
{
	bool is_first = true;

	emit(out, ",\n \"suppressions\": [");
	vec_for_each(rule, &verdict->input->rules) {
		if (!verdict_concerns(verdict, rule) || (rule->is_preset && !rule->has_matched))
			continue;
		emit_separator(out, &is_first, ",");
		emit(out,
		     "\n  {\"origin\": \"%s\", \"line\": %d, \"rule\": \"%s\", \"preset\": %s, "
		     "\"objects\": %ld, \"stale\": %s, \"exceeded\": %s}",
		     rule->origin, rule->line, rule->text, rule->is_preset ? "true" : "false",
		     rule->objects, rule->has_matched ? "false" : "true",
		     rule->excess ? "true" : "false");
	}
	emit(out, "]");
}

void verdict_print_header(struct output *out, const struct verdict *verdict)
{
	emit(out, "\"format\": 1, \"complete\": %s, \"unseen\": %ld, \"no_verdict\": ",
	     verdict->is_complete ? "true" : "false", verdict->unseen);
	emit_json_string(out, verdict->obstacle);
	emit(out, ",\n \"notes\": [");
	vec_for_each(note, &verdict->notes)
		emit(out, "%s\n  {\"text\": \"%s\", \"loss\": %s}",
		     note == verdict->notes.items ? "" : ",", note->text,
		     note->is_loss ? "true" : "false");
	emit(out, "],\n \"coverage\": ");
	coverage_print_json(out, verdict);
}

void verdict_print_members(struct output *out, const struct verdict *verdict)
{
	verdict_print_header(out, verdict);
	emit(out, ",\n \"leaked\": {");
	vec_for_each(tally, &verdict->leaked)
		emit(out, "%s\"%s\": %ld", tally == verdict->leaked.items ? "" : ", ", tally->type,
		     tally->objects);
	emit(out, "},\n \"findings\": [");
	vec_for_each(finding, &verdict->findings) {
		emit(out, "%s", finding == verdict->findings.items ? "" : ",");
		finding_print_json(out, input_stacks(verdict->input), finding);
	}
	emit(out, "]");
	rules_print(out, verdict);
}
