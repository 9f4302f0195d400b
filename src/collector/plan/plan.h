/* A module's plan: what the agent is to patch, and what there is to tell about it. */
#pragma once

#include "collector/spec/spec.h"
#include "common/binary/binary.h"
#include "common/trace/trace.h"

/* All that a plan depends on, apart from the module. */
struct plan_request {
	const struct spec *spec;
	const string_vec *type_globs; /* empty for every type */
	bool should_discover;
	bool is_system;
	bool is_subject; /* the user's code, or the command */
};

struct plan_type {
	char *name;
	char *origin;  /* for people */
	char *listing; /* the keys of a spec section that would track it; "" for one from a spec */
	struct probe_type layout;
	uint32_t size;
	int32_t section; /* in the spec, or -1 */
};

/* A function that a spec names and the module has, or one that discovery guessed. */
struct plan_function {
	char *name;
	uint32_t type, role;
	int32_t call; /* in the type's section, or -1 */
};

struct plan_probe {
	char *function;
	uint32_t vaddr, type, action, flags;
};

struct plan_note {
	char *text;
	enum gap gap;
	bool is_loss;
};

/* Two functions that are named as a get and a put are, such as udev_ref and udev_unref. */
struct plan_pair {
	char *get, *put;
	uint32_t stem; /* the length of what their names share */
	bool is_tracked;
};

/* Types are numbered from 1 within the plan, in its image too. */
struct plan {
	byte_vec image; /* a struct plan_image, or nothing */
	VEC(struct plan_type) types;
	VEC(struct plan_function) functions;
	VEC(struct plan_probe) probes;
	VEC(struct plan_note) notes;
	VEC(struct plan_pair) pairs;
	string_vec uses; /* the imported functions that make, get, put or destroy something */
	string_vec passed_over;	   /* the names of the types that --type left out */
	struct vaddr_range extent; /* of the module in memory */
	struct vaddr_range
		data; /* its globals; empty for libc, whose allocator points everywhere */
	bool has_debug_info;
	char *debug_obstacle; /* why types that were wanted are unknown, and the remedy; or NULL */
	bool lacks_dwarf, has_lost_unit; /* causes of that which a new file can cure */
	bool has_preset;		 /* it exports the functions of one */
};

void plan_build(struct plan *plan, struct binary *binary, const struct unwind_table *unwind,
		const struct plan_request *request);
void plan_fini(struct plan *plan);

void plan_serialize(const struct plan *plan, byte_vec *out);
/* False if BYTES are no plan. */
bool plan_deserialize(struct plan *plan, const byte_vec *bytes);
