/* Reading what refcnt-collect said about a run into a trace. */
#pragma once

#include "common/trace/trace.h"

/* Prepares an empty trace. trace_close frees it. */
struct trace *trace_new(const char *path);

/* Adds the records in a frame's contents. False if one is malformed; those before it stand. */
bool trace_read_records(struct trace *trace, const uint8_t *bytes, size_t size);
