/*
 * One thread serves every agent. It sleeps on the channel's doorbell, and each pass does up to
 * three things:
 *
 *	always			handles the posted chunks, in the order in which they were claimed
 *	every 50 ms, or SIGCHLD	finds the processes that have died, and records their end
 *	every 500 ms		saves the rows of chunks that are still open, and flushes the file
 *
 * The third lets a trace be read while it is being recorded. Order matters in the last two, because
 * agents keep posting meanwhile. Both first list what they will work on, then handle what has been
 * posted, and only then act on the list. Say that a thread fills chunk A, posts it, goes on in
 * chunk B, and is killed. Once the death has been seen, A is sure to be posted, so A is written
 * before B.
 *
 * When the command has ended, the loop waits a while for the processes that outlive it, such as a
 * daemon that it started. Any that still runs after that is recorded as running.
 */
#include "collector/recording/server.h"

#include <signal.h>

#include "collector/protocol/chunk.h"
#include "collector/recording/checkpoint.h"
#include "collector/recording/coverage.h"
#include "collector/recording/exits.h"
#include "collector/recording/loads.h"
#include "collector/recording/proc.h"
#include "collector/recording/signals.h"

enum {
	TICK_NS = 50000000,
	SAVE_EVERY_NS = 500000000,
	FIRST_LINGER_TICK_NS = 500000,
};

struct server {
	const struct server_parts *parts;
	u32_vec checkpoints;  /* chunks whose answer waits until the trace is up to date */
	bool tracks_own_code; /* some process has the user's code and something to track */
};

static void on_hello(const struct server_parts *parts, uint32_t serial,
		     const struct hello_message *hello)
{
	const struct run_process *parent;
	const struct run_process *process =
		process_table_add(parts->processes, serial, hello, &parent);

	if (process && parts->stepper)
		stepper_add_process(parts->stepper, process, parent);
}

static void on_modules(struct server *server, struct run_process *process,
		       struct modules_message *message)
{
	const struct server_parts *parts = server->parts;

	loads_read(parts->modules, parts->writer, process, message);
	coverage_note_process(parts->notes, parts->request, process);
	server->tracks_own_code |= process->is_tracking && process->has_own_code;
	/* Nothing of the program has run yet, and with --list nothing will. */
	if (parts->request->should_list)
		kill(parts->child->pid, SIGKILL);
	else
		loads_answer(parts->modules, process, message);
}

static void on_exec(const struct server_parts *parts, uint32_t chunk)
{
	const struct exec_message *exec = segment_chunk(parts->segment, chunk);
	const struct run_process *parent = process_table_find(parts->processes, exec->parent);

	exec_table_announce(parts->execs, chunk, parent ? parent->id : 0);
}

static void chunk_handle(struct server *server, uint32_t chunk)
{
	const struct server_parts *parts = server->parts;
	struct channel *channel = parts->segment->channel;
	uint32_t serial = channel->headers[chunk].process,
		 message = channel->headers[chunk].message;
	struct run_process *process = process_table_find(parts->processes, serial);
	void *data = segment_chunk(parts->segment, chunk);

	if (process && process->has_ended)
		process = NULL;
	if (message == MESSAGE_EVENTS && process)
		events_save_finished(parts->saver, process, chunk);
	else if (message == MESSAGE_HELLO)
		on_hello(parts, serial, data);
	else if (message == MESSAGE_PATCH_FAILED && process)
		loads_note_failure(parts->notes, parts->modules, process, data);
	else if (message == MESSAGE_EXEC_FAILED)
		exec_table_cancel(parts->execs, chunk);
	else if (message == MESSAGE_MODULES && process)
		on_modules(server, process, data);
	else if (message == MESSAGE_EXEC)
		on_exec(parts, chunk);
	else if (message == MESSAGE_THREADS && process)
		proc_threads_answer(process->pid, data);
	else if (message == MESSAGE_EXIT)
		exit_serve(parts->segment, parts->writer, parts->types, process, chunk);
	else if (message == MESSAGE_STEP && process && parts->stepper)
		stepper_answer(parts->stepper, process, data);
	else if (message == MESSAGE_CHECKPOINT)
		checkpoint_record(channel, parts->writer, process_table_living(parts->processes),
				  data);

	if (message == MESSAGE_CHECKPOINT)
		vec_push(&server->checkpoints, chunk);
	else if (message_has_answer(message))
		chunk_answer(channel, chunk);
	else
		channel_release(channel, chunk);
}

/* Returns whether anything had been posted. */
static bool posted_handle(struct server *server)
{
	const struct segment *segment = server->parts->segment;
	auto_vec posting_vec postings = segment_take_posted(segment);

	/* A hello ends the image before it, which frees that one's chunks for other uses. */
	vec_for_each(posting, &postings)
		if (segment->channel->headers[posting->chunk].ticket == posting->ticket)
			chunk_handle(server, posting->chunk);
	return postings.count;
}

static void open_chunks_save(struct server *server)
{
	const struct server_parts *parts = server->parts;
	struct channel *channel = parts->segment->channel;
	auto_vec u32_vec checkpoints = server->checkpoints;

	server->checkpoints = (u32_vec){ 0 };
	/* Rows with one stamp must not span two frames, so later rows must take a new stamp. */
	vec_for_each(process, process_table_living(parts->processes))
		channel->slots[(*process)->slot].cuts++;

	auto_vec posting_vec open = segment_list_claimed(parts->segment);

	posted_handle(server);
	vec_for_each(each, &open) {
		const struct chunk_header *header = &channel->headers[each->chunk];
		struct run_process *process =
			header->rows ? process_table_find(parts->processes, header->process) : NULL;

		if (process && header->message == MESSAGE_EVENTS && header->ticket == each->ticket)
			events_save_open(parts->saver, process, each->chunk);
	}
	trace_writer_flush(parts->writer);
	vec_for_each(chunk, &checkpoints)
		chunk_answer(channel, *chunk);
}

static void deaths_record(struct server *server)
{
	const struct server_parts *parts = server->parts;
	auto_vec run_process_vec dead = process_table_find_dead(parts->processes);

	child_poll(parts->child);
	posted_handle(server);
	/* Of two that have died since the last look, the younger is taken to have died first. */
	vec_for_each(process, &dead)
		if (!(*process)->has_ended)
			process_table_end(parts->processes, *process, ENDING_CRASH);
	exec_table_expire(parts->execs);
}

/*
 * Every process that could still record has the channel attached, or is in the middle of an exec.
 */
static size_t running_count(const struct server_parts *parts)
{
	return segment_user_count(parts->segment) + exec_table_count_awaited(parts->execs);
}

/*
 * Whether reports would show the process. They leave out the system's tools if the user's code ran.
 */
static bool is_reported(const struct server *server, const struct run_process *process)
{
	return process && process->is_tracking &&
	       (process->has_own_code || !server->tracks_own_code);
}

/* Whether reports would show any of the RUNNING processes, so that stopping now loses events. */
static bool is_any_reported(const struct server *server, size_t running)
{
	const struct process_table *processes = server->parts->processes;
	const run_process_vec *living = process_table_living(processes);

	vec_for_each(process, living)
		if (is_reported(server, *process))
			return true;
	/*
	 * A forked child is unknown until its first event, and is taken for one of the command's.
	 */
	return running > living->count && is_reported(server, process_table_command(processes));
}

/* Agents count in the channel what they could send no message about. */
static void agent_losses_note(struct notes *notes, const struct segment *segment)
{
	const struct channel *channel = segment->channel;

	if (channel->untraced_processes)
		note_gap(notes, 0, GAP_PROCESS, true,
			 "%u processes were not traced: more than %u were running at once",
			 channel->untraced_processes, segment->chunk_count);
	if (channel->late_processes)
		note_gap(
			notes, 0, GAP_PROCESS, true,
			"libraries' constructors ran before the agent in %u processes: another library is linked with -z initfirst",
			channel->late_processes);
	if (channel->unseen_forks)
		note_gap(
			notes, 0, GAP_PROCESS, true,
			"recording stopped in a process that forked without fork(): this system refuses madvise(MADV_WIPEONFORK), by which the agent would notice");
}

/* RUNNING processes have outlived the command, and are waited for no longer. */
static void server_finish(struct server *server, size_t running)
{
	const struct server_parts *parts = server->parts;
	const run_process_vec *living = process_table_living(parts->processes);

	deaths_record(server);
	open_chunks_save(server);
	vec_fini(&server->checkpoints);

	bool is_cut_short = running && is_any_reported(server, running);

	while (living->count)
		process_table_end(parts->processes, living->items[0],
				  running ? ENDING_RUNNING : ENDING_CRASH);
	segment_close(parts->segment);
	if (!parts->writer->has_started)
		return;
	exec_table_finish(parts->execs);
	if (running)
		note_gap(
			parts->notes, 0, GAP_PROCESS, is_cut_short,
			"%zu process%s outlived the command, and recording stopped there; --wait SECONDS waits longer",
			running, running == 1 ? "" : "es");
	agent_losses_note(parts->notes, parts->segment);
}

void server_run(const struct server_parts *parts)
{
	struct server server = { parts };
	_Atomic uint32_t *doorbell = &parts->segment->channel->doorbell;
	uint64_t looked_ns = 0, saved_ns = 0, ended_ns = 0;

	for (;;) {
		uint32_t rings = *doorbell;
		bool was_busy = posted_handle(&server);
		uint64_t now_ns = trace_writer_time_ns(parts->writer), sleep_ns = TICK_NS;

		if (parts->child->has_ended || signals_take_sigchld() ||
		    now_ns - looked_ns > TICK_NS) {
			deaths_record(&server);
			looked_ns = now_ns;
		}
		if (server.checkpoints.count || now_ns - saved_ns > SAVE_EVERY_NS) {
			open_chunks_save(&server);
			saved_ns = now_ns;
		}
		if (parts->child->has_ended) {
			size_t running = running_count(parts);

			ended_ns = ended_ns ?: now_ns;
			if (!running && posted_handle(&server))
				continue;
			if (!running || signals_were_interrupted() ||
			    (double)(now_ns - ended_ns) >= parts->request->wait_seconds * 1e9) {
				server_finish(&server, running);
				return;
			}
			/* Their ends ring no bell, and most come soon: look often at first. */
			sleep_ns = MIN(FIRST_LINGER_TICK_NS + (now_ns - ended_ns) / 8, TICK_NS);
		}
		if (!was_busy)
			sys(futex, doorbell, FUTEX_WAIT, rings,
			    &(struct timespec){ .tv_nsec = (long)sleep_ns });
	}
}
