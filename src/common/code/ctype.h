/* The types in a module's DWARF, as far as they say what lies at an offset. Read on demand. */
#pragma once

#include "common/binary/die.h"

enum ctype_kind {
	CTYPE_OTHER,
	CTYPE_INTEGER,
	CTYPE_POINTER, /* or a reference */
	CTYPE_RECORD,
	CTYPE_ARRAY,
};

struct ctype;

struct member {
	const char *name;      /* NULL for a base class or an anonymous member */
	const char *type_name; /* the outermost typedef, or NULL */
	struct ctype *type;
	uint32_t offset, size; /* of a bit-field: of the aligned word that holds it */
	uint8_t shift, bits;   /* 0 unless it is a bit-field */
	bool is_base;
};

struct ctype {
	Dwarf_Die die;
	const char *name; /* its tag, or else the first typedef that was seen for it */
	uint32_t size;
	enum ctype_kind kind;
	bool is_signed, is_expanded;
	bool is_box;		    /* see ctype_box */
	struct ctype *target;	    /* use ctype_target */
	VEC(struct member) members; /* use ctype_descend */
	VEC(struct virtual_base {
		struct ctype *type;
		int32_t slot; /* where the vtable keeps its offset in an object */
	})
	virtual_bases; /* use ctype_virtual_base */
};

struct ctypes {
	const unit_vec *units;
	struct map by_die;
	VEC(struct ctype *) owned;
	struct die_scopes scopes;
	struct map by_name; /* hash of a name, without scopes, to 1 + an index into `named` */
	VEC(struct named_die {
		Dwarf_Die die;
		uint32_t next;
	})
	named;
	bool has_names;
};

enum {
	MAX_PATH_DEPTH = 16
};

/* The way from a type down to the scalar at some offset. */
struct path {
	struct path_step {
		struct ctype *record;
		const struct member *member;
		uint32_t offset; /* of the record, from the start */
	} steps[MAX_PATH_DEPTH];
	size_t depth;
	struct ctype *leaf;
	uint32_t leaf_offset, leaf_size;
	bool has_array;
	bool is_element; /* the leaf itself is an element of an array */
};

static inline bool ctype_is_aggregate(const struct ctype *type)
{
	return type->kind == CTYPE_RECORD || type->kind == CTYPE_ARRAY;
}

void ctypes_fini(struct ctypes *types);

/* The type that DIE describes. NULL for void. */
struct ctype *ctype_findnew(struct ctypes *types, Dwarf_Die *die);
/*
 * Makes a box: a struct that is in no source, named after OWNER, with MEMBER or with none. It lets
 * a count that is in no struct, such as *obj->refcount, be treated as a member. TYPES owns it.
 */
struct ctype *ctype_box(struct ctypes *types, Dwarf_Die *owner, const struct member *member);
/* The type of a variable, a parameter or a function's result. NULL for void. */
struct ctype *ctype_of(struct ctypes *types, Dwarf_Die *die);
/* What a pointer points to, or an array's element. NULL for void and for other kinds. */
struct ctype *ctype_target(struct ctypes *types, struct ctype *type);
/* The struct, class or union with this tag, qualified name or typedef, or NULL. */
struct ctype *ctype_find(struct ctypes *types, const char *name);

/* False if no scalar lies at OFFSET. Where members overlap, PREFER picks by name. */
bool ctype_descend(struct ctypes *types, struct ctype *type, int64_t offset,
		   bool (*prefer)(const char *name), struct path *path);
/* The offset of a member such as "base.refs", which may be inherited; or -1. */
int64_t ctype_member_offset(struct ctypes *types, struct ctype *record, const char *names);
/* The virtual base of RECORD whose offset the vtable keeps at SLOT, or NULL. */
struct ctype *ctype_virtual_base(struct ctypes *types, struct ctype *record, int32_t slot);
bool ctype_has_vtable(struct ctypes *types, struct ctype *record);
/* With its namespaces and classes, malloc'd. */
char *ctype_name(struct ctypes *types, struct ctype *record);
