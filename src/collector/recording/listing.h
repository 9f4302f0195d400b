/* --list: what the modules of a program would have tracked, and why, written as a spec. */
#pragma once

#include "collector/recording/types.h"

void listing_print(const struct spec *spec, const struct type_table *types);
