/*
 * Conveniences over libdw. Attributes are looked up through abstract origins and specifications.
 * A function that takes RESULT returns it, or NULL; RESULT may be its DIE; and a NULL DIE gives the
 * absent answer, so that calls chain.
 */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "common/base/map.h"
#include "common/base/path.h"
#include "common/base/vec.h"

enum {
	DIE_DEPTH_MAX = 256 /* of nesting, and of any chain of references */
};

typedef VEC(Dwarf_Die) die_vec;

/* Declares CHILD, a Dwarf_Die pointer. */
#define die_for_each_child(child, parent)                                      \
	for (Dwarf_Die child##_die,                                            \
	     *child = dwarf_child(parent, &child##_die) ? NULL : &child##_die; \
	     child; child = dwarf_siblingof(child, child) ? NULL : child)

/* A key for maps: unique among open files, dwz and split ones included, and never 0. */
static inline uint64_t die_key(const Dwarf_Die *die)
{
	return (uintptr_t)die->addr;
}

const char *die_string(Dwarf_Die *die, unsigned attribute);
const char *die_name(Dwarf_Die *die);
const char *die_linkage_name(Dwarf_Die *die);
bool die_flag(Dwarf_Die *die, unsigned attribute);
uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t absent);
Dwarf_Die *die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *result);
/* The source file that declares DIE, or NULL. Unlike dwarf_decl_file, it is safe on split DWARF. */
const char *die_file(Dwarf_Die *die);
/* The same for any ATTRIBUTE that names a file. Sets UNIT to the one whose line table has it. */
const char *die_file_named_by(Dwarf_Die *die, unsigned attribute, Dwarf_Die *unit);
/* 0 for NULL. */
int die_tag(Dwarf_Die *die);

/* Follows abstract origins and specifications to the first declaration of DIE, or gives DIE. */
Dwarf_Die *die_origin(Dwarf_Die *die, Dwarf_Die *result);

/* DW_AT_type, through type units. NULL for void. */
Dwarf_Die *die_type(Dwarf_Die *die, Dwarf_Die *result);
/* TYPE without typedefs, const, volatile, restrict and _Atomic. NULL for void. */
Dwarf_Die *die_strip_type(Dwarf_Die *type, Dwarf_Die *result);
/* Both of the above. */
Dwarf_Die *die_bare_type(Dwarf_Die *die, Dwarf_Die *result);
/* A struct, class or union. */
bool die_is_record(Dwarf_Die *die);
/* In bytes; 0 if unknown. */
uint64_t die_type_size(Dwarf_Die *type);
/* Of a member or base class. -1 for anything else, a static member and a virtual base. */
int64_t die_member_offset(Dwarf_Die *member);

/* The name of the .dwo file that has the rest of a skeleton unit, or NULL. */
static inline const char *split_file_name(Dwarf_Die *skeleton)
{
	return die_string(skeleton, DW_AT_dwo_name) ?: die_string(skeleton, DW_AT_GNU_dwo_name);
}

/* Whether DIE is in the Rust library's own prebuilt code, which has line tables and no types. */
static inline bool die_is_of_rust_library(Dwarf_Die *die)
{
	Dwarf_Die unit;
	const char *directory = die_string(dwarf_diecu(die, &unit, NULL, NULL), DW_AT_comp_dir);

	return directory &&
	       (path_is_under(directory, "/rustc") || path_is_under(directory, "/rust/deps"));
}

struct unit {
	Dwarf_Die root;	    /* has the unit's DIEs: with split DWARF, it is in the .dwo file */
	Dwarf_Die skeleton; /* has its lines and address ranges; the same unless split */
};

typedef VEC(struct unit) unit_vec;

/* Appends every compile, partial and type unit, those that dwz moved to another file included. */
void units_list(Dwarf *dwarf, unit_vec *units);

/* Calls VISIT for each DIE below ROOT, parents first. It returns whether to enter the DIE. */
void die_walk(Dwarf_Die *root, bool (*visit)(Dwarf_Die *die, Dwarf_Die *parent, void *context),
	      void *context);

/* What is declared in which namespace or class, learnt a unit at a time. A zeroed one is empty. */
struct die_scopes {
	struct map units;   /* those that have been walked */
	struct map parents; /* die_key to an index into `scopes`, plus 1 */
	die_vec scopes;
};

void die_scopes_fini(struct die_scopes *scopes);

/* The namespace, class or function in which a type, function or global is declared, or NULL. */
Dwarf_Die *die_scope(struct die_scopes *scopes, Dwarf_Die *die, Dwarf_Die *result);

/* "ns::List<int>::push", malloc'd; in C, the plain name. NULL if DIE has no name. */
char *die_qualified_name(struct die_scopes *scopes, Dwarf_Die *die);
