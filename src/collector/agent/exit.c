/*
 * An exit reaches the agent twice.
 *
 * exit_begin runs when exit() is called, and gives other threads a moment to finish their work.
 *
 * exit_report runs at _exit, after every destructor. Recording stops, and any other thread that
 * reaches a probe sleeps there, so the counts in memory agree with the trace. The agent then lists
 * the objects that are left, and serves refcnt-collect's search for their holders:
 *
 *	the agent			refcnt-collect
 *	the first 1,536 objects	->
 *				<-	EXIT_LIST
 *	the other 20		->
 *				<-	EXIT_READ 0x5600a0000
 *	64 KiB from there	->
 *				<-	EXIT_DONE
 *
 * The agent does the reading because a policy may forbid ptrace and process_vm_readv to others. The
 * search itself runs outside, where a fault in it cannot change how the host ends.
 */
#include "collector/agent/exit.h"

#include <errno.h>
#include <sys/wait.h>

#include "collector/agent/heap_map.h"
#include "collector/agent/operand.h"
#include "collector/agent/process.h"
#include "collector/agent/runtime.h"
#include "collector/agent/signal_mask.h"
#include "collector/agent/stream.h"
#include "collector/agent/tags.h"

enum {
	PREFIX_ALIGNMENT = 16,
	SETTLE_TRIES = 500, /* a millisecond apart */
	AWAIT_TRIES = 100,  /* likewise */
};

/* How far the list has got, since it may take many messages. */
struct listing {
	const struct region *region;
	size_t cell;
	const struct tag_facts *tag;
};

/* Adds what the type system has registered for the object's class and its ancestors. */
static void survivor_measure(struct exit_survivor *survivor)
{
	const struct tag_facts *facts = tag_find(survivor->tag);

	for (int depth = 0; facts && depth < MAX_ANCESTORS;
	     depth++, facts = tag_find(facts->parent)) {
		survivor->size = survivor->size ?: facts->size;
		survivor->kept_bit = survivor->kept_bit ?: facts->kept_bit;
		survivor->prefix += (facts->prefix + PREFIX_ALIGNMENT - 1) & -PREFIX_ALIGNMENT;
	}
}

static bool survivor_describe(struct exit_survivor *survivor, uint64_t address, cell found)
{
	const struct probe_type *type = &agent.channel->types[found >> CELL_TYPE_SHIFT];
	uint64_t object = shadow_object_at(address, found);

	*survivor = (struct exit_survivor){ .object = object, .type = found >> CELL_TYPE_SHIFT };
	survivor->has_count = object_count(type, object, &survivor->count);
	if (survivor->has_count && survivor->count <= 0 && (found & CELL_STATE) != COUNT_LIVE)
		return false;
	survivor->tag = object_tag(type, object);
	survivor_measure(survivor);
	return true;
}

/* Looks only where this process has marked counts, so a forked child skips its parent's heap. */
static void survivors_list(struct exit_message *message, struct listing *listing)
{
	const uint32_t room = sizeof(message->survivors) / sizeof(*message->survivors);
	uint32_t count = 0;

	for (; listing->region; listing->region = listing->region->next, listing->cell = 0) {
		const struct region *region = listing->region;

		for (size_t at = listing->cell; at < REGION_CELLS; at++) {
			if (region->marked_by[at / CELLS_PER_STRIPE] != agent.serial) {
				at |= CELLS_PER_STRIPE - 1;
				continue;
			}

			enum count_state state = region->cells[at] & CELL_STATE;

			if (state == COUNT_NONE || state == COUNT_FREED)
				continue;
			count += survivor_describe(&message->survivors[count],
						   region->start + at * 8, region->cells[at]);
			if (count == room) {
				listing->cell = at + 1;
				message->count = count;
				return;
			}
		}
	}
	for (; listing->tag && count < room; listing->tag = listing->tag->older)
		message->survivors[count++] = (struct exit_survivor){ .tag = listing->tag->tag };
	message->count = count;
}

static void memory_copy(struct exit_message *message)
{
	uint64_t address = message->address & -PAGE;
	long pid = agent.process->pid;

	message->count = 0;
	for (size_t page = 0; page < READ_SIZE / PAGE; page++, address += PAGE) {
		const uint64_t to[2] = { (uint64_t)message->memory + page * PAGE, PAGE };
		const uint64_t from[2] = { address, PAGE };
		/* Other threads still run, and could unmap a page between a check and a copy. */
		long copied = sys(process_vm_readv, pid, to, 1, from, 1, 0);

		if (copied != PAGE && copied != -EFAULT && page_is_readable_now(address)) {
			memcpy((void *)to[0], (const void *)address, PAGE);
			copied = PAGE;
		}
		message->count |= (copied == PAGE) << page;
	}
}

/*
 * Waits for other threads to leave their probes, and lists the object of each one's last event. A
 * probe runs before its instruction, so the count in memory may not show that event yet.
 */
static void threads_settle(struct exit_message *message)
{
	const struct process *process = agent.process;
	int tries = 0;

	message->unsettled_count = 0;
	for (const volatile struct stream *stream = process->streams; stream;
	     stream = stream->next) {
		if (stream == thread_stream || sys(tgkill, process->pid, stream->thread, 0))
			continue;
		while (stream->busy_at && !stream->set_aside_at && tries++ < SETTLE_TRIES)
			sleep_one_ms();

		const struct events_chunk *chunk = stream->header ? stream->chunk : NULL;
		uint32_t rows = stream->rows;

		if (chunk && rows && message->unsettled_count < MAX_CHUNKS)
			message->unsettled[message->unsettled_count++] =
				chunk->rows[rows - 1].object;
	}
}

/* A thread-local variable lies at the same distance from the thread pointer in every thread. */
static void thread_pointers_list(struct exit_message *message)
{
	const struct process *process = agent.process;
	uint64_t own = thread_descriptor();
	uint32_t count = 0;

	message->thread_pointers[count++] = own;
	for (const struct stream *stream = process->streams; stream && count < MAX_CHUNKS;
	     stream = stream->next)
		if (!sys(tgkill, process->pid, stream->thread, 0))
			message->thread_pointers[count++] =
				(uint64_t)stream->owner + (own - (uint64_t)&thread_stream);
	message->thread_count = count;
}

static void commands_serve(void)
{
	struct channel *channel = agent.channel;
	struct listing listing = { .region = shadow_list, .tag = tag_newest };
	int chunk = chunk_claim(channel, MESSAGE_EXIT, agent.serial);

	if (chunk < 0)
		return;

	struct exit_message *message = chunk_data(channel, chunk);

	threads_settle(message);
	thread_pointers_list(message);
	/* The program is done with these objects, and may have unmapped them by any means. */
	shadow_forget_all_pages();
	survivors_list(message, &listing);

	bool has_survivors = message->count;

	while (has_survivors && chunk_ask(channel, chunk) && message->command != EXIT_DONE) {
		if (message->command == EXIT_LIST)
			survivors_list(message, &listing);
		else if (message->command == EXIT_READ_HEAP_MAP)
			message->count =
				heap_map_copy(message->address, message->memory) ? UINT32_MAX : 0;
		else
			memory_copy(message);
	}
	channel_release(channel, chunk);
}

/*
 * A worker often drops its reference just after it has woken the thread that exits. Waiting before
 * the exit handlers is no different, to the program, from being preempted there.
 */
static void threads_await(void)
{
	struct channel *channel = agent.channel;
	int chunk = chunk_claim(channel, MESSAGE_THREADS, agent.serial);

	if (chunk < 0)
		return;

	struct threads_message *message = chunk_data(channel, chunk);

	for (int tries = 0; tries < AWAIT_TRIES; tries++) {
		*message = (struct threads_message){ .sender = sys(gettid) };
		if (!chunk_ask(channel, chunk) || !message->is_other_running)
			break;
		sleep_one_ms();
	}
	channel_release(channel, chunk);
}

void exit_begin(void)
{
	struct process *process = agent.process;

	process->has_called_exit = true;
	if (!process_is_self() || process->state != PROCESS_RECORDING)
		return;
	process->slot->has_called_exit = true;
	if (process->last_stream > 1) {
		WITHOUT_SIGNALS;

		threads_await();
	}
}

/* Untraced, the thread would be dead by now. Running on, it would change counts unrecorded. */
void exit_yield(void)
{
	uint32_t exiting = agent.process->exiting_thread;

	if (!exiting || exiting == sys(gettid) || !process_is_self())
		return;
	signals_block();
	for (;;)
		sys(nanosleep, &(struct timespec){ .tv_sec = INT32_MAX }, 0);
}

void exit_report(int status)
{
	struct process *process = agent.process;
	uint32_t nobody = 0;

	if (!process_is_self())
		return;
	if (process->state != PROCESS_RECORDING ||
	    !atomic_compare_exchange_strong(&process->exiting_thread, &nobody, sys(gettid))) {
		exit_yield();
		return;
	}
	/* They stay blocked, since untraced a signal that came after _exit would have no effect. */
	signals_block();

	bool is_orderly = process->has_called_exit || !status;

	process_stop();
	process->slot->has_left_child = !sys(waitid, P_ALL, 0, 0, WEXITED | WNOHANG | WNOWAIT, 0);
	process->slot->status = status;
	process->slot->ending = is_orderly ? ENDING_EXIT : ENDING_CRASH;
	if (is_orderly && process->slot->stamp)
		commands_serve();
}
