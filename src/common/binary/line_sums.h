/* The MD5 sums of source files, which a DWARF 5 line table may have and libdw does not give. */
#pragma once

#include <elfutils/libdw.h>

#include "common/base/vec.h"

struct md5_sum {
	uint8_t bytes[16];
};

typedef VEC(struct md5_sum) md5_sum_vec;

/* Fills the empty SUMS by the index that dwarf_filesrc takes. It stays empty if UNIT has none. */
void line_sums_read(Dwarf *dwarf, Dwarf_Die *unit, md5_sum_vec *sums);
