/* Writes the probes of a plan into a module's code. */
#pragma once

#include "collector/agent/module.h"

/* Patches MODULE by its plan, wholly or not at all. None of its code may be running. */
enum patch_failure patch_apply(struct module *module);
