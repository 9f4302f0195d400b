/* A verdict as JUnit XML: a failed case per finding, and one case that errs if there is no verdict.
 */
#pragma once

#include "analyzer/input/verdict.h"
#include "analyzer/render/emit.h"

void verdict_print_junit(struct output *out, const struct verdict *verdict);
