#include "analyzer/render/verdict_junit.h"
#include "analyzer/render/finding.h"
#include "analyzer/render/verdict_text.h"

/* CI systems follow a case by its name, so that has no line number and no count. */
static void case_print(struct output *out, const struct verdict *verdict,
		       const struct finding *finding)
{
	auto_free char *headline = finding_headline(finding);
	struct capture capture;

	finding_print(capture_open(&capture), verdict, finding);

	auto_free char *text = capture_close(&capture);

	emit(out,
	     "    <testcase classname=\"refcnt.%s\" name=\"%s in %s [%s]\" time=\"0\">\n"
	     "      <failure type=\"%s\" message=\"%s\">%s</failure>\n"
	     "    </testcase>\n",
	     finding->kind, finding->type,
	     finding->frame ? frame_name(finding->frame) : "unseen code", finding->fingerprint,
	     finding->kind, headline, text);
}

void verdict_print_junit(struct output *out, const struct verdict *verdict)
{
	size_t failures = verdict->findings.count;
	bool has_error = verdict->obstacle;
	struct capture capture;

	verdict_print_notes(capture_open(&capture), verdict);

	auto_free char *notes = capture_close(&capture);
	auto_query struct query trace = query_open(&verdict->input->database, "info_traces");
	/* The schema takes no time zone. */
	auto_free char *started =
		xstrndup(query_next(&trace) ? query_text(&trace, "started") ?: "" : "",
			 strlen("YYYY-MM-DDThh:mm:ss"));

	emit(out,
	     "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
	     "  <testsuite id=\"0\" package=\"refcnt\" name=\"refcnt %s\" hostname=\"localhost\" "
	     "timestamp=\"%s\" time=\"0\" tests=\"%zu\" failures=\"%zu\" errors=\"%d\">\n"
	     "    <properties><property name=\"version\" value=\"" REFCNT_VERSION
	     "\"/></properties>\n",
	     verdict->input->options->command->name, started, failures + 1, failures, has_error);
	vec_for_each(finding, &verdict->findings)
		case_print(out, verdict, finding);
	emit(out, "    <testcase classname=\"refcnt\" "
		  "name=\"the trace allows a verdict\" time=\"0\">\n");
	if (has_error)
		emit(out, "      <error type=\"no-verdict\" message=\"%s\"/>\n", verdict->obstacle);
	emit(out,
	     "    </testcase>\n    <system-out>%s</system-out>\n    <system-err/>\n"
	     "  </testsuite>\n</testsuites>\n",
	     notes);
}
