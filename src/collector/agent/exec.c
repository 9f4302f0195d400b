/*
 * The agent has taken LD_PRELOAD out of the environment, and the host may pass any environment to
 * exec. So the hook makes the system call itself, with a copy that has the agent's two variables:
 *
 *	the host calls	execve("./test", argv, { "A=1" })
 *	the agent asks	refcnt-collect whether ./test can be traced, and waits
 *	the agent calls	execve("./test", argv, { "A=1", "LD_PRELOAD=...", "REFCNT_CHANNEL=7" })
 *
 * If that fails, the hook returns, and the host's own call fails the same way and sets errno.
 *
 * This may run in a vfork child, where memory that it mapped would stay with the parent. So the new
 * environment, and the stack to build it on, lie in the chunk that carries the question.
 */
#include "collector/agent/exec.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/shm.h>
#include <unistd.h>

#include "collector/agent/address_limit.h"
#include "collector/agent/entry.h"
#include "collector/agent/process.h"
#include "collector/agent/runtime.h"
#include "collector/agent/shadow.h"
#include "collector/agent/signal_mask.h"
#include "collector/protocol/preload.h"

enum {
	LEAST_TABLES = 128 << 20, /* of address space, which an image needs besides the channel */
};

struct exec_call {
	int directory_fd, flags;
	const char *path;
	uint64_t arguments;
	const char *const *environment;
	int chunk;
};

/* A bad pointer must give the host EFAULT from the kernel, and not a crash in the agent. */
static bool environment_is_readable(const char *const *environment)
{
	uint64_t checked = 0;

	for (const char *const *entry = environment; entry; entry++) {
		if ((entry == environment || (uint64_t)entry % PAGE < 8) &&
		    !page_is_readable_now((uint64_t)entry))
			return false;
		if (!*entry)
			break;
		if (((uint64_t)*entry & -PAGE) != checked &&
		    !page_is_readable_now((uint64_t)*entry))
			return false;
		checked = (uint64_t)*entry & -PAGE;
	}
	return true;
}

static enum barrier barrier_find(const struct channel *channel)
{
	uint64_t ipc_namespace = namespace_id("/proc/self/ns/ipc");
	struct shmid_ds status;
	struct rlimit address_space = { RLIM_INFINITY, RLIM_INFINITY };

	if (sys(getuid) != sys(geteuid) || sys(getgid) != sys(getegid))
		return BARRIER_EFFECTIVE_USER;
	if (sys(faccessat, AT_FDCWD, channel->agent_path, R_OK))
		return BARRIER_PATH;

	/* EACCES is no barrier yet, because refcnt-collect may give the segment to this user. */
	long access = sys(shmctl, channel->id, IPC_STAT, &status);

	/* No segment has the id -1, so any other error means that shmat is forbidden. */
	if ((access && access != -EACCES) || sys(shmat, -1, 0, 0) != -EINVAL ||
	    (ipc_namespace && ipc_namespace != channel->ipc_namespace))
		return BARRIER_NAMESPACE;
	sys(prlimit64, 0, RLIMIT_AS, 0, &address_space);
	return address_space.rlim_max < channel_size(channel) + LEAST_TABLES ? BARRIER_ADDRESS_SPACE
									     : BARRIER_NONE;
}

/* Waits for refcnt-collect's answer. False if that is gone. */
static bool exec_announce(const struct exec_call *call, struct exec_message *exec)
{
	struct channel *channel = agent.channel;
	struct rlimit limit = address_limit_get();
	WITHOUT_SIGNALS;

	exec->sender = process_identity();
	exec->uid = sys(geteuid);
	exec->parent = agent.serial;
	exec->directory_fd = call->directory_fd;
	exec->barrier = barrier_find(channel);
	exec->is_runnable = !*call->path || !sys(faccessat, call->directory_fd, call->path, X_OK);
	text_append(exec->path, exec->path + sizeof(exec->path), call->path);
	exec->variable[0] = '\0';
	if (limit.rlim_cur != RLIM_INFINITY) {
		char *at = text_append(exec->variable, exec->variable + sizeof(channel->variable),
				       channel->variable);

		number_append(number_append(at, limit.rlim_cur), limit.rlim_max);
	}
	return chunk_ask(channel, call->chunk);
}

/* Returns the error. */
static int exec_call(const struct exec_call *call, const char *const *environment)
{
	if (call->directory_fd == AT_FDCWD && !call->flags)
		return (int)-sys(execve, call->path, call->arguments, environment);
	return (int)-sys(execveat, call->directory_fd, call->path, call->arguments, environment,
			 call->flags);
}

static int exec_without_agent(const struct exec_call *call)
{
	address_limit_leave();

	int error = exec_call(call, call->environment);

	address_limit_get();
	return error;
}

static void exec_with_agent(void *argument)
{
	const struct exec_call *call = argument;
	struct exec_message *exec = chunk_data(agent.channel, call->chunk);

	if (!exec_announce(call, exec) || !exec->should_preload)
		exec->error = exec_without_agent(call);
	else if (preload_add(exec, agent.channel, call->environment))
		exec->error = exec_call(call, exec->environment);
	else
		exec->error = E2BIG;
}

void exec_follow(int directory_fd, const char *path, uint64_t arguments, uint64_t environment,
		 int flags)
{
	struct channel *channel = agent.channel;
	struct exec_call call = { directory_fd, flags, path, arguments,
				  (const char *const *)environment };

	/* Most calls are tries along PATH, which need not trouble refcnt-collect. */
	long access = sys(faccessat, directory_fd, path, F_OK);

	if (access == -EFAULT || (access == -ENOENT && *path) ||
	    !environment_is_readable(call.environment))
		return;
	call.chunk = chunk_claim(channel, MESSAGE_EXEC, 0);
	if (call.chunk < 0) {
		channel->untraced_processes++;
		exec_without_agent(&call);
		return;
	}

	/* The host's stack may have little room, as a goroutine's has. The chunk's end is free. */
	char *stack_top = (char *)chunk_data(channel, call.chunk) + CHUNK_SIZE;

	memset(stack_top - VECTOR_SAVE_SIZE, 0, VECTOR_SAVE_SIZE);
	call_on_stack(exec_with_agent, &call, stack_top, channel->cpu_features);
	/* The host now makes its own call, which fails the same way and sets errno. */
	channel->headers[call.chunk].message = MESSAGE_EXEC_FAILED;
	chunk_post(channel, call.chunk);
}
