/* Records the objects that an exiting process still has, and who points at them. */
#pragma once

#include "collector/scan/exiting_process.h"

/* Gives the process's agent commands until all is read. The caller then answers its chunk. */
void survivors_record(const struct exiting_process *process);
