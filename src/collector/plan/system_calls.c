/*
 * Probes `syscall` instructions, for what no function's name tells.
 *
 * Go and the sanitizers' runtimes start programs and exit without libc. Inside libc, many functions
 * make a child that shares its parent's memory (vfork, posix_spawn, pidfd_spawn, system), and all
 * of them come down to one of three system calls.
 *
 * The instruction itself must stay where it is, so the probe fires on each way to it:
 *
 *     mov $59, %eax      <- after this
 *     syscall
 */
#include <sys/syscall.h>

#include "collector/plan/system_calls.h"

#define SYSCALL_BYTES "\x0f\x05"

enum {
	UNKNOWN = -1
};

/* What the last move before instruction INDEX, in the order of addresses, has left in rax. */
static long number_find(const insn_vec *insns, size_t index)
{
	for (unsigned reg = RAX; index--;) {
		const struct insn *insn = &insns->items[index];

		if (insn->flow == FLOW_CALL && reg == RAX)
			break;
		if (!(insn->written >> reg & 1))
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

/* A branch may bring a number that number_find does not see. */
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

static void stretch_plan(struct planner *planner, uint32_t start, uint32_t end)
{
	size_t size = 0;
	const uint8_t *bytes = binary_bytes(planner->code.binary, start, &size);
	auto_vec insn_vec insns = { 0 };

	if (!bytes || end <= start || !memmem(bytes, MIN(size, end - start), SYSCALL_BYTES, 2))
		return;
	code_decode(&planner->code, start, end, &insns);
	vec_for_each(insn, &insns) {
		if (insn->size != 2 || memcmp(bytes + (insn->vaddr - start), SYSCALL_BYTES, 2) != 0)
			continue;

		long number = number_find(&insns, insn - insns.items);
		bool is_followed = number == SYS_vfork || number == SYS_clone ||
				   number == SYS_clone3 || number == SYS_mlockall;
		struct probe probe = { .kind = HOOK_INSTRUCTION };

		/* libc's other calls are hooked by name, where their arguments may be changed. */
		if (planner->code.is_libc ? is_followed
					  : number == UNKNOWN || mentions_exec(&insns)) {
			ways_probe(planner, &insns, insn, probe);
		} else if (!planner->code.is_libc && (is_followed || number == SYS_exit_group)) {
			/* No event is lost if there is no room for this one. */
			probe.flags = SITE_GUESSED;
			ways_probe(planner, &insns, insn, probe);
		}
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
