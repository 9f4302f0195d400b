/* Notes what the user asked to track, by a spec, a preset or --type, and no module had. */
#pragma once

#include "collector/recording/modules.h"

/* For the end of the run, since any process may yet load what is missing. */
void missing_report(struct notes *notes, const struct recording_request *request,
		    const struct type_table *types, const run_module_vec *modules);
