/* Opens the DWARF of an ELF file, also when zstd compressed it, which not every libdw can undo. */
#pragma once

#include <elfutils/libdw.h>

#include "common/base/vec.h"

/* ELF is a private mapping. Appends to BUFFERS what must be freed after dwarf_end. NULL if none. */
Dwarf *dwarf_open(Elf *elf, string_vec *buffers);
