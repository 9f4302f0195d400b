/* What the steps of planning one module share. plan.c runs the steps. */
#pragma once

#include "collector/plan/object_writes.h"
#include "collector/plan/plan.h"
#include "collector/plan/site.h"

/* A function of the module that a spec names. */
struct match {
	const struct spec_call *call;
	const struct symbol *symbol;
	bool is_clone; /* the compiler may have changed its arguments */
	object_write_vec writes;
};

/* A spec's section, as it applies to this module. */
struct section {
	const struct spec_type *spec;
	VEC(struct match) matches;
	VEC(const struct spec_call *) aliases; /* other names for functions that have a match */
	VEC(struct inlined_match {
		const struct spec_call *call;
		Dwarf_Die die;
	})
	inlined;
	bool is_imported;	   /* the module calls its functions in another */
	bool has_unchecked_offset; /* and nothing here confirms the spec's offset of the count */
	uint16_t type;		   /* in the plan, or 0 */
};

enum atomicity {
	ATOMIC = 1,
	NOT_ATOMIC,
};

struct planner {
	const struct plan_request *request;
	struct plan *plan;
	struct code code;
	struct debug_index index;
	struct survey survey;
	VEC(struct section) sections; /* as many as the spec has */
	site_vec sites;
	VEC(struct vaddr_range) constructors;
	struct map probed_writes;
	struct map atomic_types; /* by type: enum atomicity of its get's and put's writes */
	VEC(struct inlined_free {
		const struct section *section;
		uint32_t vaddr;
		uint8_t reg;
	})
	inlined_frees;
};

/*
 * Adds a note to the plan, once. IS_LOSS says that events are missed, which bars a clean verdict.
 */
void planner_gap(struct planner *planner, enum gap gap, bool is_loss, const char *format, ...)
	PRINTF_LIKE(4, 5);
#define planner_note(planner, is_loss, ...) planner_gap(planner, GAP_NONE, is_loss, __VA_ARGS__)
/* Whether --type lets a type of this name be tracked. If not, the plan remembers the name. */
bool planner_wants(struct planner *planner, const char *name);
/* Takes TYPE's strings, and returns its number. */
uint16_t planner_add_type(struct planner *planner, struct plan_type type);
struct probe_type *planner_layout(const struct planner *planner, uint16_t type);
void probe_instruction(struct planner *planner, uint32_t vaddr, enum when when, struct probe probe);
/* At each direct call of FUNCTION in the module. */
void probe_callers(struct planner *planner, uint32_t function, struct probe probe);
void probe_entry(struct planner *planner, uint32_t function, struct probe probe);
/* Operands may use the arguments and the result. */
void probe_returns(struct planner *planner, uint32_t function, const struct probe *probes,
		   size_t count);
/* With type 0, it fires for whichever count lies there. A write is probed only once. */
void probe_write(struct planner *planner, const struct write *write, uint16_t type);
