/* Names the class of an object from its type and its tag. */
#pragma once

#include "common/lifecycle/tracker.h"

/* Returns an index into the lifecycle's classes. TAG is 0 if none was read. */
uint32_t object_class_findnew(struct tracker *tracker, uint32_t type, uint32_t tag_module,
			      uint64_t tag);

/* The name that PROCESS, or a process it was forked from, gave to TAG, or NULL. */
const char *tag_name(const struct trace *trace, uint32_t process, uint64_t tag);
