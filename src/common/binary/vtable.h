/* The most-derived class of a C++ object, from the symbol of its vtable. */
#pragma once

#include "common/binary/binary.h"

/* The class whose vtable covers VADDR, malloc'd, or NULL. */
char *binary_vtable_class(struct binary *binary, uint64_t vaddr);
