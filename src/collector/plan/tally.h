/* Draws conclusions about each counter from what the survey saw. */
#pragma once

#include "collector/plan/survey.h"

/* Notes the counters that index an array or bound a loop in the function that TYPING holds. */
void lengths_note(struct typing *typing);
/* Once every function has been surveyed: settles how each counter is read, and counts its uses. */
void survey_tally(struct survey *survey, struct counters *counters);
