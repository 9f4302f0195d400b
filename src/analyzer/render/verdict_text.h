/* A verdict as text. JUnit and HTML quote parts of it. */
#pragma once

#include "analyzer/input/verdict.h"
#include "analyzer/render/emit.h"

/* The findings, then the notes and the use of suppressions. */
void verdict_print_text(struct output *out, const struct verdict *verdict);
/* The last line: what was found, or why nothing can be said. No newline. */
void verdict_print_conclusion(struct output *out, const struct verdict *verdict);
void verdict_print_notes(struct output *out, const struct verdict *verdict);
void note_print(struct output *out, const struct note *note);
