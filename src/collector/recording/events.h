/* Copies the rows that agents record from their chunks into the trace. */
#pragma once

#include "collector/recording/stepper.h"

struct event_saver;

/* STEPPER may be NULL. */
struct event_saver *event_saver_new(const struct segment *segment, struct trace_writer *writer,
				    struct stepper *stepper);
void event_saver_free(struct event_saver *saver);

/* Writes the rows that a thread has added to CHUNK so far. It goes on adding to it. */
void events_save_open(struct event_saver *saver, struct run_process *process, uint32_t chunk);
/* Writes the rest of a chunk that will get no more rows. */
void events_save_finished(struct event_saver *saver, struct run_process *process, uint32_t chunk);
