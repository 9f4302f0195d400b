/* What the files of the symbolizer share. Every index is built on first use. */
#pragma once

#include "analyzer/symbolize/symbolizer.h"
#include "common/binary/die.h"

/* Address ranges that nest or are disjoint, each standing for an item of some other array. */
struct range {
	uint64_t low, high;
	uint32_t item;
	uint32_t enclosing; /* the index of the range around it, plus 1 */
};

typedef VEC(struct range) range_vec;

/* A function's machine code, or a copy of another inlined into it. */
struct code_scope {
	Dwarf_Die die;
	uint32_t parent; /* among the scopes of its function; the function itself is scope 0 */
};

struct code_function {
	Dwarf_Die die;
	VEC(struct code_scope) scopes;
	range_vec scope_ranges;
};

struct code_unit {
	struct unit dies;
	VEC(struct code_function) functions;
	range_vec function_ranges;
	bool is_indexed;
};

struct module {
	struct symbolizer *symbolizer;
	uint32_t id;
	struct binary *binary;
	bool has_units, has_types, has_globals, has_links;

	VEC(struct code_unit) units;
	range_vec unit_ranges;
	struct die_scopes scopes;
	struct map frames;	 /* vaddr to struct source_frames */
	struct map functions;	 /* by the key of a DIE, and by a hash of name and place */
	struct map source_names; /* libdw's string to struct source_name */
	struct map types;	 /* hash of a qualified name to struct type_definition */
	struct map globals;	 /* vaddr to Dwarf_Die */
	struct map imports;	 /* vaddr of a GOT slot to a name */
	struct map exports;	 /* hash of a name to struct symbol */
	struct map routines;	 /* vaddr to struct routine */
};

struct symbolizer {
	const struct trace *trace;
	const struct binary_search *search;
	struct objalloc *arena;
	struct map modules; /* id to struct module */
	struct map strings; /* by hash */
	/* A module to its saved sources, and a module and path to struct source_file. */
	struct map source_files;
	struct map members; /* hash of a question to its answer */
	uint64_t searches;  /* through tail calls, so far */
};

struct source_name {
	const char *file, *path;
};

struct described_function {
	struct source_function source; /* first, so that one converts to the other */
	struct module *module;
	Dwarf_Die die;
	const struct function_types *types;
};

/* symbolizer.c */

/* NULL if no file has the module's build-id. */
struct module *module_findnew(struct symbolizer *symbolizer, uint32_t id);
/* Zeroed memory that lasts as long as the symbolizer. */
void *arena_alloc(struct symbolizer *symbolizer, size_t size);
void *arena_copy(struct symbolizer *symbolizer, const void *bytes, size_t size);
/* Both accept NULL. The second frees STRING. */
const char *intern(struct symbolizer *symbolizer, const char *string);
const char *intern_owned(struct symbolizer *symbolizer, char *string);

/* code_index.c */

void code_index_build(struct module *module);
void code_index_fini(struct module *module);
struct code_unit *code_unit_find(struct module *module, uint64_t vaddr);
/* UNIT may be NULL. */
struct code_function *unit_function_find(struct code_unit *unit, uint64_t vaddr);
uint64_t code_function_entry(struct code_function *function);
/* The index of the innermost scope at VADDR. */
uint32_t code_scope_find(struct code_function *function, uint64_t vaddr);

/* function.c */

/* SYMBOL, which may be NULL, is the linker's name for DIE's code. NULL if DIE has no name. */
const struct source_function *function_from_die(struct module *module, Dwarf_Die *die,
						const char *symbol);
const struct source_function *function_from_symbol(struct module *module, const char *symbol);
/* OPTIONS are libiberty's. A name that is not mangled stays as it is. */
const char *demangle(struct symbolizer *symbolizer, const char *name, int options);

/* source.c */

/* NAME is from the line table of UNIT, or NULL. */
struct source_name source_name_findnew(struct module *module, Dwarf_Die *unit, const char *name);
/* The file that DW_AT_decl_file or DW_AT_call_file names. */
struct source_name source_name_of(struct module *module, Dwarf_Die *die, unsigned attribute);

/* type_index.c */

/* One of the different structs, classes and typedefs that have some name in a module. */
struct type_definition {
	Dwarf_Die die;
	uint64_t size, line;
	struct type_definition *next;
};

struct type_definition *type_definitions_find(struct module *module, const char *name);
/* Replaces RECORD, if it is only declared, by its definition. False if there is not just one. */
bool type_complete(struct module *module, Dwarf_Die *record);
/* The variable that starts at VADDR, or NULL. */
Dwarf_Die *global_find(struct module *module, uint64_t vaddr);

/* function_types.c */

/* If RECORD is a smart pointer, stores the type of the pointer that it wraps. */
bool type_is_smart_pointer(Dwarf_Die *record, Dwarf_Die *pointer);
