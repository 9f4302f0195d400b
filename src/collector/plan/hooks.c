/*
 * The agent learns of libraries, exec, exit and unmapping through probes in libc and the loader.
 * Unlike interposed symbols, those also see the calls that libc makes to itself.
 */
#include "collector/plan/hooks.h"

#include "collector/plan/system_calls.h"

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
	{ "prlimit", HOOK_PRLIMIT },   { "getrlimit", HOOK_GETRLIMIT },
};

/* The agent's own system calls are not the program's. */
static bool is_agent(const struct planner *planner)
{
	return elf_file_section(&(struct elf_file){ .elf = binary_elf(planner->code.binary) },
				".refcnt_agent");
}

static void libc_hook_plan(struct planner *planner, const char *name, enum probe_kind kind)
{
	auto_vec u32_vec versions = { 0 };

	code_exports_find(&planner->code, name, &versions);
	vec_for_each(function, &versions) {
		probe_entry(planner, *function, (struct probe){ .kind = kind });
		if (kind == HOOK_SIGACTION)
			probe_returns(planner, *function,
				      &(struct probe){ .kind = HOOK_SIGACTION_DONE }, 1);
	}
}

void hooks_plan(struct planner *planner)
{
	uint32_t function;

	if (planner->code.is_libc || planner->code.is_loader)
		planner->plan->data = (struct vaddr_range){ 0 };
	/* A debugger keeps a breakpoint on the function itself. */
	if ((function = code_export_find(&planner->code, "_dl_debug_state")))
		probe_callers(planner, function, (struct probe){ .kind = HOOK_LOADER });
	if (!planner->code.is_loader && !is_agent(planner))
		system_calls_plan(planner);
	for (size_t i = 0; planner->code.is_libc && i < ARRAY_SIZE(libc_hooks); i++)
		libc_hook_plan(planner, libc_hooks[i].function, libc_hooks[i].kind);
}
