/* Notes tell the user, and the trace, what the run could not see. Each text is recorded once. */
#pragma once

#include "common/trace/writer.h"

struct notes;

struct notes *notes_new(struct trace_writer *writer);
void notes_free(struct notes *notes);

/*
 * Records a note and prints it. PROCESS is an id in the trace, or 0 for the whole run. IS_LOSS
 * means that events may have been missed, which rules out a verdict.
 */
void note_gap(struct notes *notes, uint32_t process, enum gap gap, bool is_loss, const char *format,
	      ...) PRINTF_LIKE(5, 6);

/* Something that was left unchecked, though no event of a tracked type was lost. */
struct unchecked_note {
	enum gap gap;
	enum bar bar;
	uint32_t module;     /* an id in the trace, or 0 */
	const char *subject; /* what an `unchecked:` rule must match to accept it; or NULL */
};

/* Reports list these, so a module's note is printed now only if it is sure to cost the verdict. */
void note_unchecked(struct notes *notes, struct unchecked_note note, const char *format, ...)
	PRINTF_LIKE(3, 4);
