/* A verdict in each format that carries findings. */
#pragma once

#include "analyzer/input/verdict.h"
#include "analyzer/render/emit.h"

/* The findings, then the notes and the use of suppressions. */
void verdict_print_text(struct output *out, const struct verdict *verdict);
/* The last line: what was found, or why nothing can be said. No newline. */
void verdict_print_conclusion(struct output *out, const struct verdict *verdict);
void verdict_print_notes(struct output *out, const struct verdict *verdict);
void note_print(struct output *out, const struct note *note);

/* The members of a JSON object, without the braces: those on what was seen, or all of them. */
void verdict_print_header(struct output *out, const struct verdict *verdict);
void verdict_print_members(struct output *out, const struct verdict *verdict);
void verdict_print_sarif(struct output *out, const struct verdict *verdict);
void verdict_print_junit(struct output *out, const struct verdict *verdict);
