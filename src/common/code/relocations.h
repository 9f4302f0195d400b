/* Reads the relocations that the loader applies to a module. */
#pragma once

#include "common/binary/binary.h"
#include "common/machine/relocation.h"

struct relocation {
	uint64_t vaddr;	    /* of the word that the loader fills */
	uint64_t target;    /* for RELOCATION_POINTER: the vaddr that the word will point at */
	const char *import; /* for RELOCATION_IMPORT: the symbol's name, which the binary owns */
	enum relocation_kind kind;
};

typedef VEC(struct relocation) relocation_vec;

/* Appends them all. An import whose name cannot be read is listed as RELOCATION_OTHER. */
void relocations_list(struct binary *binary, relocation_vec *relocations);
