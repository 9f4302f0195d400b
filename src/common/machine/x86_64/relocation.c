/* The relocation types of x86-64. */
#include "common/machine/relocation.h"

#include <elf.h>

enum relocation_kind relocation_kind_of(uint32_t type)
{
	if (type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT)
		return RELOCATION_IMPORT;
	return type == R_X86_64_RELATIVE ? RELOCATION_POINTER : RELOCATION_OTHER;
}
