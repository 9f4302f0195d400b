/* The functions and globals in a module's DWARF, with the types and counters they lead to. */
#pragma once

#include "common/code/code.h"
#include "common/code/counter.h"

struct global {
	uint32_t vaddr;
	Dwarf_Die die;
};

struct debug_index {
	unit_vec units;
	struct ctypes types;
	struct counters counters;
	die_vec functions;	    /* those that have code */
	struct map function_at;	    /* entry vaddr to 1 + an index into `functions` */
	VEC(struct global) globals; /* by vaddr */
	die_vec inlined; /* the abstract DIE of each function that was inlined somewhere */
};

/* Without DWARF, the index is empty. It must not be moved afterwards. */
void debug_index_init(struct debug_index *index, const struct code *code, Dwarf *dwarf);
void debug_index_fini(struct debug_index *index);

/* Adds a function that is nested in another. */
void debug_index_add_function(struct debug_index *index, const struct code *code, Dwarf_Die *die);
Dwarf_Die *debug_index_function(const struct debug_index *index, uint32_t entry);
/* The type of the global that covers VADDR, and in OFFSET how far into it that is; or NULL. */
struct ctype *debug_index_global(struct debug_index *index, uint32_t vaddr, int64_t *offset);

/* Where a function is entered, or 0 if it has no code. */
uint32_t function_entry(Dwarf_Die *function);
/* What FUNCTION's parameter NUMBER, from 0, points to, or NULL. */
struct ctype *parameter_pointee(struct debug_index *index, Dwarf_Die *function, unsigned number);
/* The DIE of that parameter. */
Dwarf_Die *parameter_find(Dwarf_Die *function, unsigned number, Dwarf_Die *result);
/* The vaddr of a variable with a fixed address, or 0. */
uint32_t variable_vaddr(Dwarf_Die *variable);
