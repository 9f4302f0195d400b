/* Follows each traced process from its hello to its end, and writes its events to the trace. */
#include <errno.h>
#include <sys/wait.h>

#include "collector/protocol/chunk.h"
#include "collector/recording/proc.h"
#include "collector/recording/run.h"
#include "common/base/text.h"

enum {
	MAX_STREAMS = 1 << 20
};

static char *arguments_quote(const struct hello_message *hello)
{
	size_t size = MIN(hello->arguments_size, sizeof(hello->arguments));
	auto_free char *copy = xmemdup(hello->arguments, size, size + 1);
	auto_vec string_vec words = { 0 };

	for (char *word = copy; word < copy + size; word += strlen(word) + 1)
		vec_push(&words, word);
	return shell_join(words.items, words.count);
}

static struct run_process *living_find(const struct run *run, uint32_t pid)
{
	vec_for_each(process, &run->living)
		if ((*process)->pid == pid && (*process)->is_local && !(*process)->was_dead)
			return *process;
	return NULL;
}

/* Ends the image that has made way for this one, and returns the new one's parent. */
static struct run_process *exec_parent(struct run *run, const struct hello_message *hello,
				       uint32_t pid)
{
	struct run_process *before = living_find(run, pid);

	if (before)
		process_end(run, before, ENDING_EXEC);

	uint32_t announcer = exec_finish(run, hello->sender);

	return map_find_pointer(&run->processes, announcer) ?: before ?: living_find(run, hello->sender.foreign_namespace ? 0 : hello->parent_pid);
}

static void process_inherit(struct run *run, struct run_process *process,
			    const struct run_process *parent)
{
	process->is_tracking = parent->is_tracking;
	process->has_own_code = parent->has_own_code;
	vec_append(&process->loaded, parent->loaded.items, parent->loaded.count);
	vec_append(&process->ever_loaded, parent->ever_loaded.items, parent->ever_loaded.count);
	vec_for_each(module, &process->ever_loaded)
		record_write(&run->output, RECORD_LOAD, process->id, *module);
}

void process_hello(struct run *run, uint32_t serial, const struct hello_message *hello)
{
	if (!serial || map_find(&run->processes, serial))
		return;
	trace_writer_start(&run->output);

	bool is_forked = hello->forked_from;
	uint32_t pid = proc_pid(hello->sender);
	const struct run_process *parent =
		is_forked ? map_find_pointer(&run->processes, hello->forked_from)
			  : exec_parent(run, hello, pid);
	struct run_process *process = XNEW(struct run_process);

	*process = (struct run_process){
		.id = ++run->process_count,
		.serial = serial,
		.slot = hello->slot % MAX_SLOTS,
		.pid = pid ?: hello->sender.pid,
		.command = is_forked && parent ? xstrdup(parent->command) : arguments_quote(hello),
	};

	long pidfd = pid ? sys(pidfd_open, pid, 0) : -EPERM;

	process->pidfd = pidfd < 0 ? -1 : (int)pidfd;
	process->is_local = pid;
	process->was_dead = pidfd == -ESRCH;
	map_findnew(&run->processes, serial)->pointer = process;
	vec_push(&run->living, process);
	record_begin(&run->output, process->pid, parent ? parent->id : 0, is_forked,
		     clock_ns(CLOCK_MONOTONIC) - run->output.start_ns);
	record_string(&run->output, process->command);
	record_finish(&run->output, RECORD_PROCESS);
	if (is_forked && parent)
		process_inherit(run, process, parent);
	if ((pid_t)pid == run->child)
		run->command_process = process;
	if (run->stepper)
		stepper_meet(run, process, parent);
	/* From here on the file is a trace, whatever becomes of the run. */
	if (process->id == 1)
		trace_writer_flush(&run->output);
}

bool process_is_gone(const struct run_process *process)
{
	return process->was_dead ||
	       (process->is_local && kill((pid_t)process->pid, 0) && errno == ESRCH);
}

struct block events_since(const struct run *run, uint32_t chunk, struct written_part *part)
{
	const struct chunk_header *header = &run->channel->headers[chunk];
	const struct events_chunk *events = run_chunk(run, chunk);
	const struct written_part before = *part;
	uint32_t rows = header->rows;
	/* Read after the rows, so that it covers all that they use. */
	uint32_t definitions_size = header->definitions_size;

	part->rows = MAX(MIN(rows, BLOCK_MAX_ROWS), before.rows);
	part->definitions_size =
		MAX(MIN(definitions_size, BLOCK_MAX_DEFINITIONS), before.definitions_size);
	return (struct block){ events->rows + before.rows,
			       events->definitions + before.definitions_size,
			       part->rows - before.rows,
			       part->definitions_size - before.definitions_size };
}

void events_save(struct run *run, struct run_process *process, uint32_t chunk, bool is_sealed)
{
	const struct chunk_header *header = &run->channel->headers[chunk];
	const struct events_chunk *events = run_chunk(run, chunk);
	uint32_t stream = header->stream % MAX_STREAMS, packed_size = header->packed_size;
	struct block block = events_since(run, chunk, &run->written[chunk]);
	bool is_whole = block.rows == events->rows && block.definitions == events->definitions;

	if (is_sealed)
		run->written[chunk] = (struct written_part){ 0 };
	if (is_sealed && run->stepper && run->channel->is_stepping)
		stepper_follow(run, process, chunk);
	if (!block.row_count && !block.definitions_size)
		return;
	vec_resize(&process->streams, MAX(process->streams.count, stream + 1));

	struct stream_position *position = &process->streams.items[stream];
	struct frame_header frame = { .process = process->id,
				      .stream = stream,
				      .sequence = position->sequence++,
				      .first_stamp = block.row_count ? block.rows[0].stamp
								     : position->last_stamp };

	position->last_stamp = frame.first_stamp;
	process->frames++;
	if (is_sealed && is_whole && packed_size && packed_size <= BLOCK_MAX_PACKED)
		trace_writer_packed_events(&run->output, frame, events->packed, packed_size);
	else
		trace_writer_events(&run->output, frame, &block);
}

/* What was posted has been handled, so each stream has one chunk left at most. */
static void chunks_reclaim(struct run *run, struct run_process *process)
{
	for (uint32_t word = 0; word < run->chunk_count / 64; word++) {
		for (uint64_t bits = run->channel->claimed[word]; bits; bits &= bits - 1) {
			uint32_t chunk = word * 64 + __builtin_ctzll(bits);
			const struct chunk_header *header = &run->channel->headers[chunk];

			if (header->process != process->serial)
				continue;
			if (header->message == MESSAGE_EVENTS)
				events_save(run, process, chunk, true);
			bitmap_clear(run->channel->posted, chunk);
			channel_release(run->channel, chunk);
		}
	}
}

static bool has_announced_exec(const struct run *run, const struct run_process *process)
{
	vec_for_each(exec, &run->execs)
		if (exec->pid == process->pid && exec->parent == process->serial)
			return true;
	return false;
}

void process_end(struct run *run, struct run_process *process, enum ending fallback)
{
	struct process_slot *slot = &run->channel->slots[process->slot];
	enum ending ending = slot->ending == ENDING_EXIT || slot->ending == ENDING_CRASH
				     ? slot->ending
				     : fallback;
	int status = slot->status;

	if (slot->has_withdrawn)
		run_gap(run, process, GAP_PROCESS, true,
			"a process was not traced to its end: it installed a seccomp filter that could kill it for the agent's system calls");
	if (!slot->ending && has_announced_exec(run, process))
		ending = ENDING_EXEC;
	if (ending == ENDING_CRASH && process == run->command_process && run->has_child_ended) {
		status = WIFSIGNALED(run->wait_status) ? -WTERMSIG(run->wait_status)
						       : WEXITSTATUS(run->wait_status);
		/* LeakSanitizer, for one, ends an exit by a system call of its own. */
		if (!status || (status > 0 && slot->has_called_exit))
			ending = ENDING_EXIT;
	}
	/* A process that still runs keeps writing to its chunks and its slot. */
	if (fallback != ENDING_RUNNING)
		chunks_reclaim(run, process);
	record_write(&run->output, RECORD_PROCESS_END, process->id, ending, zigzag(status),
		     process->frames, slot->lost_events, slot->stamp,
		     (slot->has_called_exit ? EXIT_RAN_HANDLERS : 0) |
			     (slot->has_left_child ? EXIT_LEFT_CHILD : 0));
	if (fallback != ENDING_RUNNING) {
		memset(slot, 0, sizeof(*slot));
		bitmap_clear(run->channel->slots_used, process->slot);
	}
	process->has_ended = true;
	cleanup_close(&process->pidfd);
	vec_fini(&process->streams);

	size_t kept = 0;

	vec_for_each(living, &run->living)
		if (*living != process)
			run->living.items[kept++] = *living;
	run->living.count = kept;
}
