/*
 * Most forked children only exec or exit, so a child costs nothing until its first event. The
 * kernel zeroes struct process in it, which makes its state PROCESS_UNKNOWN and sends every probe
 * down the slow path. The child then takes a serial and a slot, and names its parent by the serial
 * that it inherited in struct agent.
 */
#include "collector/agent/process.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "collector/agent/signal_mask.h"

__attribute__((used)) struct agent agent;

uint64_t namespace_id(const char *path)
{
	struct stat status = { 0 };

	sys(newfstatat, AT_FDCWD, path, &status, 0);
	return status.st_ino;
}

struct identity process_identity(void)
{
	uint64_t inode = namespace_id("/proc/self/ns/pid");

	/* Without /proc, only a parent that cannot be seen shows a new namespace. */
	if (!inode)
		inode = sys(getppid) ? agent.foreign_namespace : UINT64_MAX;
	else if (inode == agent.channel->pid_namespace)
		inode = 0;
	return (struct identity){ inode, sys(getpid) };
}

static void arguments_copy(struct hello_message *hello, char **arguments)
{
	size_t size = 0;

	for (; arguments && *arguments; arguments++) {
		const char *c = *arguments;

		do {
			if (size < sizeof(hello->arguments))
				hello->arguments[size++] = *c;
		} while (*c++);
	}
	hello->arguments_size = size;
}

static bool hello_send(char **arguments)
{
	struct channel *channel = agent.channel;
	struct process *process = agent.process;
	uint32_t serial = ++channel->last_serial;
	int slot = bitmap_claim(channel->slots_used, MAX_SLOTS, 0);
	int chunk = slot < 0 ? -1 : chunk_claim(channel, MESSAGE_HELLO, serial);

	if (chunk < 0) {
		if (slot >= 0)
			bitmap_clear(channel->slots_used, slot);
		channel->untraced_processes++;
		return false;
	}

	struct hello_message *hello = chunk_data(channel, chunk);

	hello->slot = slot;
	hello->sender = process_identity();
	process->pid = hello->sender.pid;
	agent.foreign_namespace = hello->sender.foreign_namespace;
	hello->parent_pid = sys(getppid);
	hello->forked_from = agent.serial;
	process->is_forked = agent.serial;
	arguments_copy(hello, arguments);
	chunk_post(channel, chunk);

	agent.serial = serial;
	process->slot = &channel->slots[slot];
	process->slot->has_called_exit = process->has_called_exit;
	process->epoch = (uint64_t)serial << 32;
	return true;
}

static bool process_is_undecided(enum process_state state)
{
	return state == PROCESS_UNKNOWN || state == PROCESS_JOINING;
}

static bool join(char **arguments)
{
	struct process *process = agent.process;
	uint32_t state = PROCESS_UNKNOWN;

	if (process_is_undecided(process->state)) {
		WITHOUT_SIGNALS;

		if (atomic_compare_exchange_strong(&process->state, &state, PROCESS_JOINING))
			process->state =
				hello_send(arguments) ? PROCESS_RECORDING : PROCESS_STOPPED;
		while (process->state == PROCESS_JOINING)
			sys(sched_yield);
	}
	return process->state == PROCESS_RECORDING;
}

bool process_join(void)
{
	return join(NULL);
}

void process_start(char **arguments)
{
	join(arguments);
}

void process_stop(void)
{
	agent.process->state = PROCESS_STOPPED;
	agent.process->epoch++;
}

bool process_is_self(void)
{
	return agent.process->pid == sys(getpid);
}
