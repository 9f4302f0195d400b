/*
 * The agent learns of libraries, exec, exit and unmapping through probes in libc and the loader.
 * Unlike interposed symbols, those also see the calls that libc makes to itself.
 */
#include "collector/plan/planner.h"

static const struct {
	const char *function;
	enum probe_kind kind;
} libc_hooks[] = {
	{ "munmap", HOOK_MUNMAP },     { "mremap", HOOK_MUNMAP },
	{ "mprotect", HOOK_MPROTECT }, { "mmap", HOOK_MMAP },
	{ "brk", HOOK_BRK },	       { "shmdt", HOOK_SHMDT },
	{ "exit", HOOK_EXIT },	       { "_exit", HOOK_EXIT_NOW },
	{ "execve", HOOK_EXECVE },     { "fexecve", HOOK_FEXECVE },
	{ "execveat", HOOK_EXECVEAT }, { "sigaction", HOOK_SIGACTION },
	{ "syscall", HOOK_SYSCALL },   { "setrlimit", HOOK_SETRLIMIT },
	{ "prlimit", HOOK_PRLIMIT },   { "vfork", HOOK_VFORK },
	{ "posix_spawn", HOOK_VFORK }, { "posix_spawnp", HOOK_VFORK },
};

void hooks_plan(struct planner *planner)
{
	uint32_t function;

	if (planner->code.is_libc || planner->code.is_loader)
		planner->plan->data = (struct vaddr_range){ 0 };
	/* A debugger keeps a breakpoint on the function itself. */
	if ((function = code_export_find(&planner->code, "_dl_debug_state")))
		probe_callers(planner, function, (struct probe){ .kind = HOOK_LOADER });
	if (!planner->code.is_libc)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(libc_hooks); i++)
		if ((function = code_export_find(&planner->code, libc_hooks[i].function)))
			probe_entry(planner, function,
				    (struct probe){ .kind = libc_hooks[i].kind });
	if ((function = code_export_find(&planner->code, "sigaction")))
		probe_returns(planner, function, &(struct probe){ .kind = HOOK_SIGACTION_DONE }, 1);
}
