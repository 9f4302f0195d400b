/* --break: stops the program at one event of one object, for a debugger. */
#pragma once

#include "collector/recording/process.h"
#include "collector/recording/segment.h"
#include "common/trace/writer.h"

struct stepper;

/*
 * TEXT names the event, as in thread#2:5. The stepper must see every record, so WRITER must have
 * had none. Returns NULL after reporting.
 */
struct stepper *stepper_open(const char *text, const struct segment *segment,
			     struct trace_writer *writer);
/* Tells the user if the event never came. Accepts NULL. */
void stepper_close(struct stepper *stepper);

/* Gives a new process its number. PARENT may be NULL. */
void stepper_add_process(struct stepper *stepper, const struct run_process *process,
			 const struct run_process *parent);
/* Reads the rows of an events chunk that it has not read yet. */
void stepper_follow(struct stepper *stepper, const struct run_process *process, uint32_t chunk);
/* Tells a thread that has just recorded an event whether to stop. */
void stepper_answer(struct stepper *stepper, const struct run_process *process,
		    struct step_message *step);
