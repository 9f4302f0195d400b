/* The patches and trampolines of one module, as the planner hands them to the agent. */
#pragma once

#include "collector/protocol/probe.h"
#include "common/binary/vaddr_range.h"

/* The start of a module's trampolines, with the addresses of the agent's entry.h. Probes follow. */
struct trampoline_header {
	uint64_t entry, entry_if_tracking, tail_call;
};

struct patch {
	uint32_t vaddr;
	uint8_t size;
	bool is_far; /* it ends in a jump into the trampolines */
	uint8_t original[PATCH_SIZE_MAX], bytes[PATCH_SIZE_MAX];
};

/* Pages that hold patches, and the PROT_ flags that they have from the loader. */
struct page_run {
	uint32_t vaddr, size, protection;
};

/* From this offset on, the trampolines run a copy of the instruction at vaddr; 0 for none. */
struct origin {
	uint32_t offset, vaddr;
};

struct plan_array {
	uint32_t offset, count; /* bytes from the start of the image; items */
};

/*
 * All that the agent does to one module. Displacements between the module and its trampolines
 * are worked out as if both were loaded at 0.
 */
struct plan_image {
	struct plan_array code; /* bytes: the header, the probes, the trampolines */
	struct plan_array
		fixups; /* uint32_t: offsets in the code of displacements into the module */
	struct plan_array patches; /* by vaddr */
	struct plan_array pages;   /* page_run; where two overlap, the later one holds */
	struct plan_array origins;
	struct plan_array constructors; /* vaddr_range of each named new and init function */
	uint32_t probe_count;
	/* A moved call is made by push and jmp, which a shadow stack forbids. */
	uint32_t pushes_returns;
};

static inline void *plan_items(const struct plan_image *image, struct plan_array array)
{
	return (char *)image + array.offset;
}
