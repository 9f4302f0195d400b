/* The modules of the process: learns of them from the loader, and applies their plans. */
#pragma once

#include <elf.h>

#include "collector/agent/module.h"

void modules_start(const Elf64_auxv_t *auxiliary);
/* To be called whenever the loader would notify a debugger. */
void modules_sync(void);

/* NULL if ADDRESS lies in none. */
const struct module *module_find(uint64_t address);
/*
 * The address of the host's instruction at PC. That is PC itself, unless a trampoline runs a copy
 * of the instruction there. 0 if the code at PC is the agent's own.
 */
uint64_t module_origin(uint64_t pc);
/* Whether PC lies in a named new or init function. */
bool module_is_constructor(const struct module *module, uint64_t pc);
