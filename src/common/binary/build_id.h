/* What names a binary in traces, plans and the store. */
#pragma once

#include <stdint.h>

enum {
	BUILD_ID_MAX = 63
};

/* The GNU build-id, or a hash of the contents of a file that has none. Unused bytes are zero. */
struct build_id {
	uint8_t size;
	uint8_t bytes[BUILD_ID_MAX];
};
