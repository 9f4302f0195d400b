/*
 * A handle is a struct without a count of its own that stands for one reference: jq's jv, which is
 * passed by value, or FFmpeg's AVBufferRef. Its functions are wrappers, as a smart pointer's are.
 * It is told from a struct that merely has a reference by being made in many places.
 */
#pragma once

#include "analyzer/blame/model.h"

/* Fills model.owners.handles, and resolves the sites again if there are any. */
void handles_find(struct model *model);
