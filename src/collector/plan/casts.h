/* Finds out whose count a get or put changes when it has its object only through a cast. */
#pragma once

#include "collector/plan/survey.h"

/* Gives counters the survey's untyped puts, and the gets and births that go with them. */
void casts_resolve(struct survey *survey, struct debug_index *index);

/* Whether a write at OFFSET from an untyped pointer may be to COUNTER. */
bool counter_may_lie_at(const struct counter *counter, int32_t offset);
