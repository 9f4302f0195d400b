/* Gathers the spec for a run from the user's files and the presets. */
#pragma once

#include "collector/options.h"
#include "collector/spec/spec.h"

int spec_gather(struct spec *spec, const struct options *options);
int presets_print(void);
