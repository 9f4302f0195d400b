/*
 * Probes system call instructions, for what no function's name tells.
 *
 * Go and the sanitizers' runtimes start programs and exit without libc. Inside libc, many functions
 * make a child that shares its parent's memory (vfork, posix_spawn, pidfd_spawn, system), and all
 * of them come down to one of three system calls.
 *
 * The instruction itself must stay where it is, so the probe fires on each way to it:
 *
 *	mov eax, 59      the probe fires after this
 *	syscall
 */
#include "collector/plan/system_calls.h"

#include <sched.h>
#include <sys/syscall.h>

enum {
	UNKNOWN = -1,
	SYSCALL_SIZE = sizeof(SYSCALL_BYTES) - 1,
};

/* What the last move before instruction INDEX, in the order of addresses, has left in REG. */
static long constant_find(const insn_vec *insns, size_t index, unsigned reg)
{
	while (index--) {
		const struct insn *insn = &insns->items[index];

		if (insn->flow == FLOW_CALL && reg == REG_SYSCALL_NUMBER)
			break;
		if (!insn_writes(insn, reg))
			continue;
		if (insn->op == INSN_MOVE && insn->from.kind == PLACE_IMMEDIATE)
			return insn->immediate;
		if (insn->op != INSN_MOVE || insn->from.kind != PLACE_REGISTER)
			break;
		reg = insn->from.reg;
	}
	return UNKNOWN;
}

static bool is_exec(long number)
{
	return number == SYS_execve || number == SYS_execveat;
}

/* A branch may bring a number that constant_find does not see. */
static bool mentions_exec(const insn_vec *insns)
{
	vec_for_each(insn, insns)
		if (insn->op == INSN_MOVE && insn->from.kind == PLACE_IMMEDIATE &&
		    is_exec(insn->immediate))
			return true;
	return false;
}

static void ways_probe(struct planner *planner, const insn_vec *insns, const struct insn *call,
		       struct probe probe)
{
	if (call > insns->items && insn_falls_through(call - 1))
		probe_instruction(planner, call[-1].vaddr, WHEN_AFTER, probe);
	else if (call == insns->items)
		probe_instruction(planner, call->vaddr, WHEN_BEFORE, probe);
	/* A conditional jump leaves a site that cannot be placed, and so is reported. */
	vec_for_each(insn, insns)
		if (insn->target == call->vaddr)
			probe_instruction(planner,
					  insn->flow == FLOW_JUMP ? insn->vaddr : call->vaddr,
					  WHEN_BEFORE, probe);
}

static bool is_followed(long number)
{
#ifdef SYS_fork /* Newer processors have only clone. */
	if (number == SYS_fork || number == SYS_vfork)
		return true;
#endif
	return number == SYS_clone || number == SYS_clone3 || number == SYS_mlockall ||
	       number == SYS_prctl || number == SYS_seccomp;
}

/* libc's other calls are hooked by name, where their arguments may be changed. */
static void libc_call_plan(struct planner *planner, const insn_vec *insns, size_t index)
{
	long number = constant_find(insns, index, REG_SYSCALL_NUMBER),
	     flags = constant_find(insns, index, REG_SYSCALL_ARGUMENT_0);

	if (number == SYS_clone && flags != UNKNOWN && !(flags & CLONE_VM) &&
	    index + 1 < insns->count)
		probe_instruction(planner, insns->items[index + 1].vaddr, WHEN_BEFORE,
				  (struct probe){ .kind = HOOK_FORKED });
	else if (is_followed(number))
		ways_probe(planner, insns, &insns->items[index],
			   (struct probe){ .kind = HOOK_INSTRUCTION });
}

static void call_plan(struct planner *planner, const insn_vec *insns, size_t index)
{
	const struct insn *call = &insns->items[index];
	long number = constant_find(insns, index, REG_SYSCALL_NUMBER);
	bool may_exec = number == UNKNOWN || mentions_exec(insns);

	if (!may_exec && !is_followed(number) && number != SYS_exit_group)
		return;
	/* SITE_GUESSED says that nothing is lost if there is no room for the probe. */
	if (code_function_find(&planner->code, call->vaddr - 1))
		ways_probe(planner, insns, call,
			   (struct probe){ .kind = HOOK_INSTRUCTION,
					   .flags = may_exec ? 0 : SITE_GUESSED });
	else if (may_exec)
		planner_gap(
			planner, GAP_PROCESS, true,
			"it may start programs without libc, and they are not traced, because it has no symbols; do not strip it");
}

static void stretch_plan(struct planner *planner, uint32_t start, uint32_t end)
{
	size_t size = 0;
	const uint8_t *bytes = binary_bytes(planner->code.binary, start, &size);
	auto_vec insn_vec insns = { 0 };

	if (!bytes || end <= start ||
	    !memmem(bytes, MIN(size, end - start), SYSCALL_BYTES, SYSCALL_SIZE))
		return;
	code_decode(&planner->code, start, end, &insns);
	for (size_t i = 0; i < insns.count; i++) {
		if (insns.items[i].size != SYSCALL_SIZE ||
		    memcmp(bytes + (insns.items[i].vaddr - start), SYSCALL_BYTES, SYSCALL_SIZE) !=
			    0)
			continue;
		if (planner->code.is_libc)
			libc_call_plan(planner, &insns, i);
		else
			call_plan(planner, &insns, i);
	}
}

/* Each stretch runs to the next function: clone's unwind entry ends just before its system call. */
void system_calls_plan(struct planner *planner)
{
	const function_vec *functions = &planner->code.functions;
	Elf *elf = binary_elf(planner->code.binary);
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_EXECINSTR))
			continue;

		uint32_t start = header.sh_addr, end = header.sh_addr + header.sh_size;

		vec_for_each(function, functions) {
			if (function->start > start && function->start < end) {
				stretch_plan(planner, start, function->start);
				start = function->start;
			}
		}
		stretch_plan(planner, start, end);
	}
}
