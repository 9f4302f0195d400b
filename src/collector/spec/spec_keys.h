/* The keys of a section that describe its type, as opposed to those that name functions. */
#pragma once

#include "collector/spec/spec_value.h"

enum {
	SPEC_KEY_COUNT = 17
};

struct spec_key {
	const char *name;
	void (*read)(struct scanner *in, struct spec_type *type);
};

extern const struct spec_key spec_keys[SPEC_KEY_COUNT];
