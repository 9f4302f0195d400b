#include "collector/agent/hooks.h"

#include <fcntl.h>

#include "collector/agent/modules.h"
#include "collector/agent/shadow.h"

static void heap_shrink(uint64_t end)
{
	uint64_t old_end = sys(brk, 0);

	if (end && end < old_end)
		shadow_forget_pages(end, old_end - end);
}

SLOW void hook_run(enum probe_kind hook, const uint64_t *registers)
{
	uint64_t first = registers[RDI], second = registers[RSI], third = registers[RDX];

	switch (hook) {
	case HOOK_MUNMAP:
		shadow_forget_pages(first, second);
		break;
	case HOOK_MPROTECT:
		if (!(third & PROT_READ))
			shadow_forget_pages(first, second);
		break;
	case HOOK_MMAP:
		if (registers[RCX] & MAP_FIXED)
			shadow_forget_pages(first, second);
		break;
	case HOOK_BRK:
		heap_shrink(first);
		break;
	case HOOK_SHMDT:
		shadow_forget_pages(first, UINT64_MAX);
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
		agent.process->has_called_exit = true;
		break;
	case HOOK_EXIT_NOW:
		exit_report((int)first & 0xff);
		break;
	case HOOK_EXECVE:
		exec_follow(AT_FDCWD, (const char *)first, second, third, 0);
		break;
	case HOOK_EXECVEAT:
		exec_follow((int)first, (const char *)second, third, registers[RCX],
			    (int)registers[R8]);
		break;
	case HOOK_FEXECVE:
		exec_follow((int)first, "", second, third, AT_EMPTY_PATH);
		break;
	default:
		break;
	}
}
