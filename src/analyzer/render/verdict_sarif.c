/* SARIF 2.1.0. Files under the current directory are relative to it, as code scanning expects. */
#include <ctype.h>

#include "analyzer/render/coverage.h"
#include "analyzer/render/finding.h"
#include "analyzer/render/verdict.h"

static const struct {
	const char *id, *description;
} sarif_rules[] = {
	{ "leak", "A reference was taken and never released." },
	{ "cycle", "Objects hold each other in a ring, so none is ever freed." },
	{ "over-release", "A reference was released that had not been taken." },
	{ "use-after-free", "A reference was taken to an object that was already freed." },
	{ "freed-while-held", "An object was destroyed while others still held references to it." },
};

static void uri_print(struct output *out, const char *path)
{
	fputs(*path == '/' ? "file://" : "", out->file);
	for (const unsigned char *c = (const unsigned char *)path; *c; c++)
		fprintf(out->file, isalnum(*c) || strchr("/-._~", *c) ? "%c" : "%%%02X", *c);
}

static void artifact_print(struct output *out, const char *path)
{
	emit(out, "\"artifactLocation\": {\"uri\": \"");
	uri_print(out, path);
	emit(out, *path == '/' ? "\"}" : "\", \"uriBaseId\": \"%%SRCROOT%%\"}");
}

/* MESSAGE may be NULL. */
static void location_print(struct output *out, const struct stored_frame *frame,
			   const char *message)
{
	emit(out, "{\"physicalLocation\": {");
	if (frame->file && frame->line) {
		artifact_print(out, frame_file(frame));
		emit(out, ", \"region\": {\"startLine\": %d", frame->line);
		if (frame->source)
			emit(out, ", \"snippet\": {\"text\": \"%s\"}", frame->source);
		emit(out, "}");
	} else {
		artifact_print(out, frame->module_path ?: "unknown");
		emit(out, ", \"address\": {\"relativeAddress\": %ld}", frame->offset);
	}
	emit(out, "}");
	if (frame->function)
		emit(out, ", \"logicalLocations\": [{\"name\": \"%s\", \"kind\": \"function\"}]",
		     frame->function);
	if (message)
		emit(out, ", \"message\": {\"text\": \"%s\"}", message);
	emit(out, "}");
}

static void stack_print_sarif(struct output *out, const struct stacks *stacks, uint32_t stack,
			      const char *title)
{
	bool is_first = true;

	emit(out, "\n    {\"message\": {\"text\": \"%s\"}, \"frames\": [", title);
	for (; stack; stack = stack_parent(stacks, stack)) {
		emit_separator(out, &is_first, ",");
		emit(out, "\n     {\"location\": ");
		location_print(out, stack_frame(stacks, stack), NULL);
		emit(out, "}");
	}
	emit(out, "]}");
}

static void related_print(struct output *out, const struct finding *finding)
{
	struct stored_frame *release = finding_detail(finding, DETAIL_RELEASE)->frame;
	struct stored_frame *runner_up = finding_detail(finding, DETAIL_RUNNER_UP)->frame;

	emit(out, ",\n   \"relatedLocations\": [");
	if (release)
		location_print(out, release, "normally released here");
	emit(out, "%s", release && runner_up ? ", " : "");
	if (runner_up)
		location_print(out, runner_up, "the runner-up");
	emit(out, "]");
}

static void result_print(struct output *out, const struct verdict *verdict,
			 const struct finding *finding)
{
	const struct stacks *stacks = input_stacks(verdict->input);
	uint32_t death = finding_detail(finding, DETAIL_DEATH)->stack;
	auto_free char *headline = finding_headline(finding);
	struct capture capture;

	finding_print_evidence(capture_open(&capture), verdict, finding);

	auto_free char *evidence = capture_close(&capture);

	emit(out,
	     "\n  {\"ruleId\": \"%s\", \"level\": \"%s\", \"message\": {\"text\": \"%s\\n%s\"},\n"
	     "   \"partialFingerprints\": {\"refcnt/v1\": \"%s\"},\n"
	     "   \"properties\": {\"type\": \"%s\", \"objects\": %ld, \"references\": %ld, "
	     "\"confidence\": \"%s\"}",
	     finding->kind, finding->is_open ? "warning" : "error", headline, evidence,
	     finding->fingerprint, finding->type, finding->objects, finding->references,
	     finding->confidence);
	if (finding->change)
		emit(out, ", \"baselineState\": \"%s\"",
		     finding->old_references ? "updated" : "new");
	emit(out, ",\n   \"locations\": [");
	location_print(out, finding->frame ?: stack_frame(stacks, finding->stack), NULL);
	emit(out, "]");
	related_print(out, finding);
	emit(out, ",\n   \"stacks\": [");
	stack_print_sarif(out, stacks, finding->stack,
			  finding->frame ? "the call at fault" : "birth");
	if (death) {
		emit(out, ",");
		stack_print_sarif(out, stacks, death, "where the object died");
	}
	emit(out, "]}");
}

static void invocation_print(struct output *out, const struct verdict *verdict)
{
	struct capture capture;
	bool is_first = true;

	emit(out,
	     " \"invocations\": [{\"executionSuccessful\": %s, \"toolExecutionNotifications\": [",
	     verdict->obstacle ? "false" : "true");
	if (verdict->obstacle) {
		emit_separator(out, &is_first, ",");
		emit(out,
		     "\n  {\"level\": \"error\", "
		     "\"message\": {\"text\": \"no clean verdict: %s\"}}",
		     verdict->obstacle);
	}
	vec_for_each(note, &verdict->notes) {
		emit_separator(out, &is_first, ",");
		emit(out, "\n  {\"level\": \"%s\", \"message\": {\"text\": \"%s\"}}",
		     note->is_loss ? "warning" : "note", note->text);
	}
	coverage_print_text(capture_open(&capture), &verdict->coverage, false);

	auto_free char *coverage = capture_close(&capture);

	emit_separator(out, &is_first, ",");
	emit(out, "\n  {\"level\": \"note\", \"message\": {\"text\": \"%s\"}}]}],\n", coverage);
	emit(out, " \"properties\": {\"coverage\": ");
	coverage_print_json(out, verdict);
	emit(out, "},\n");
}

void verdict_print_sarif(struct output *out, const struct verdict *verdict)
{
	emit(out, "{\"$schema\": \"https://json.schemastore.org/sarif-2.1.0.json\", "
		  "\"version\": \"2.1.0\", \"runs\": [{\n"
		  " \"tool\": {\"driver\": {\"name\": \"refcnt\", \"version\": \"" REFCNT_VERSION
		  "\", \"rules\": [");
	for (size_t i = 0; i < ARRAY_SIZE(sarif_rules); i++)
		emit(out, "%s\n  {\"id\": \"%s\", \"shortDescription\": {\"text\": \"%s\"}}",
		     i ? "," : "", sarif_rules[i].id, sarif_rules[i].description);
	emit(out, "]}},\n");
	invocation_print(out, verdict);
	emit(out, " \"results\": [");
	vec_for_each(finding, &verdict->findings) {
		emit(out, "%s", finding == verdict->findings.items ? "" : ",");
		result_print(out, verdict, finding);
	}
	emit(out, "]}]}\n");
}
