/* Addresses in a module, as its ELF file has them. */
#pragma once

#include <stdint.h>

struct vaddr_range {
	uint32_t start, end;
};
