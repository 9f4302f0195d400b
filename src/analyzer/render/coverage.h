/* What a verdict covers, as every report states it. */
#pragma once

#include "analyzer/input/verdict.h"
#include "analyzer/render/emit.h"

/* One line on what was checked, and one for each gap. IS_BRIEF cuts long lists short. */
void coverage_print_text(struct output *out, const struct coverage *coverage, bool is_brief);
/* A JSON object, which has the notes that are gaps as well. */
void coverage_print_json(struct output *out, const struct verdict *verdict);
