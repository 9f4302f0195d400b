/* Where a path drops a reference. Both functions need a scope whose flow has such a path. */
#pragma once

#include "analyzer/blame/owner/scope.h"

/* The last operation on that path from which it could still be passed on, or UINT32_MAX. */
uint32_t drop_turn(const struct scope *scope);

/* The last place in SCOPE that only that path goes through, since paths share their way out. */
struct code_address drop_place(const struct scope *scope);
