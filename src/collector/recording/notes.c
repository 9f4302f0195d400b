/* A run may start a thousand processes with the same gap, so notes are remembered by their text. */
#include "collector/recording/notes.h"

#include <stdarg.h>

#include "common/base/map.h"

struct notes {
	struct trace_writer *writer;
	struct map recorded; /* by the hash of the text and the module */
};

struct notes *notes_new(struct trace_writer *writer)
{
	struct notes *notes = XCNEW(struct notes);

	notes->writer = writer;
	return notes;
}

void notes_free(struct notes *notes)
{
	if (notes)
		map_fini(&notes->recorded);
	free(notes);
}

/* Writes the fields that every note has. False if the same one has been recorded before. */
static bool note_begin(struct notes *notes, uint32_t process, bool is_loss, uint32_t module,
		       const char *text)
{
	if (map_findnew(&notes->recorded, hash_string(text, module))->value++)
		return false;
	record_begin(notes->writer, process, is_loss);
	record_string(notes->writer, text);
	return true;
}

void note_gap(struct notes *notes, uint32_t process, enum gap gap, bool is_loss, const char *format,
	      ...)
{
	va_list args;

	va_start(args, format);
	auto_free char *text = xvasprintf(format, args);
	va_end(args);

	if (!note_begin(notes, process, is_loss, 0, text))
		return;
	warn_user("%s", text);
	record_write(notes->writer, RECORD_NOTE, gap);
}

void note_unchecked(struct notes *notes, struct unchecked_note note, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	auto_free char *text = xvasprintf(format, args);
	va_end(args);

	if (!note_begin(notes, 0, false, note.module, text))
		return;
	if (note.bar == BAR_ALWAYS || !note.module)
		warn_user("%s", text);
	record_begin(notes->writer, note.gap, note.bar, note.module);
	record_string(notes->writer, note.subject ?: "");
	record_finish(notes->writer, RECORD_NOTE);
}
