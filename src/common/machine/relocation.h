/* The kinds of dynamic relocation that matter here, whatever numbers a processor gives them. */
#pragma once

#include <stdint.h>

enum relocation_kind {
	RELOCATION_OTHER,
	RELOCATION_POINTER, /* stores the load bias plus the addend: a pointer into the same module
			     */
	RELOCATION_IMPORT,  /* fills a GOT slot with the address of a symbol */
};

/* TYPE is the ELF64_R_TYPE of an entry. */
enum relocation_kind relocation_kind_of(uint32_t type);
