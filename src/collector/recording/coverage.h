/* Records what the run could not check in a module, and what that means for a verdict. */
#pragma once

#include "collector/recording/run.h"

/* Records the notes of a module's plan, when the module is first seen. */
void coverage_note_plan(struct run *run, const struct run_module *module);
/* Records the libraries that the user's own program has loaded, and that discovery leaves out. */
void coverage_note_process(struct run *run, const struct run_process *process);
/* Records a note that the user named something to track, and that it was not found. */
void coverage_note_missing(struct run *run, const char *format, ...) PRINTF_LIKE(2, 3);
/* Records the gaps that show only when all modules are known. */
void coverage_finish(struct run *run);
