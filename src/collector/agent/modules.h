/* The modules of the process: learns of them from the loader, and applies their plans. */
#pragma once

#include <elf.h>

#include "collector/agent/agent.h"

struct module {
	uint64_t start;
	_Atomic uint64_t end; /* 0 while the entry is unused */
	uint64_t bias;
	const void *dynamic; /* its dynamic section, which identifies it */
	const struct unwind_table *unwind;
	const struct plan_image *plan;
	uint8_t *trampolines;
	uint32_t id; /* in the trace */
	bool is_present;
};

void modules_start(const Elf64_auxv_t *auxiliary);
/* To be called whenever the loader would notify a debugger. */
void modules_sync(void);

const struct module *module_find(uint64_t address);
/* The host's instruction that PC is, or is a trampoline's copy of. 0 if PC is the agent's doing. */
uint64_t module_origin(uint64_t pc);
/* Whether PC lies in a named new or init function. */
bool module_is_constructor(const struct module *module, uint64_t pc);

/* Patches MODULE by its plan, wholly or not at all. None of its code may be running. */
enum patch_failure patch_apply(struct module *module);
