/*
 * Puts the parts of the collector together, starts the command, and writes the first and last
 * records of the trace. Each part is given the parts that it uses, and none knows the whole.
 */
#include "collector/recording/recording.h"

#include "collector/recording/coverage.h"
#include "collector/recording/listing.h"
#include "collector/recording/missing.h"
#include "collector/recording/server.h"
#include "common/base/clock.h"
#include "common/base/text.h"

static void start_record(const struct recording_request *request, struct trace_writer *writer,
			 const struct segment *segment)
{
	auto_free char *command = shell_join(request->command, countargv(request->command));

	record_begin(writer, clock_ns(CLOCK_REALTIME), (uint32_t)segment->id);
	record_string(writer, REFCNT_VERSION);
	record_string(writer, request->directory);
	record_string(writer, command);
	record_finish(writer, RECORD_RUN);
	record_string(writer, request->options);
	record_finish(writer, RECORD_COMMAND_OPTIONS);
	vec_for_each(glob, request->type_globs) {
		record_string(writer, *glob);
		record_finish(writer, RECORD_TYPE_GLOB);
	}
}

static void end_record(const struct server_parts *parts)
{
	const run_module_vec *modules = module_table_list(parts->modules);

	missing_report(parts->notes, parts->request, parts->types, modules);
	coverage_finish(parts->notes, parts->request, modules);
	record_write(parts->writer, RECORD_RUN_END, (uint32_t)parts->child->wait_status,
		     trace_writer_time_ns(parts->writer));
}

/* Adds the tables to PARTS, and serves with them until the run is over. */
static void command_serve(struct server_parts parts)
{
	const struct recording_request *request = parts.request;
	struct trace_writer *writer = parts.writer;
	struct segment *segment = parts.segment;

	parts.notes = notes_new(writer);
	parts.types = type_table_new(request->spec, segment->channel, writer, parts.notes);
	parts.modules = module_table_new(request, segment, writer, parts.notes, parts.types);
	parts.execs = exec_table_new(segment, parts.notes, request->directory);
	parts.saver = event_saver_new(segment, writer, parts.stepper);
	parts.processes = process_table_new(segment, writer, parts.notes, parts.execs, parts.saver,
					    parts.child);
	server_run(&parts);
	if (writer->has_started)
		end_record(&parts);
	if (writer->has_started && request->should_list)
		listing_print(request->spec, parts.types);
	process_table_free(parts.processes);
	event_saver_free(parts.saver);
	exec_table_free(parts.execs);
	module_table_free(parts.modules);
	type_table_free(parts.types);
	notes_free(parts.notes);
}

struct recording_result recording_run(const struct recording_request *request,
				      const char *trace_path)
{
	struct trace_writer writer;
	struct segment segment;
	struct child child = { 0 };
	struct stepper *stepper = NULL;
	int failure = EXIT_OWN_FAILURE;

	if (!trace_writer_open(&writer, trace_path) &&
	    !segment_open(&segment, request->agent_path) &&
	    (!request->break_at ||
	     (stepper = stepper_open(request->break_at, &segment, &writer)))) {
		start_record(request, &writer, &segment);
		failure = child_launch(&child, request, &segment);
	}
	if (!failure)
		command_serve((struct server_parts){ request, &writer, &segment, &child,
						     .stepper = stepper });
	stepper_close(stepper);
	trace_writer_close(&writer);
	return (struct recording_result){ failure, child.wait_status, writer.has_started };
}
