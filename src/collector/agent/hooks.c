/*
 * A hook is a probe at the start of a function of libc, or just before a system call instruction.
 * It only watches: the function runs afterwards in any case. Where the agent must do the work in
 * its place, it changes the arguments so that the real call does nothing.
 *
 * One request can come three ways: as munmap(), as syscall(SYS_munmap), or by an instruction in the
 * host's own code. The last two go through system_call_follow, and all end in call_follow.
 */
#include "collector/agent/hooks.h"

#include <fcntl.h>
#include <linux/prctl.h>
#include <linux/sched.h>
#include <linux/seccomp.h>

#include "collector/agent/address_limit.h"
#include "collector/agent/crash.h"
#include "collector/agent/entry.h"
#include "collector/agent/exec.h"
#include "collector/agent/exit.h"
#include "collector/agent/memory.h"
#include "collector/agent/memory_lock.h"
#include "collector/agent/modules.h"
#include "collector/agent/process.h"
#include "collector/agent/runtime.h"
#include "collector/agent/seccomp.h"
#include "collector/agent/shadow.h"

enum {
	EXIT_STACK = 64 << 10,
	FOLLOWED_ARGUMENTS = 5, /* of a system call; execveat has the most that are looked at */
	RETURNS_ZERO = SYS_sched_yield, /* replaces a system call that the agent has carried out */
};

static void heap_shrink(uint64_t end)
{
	uint64_t old_end = sys(brk, 0);

	if (end && end < old_end)
		shadow_forget_pages(end, old_end - end);
}

static void call_follow(enum probe_kind hook, const uint64_t *arguments)
{
	uint64_t first = arguments[0], second = arguments[1], third = arguments[2];

	switch (hook) {
	case HOOK_MUNMAP:
		shadow_forget_pages(first, second);
		break;
	case HOOK_MPROTECT:
		if (!(third & PROT_READ))
			shadow_forget_pages(first, second);
		break;
	case HOOK_MMAP:
		if (arguments[3] & MAP_FIXED)
			shadow_forget_pages(first, second);
		break;
	case HOOK_BRK:
		heap_shrink(first);
		break;
	case HOOK_SHMDT:
		shadow_forget_all_pages();
		break;
	case HOOK_SIGACTION:
		crash_unwatch((int)first);
		break;
	case HOOK_SIGACTION_DONE:
		crash_watch();
		break;
	case HOOK_LOADER:
		modules_sync();
		break;
	case HOOK_EXIT:
		exit_begin();
		break;
	case HOOK_EXIT_NOW:
		exit_report((int)first & 0xff);
		break;
	case HOOK_EXECVE:
		exec_follow(AT_FDCWD, (const char *)first, second, third, 0);
		break;
	case HOOK_EXECVEAT:
		exec_follow((int)first, (const char *)second, third, arguments[3],
			    (int)arguments[4]);
		break;
	case HOOK_FEXECVE:
		exec_follow((int)first, "", second, third, AT_EMPTY_PATH);
		break;
	default:
		break;
	}
}

static void clone_follow(uint64_t flags)
{
	/* A child that shares this memory could otherwise join in its parent's place. */
	if ((flags & (CLONE_VM | CLONE_THREAD)) == CLONE_VM)
		process_join();
	/* No hook follows this fork, so the child would record into its parent's chunks. */
	if (!(flags & CLONE_VM) && agent.wipes_by_hand) {
		agent.channel->unseen_forks++;
		process_stop();
	}
}

static void exit_report_call(void *status)
{
	exit_report((int)(long)status & 0xff);
}

/* Code that exits by itself may be on a stack with little room, as a goroutine is. */
static void exit_follow(uint64_t status)
{
	char *stack = process_is_self() ? memory_map(EXIT_STACK) : NULL;

	if (stack)
		call_on_stack(exit_report_call, (void *)status, stack + EXIT_STACK,
			      agent.channel->cpu_features);
}

/* Returns whether the agent has done the call's work, so that it only has to return 0. */
static bool system_call_follow(uint64_t number, const uint64_t *arguments)
{
	static const struct {
		uint16_t number;
		uint8_t hook;
	} by_number[] = {
		{ SYS_munmap, HOOK_MUNMAP },	 { SYS_mremap, HOOK_MUNMAP },
		{ SYS_mprotect, HOOK_MPROTECT }, { SYS_mmap, HOOK_MMAP },
		{ SYS_execve, HOOK_EXECVE },	 { SYS_execveat, HOOK_EXECVEAT },
	};
	uint64_t first = arguments[0], second = arguments[1], flags;

	switch (number) {
	case SYS_mlockall:
		return memory_lock_all(first);
	case SYS_getrlimit:
		return second && address_limit_call(0, (int)first, 0, second) == LIMIT_DONE;
	case SYS_setrlimit:
		return second && address_limit_call(0, (int)first, second, 0) == LIMIT_DONE;
	case SYS_prlimit64:
		return address_limit_call((pid_t)first, (int)second, arguments[2], arguments[3]) ==
		       LIMIT_DONE;
	case SYS_clone:
		clone_follow(first);
		break;
	case SYS_clone3:
		if (!(first % 8) && page_is_readable_now(first))
			clone_follow(*(const uint64_t *)first);
		break;
	case SYS_prctl:
		if ((int)first == PR_SET_SECCOMP && second == SECCOMP_MODE_STRICT)
			seccomp_follow_strict();
		else if ((int)first == PR_SET_SECCOMP && second == SECCOMP_MODE_FILTER)
			seccomp_follow_filter(arguments[2]);
		break;
	case SYS_seccomp:
		/* libseccomp tests for the call by asking for strict mode with a flag. */
		if ((int)first == SECCOMP_SET_MODE_STRICT && !(int)second)
			seccomp_follow_strict();
		else if ((int)first == SECCOMP_SET_MODE_FILTER)
			seccomp_follow_filter(arguments[2]);
		break;
	case SYS_exit_group:
		exit_follow(first);
		break;
	default:
		if (system_call_is_fork(number, &flags))
			clone_follow(flags);
		for (size_t i = 0; i < sizeof(by_number) / sizeof(*by_number); i++)
			if (by_number[i].number == number &&
			    (agent.is_tracking || hook_runs_always(by_number[i].hook)))
				call_follow(by_number[i].hook, arguments);
	}
	return false;
}

/*
 * libc's function still runs after the agent has answered for it, so it gets arguments that lead to
 * the right result and errno. With NULL pointers it succeeds and does nothing. Asked for unlimited
 * descriptors, which nobody may have, it fails with EPERM.
 */
static void limit_follow(pid_t pid, uint64_t *resource, uint64_t *wanted, uint64_t *old)
{
	static const struct rlimit forbidden = { RLIM_INFINITY, RLIM_INFINITY };
	enum limit_answer answer = address_limit_call(pid, (int)*resource, *wanted, *old);

	if (answer == LIMIT_DONE) {
		*wanted = *old = 0;
	} else if (answer == LIMIT_FORBIDDEN) {
		*resource = RLIMIT_NOFILE;
		*wanted = (uint64_t)&forbidden;
	}
}

static SLOW void function_follow(enum probe_kind hook, struct registers *registers)
{
	uint64_t *first = argument_slot(registers, 0), *second = argument_slot(registers, 1);
	uint64_t arguments[ARGUMENT_REGISTERS], none = 0;

	for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++)
		arguments[i] = registers->general[argument_register(i)];
	if (hook == HOOK_GETRLIMIT)
		limit_follow(0, first, &none, second);
	else if (hook == HOOK_SETRLIMIT)
		limit_follow(0, first, second, &none);
	else if (hook == HOOK_PRLIMIT)
		limit_follow((pid_t)*first, second, argument_slot(registers, 2),
			     argument_slot(registers, 3));
	else if (hook != HOOK_SYSCALL)
		call_follow(hook, arguments);
	else if (system_call_follow(*first, arguments + 1))
		*first = RETURNS_ZERO;
}

static SLOW void instruction_follow(struct registers *registers)
{
	uint64_t *number = system_call_number_slot(registers), arguments[FOLLOWED_ARGUMENTS];

	for (unsigned i = 0; i < FOLLOWED_ARGUMENTS; i++)
		arguments[i] = system_call_argument(registers, i);
	if (system_call_follow((uint32_t)*number, arguments))
		*number = RETURNS_ZERO;
}

/* Go leaves some 600 bytes of stack below a system call, so an exec takes the shortest way. */
SLOW void hook_run(enum probe_kind hook, struct registers *registers)
{
	if (agent.has_withdrawn)
		return;
	if (hook == HOOK_INSTRUCTION && (uint32_t)*system_call_number_slot(registers) == SYS_execve)
		exec_follow(AT_FDCWD, (const char *)system_call_argument(registers, 0),
			    system_call_argument(registers, 1), system_call_argument(registers, 2),
			    0);
	else if (hook == HOOK_INSTRUCTION)
		instruction_follow(registers);
	else if (hook != HOOK_FORKED)
		function_follow(hook, registers);
	else if (agent.wipes_by_hand && !registers->general[REG_RESULT])
		memset(agent.process, 0, sizeof(*agent.process));
}
