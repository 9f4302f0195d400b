/* Expands the pattern that -o gives into the name of the trace file. */
#pragma once

/* PATTERN may have %p, %e, %t, %h and %%. Returns the path malloc'd, or NULL after reporting. */
char *trace_path_expand(const char *pattern, const char *program);
