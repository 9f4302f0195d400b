/* A verdict in each format that carries findings. */
#pragma once

#include "analyzer/query/verdict.h"
#include "analyzer/render/emit.h"

/* The findings, then the notes and the use of suppressions. */
void verdict_print_text(struct output *out, const struct verdict *verdict);
/* The last line: what was found, or why nothing can be said. No newline. */
void verdict_print_conclusion(struct output *out, const struct verdict *verdict);
void verdict_print_notes(struct output *out, const struct verdict *verdict);

/* The members of a JSON object, without the braces. */
void verdict_print_members(struct output *out, const struct verdict *verdict);
void verdict_print_sarif(struct output *out, const struct verdict *verdict);
void verdict_print_junit(struct output *out, const struct verdict *verdict);
