/* The way from a trampoline into the agent's C code. */
#pragma once

#include "collector/agent/agent.h"

/* Called by probe_entry. Runs PROBE, and those that follow it for the same instruction. */
void probe_fire(const struct probe *probe, struct registers *registers);
