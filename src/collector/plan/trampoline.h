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
 * which there is a safe way. SITES are sorted by vaddr, moment and order. OUT's code already has
 * room for the header and the probes.
 */
void trampolines_write(struct code *code, site_vec *sites, struct trampolines *out);

/* site.c has the rest, which is the same for every processor. */

/* The first of SITES for this moment, or NULL. */
const struct site *site_find(const site_vec *sites, uint32_t vaddr, enum when when);

/* Offsets in the code. A trampoline passes the address of the probe to the function at *entry. */
struct agent_call {
	uint32_t probe, entry;
};

/*
 * Stores the probes of SITE and of the others of its moment in OUT. SP_ADJUST is how many bytes
 * were pushed on the way to the trampoline.
 */
struct agent_call trampolines_add_probes(struct trampolines *out, const site_vec *sites,
					 const struct site *site, unsigned sp_adjust);
