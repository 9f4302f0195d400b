/*
 * The trace counts process images: a fork begins one, and an exec ends one and begins another. An
 * image introduces itself with a hello. After an exec it does so at once, but a forked child only
 * when it first has something to say, so the many that just exec or exit never appear.
 *
 *	sh -c './test; true'
 *
 *	hello from pid 10		image 1, sh
 *	pid 11 announces an exec	sh's forked child, which has said no hello
 *	hello from pid 11		image 2, ./test; the announcement makes image 1 its parent
 *	pid 11's pidfd is readable	image 2 has ended
 *
 * No message marks an end, since a process that is killed could send none. The agent leaves its
 * status in the process's slot in the channel if it can, and refcnt-collect reads the slot when the
 * kernel says that the process is dead. A slot with no ending in it means an exec or a crash.
 */
#include "collector/recording/processes.h"

#include <errno.h>
#include <poll.h>
#include <sys/wait.h>

#include "collector/protocol/sys.h"
#include "collector/recording/proc.h"
#include "common/base/map.h"
#include "common/base/text.h"

struct process_table {
	const struct segment *segment;
	struct trace_writer *writer;
	struct notes *notes;
	struct exec_table *execs;
	struct event_saver *saver;
	const struct child *child;
	struct map by_serial; /* every process, ended or not */
	run_process_vec living;
	const struct run_process *command;
	uint32_t count;
};

struct process_table *process_table_new(const struct segment *segment, struct trace_writer *writer,
					struct notes *notes, struct exec_table *execs,
					struct event_saver *saver, const struct child *child)
{
	struct process_table *table = XNEW(struct process_table);

	*table = (struct process_table){ segment, writer, notes, execs, saver, child };
	return table;
}

void process_table_free(struct process_table *table)
{
	if (!table)
		return;
	map_for_each(entry, &table->by_serial) {
		struct run_process *process = entry->pointer;

		free(process->command);
		vec_fini(&process->loaded);
		vec_fini(&process->ever_loaded);
		free(process);
	}
	map_fini(&table->by_serial);
	vec_fini(&table->living);
	free(table);
}

static char *arguments_quote(const struct hello_message *hello)
{
	size_t size = MIN(hello->arguments_size, sizeof(hello->arguments));
	auto_free char *copy = xmemdup(hello->arguments, size, size + 1);
	auto_vec string_vec words = { 0 };

	for (char *word = copy; word < copy + size; word += strlen(word) + 1)
		vec_push(&words, word);
	return shell_join(words.items, words.count);
}

static struct run_process *living_find(const struct process_table *table, uint32_t pid)
{
	vec_for_each(process, &table->living)
		if ((*process)->pid == pid && (*process)->is_local && !(*process)->was_dead)
			return *process;
	return NULL;
}

/* Ends the image that has made way for this one, and returns the new one's parent. */
static struct run_process *exec_parent(struct process_table *table,
				       const struct hello_message *hello, uint32_t pid)
{
	struct run_process *before = living_find(table, pid);

	if (before)
		process_table_end(table, before, ENDING_EXEC);

	uint32_t announcer = exec_table_complete(table->execs, hello->sender);

	struct run_process *parent = process_table_find(table, announcer) ?: before;

	/* An exec that no agent saw was made by a child of the process with the parent's pid. */
	if (!parent && !hello->sender.foreign_namespace)
		parent = living_find(table, hello->parent_pid);
	return parent;
}

static void process_inherit(struct process_table *table, struct run_process *process,
			    const struct run_process *parent)
{
	process->is_tracking = parent->is_tracking;
	process->has_own_code = parent->has_own_code;
	vec_append(&process->loaded, parent->loaded.items, parent->loaded.count);
	vec_append(&process->ever_loaded, parent->ever_loaded.items, parent->ever_loaded.count);
	vec_for_each(module, &process->ever_loaded)
		record_write(table->writer, RECORD_LOAD, process->id, *module);
}

struct run_process *process_table_add(struct process_table *table, uint32_t serial,
				      const struct hello_message *hello,
				      const struct run_process **parent_found)
{
	if (!serial || map_find(&table->by_serial, serial))
		return NULL;
	trace_writer_start(table->writer);

	bool is_forked = hello->forked_from;
	uint32_t pid = proc_pid(hello->sender);
	const struct run_process *parent =
		is_forked ? map_find_pointer(&table->by_serial, hello->forked_from)
			  : exec_parent(table, hello, pid);
	struct run_process *process = XNEW(struct run_process);

	*process = (struct run_process){
		.id = ++table->count,
		.serial = serial,
		.slot = hello->slot % MAX_SLOTS,
		.pid = pid ?: hello->sender.pid,
		.command = is_forked && parent ? xstrdup(parent->command) : arguments_quote(hello),
	};

	long pidfd = pid ? sys(pidfd_open, pid, 0) : -EPERM;

	process->pidfd = pidfd < 0 ? -1 : (int)pidfd;
	process->is_local = pid;
	process->was_dead = pidfd == -ESRCH;
	map_findnew(&table->by_serial, serial)->pointer = process;
	vec_push(&table->living, process);
	record_begin(table->writer, process->pid, parent ? parent->id : 0, is_forked,
		     trace_writer_time_ns(table->writer));
	record_string(table->writer, process->command);
	record_finish(table->writer, RECORD_PROCESS);
	if (is_forked && parent)
		process_inherit(table, process, parent);
	if ((pid_t)pid == table->child->pid)
		table->command = process;
	/* From here on the file is a trace, whatever becomes of the run. */
	if (process->id == 1)
		trace_writer_flush(table->writer);
	*parent_found = parent;
	return process;
}

struct run_process *process_table_find(const struct process_table *table, uint32_t serial)
{
	return map_find_pointer(&table->by_serial, serial);
}

const run_process_vec *process_table_living(const struct process_table *table)
{
	return &table->living;
}

const struct run_process *process_table_command(const struct process_table *table)
{
	return table->command;
}

/* For a process without a pidfd: whether it has ended and been waited for. */
static bool process_is_gone(const struct run_process *process)
{
	return process->was_dead || (process->is_local && !proc_is_alive(process->pid, -1));
}

run_process_vec process_table_find_dead(const struct process_table *table)
{
	auto_vec VEC(struct pollfd) polls = { 0 };
	run_process_vec dead = { 0 };

	vec_for_each(process, &table->living)
		vec_push(&polls, { .fd = (*process)->pidfd, .events = POLLIN });
	poll(polls.items, polls.count, 0);
	for (size_t i = polls.count; i--;) {
		struct run_process *process = table->living.items[i];

		if (process->pidfd < 0 ? process_is_gone(process) : polls.items[i].revents)
			vec_push(&dead, process);
	}
	return dead;
}

/* Saves and frees the chunks that a dead process had claimed: one for each stream at most. */
static void chunks_reclaim(struct process_table *table, struct run_process *process)
{
	struct channel *channel = table->segment->channel;
	auto_vec posting_vec claimed = segment_list_claimed(table->segment);

	vec_for_each(each, &claimed) {
		const struct chunk_header *header = &channel->headers[each->chunk];

		if (header->process != process->serial)
			continue;
		if (header->message == MESSAGE_EVENTS)
			events_save_finished(table->saver, process, each->chunk);
		bitmap_clear(channel->posted, each->chunk);
		channel_release(channel, each->chunk);
	}
}

void process_table_end(struct process_table *table, struct run_process *process,
		       enum ending fallback)
{
	struct process_slot *slot = &table->segment->channel->slots[process->slot];
	enum ending ending = slot->ending == ENDING_EXIT || slot->ending == ENDING_CRASH
				     ? slot->ending
				     : fallback;
	int status = slot->status;

	if (slot->has_withdrawn)
		note_gap(
			table->notes, process->id, GAP_PROCESS, true,
			"a process was not traced to its end: it installed a seccomp filter that could kill it for the agent's system calls");
	if (!slot->ending && exec_table_has(table->execs, process))
		ending = ENDING_EXEC;
	/* Only the command is a child of this process, so only its wait status is known. */
	if (ending == ENDING_CRASH && process == table->command && table->child->has_ended) {
		status = WIFSIGNALED(table->child->wait_status)
				 ? -WTERMSIG(table->child->wait_status)
				 : WEXITSTATUS(table->child->wait_status);
		/* LeakSanitizer, for one, ends an exit by a system call of its own. */
		if (!status || (status > 0 && slot->has_called_exit))
			ending = ENDING_EXIT;
	}
	/* A process that still runs keeps writing to its chunks and its slot. */
	if (fallback != ENDING_RUNNING)
		chunks_reclaim(table, process);
	record_write(table->writer, RECORD_PROCESS_END, process->id, ending, zigzag(status),
		     process->frames, slot->lost_events, slot->stamp,
		     (slot->has_called_exit ? EXIT_RAN_HANDLERS : 0) |
			     (slot->has_left_child ? EXIT_LEFT_CHILD : 0));
	if (fallback != ENDING_RUNNING) {
		memset(slot, 0, sizeof(*slot));
		bitmap_clear(table->segment->channel->slots_used, process->slot);
	}
	process->has_ended = true;
	cleanup_close(&process->pidfd);
	vec_fini(&process->streams);

	size_t kept = 0;

	vec_for_each(living, &table->living)
		if (*living != process)
			table->living.items[kept++] = *living;
	table->living.count = kept;
}
