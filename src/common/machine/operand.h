/* How to work out a value from the registers of a running program. */
#pragma once

#include <stdbool.h>

#include "common/machine/machine.h"

/* What an operand can start from, apart from a register. */
enum {
	BASE_NONE = REG_COUNT,
	BASE_MODULE, /* the load bias */
	BASE_OBJECT,
	BASE_ARGUMENT, /* + N: argument N as the function received it, in a probe on its return */
};

enum {
	OPERAND_MAX_LOADS = 2
};

/* base + index * scale + offsets[0], then for each load: *value + the next offset. */
struct operand {
	int32_t offsets[OPERAND_MAX_LOADS + 1];
	uint8_t base, index; /* enum reg */
	uint8_t scale;	     /* 0 without an index; SCALE_PRODUCT multiplies the base by it */
	uint8_t loads;
	uint8_t width; /* of the last load, in bytes; 0 for a pointer's */
	uint8_t padding[3];
};

enum {
	SCALE_PRODUCT = 255
};

/* BASE is an operand's base or index. */
static inline bool base_is_register(unsigned base)
{
	return base < REG_COUNT;
}

static inline bool base_is_argument(unsigned base)
{
	return base >= BASE_ARGUMENT;
}
