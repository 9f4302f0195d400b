/*
 * Carries the agent across exec, whatever environment the host passes. This may run in a vfork
 * child, so it changes nothing in the process's own memory.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <unistd.h>

#include "collector/agent/hooks.h"
#include "collector/agent/shadow.h"
#include "collector/preload.h"

/* An environment that is not there is the kernel's to refuse. */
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
	if (sys(access, channel->agent_path, R_OK))
		return BARRIER_PATH;

	/* refcnt-collect can yet admit another user. */
	long access = sys(shmctl, channel->id, IPC_STAT, &status);

	if ((access && access != -EACCES) ||
	    (ipc_namespace && ipc_namespace != channel->ipc_namespace))
		return BARRIER_NAMESPACE;
	sys(prlimit64, 0, RLIMIT_AS, 0, &address_space);
	return address_space.rlim_cur < agent_address_space() ? BARRIER_ADDRESS_SPACE
							      : BARRIER_NONE;
}

/* Returns the chunk that holds refcnt-collect's answer, or -1. */
static int exec_announce(int directory_fd, const char *path)
{
	struct channel *channel = agent.channel;
	WITHOUT_SIGNALS;
	int chunk = chunk_claim(channel, MESSAGE_EXEC, 0);

	if (chunk < 0) {
		channel->untraced_processes++;
		return -1;
	}

	struct exec_message *exec = chunk_data(channel, chunk);

	exec->sender = process_identity();
	exec->uid = sys(geteuid);
	exec->parent = agent.serial;
	exec->directory_fd = directory_fd;
	exec->barrier = barrier_find(channel);
	exec->is_runnable = !*path || !sys(faccessat, directory_fd, path, X_OK);
	text_append(exec->path, exec->path + sizeof(exec->path), path);
	return chunk_ask(channel, chunk) ? chunk : -1;
}

void exec_follow(int directory_fd, const char *path, uint64_t arguments, uint64_t environment,
		 int flags)
{
	struct channel *channel = agent.channel;
	const char *const *entries = (const char *const *)environment;

	/* Most calls are tries along PATH, which need not trouble refcnt-collect. */
	long access = sys(faccessat, directory_fd, path, F_OK);

	if (access == -EFAULT || (access == -ENOENT && *path) || !channel_is_attended(channel) ||
	    !environment_is_readable(entries))
		return;

	int chunk = exec_announce(directory_fd, path);

	if (chunk < 0)
		return;

	struct exec_message *exec = chunk_data(channel, chunk);

	if (exec->should_preload)
		entries = preload_add(exec, channel, entries) ? exec->environment : NULL;
	if (exec->should_preload && !entries)
		exec->error = E2BIG;
	else if (directory_fd == AT_FDCWD && !flags)
		exec->error = (int)-sys(execve, path, arguments, entries);
	else
		exec->error = (int)-sys(execveat, directory_fd, path, arguments, entries, flags);
	/* The host now makes its own call, which fails the same way and sets errno. */
	channel->headers[chunk].message = MESSAGE_EXEC_FAILED;
	chunk_post(channel, chunk);
}
