/* Answers an agent that reports which modules its process has loaded. */
#pragma once

#include "collector/recording/modules.h"

/* Brings PROCESS's list of modules up to date from MESSAGE, planning those that are new. */
void loads_read(struct module_table *modules, struct trace_writer *writer,
		struct run_process *process, struct modules_message *message);
/* After loads_read: tells the agent where the plan and the unwind table of each module lie. */
void loads_answer(struct module_table *modules, const struct run_process *process,
		  struct modules_message *message);
/* The agent could not apply a plan. */
void loads_note_failure(struct notes *notes, const struct module_table *modules,
			const struct run_process *process,
			const struct patch_failed_message *message);
