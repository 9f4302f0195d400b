#include "collector/agent/hooks.h"

#include <fcntl.h>
#include <sys/resource.h>

#include "collector/agent/modules.h"
#include "collector/agent/shadow.h"

static void heap_shrink(uint64_t end)
{
	uint64_t old_end = sys(brk, 0);

	if (end && end < old_end)
		shadow_forget_pages(end, old_end - end);
}

/* A value that is in force already has the allowance. */
static rlim_t limit_widen(rlim_t wanted, rlim_t in_force, rlim_t ceiling)
{
	rlim_t wide = wanted + agent_address_space();

	if (wanted == in_force || wanted >= ceiling)
		return wanted;
	return wide < wanted || wide > ceiling ? ceiling : wide;
}

/* A limit on address space is meant for the host alone, and the channel would use it all up. */
static void limit_adjust(int resource, uint64_t *argument)
{
	static struct rlimit widened;
	struct rlimit now = { 0 };
	const struct rlimit *wanted = (const struct rlimit *)*argument;

	if (resource != RLIMIT_AS || !page_is_readable_now(*argument) ||
	    !page_is_readable_now(*argument + sizeof(*wanted) - 1) ||
	    wanted->rlim_cur > wanted->rlim_max || sys(prlimit64, 0, RLIMIT_AS, 0, &now))
		return;
	widened.rlim_max = limit_widen(wanted->rlim_max, now.rlim_max, now.rlim_max);
	widened.rlim_cur = limit_widen(wanted->rlim_cur, now.rlim_cur, widened.rlim_max);
	*argument = (uint64_t)&widened;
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
	case HOOK_VFORK:
		/* Or else the child, which shares this memory, could join in the parent's place. */
		process_join();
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

SLOW void hook_run(enum probe_kind hook, uint64_t *registers)
{
	static const struct {
		uint16_t number;
		uint8_t hook;
	} by_number[] = {
		{ SYS_munmap, HOOK_MUNMAP },	   { SYS_mremap, HOOK_MUNMAP },
		{ SYS_mprotect, HOOK_MPROTECT },   { SYS_mmap, HOOK_MMAP },
		{ SYS_exit_group, HOOK_EXIT_NOW }, { SYS_execve, HOOK_EXECVE },
		{ SYS_execveat, HOOK_EXECVEAT },
	};
	uint64_t arguments[ARGUMENT_REGISTERS];

	for (unsigned i = 0; i < ARGUMENT_REGISTERS; i++)
		arguments[i] = registers[argument_register(i)];
	if (hook == HOOK_SETRLIMIT)
		limit_adjust((int)registers[RDI], &registers[RSI]);
	else if (hook == HOOK_PRLIMIT && !(pid_t)registers[RDI])
		limit_adjust((int)registers[RSI], &registers[RDX]);
	else if (hook != HOOK_SYSCALL)
		call_follow(hook, arguments);
	for (size_t i = 0; hook == HOOK_SYSCALL && i < sizeof(by_number) / sizeof(*by_number); i++)
		if (by_number[i].number == arguments[0] &&
		    (agent.is_tracking || by_number[i].hook >= HOOK_ALWAYS))
			call_follow(by_number[i].hook, arguments + 1);
}
