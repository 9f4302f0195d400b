/* Where and when a probe is to fire, and turning a module's sites into patches and trampolines. */
#pragma once

#include "collector/protocol/plan_image.h"
#include "common/code/code.h"

enum when {
	WHEN_BEFORE,
	WHEN_AFTER,
	WHEN_CALLED,   /* the instruction is a call or a tail call: as its callee is entered */
	WHEN_RETURNED, /* the instruction is a tail call: once its callee has returned */
};

struct site {
	uint32_t vaddr; /* of the instruction */
	uint32_t order; /* among sites of the same moment */
	enum when when;
	bool is_placed;
	struct probe probe;
};

typedef VEC(struct site) site_vec;

/* Sorts SITES, marks those for which there is room, and fills IMAGE with a struct plan_image. */
void sites_place(struct code *code, site_vec *sites, const struct vaddr_range *constructors,
		 size_t constructor_count, byte_vec *image);
