/*
 * The types of the run. Modules are planned one by one, and a type that several share is one type.
 */
#pragma once

#include "collector/plan/plan.h"
#include "collector/protocol/channel.h"
#include "collector/recording/notes.h"

struct run_type {
	const struct plan_type *plan; /* in the first module that had it */
	const struct spec_type *spec; /* NULL unless it is from one */
	struct probe_type layout;
};

typedef VEC(struct run_type) run_type_vec;

struct type_table;

struct type_table *type_table_new(const struct spec *spec, struct channel *channel,
				  struct trace_writer *writer, struct notes *notes);
void type_table_free(struct type_table *table);

/*
 * Records the types, functions and probes of the PLAN of a module, and rewrites its image to use
 * the run's numbers. PLAN must outlive the table. Returns whether it has anything to track.
 */
bool type_table_add_plan(struct type_table *table, struct plan *plan, uint32_t module);

/* By their number in the trace. Item 0 stands for no type, and is all zeros. */
const run_type_vec *type_table_list(const struct type_table *table);
/* Whether some module had the function that CALL names. */
bool type_table_has_call(const struct type_table *table, const struct spec_call *call);
/* The same for a helper or a deallocator, which is found by its name and belongs to no type. */
bool type_table_has_helper(const struct type_table *table, const struct spec_call *call);
/* Whether some module had a type that FILE describes. */
bool type_table_uses_file(const struct type_table *table, const struct spec_file *file);
