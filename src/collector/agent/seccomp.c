/*
 * A program may install a seccomp filter that kills for a system call that it never makes itself,
 * but the agent does. The agent reads each filter before it is installed. If one of its own calls
 * could be fatal, it withdraws: it stops for good, and the trace says that the process was not
 * followed.
 *
 * A filter is a classic BPF program, whose jumps all go forward. One pass therefore finds every
 * instruction that a call can reach: a test of the call's number takes one branch, and a test of
 * anything that is not known here, such as an argument, takes both. For futex:
 *
 *	0: load the number
 *	1: if it is not futex, go to 5		known: only 2 is reached
 *	2: load the second argument
 *	3: if it is FUTEX_WAKE, go to 5		unknown: both 4 and 5 are reached
 *	4: kill					so the agent withdraws
 *	5: allow
 */
#include "collector/agent/seccomp.h"

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "collector/agent/crash.h"
#include "collector/agent/memory.h"
#include "collector/agent/process.h"
#include "collector/agent/runtime.h"
#include "collector/agent/shadow.h"

/* What the accumulator holds when an instruction is reached. Paths that meet combine by `|`. */
enum accumulator {
	UNREACHED,
	HOLDS_NUMBER,
	HOLDS_ARCHITECTURE,
	HOLDS_ANYTHING,
};

static bool test_holds(const struct sock_filter *test, uint32_t value)
{
	switch (BPF_OP(test->code)) {
	case BPF_JEQ:
		return value == test->k;
	case BPF_JGT:
		return value > test->k;
	case BPF_JGE:
		return value >= test->k;
	default:
		return value & test->k;
	}
}

/* A bit for each of the outcomes that the filter may have for a call. */
enum {
	MAY_RUN = 1,
	MAY_KILL = 2,
};

static unsigned outcome_of(const struct sock_filter *result)
{
	uint32_t action = result->k & SECCOMP_RET_ACTION_FULL;

	if (BPF_RVAL(result->code) != BPF_K)
		return MAY_RUN | MAY_KILL;
	if (action == SECCOMP_RET_KILL_PROCESS || action == SECCOMP_RET_KILL_THREAD ||
	    action == SECCOMP_RET_TRAP)
		return MAY_KILL;
	return action == SECCOMP_RET_ERRNO ? 0 : MAY_RUN;
}

static enum accumulator accumulator_after(const struct sock_filter *step, enum accumulator before)
{
	if (step->code == (BPF_LD | BPF_W | BPF_ABS) &&
	    step->k == offsetof(struct seccomp_data, nr))
		return HOLDS_NUMBER;
	if (step->code == (BPF_LD | BPF_W | BPF_ABS) &&
	    step->k == offsetof(struct seccomp_data, arch))
		return HOLDS_ARCHITECTURE;
	return BPF_CLASS(step->code) == BPF_ST ? before : HOLDS_ANYTHING;
}

/* REACHED has room for the longest filter, and for the longest conditional jump out of it. */
static unsigned outcomes_find(const struct sock_fprog *filter, uint32_t number, uint8_t *reached)
{
	unsigned outcomes = 0;

	memset(reached, UNREACHED, filter->len);
	reached[0] = HOLDS_ANYTHING;
	for (size_t at = 0; at < filter->len; at++) {
		const struct sock_filter *step = &filter->filter[at];
		enum accumulator held = reached[at];

		if (held == UNREACHED)
			continue;
		if (BPF_CLASS(step->code) == BPF_RET) {
			outcomes |= outcome_of(step);
		} else if (BPF_CLASS(step->code) != BPF_JMP) {
			reached[at + 1] |= accumulator_after(step, held);
		} else if (BPF_OP(step->code) == BPF_JA) {
			reached[step->k < filter->len - at ? at + 1 + step->k : filter->len] |=
				held;
		} else {
			bool is_known = held != HOLDS_ANYTHING && BPF_SRC(step->code) == BPF_K;
			bool holds = test_holds(step, held == HOLDS_NUMBER ? number
									   : SECCOMP_ARCHITECTURE);

			reached[at + 1 + step->jt] |= !is_known || holds ? held : UNREACHED;
			reached[at + 1 + step->jf] |= !is_known || !holds ? held : UNREACHED;
		}
	}
	return outcomes;
}

static bool range_is_readable(uint64_t start, size_t size)
{
	for (uint64_t page = start & -PAGE; page < start + size; page += PAGE)
		if (!page_is_readable_now(page))
			return false;
	return start + size > start;
}

/*
 * From here on the agent makes no system call, in this process or in its children. A vfork child
 * shares this state, so its parent stops too. The trace is told only if something may go unseen.
 */
static void agent_withdraw(bool may_exec)
{
	if ((agent.is_tracking || may_exec || (agent.process->pid && !process_is_self())) &&
	    process_join())
		agent.process->slot->has_withdrawn = true;
	for (int signal = 1; signal < SIGSYS; signal++)
		crash_unwatch(signal);
	agent.is_tracking = false;
	agent.has_withdrawn = true;
	process_stop();
}

void seccomp_follow_strict(void)
{
	agent_withdraw(false);
}

void seccomp_follow_filter(uint64_t address)
{
	/* All that the agent calls of its own accord. */
	static const uint16_t own_calls[] = {
		SYS_brk,
		SYS_faccessat,
		SYS_fcntl,
		SYS_futex,
		SYS_getegid,
		SYS_geteuid,
		SYS_getgid,
		SYS_getpid,
		SYS_getppid,
		SYS_gettid,
		SYS_getuid,
		SYS_madvise,
		SYS_mmap,
		SYS_mprotect,
		SYS_msync,
		SYS_munmap,
		SYS_nanosleep,
		SYS_newfstatat,
		SYS_prlimit64,
		SYS_process_vm_readv,
		SYS_rt_sigaction,
		SYS_rt_sigprocmask,
		SYS_rt_tgsigqueueinfo,
		SYS_sched_yield,
		SYS_shmat,
		SYS_shmctl,
		SYS_tgkill,
		SYS_waitid,
	};
	const size_t room = BPF_MAXINSNS + UINT8_MAX + 1;
	const struct sock_fprog *filter = (const struct sock_fprog *)address;
	unsigned outcomes = 0;

	/* The kernel refuses such a filter. */
	if (!range_is_readable(address, sizeof(*filter)) || !filter->len ||
	    filter->len > BPF_MAXINSNS ||
	    !range_is_readable((uint64_t)filter->filter, filter->len * sizeof(*filter->filter)))
		return;

	uint8_t *reached = memory_map(room);

	if (!reached) {
		agent_withdraw(true);
		return;
	}
	for (size_t i = 0; i < sizeof(own_calls) / sizeof(*own_calls); i++)
		outcomes |= outcomes_find(filter, own_calls[i], reached);

	bool may_exec = (outcomes_find(filter, SYS_execve, reached) |
			 outcomes_find(filter, SYS_execveat, reached)) &
			MAY_RUN;

	memory_unmap(reached, room);
	if (outcomes & MAY_KILL)
		agent_withdraw(may_exec);
}
