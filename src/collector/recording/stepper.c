/*
 * A report names an object by its type and the order of its birth, as in thread#2. No address or
 * stack says which object that is, so this file follows lifecycles while the program runs, with the
 * tracker that the analyzer uses. Under --break thread#2:5:
 *
 *	1. A thread commits a row, sends MESSAGE_STEP and waits.
 *	2. The stepper feeds the new rows to the tracker, which reports events on objects.
 *	3. For any event but the fifth of thread#2, the answer is to go on.
 *	4. For that one it is a signal to raise: SIGTRAP under a debugger, or else SIGSTOP.
 *
 * After that the agents ask no more. The tracker needs the trace's types and modules, so the
 * stepper reads each record as it is written.
 */
#include "collector/recording/stepper.h"

#include <fnmatch.h>
#include <signal.h>

#include "collector/recording/proc.h"
#include "common/binary/vtable.h"
#include "common/lifecycle/tracker.h"
#include "common/trace/trace_records.h"

/* The lifecycles of one process. */
struct followed {
	struct tracker tracker;
	struct lifecycle lifecycle;
	VEC(struct stream) streams;
};

struct stepper {
	const struct segment *segment;
	struct trace_writer *writer;
	char *class;
	unsigned long serial, event, process; /* process 0 is any */
	struct trace *trace;
	struct lifecycle_sink sink;
	struct map followed; /* by process */
	struct followed *current;
	/* The number that each process would have in a run without a debugger, by its id. */
	struct map numbers;
	uint32_t last_number;
	struct {
		uint64_t ticket;
		struct chunk_position position;
	} seen[MAX_CHUNKS];
	bool is_due; /* the rows just read include the event */
	bool has_stopped;
};

static void on_event(void *context, struct object *object, const struct event *event)
{
	struct stepper *stepper = context;

	(void)event;
	stepper->is_due |= ++object->user == stepper->event && object->serial == stepper->serial &&
			   !strcmp(stepper->current->lifecycle.classes.items[object->class].name,
				   stepper->class);
}

static char *on_vtable(void *context, uint32_t module, uint64_t vaddr)
{
	const struct stepper *stepper = context;
	struct binary *binary = binary_open(stepper->trace->modules.items[module].path, NULL);
	char *class = binary ? binary_vtable_class(binary, vaddr) : NULL;

	binary_close(binary);
	return class;
}

static void on_record(void *context, const uint8_t *record, size_t size)
{
	trace_read_records(((struct stepper *)context)->trace, record, size);
}

static bool number_take(const char **at, char sign, unsigned long *number)
{
	char *end;

	if (**at != sign)
		return true;
	*number = strtoul(*at + 1, &end, 10);
	*at = end;
	return *number;
}

struct stepper *stepper_open(const char *text, const struct segment *segment,
			     struct trace_writer *writer)
{
	const char *at = strrchr(text, '#');
	auto_free struct stepper *stepper = XCNEW(struct stepper);

	auto_free char *class = xstrndup(text, at ? at - text : 0);

	stepper->event = 1;
	if (!*class || !number_take(&at, '#', &stepper->serial) ||
	    !number_take(&at, '@', &stepper->process) || !number_take(&at, ':', &stepper->event) ||
	    *at) {
		warn_user(
			"--break takes an object and one of its events, as refcnt-analyze history numbers them: thread#2:5, not '%s'",
			text);
		return NULL;
	}
	stepper->segment = segment;
	stepper->writer = writer;
	stepper->class = take(class);
	stepper->trace = trace_new("");
	stepper->sink = (struct lifecycle_sink){ .context = stepper,
						 .event = on_event,
						 .vtable_class = on_vtable };
	writer->observe = on_record;
	writer->context = stepper;
	segment->channel->is_stepping = true;
	return take(stepper);
}

static struct followed *followed_findnew(struct stepper *stepper, uint32_t process)
{
	struct map_entry *entry = map_findnew(&stepper->followed, process);
	struct followed *followed = entry->pointer;

	if (!followed) {
		followed = entry->pointer = XCNEW(struct followed);
		followed->lifecycle =
			(struct lifecycle){ .trace = stepper->trace,
					    .conduct = XCNEWVEC(struct type_conduct, MAX_TYPES) };
		tracker_init(&followed->tracker, &followed->lifecycle, &stepper->sink, process);
	}
	return followed;
}

static uint32_t number_of(const struct stepper *stepper, const struct run_process *process)
{
	return process ? map_find(&stepper->numbers, process->id) : 0;
}

static bool is_debugger(const struct run_process *process)
{
	auto_free char *program = xstrndup(process->command, strcspn(process->command, " "));

	return !fnmatch("?(*-)@(gdb|gdbserver|lldb)?(-*)", lbasename(program), FNM_EXTMATCH);
}

/*
 * A debugger and its helpers get no number. It starts the program through `$SHELL -c 'exec ...'`,
 * which gets none either, and each `run` begins again from 1.
 */
void stepper_add_process(struct stepper *stepper, const struct run_process *process,
			 const struct run_process *parent)
{
	if (is_debugger(process))
		return;
	if (parent && !number_of(stepper, parent)) {
		if (!proc_is_being_debugged(process->pid) || strstr(process->command, " -c 'exec "))
			return;
		map_fini(&stepper->numbers);
		stepper->last_number = 0;
		stepper->segment->channel->is_stepping = true;
	}
	map_findnew(&stepper->numbers, process->id)->value = ++stepper->last_number;
}

void stepper_follow(struct stepper *stepper, const struct run_process *process, uint32_t chunk)
{
	struct followed *followed = stepper->current = followed_findnew(stepper, process->id);
	struct chunk_position *seen = &stepper->seen[chunk].position;
	uint32_t number = stepper->segment->channel->headers[chunk].stream % MAX_CHUNKS;

	if (stepper->seen[chunk].ticket != stepper->segment->channel->headers[chunk].ticket)
		*seen = (struct chunk_position){ 0 };
	stepper->seen[chunk].ticket = stepper->segment->channel->headers[chunk].ticket;
	vec_resize(&followed->streams, MAX(followed->streams.count, number + 1));

	struct block block = segment_read_events(stepper->segment, chunk, seen);
	struct stream *stream = &followed->streams.items[number];

	stream_define(stream, stepper->trace, process->id, block.definitions,
		      block.definitions_size);
	for (uint32_t i = 0; i < block.row_count; i++) {
		struct row row = block.rows[i];

		if (row.site < stream->sites.count + SITE_FIRST)
			tracker_feed(&followed->tracker, stream, &row, 1);
	}
}

void stepper_answer(struct stepper *stepper, const struct run_process *process,
		    struct step_message *step)
{
	uint32_t number = number_of(stepper, process);

	stepper->is_due = false;
	stepper_follow(stepper, process, step->chunk % stepper->segment->chunk_count);
	if (!stepper->is_due || !number || (stepper->process && stepper->process != number))
		return;
	stepper->has_stopped = true;
	stepper->segment->channel->is_stepping = false;
	step->signal = proc_is_being_debugged(process->pid) ? SIGTRAP : SIGSTOP;
	if (step->signal == SIGTRAP)
		warn_user("this is event %lu of %s#%lu", stepper->event, stepper->class,
			  stepper->serial);
	else
		warn_user(
			"stopped at event %lu of %s#%lu; attach with `gdb -p %u`, or go on with `kill -CONT %u`",
			stepper->event, stepper->class, stepper->serial, process->pid,
			process->pid);
}

void stepper_close(struct stepper *stepper)
{
	if (stepper && stepper->writer->has_started && !stepper->has_stopped)
		warn_user("--break: the run had no event %lu of %s#%lu", stepper->event,
			  stepper->class, stepper->serial);
}
