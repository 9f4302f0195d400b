/*
 * An agent announces each exec and waits, so that refcnt-collect can look at the program first. If
 * the agent can start in it, the old agent adds itself to the new environment. If not, the
 * environment is left alone and the trace gets a note.
 *
 * Between the two images there is no agent, and nothing has the channel attached. This table is
 * then all that shows the process to exist. An entry ends in one of three ways:
 *
 *	the system call fails		the old agent says so		exec_table_cancel
 *	the new agent says hello	with the same pid		exec_table_complete
 *	the process dies in silence	or the run ends first		exec_abandon
 *
 * The third is harmless if the process was killed at once, or if the loader refused the program.
 * But the program may also have run without the agent, for a reason that its file does not show:
 * SELinux and AppArmor can make the loader ignore LD_PRELOAD. Only the wait status tells these
 * apart.
 *
 * The announcement's chunk holds the new environment, so it stays claimed until then.
 */
#include "collector/recording/execs.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "collector/protocol/sys.h"
#include "collector/recording/proc.h"
#include "collector/recording/program.h"
#include "collector/recording/signals.h"
#include "common/base/clock.h"
#include "common/base/path.h"

enum {
	EXEC_PATIENCE_NS = 1000000000, /* for the hello of a new image */
	LOADER_FAILURE = 127,	       /* its exit status when a library or a symbol is missing */
};

struct pending_exec {
	struct identity sender;
	uint32_t pid; /* in refcnt-collect's namespace; 0 if unknown */
	int pidfd;    /* negative for none */
	uint32_t chunk;
	uint32_t parent_serial, parent_id; /* of the image that announced it */
	uint64_t since_ns;
	/* The program as the caller named it, and its real path. NULL if it gets no agent. */
	char *expected, *real_path;
	bool is_overdue; /* it was still alive and silent after EXEC_PATIENCE_NS */
};

struct exec_table {
	const struct segment *segment;
	struct notes *notes;
	const char *directory;
	VEC(struct pending_exec) pending;
};

static void exec_forget(struct exec_table *table, struct pending_exec *exec)
{
	free(exec->expected);
	free(exec->real_path);
	cleanup_close(&exec->pidfd);
	*exec = table->pending.items[--table->pending.count];
}

struct exec_table *exec_table_new(const struct segment *segment, struct notes *notes,
				  const char *directory)
{
	struct exec_table *table = XNEW(struct exec_table);

	*table = (struct exec_table){ segment, notes, directory };
	return table;
}

void exec_table_free(struct exec_table *table)
{
	if (!table)
		return;
	while (table->pending.count)
		exec_forget(table, table->pending.items);
	vec_fini(&table->pending);
	free(table);
}

/* A path by which this process reaches the program that process PID names. */
static char *exec_path(const struct exec_message *exec, uint32_t pid)
{
	auto_free char *path = xstrndup(exec->path, sizeof(exec->path));
	auto_free char *base = exec->directory_fd == AT_FDCWD
				       ? xasprintf("/proc/%u/cwd", pid)
				       : xasprintf("/proc/%u/fd/%d", pid, exec->directory_fd);

	if (!strncmp(path, "/proc/self/", 11))
		return xasprintf("/proc/%u/%s", pid, path + 11);
	return *path == '/' ? take(path) : concat(base, *path ? "/" : "", path, NULL);
}

/* What the agent has found to stand in the way, or NULL. */
static const char *barrier_describe(uint32_t barrier)
{
	static const char *const barriers[] = {
		[BARRIER_EFFECTIVE_USER] =
			"its effective user or group is not its real one, so the loader ignores the agent",
		[BARRIER_PATH] =
			"from its root directory, or as its user, refcnt's agent cannot be read",
		[BARRIER_NAMESPACE] =
			"an IPC namespace or a seccomp filter keeps it from refcnt's shared memory; run refcnt-collect inside the sandbox",
		[BARRIER_ADDRESS_SPACE] =
			"its limit on address space leaves no room for the agent; set the limit outside refcnt-collect",
	};

	return barriers[barrier % ARRAY_SIZE(barriers)];
}

/* Build scripts run ldconfig and the like, which are no part of what is being tested. */
static bool is_tool(const struct exec_table *table, const char *real_path)
{
	return path_is_of_system(real_path) || path_is_installed(real_path, table->directory);
}

void exec_table_announce(struct exec_table *table, uint32_t chunk, uint32_t process)
{
	struct exec_message *exec = segment_chunk(table->segment, chunk);
	uint32_t pid = proc_pid(exec->sender);
	auto_free char *path = exec_path(exec, pid);
	const char *barrier = barrier_describe(exec->barrier);
	const char *obstacle = program_obstacle(path, exec) ?: barrier;

	if (!obstacle && !segment_admit(table->segment, exec->uid))
		obstacle = barrier = "it runs as another user";
	/* A loader that cannot preload the agent would complain on the program's standard error. */
	exec->should_preload = !obstacle;

	auto_free char *real_path = realpath(path, NULL) ?: xstrdup(path);
	struct pending_exec pending = { .sender = exec->sender,
					.pid = pid,
					.pidfd = -1,
					.chunk = chunk,
					.parent_serial = exec->parent,
					.parent_id = process,
					.since_ns = clock_ns(CLOCK_MONOTONIC) };

	if (!obstacle) {
		pending.pidfd = pid ? (int)sys(pidfd_open, pid, 0) : -1;
		pending.expected = xstrndup(exec->path, sizeof(exec->path));
		pending.real_path = take(real_path);
	} else if (exec->is_runnable) {
		note_gap(table->notes, process, GAP_PROCESS, barrier || !is_tool(table, real_path),
			 "%s was not traced: %s", real_path, obstacle);
	}
	vec_push(&table->pending, pending);
}

void exec_table_cancel(struct exec_table *table, uint32_t chunk)
{
	const struct exec_message *message = segment_chunk(table->segment, chunk);

	/* The program now repeats the call without the agent's two variables, and may succeed. */
	if (message->error == E2BIG && message->should_preload)
		note_gap(table->notes, 0, GAP_PROCESS, true,
			 "%.*s was not traced: its environment has no room for the agent", PATH_MAX,
			 message->path);
	vec_for_each(exec, &table->pending)
		if (exec->chunk == chunk)
			exec_forget(table, exec);
}

uint32_t exec_table_complete(struct exec_table *table, struct identity sender)
{
	vec_for_each(exec, &table->pending) {
		uint32_t parent = exec->parent_serial;

		if (exec->sender.pid != sender.pid ||
		    exec->sender.foreign_namespace != sender.foreign_namespace)
			continue;
		channel_release(table->segment->channel, exec->chunk);
		exec_forget(table, exec);
		return parent;
	}
	return 0;
}

bool exec_table_has(const struct exec_table *table, const struct run_process *process)
{
	vec_for_each(exec, &table->pending)
		if (exec->pid == process->pid && exec->parent_serial == process->serial)
			return true;
	return false;
}

size_t exec_table_count_awaited(const struct exec_table *table)
{
	size_t count = 0;

	vec_for_each(exec, &table->pending)
		count += exec->expected && proc_is_alive(exec->pid, exec->pidfd);
	return count;
}

/*
 * Whether a process that never said hello, and ended with STATUS, ended before its code could run.
 */
static bool died_while_loading(int status)
{
	if (WIFEXITED(status))
		return WEXITSTATUS(status) == LOADER_FAILURE;
	return !signal_is_fault(WTERMSIG(status)) && WTERMSIG(status) != SIGABRT;
}

static void exec_abandon(struct exec_table *table, const struct pending_exec *exec)
{
	/* One that has only just begun is noted among the processes that outlived the command. */
	if (!exec->expected || (!exec->is_overdue && proc_is_alive(exec->pid, exec->pidfd)))
		return;

	bool is_loss = !is_tool(table, exec->real_path);
	int status = 0;

	if (!exec->is_overdue && !proc_wait_status(exec->pid, exec->pidfd, &status))
		note_gap(table->notes, exec->parent_id, GAP_PROCESS, is_loss,
			 "%s ended before the agent started in it, and may have run untraced",
			 exec->expected);
	else if (!exec->is_overdue && died_while_loading(status))
		note_gap(table->notes, exec->parent_id, GAP_PROCESS, false,
			 "%s ended before the agent started in it", exec->expected);
	else
		note_gap(
			table->notes, exec->parent_id, GAP_PROCESS, is_loss,
			"%s was not traced: it ran without the agent, as when a security module makes the loader ignore LD_PRELOAD",
			exec->expected);
}

void exec_table_expire(struct exec_table *table)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	for (size_t i = table->pending.count; i--;) {
		struct pending_exec *exec = &table->pending.items[i];

		if (now_ns - exec->since_ns < EXEC_PATIENCE_NS)
			continue;
		if (proc_is_alive(exec->pid, exec->pidfd)) {
			exec->is_overdue = true;
			continue;
		}
		exec_abandon(table, exec);
		exec_table_complete(table, exec->sender);
	}
}

void exec_table_finish(struct exec_table *table)
{
	vec_for_each(exec, &table->pending)
		exec_abandon(table, exec);
}
