/*
 * refcnt-collect's end of the channel. It sleeps on the doorbell, handles what was posted in the
 * order it was claimed, and now and then looks for the dead and saves rows that are still unposted,
 * so that a trace can be read while it is being recorded.
 */
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/wait.h>

#include "collector/protocol/chunk.h"
#include "collector/protocol/preload.h"
#include "collector/recording/proc.h"
#include "collector/recording/run.h"
#include "collector/scan/survivors.h"

enum {
	PLAN_ROOM = 512 << 20,
	LEAST_PLAN_ROOM = 16 << 20,
	TICK_NS = 50000000,
	SAVE_EVERY_NS = 500000000,
	LINGER_TICK_NS = 500000,
};

struct posting {
	uint64_t ticket;
	uint32_t chunk;
};

typedef VEC(struct posting) posting_vec;

void run_gap(struct run *run, const struct run_process *process, enum gap gap, bool is_loss,
	     const char *format, ...)
{
	va_list args;

	va_start(args, format);
	auto_free char *text = xvasprintf(format, args);
	va_end(args);

	if (!run_is_first(run, hash_string(text, RECORD_NOTE)))
		return;
	warn_user("%s", text);
	record_begin(&run->output, process ? process->id : 0, is_loss);
	record_string(&run->output, text);
	record_begin(&run->output, gap);
	record_finish(&run->output, RECORD_NOTE);
}

static size_t segment_size(const struct run *run)
{
	return run->chunks_offset + (size_t)run->chunk_count * CHUNK_SIZE;
}

/*
 * The channel costs address space, not memory. Under a limit on that it takes an eighth, half for
 * plans and half for chunks. Where the system allows no segment so large, it shrinks until it fits.
 */
static int segment_create(struct run *run)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_AS, &limit);
	run->channel_used = roundup(sizeof(struct channel), PAGE);
	for (size_t half = MIN(limit.rlim_cur / 16, (size_t)MAX_CHUNKS * CHUNK_SIZE);; half /= 2) {
		run->chunks_offset = run->channel_used + MIN(half / PAGE * PAGE, PLAN_ROOM);
		run->chunk_count = MAX(half / CHUNK_SIZE / 64 * 64, 64);
		run->channel_id = shmget(IPC_PRIVATE, segment_size(run), SHM_NORESERVE | 0600);
		if (run->channel_id >= 0)
			return 0;
		if (errno != EINVAL && errno != ENOSPC && errno != ENOMEM)
			return fail_errno(
				"this system refuses System V shared memory, through which the agent reports");
		if (half <= LEAST_PLAN_ROOM)
			return fail_errno(
				"cannot create %zu MiB of System V shared memory, which %s must allow",
				(segment_size(run) >> 20) + 1,
				errno == EINVAL	  ? "kernel.shmmax"
				: errno == ENOSPC ? "kernel.shmall and kernel.shmmni"
						  : "vm.overcommit_memory");
	}
}

int channel_open(struct run *run)
{
	pthread_mutexattr_t attributes;

	if (strpbrk(run->agent_path, ": ") ||
	    strlen(run->agent_path) >= sizeof(run->channel->agent_path))
		return fail(
			"the loader cannot preload %s: install refcnt in a short path without spaces or colons",
			run->agent_path);
	if (segment_create(run))
		return -1;

	struct channel *channel = shmat(run->channel_id, NULL, 0);

	if ((intptr_t)channel == -1)
		warn_errno("cannot attach System V shared memory");
	/* Linux lets a removed segment be attached until its last user has gone. */
	shmctl(run->channel_id, IPC_RMID, NULL);
	if ((intptr_t)channel == -1)
		return -1;
	/* The witness of signals must not count as a process that could still record. */
	madvise(channel, segment_size(run), MADV_DONTFORK);
	channel->magic = CHANNEL_MAGIC;
	channel->id = run->channel_id;
	channel->chunk_count = run->chunk_count;
	channel->chunks_offset = run->chunks_offset;
	channel->pid_namespace = proc_namespace("/proc/self/ns/pid");
	channel->ipc_namespace = proc_namespace("/proc/self/ns/ipc");
	channel->has_avx = __builtin_cpu_supports("avx");
	channel->is_stepping = run->stepper;
	channel->types[0].immortal_min = 1;
	snprintf(channel->variable, sizeof(channel->variable), CHANNEL_VARIABLE "=%d",
		 run->channel_id);
	snprintf(channel->agent_path, sizeof(channel->agent_path), "%s", run->agent_path);
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&channel->presence, &attributes);
	pthread_mutex_lock(&channel->presence);
	run->channel = channel;
	return 0;
}

uint64_t channel_publish(struct run *run, const byte_vec *bytes)
{
	uint64_t offset = run->channel_used;

	if (bytes->count > run->chunks_offset - offset)
		return 0;
	memcpy((char *)run->channel + offset, bytes->items, bytes->count);
	run->channel_used += roundup(bytes->count, 64);
	return offset;
}

static void exit_serve(struct run *run, const struct run_process *process, uint32_t chunk)
{
	struct exiting_process exiting = { .channel = run->channel,
					   .chunk = chunk,
					   .message = run_chunk(run, chunk),
					   .writer = &run->output };

	if (process) {
		exiting.id = process->id;
		exiting.pidfd = process->pidfd;
		vec_for_each(loaded, &process->loaded) {
			const struct run_module *module = loaded->module;

			vec_push(&exiting.modules,
				 { module->id, module->path, loaded->bias, module->plan.extent,
				   module->is_agent ? (struct vaddr_range){ 0 }
						    : module->plan.data });
		}
		vec_for_each(type, &run->types)
			vec_push(&exiting.types,
				 { type->layout, type->plan ? type->plan->size : 0,
				   type->spec ? type->spec->kept_bit : 0,
				   type->spec ? type->spec->leaf
					      : (struct condition){ .comparison = IF_ALWAYS } });
		survivors_record(&exiting);
	}
	exiting.message->command = EXIT_DONE;
	vec_fini(&exiting.modules);
	vec_fini(&exiting.types);
}

static void chunk_handle(struct run *run, uint32_t chunk)
{
	const struct chunk_header *header = &run->channel->headers[chunk];
	struct run_process *process = map_find_pointer(&run->processes, header->process);
	uint32_t message = header->message;
	void *data = run_chunk(run, chunk);

	if (process && process->has_ended)
		process = NULL;
	if (message == MESSAGE_EVENTS && process)
		events_save(run, process, chunk, true);
	else if (message == MESSAGE_HELLO)
		process_hello(run, header->process, data);
	else if (message == MESSAGE_PATCH_FAILED && process)
		patch_failed(run, process, data);
	else if (message == MESSAGE_EXEC_FAILED)
		exec_failed(run, chunk);
	else if (message == MESSAGE_MODULES && process)
		modules_answer(run, process, data);
	else if (message == MESSAGE_EXEC)
		exec_answer(run, chunk);
	else if (message == MESSAGE_THREADS && process)
		proc_threads_answer(process->pid, data);
	else if (message == MESSAGE_EXIT)
		exit_serve(run, process, chunk);
	else if (message == MESSAGE_STEP && process && run->stepper)
		stepper_answer(run, process, data);
	else if (message == MESSAGE_CHECKPOINT)
		checkpoint_record(run, data);
	if (message == MESSAGE_CHECKPOINT)
		vec_push(&run->checkpoints, chunk);
	else if (message >= MESSAGE_MODULES)
		chunk_answer(run->channel, chunk);
	else
		channel_release(run->channel, chunk);
}

static int posting_compare(const void *a, const void *b)
{
	return compare(((const struct posting *)a)->ticket, ((const struct posting *)b)->ticket);
}

static void postings_add(const struct run *run, uint32_t word, uint64_t bits, posting_vec *postings)
{
	for (; bits; bits &= bits - 1) {
		uint32_t chunk = word * 64 + __builtin_ctzll(bits);

		vec_push(postings, { run->channel->headers[chunk].ticket, chunk });
	}
}

/* Gathers until a pass finds nothing new: then whatever a sender posted earlier is there too. */
static bool posted_handle(struct run *run)
{
	auto_vec posting_vec postings = { 0 };
	size_t count;

	do {
		count = postings.count;
		for (uint32_t word = 0; word < run->chunk_count / 64; word++)
			if (run->channel->posted[word])
				postings_add(run, word,
					     atomic_exchange(&run->channel->posted[word], 0),
					     &postings);
	} while (postings.count > count && postings.count < 2UL * MAX_CHUNKS);
	vec_sort(&postings, posting_compare);
	vec_for_each(posting, &postings)
		if (run->channel->headers[posting->chunk].ticket == posting->ticket)
			chunk_handle(run, posting->chunk);
	return postings.count;
}

/* A chunk's predecessor was posted before it was claimed, so those are handled in between. */
static void open_chunks_save(struct run *run)
{
	auto_vec posting_vec open = { 0 };
	auto_vec u32_vec checkpoints = run->checkpoints;

	run->checkpoints = (u32_vec){ 0 };
	/* A reader takes a run for whole if it has any of it. */
	vec_for_each(process, &run->living)
		run->channel->slots[(*process)->slot].cuts++;
	for (uint32_t word = 0; word < run->chunk_count / 64; word++)
		postings_add(run, word, run->channel->claimed[word], &open);
	posted_handle(run);
	vec_sort(&open, posting_compare);
	vec_for_each(each, &open) {
		const struct chunk_header *header = &run->channel->headers[each->chunk];
		struct run_process *process =
			header->rows ? map_find_pointer(&run->processes, header->process) : NULL;

		if (process && header->message == MESSAGE_EVENTS && header->ticket == each->ticket)
			events_save(run, process, each->chunk, false);
	}
	trace_writer_flush(&run->output);
	vec_for_each(chunk, &checkpoints)
		chunk_answer(run->channel, *chunk);
}

static void dead_bury(struct run *run)
{
	auto_vec VEC(struct pollfd) polls = { 0 };
	auto_vec VEC(struct run_process *) watched = { 0 };

	vec_append(&watched, run->living.items, run->living.count);
	vec_for_each(process, &watched)
		vec_push(&polls, { .fd = (*process)->pidfd, .events = POLLIN });
	poll(polls.items, polls.count, 0);
	for (size_t i = 0; i < watched.count; i++)
		if (watched.items[i]->pidfd < 0)
			polls.items[i].revents = process_is_gone(watched.items[i]);
	if (!run->has_child_ended)
		run->has_child_ended =
			waitpid(run->child, &run->wait_status, WNOHANG) == run->child;
	posted_handle(run);
	/* Of two that have died since the last look, the younger is taken to have died first. */
	for (size_t i = watched.count; i--;)
		if (!watched.items[i]->has_ended && polls.items[i].revents)
			process_end(run, watched.items[i], ENDING_CRASH);
	execs_expire(run);
}

/*
 * Every process that could still record has the channel attached, or is in the middle of an exec.
 */
static size_t stragglers_count(const struct run *run)
{
	struct shmid_ds status = { .shm_nattch = 1 };
	size_t count = 0;

	shmctl(run->channel_id, IPC_STAT, &status);
	vec_for_each(exec, &run->execs)
		count += exec->expected && exec_is_alive(exec);
	return count + status.shm_nattch - 1;
}

/* Whether reports would show the process: it has something to track, and is no bystander. */
static bool is_subject(const struct run *run, const struct run_process *process)
{
	return process && process->is_tracking && (process->has_own_code || !run->tracks_own_code);
}

/* A forked child is unknown until its first event, and is taken for one of the command's. */
static bool stragglers_matter(const struct run *run, size_t stragglers)
{
	vec_for_each(process, &run->living)
		if (is_subject(run, *process))
			return true;
	return stragglers > run->living.count && is_subject(run, run->command_process);
}

static void run_finish(struct run *run, size_t stragglers)
{
	dead_bury(run);
	open_chunks_save(run);

	bool is_cut_short = stragglers && stragglers_matter(run, stragglers);

	while (run->living.count)
		process_end(run, run->living.items[0], stragglers ? ENDING_RUNNING : ENDING_CRASH);
	pthread_mutex_unlock(&run->channel->presence);
	if (!run->output.has_started)
		return;
	vec_for_each(exec, &run->execs)
		exec_abandon(run, exec);
	if (stragglers)
		run_gap(run, NULL, GAP_PROCESS, is_cut_short,
			"%zu process%s outlived the command, and recording stopped there; --wait SECONDS waits longer",
			stragglers, stragglers == 1 ? "" : "es");
	if (run->channel->untraced_processes)
		run_gap(run, NULL, GAP_PROCESS, true,
			"%u processes were not traced: more than %u were running at once",
			run->channel->untraced_processes, run->chunk_count);
	if (run->channel->late_processes)
		run_gap(run, NULL, GAP_PROCESS, true,
			"libraries' constructors ran before the agent in %u processes: another library is linked with -z initfirst",
			run->channel->late_processes);
	if (run->channel->unseen_forks)
		run_gap(run, NULL, GAP_PROCESS, true,
			"recording stopped in a process that forked without fork(): this system refuses madvise(MADV_WIPEONFORK), by which the agent would notice");
	missing_report(run);
	record_write(&run->output, RECORD_RUN_END, (uint32_t)run->wait_status,
		     clock_ns(CLOCK_MONOTONIC) - run->output.start_ns);
}

void run_serve(struct run *run)
{
	uint64_t buried_ns = run->output.start_ns, saved_ns = buried_ns, ended_ns = 0;

	for (;;) {
		uint32_t rings = run->channel->doorbell;
		bool was_busy = posted_handle(run);
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

		if (run->has_child_ended || child_has_news() || now_ns - buried_ns > TICK_NS) {
			dead_bury(run);
			buried_ns = now_ns;
		}
		if (run->checkpoints.count || now_ns - saved_ns > SAVE_EVERY_NS) {
			open_chunks_save(run);
			saved_ns = now_ns;
		}
		if (run->has_child_ended) {
			size_t stragglers = stragglers_count(run);

			ended_ns = ended_ns ?: now_ns;
			if (!stragglers && posted_handle(run))
				continue;
			if (!stragglers || was_interrupted() ||
			    (double)(now_ns - ended_ns) >= run->options->wait_seconds * 1e9) {
				run_finish(run, stragglers);
				return;
			}
		}
		if (!was_busy)
			sys(futex, &run->channel->doorbell, FUTEX_WAIT, rings,
			    &(struct timespec){
				    .tv_nsec =
					    ended_ns ? MIN(LINGER_TICK_NS + (now_ns - ended_ns) / 8,
							   TICK_NS)
						     : TICK_NS });
	}
}
