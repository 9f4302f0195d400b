/* The one step of planning that each processor implements, in a folder of its own. */
#pragma once

#include "collector/plan/site.h"

/* The parts of a struct plan_image that hold machine code. plan_image.h describes each. */
struct trampolines {
	byte_vec code;
	u32_vec fixups;
	VEC(struct patch) patches; /* in any order */
	VEC(struct origin) origins;
	uint32_t probe_count;
	bool pushes_returns;
};

/*
 * Writes the patches and trampolines that make SITES fire, and sets is_placed in each site for
 * which there is a safe way. SITES are sorted by vaddr, moment and order. The caller frees OUT's
 * vectors.
 */
void trampolines_write(struct code *code, site_vec *sites, struct trampolines *out);
