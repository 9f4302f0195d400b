/* Notes what the run could not check in the user's code, and what that means for a verdict. */
#pragma once

#include "collector/recording/modules.h"

/* Notes the libraries that the user's own program has loaded, and that discovery leaves out. */
void coverage_note_process(struct notes *notes, const struct recording_request *request,
			   const struct run_process *process);
/* Notes the gaps that show only when all modules are known. */
void coverage_finish(struct notes *notes, const struct recording_request *request,
		     const run_module_vec *modules);
