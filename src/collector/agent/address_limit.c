/*
 * Every change takes the same steps under a spin lock: read the kernel's limit, in case another
 * process has set it; change the host's limit or the charge; then set the kernel's to their sum.
 */
#include "collector/agent/address_limit.h"

#include <linux/capability.h>

#include "collector/agent/shadow.h"
#include "collector/agent/signal_mask.h"

struct limits {
	struct rlimit host;
	struct rlimit kernel; /* as last seen; a difference is somebody else's doing */
	long pid;	      /* of a vfork child */
};

/* A vfork child shares this memory with its parent, but has limits of its own. */
static struct limits own, of_vfork_child;
static _Atomic long charged;

static struct limits *limits_lock(void)
{
	long pid = sys(getpid);

	while (atomic_exchange(&agent.process->is_changing_limit, true))
		sys(sched_yield);
	if (!agent.process->pid || agent.process->pid == pid)
		return &own;
	if (of_vfork_child.pid != pid)
		of_vfork_child = (struct limits){ own.host, own.kernel, pid };
	return &of_vfork_child;
}

static void limits_unlock(struct limits **limits)
{
	(void)limits;
	agent.process->is_changing_limit = false;
}

#define LOCKED_LIMITS(name) \
	WITHOUT_SIGNALS;    \
	__attribute__((cleanup(limits_unlock))) struct limits *name = limits_lock()

/* Takes over a limit that was set from outside the process, as by prlimit(1). */
static void limits_refresh(struct limits *limits)
{
	struct rlimit now = { RLIM_INFINITY, RLIM_INFINITY };

	sys(prlimit64, 0, RLIMIT_AS, 0, &now);
	if (now.rlim_cur != limits->kernel.rlim_cur)
		limits->host.rlim_cur = now.rlim_cur;
	if (now.rlim_max != limits->kernel.rlim_max)
		limits->host.rlim_max = now.rlim_max;
	limits->kernel = now;
}

/* Raises the hard limit too if SOFT is above it. Without the privilege, SOFT is cut down to it. */
static void kernel_limit_set(struct limits *limits, rlim_t soft)
{
	struct rlimit next = { soft,
			       soft > limits->kernel.rlim_max ? soft : limits->kernel.rlim_max };

	if (soft == limits->kernel.rlim_cur)
		return;
	if (sys(prlimit64, 0, RLIMIT_AS, &next, 0)) {
		next.rlim_cur = next.rlim_max = limits->kernel.rlim_max;
		if (sys(prlimit64, 0, RLIMIT_AS, &next, 0))
			return;
	}
	limits->kernel = next;
}

static void limits_apply(struct limits *limits)
{
	rlim_t wide = limits->host.rlim_cur + charged;

	kernel_limit_set(limits, wide < limits->host.rlim_cur ? RLIM_INFINITY : wide);
}

void address_limit_start(const struct rlimit *inherited)
{
	limits_refresh(&own);
	if (inherited)
		own.host = *inherited;
	kernel_limit_set(&own, RLIM_INFINITY);
}

struct rlimit address_limit_get(void)
{
	LOCKED_LIMITS(limits);

	limits_refresh(limits);
	limits_apply(limits);
	return limits->host;
}

void address_limit_charge(long size)
{
	charged += size;
	if (own.host.rlim_cur != RLIM_INFINITY)
		address_limit_get();
}

void address_limit_leave(void)
{
	LOCKED_LIMITS(limits);

	limits_refresh(limits);
	kernel_limit_set(limits, limits->host.rlim_cur);
}

static bool may_raise_hard_limit(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	sys(capget, &header, sets);
	return sets[0].effective >> CAP_SYS_RESOURCE & 1;
}

enum limit_answer address_limit_call(pid_t pid, int resource, uint64_t wanted, uint64_t old)
{
	if (resource != RLIMIT_AS || (pid && pid != sys(getpid)) ||
	    (wanted && !(page_is_readable_now(wanted) &&
			 page_is_readable_now(wanted + sizeof(struct rlimit) - 1))))
		return LIMIT_PASSED_ON;

	LOCKED_LIMITS(limits);

	limits_refresh(limits);

	struct rlimit next = wanted ? *(const struct rlimit *)wanted : limits->host;

	if (next.rlim_cur > next.rlim_max)
		return LIMIT_PASSED_ON;
	if (next.rlim_max > limits->host.rlim_max && !may_raise_hard_limit())
		return LIMIT_FORBIDDEN;
	/* The kernel writes there first, to show that it can be written. */
	if (old && sys(prlimit64, 0, RLIMIT_AS, 0, old))
		return LIMIT_PASSED_ON;
	if (old)
		*(struct rlimit *)old = limits->host;
	limits->host = next;
	limits_apply(limits);
	return LIMIT_DONE;
}
