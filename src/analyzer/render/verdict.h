/* A verdict as JSON and as SARIF. */
#pragma once

#include "analyzer/input/verdict.h"
#include "analyzer/render/emit.h"

/* The members of a JSON object, without the braces: those on what was seen, or all of them. */
void verdict_print_header(struct output *out, const struct verdict *verdict);
void verdict_print_members(struct output *out, const struct verdict *verdict);
void verdict_print_sarif(struct output *out, const struct verdict *verdict);
