/*
 * A view of DWARF's types that answers one question quickly: what lies at this offset in that type?
 *
 *	struct pipe { int fd; struct { atomic_t refs; } life; };
 *	typedef struct { int counter; } atomic_t;
 *
 * For offset 4 in struct pipe, ctype_descend gives the path pipe.life, .refs, .counter, and the
 * leaf int. Typedefs and qualifiers are stripped, a base class is a member without a name, and an
 * offset in an array is folded into its element.
 *
 * A large program has millions of types, so a struct's members and a pointer's target are read only
 * when first needed. Each DIE has one struct ctype, so types can be compared by address. Two
 * compilation units have separate DIEs for the same struct, though, and counter.c joins those by
 * name.
 */
#include "common/code/ctype.h"

enum {
	MAX_ARM_DEPTH = 4 /* of the structs in a union that are searched for a name */
};

void ctypes_fini(struct ctypes *types)
{
	vec_for_each(type, &types->owned) {
		vec_fini(&(*type)->members);
		vec_fini(&(*type)->virtual_bases);
		free(*type);
	}
	vec_fini(&types->owned);
	vec_fini(&types->named);
	map_fini(&types->by_die);
	map_fini(&types->by_name);
	die_scopes_fini(&types->scopes);
}

static bool name_index_add(Dwarf_Die *die, Dwarf_Die *parent, void *context)
{
	struct ctypes *types = context;
	bool is_record = die_is_record(die);
	const char *name = is_record || dwarf_tag(die) == DW_TAG_typedef ? die_name(die) : NULL;

	(void)parent;
	if (name && !dwarf_hasattr(die, DW_AT_declaration)) {
		struct map_entry *entry = map_findnew(&types->by_name, hash_string(name, 0));

		vec_push(&types->named, { *die, entry->value });
		entry->value = types->named.count;
	}
	return dwarf_tag(die) == DW_TAG_namespace || dwarf_tag(die) == DW_TAG_class_type;
}

/* The last "::" outside template arguments ends the scopes. */
static const char *name_without_scopes(const char *name)
{
	const char *last = name;

	for (int depth = 0; *name; name++) {
		depth += (*name == '<') - (*name == '>');
		if (!depth && name[0] == ':' && name[1] == ':')
			last = name + 2;
	}
	return last;
}

static Dwarf_Die *definition_find(struct ctypes *types, const char *name, Dwarf_Die *result)
{
	const char *plain = name_without_scopes(name);

	if (!types->has_names)
		vec_for_each(unit, types->units)
			die_walk(&unit->root, name_index_add, types);
	types->has_names = true;
	for (uint32_t at = map_find(&types->by_name, hash_string(plain, 0)); at;
	     at = types->named.items[at - 1].next) {
		Dwarf_Die *die = &types->named.items[at - 1].die, bare;
		auto_free char *qualified =
			plain == name ? NULL : die_qualified_name(&types->scopes, die);

		if ((!qualified || !strcmp(qualified, name)) &&
		    die_is_record(die_strip_type(die, &bare)) &&
		    !dwarf_hasattr(&bare, DW_AT_declaration)) {
			*result = *die;
			return result;
		}
	}
	return NULL;
}

static enum ctype_kind kind_of(Dwarf_Die *die, uint64_t encoding)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		return encoding >= DW_ATE_signed && encoding <= DW_ATE_unsigned_char ? CTYPE_INTEGER
										     : CTYPE_OTHER;
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		return CTYPE_POINTER;
	case DW_TAG_array_type:
		return CTYPE_ARRAY;
	default:
		return die_is_record(die) ? CTYPE_RECORD : CTYPE_OTHER;
	}
}

/* clang defines a class only in the unit that has its constructor or vtable, but uses it in all. */
static void class_complete(struct ctypes *types, Dwarf_Die *die)
{
	Dwarf_Die unit, found;

	if (!die_is_record(die) || !dwarf_hasattr(die, DW_AT_declaration) ||
	    !dwarf_diecu(die, &unit, NULL, NULL))
		return;

	int language = dwarf_srclang(&unit);

	if (language != DW_LANG_C_plus_plus && language != DW_LANG_C_plus_plus_11 &&
	    language != DW_LANG_C_plus_plus_14)
		return;

	auto_free char *name = die_qualified_name(&types->scopes, die);

	if (name && definition_find(types, name, &found))
		die_strip_type(&found, die);
}

static struct ctype *ctype_new(struct ctypes *types, Dwarf_Die *bare)
{
	struct ctype *type = XCNEW(struct ctype);
	uint64_t encoding = die_number(bare, DW_AT_encoding, 0);

	type->die = *bare;
	type->kind = kind_of(bare, encoding);
	type->name = type->kind == CTYPE_RECORD ? die_name(bare) : NULL;
	type->size = type->kind == CTYPE_POINTER ? 8 : MIN(die_type_size(bare), INT32_MAX);
	type->is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
	vec_push(&types->owned, type);
	return type;
}

static const char *typedef_name(Dwarf_Die *type)
{
	Dwarf_Die inner;

	for (int depth = 0; depth < 4 && (die_tag(type) == DW_TAG_const_type ||
					  die_tag(type) == DW_TAG_volatile_type);
	     depth++)
		type = die_type(type, &inner);
	return die_tag(type) == DW_TAG_typedef ? die_name(type) : NULL;
}

struct ctype *ctype_findnew(struct ctypes *types, Dwarf_Die *die)
{
	struct ctype *type = die ? map_find_pointer(&types->by_die, die_key(die)) : NULL;
	Dwarf_Die bare;

	if (type || !die_strip_type(die, &bare))
		return type;
	type = map_find_pointer(&types->by_die, die_key(&bare));
	if (!type) {
		uint64_t declared = die_key(&bare);

		class_complete(types, &bare);
		type = map_find_pointer(&types->by_die, die_key(&bare)) ?: ctype_new(types, &bare);
		map_findnew(&types->by_die, declared)->pointer = type;
		map_findnew(&types->by_die, die_key(&bare))->pointer = type;
	}
	if (type->kind == CTYPE_RECORD && !type->name)
		type->name = typedef_name(die);
	return map_findnew(&types->by_die, die_key(die))->pointer = type;
}

struct ctype *ctype_box(struct ctypes *types, Dwarf_Die *owner, const struct member *member)
{
	struct ctype *box = XCNEW(struct ctype),
		     *named = map_find_pointer(&types->by_die, die_key(owner));

	*box = (struct ctype){ .die = *owner,
			       .name = named ? named->name : die_name(owner),
			       .size = member ? member->size : 0,
			       .kind = CTYPE_RECORD,
			       .is_expanded = true,
			       .is_box = true };
	if (member)
		vec_push(&box->members, *member);
	vec_push(&types->owned, box);
	return box;
}

struct ctype *ctype_of(struct ctypes *types, Dwarf_Die *die)
{
	Dwarf_Die type;

	return ctype_findnew(types, die_type(die, &type));
}

struct ctype *ctype_target(struct ctypes *types, struct ctype *type)
{
	if (!type || (type->kind != CTYPE_POINTER && type->kind != CTYPE_ARRAY))
		return NULL;
	if (!type->is_expanded)
		type->target = ctype_of(types, &type->die);
	type->is_expanded = true;
	return type->target;
}

struct ctype *ctype_find(struct ctypes *types, const char *name)
{
	Dwarf_Die die;

	return ctype_findnew(types, definition_find(types, name, &die));
}

/*
 * Finds the smallest aligned word that holds a bit-field. DWARF 4 counts from the top of its unit.
 */
static void bit_field_place(Dwarf_Die *die, struct member *member, uint64_t bits)
{
	uint64_t first = die_number(die, DW_AT_data_bit_offset, UINT64_MAX);

	if (first == UINT64_MAX)
		first = (member->offset + die_number(die, DW_AT_byte_size, member->size)) * 8 -
			die_number(die, DW_AT_bit_offset, 0) - bits;
	for (member->size = 1;
	     member->size < 8 && first / 8 / member->size != (first + bits - 1) / 8 / member->size;)
		member->size *= 2;
	member->offset = first / 8 / member->size * member->size;
	member->shift = first - member->offset * 8UL;
	member->bits = MIN(bits, 64U - member->shift);
}

/* Compilers place a virtual base at this + *(*this - N): dup, deref, N, minus, deref, plus. */
static void virtual_base_add(struct ctypes *types, struct ctype *record, Dwarf_Die *inheritance)
{
	struct ctype *type = ctype_of(types, inheritance);
	Dwarf_Attribute location;
	Dwarf_Op *ops;
	size_t count;

	if (!type || !dwarf_attr(inheritance, DW_AT_data_member_location, &location) ||
	    dwarf_getlocation(&location, &ops, &count) || count != 6 || ops[3].atom != DW_OP_minus)
		return;

	bool is_literal = ops[2].atom >= DW_OP_lit0 && ops[2].atom <= DW_OP_lit31;
	uint16_t distance = is_literal ? (Dwarf_Word)ops[2].atom - DW_OP_lit0 : ops[2].number;

	vec_push(&record->virtual_bases, { type, -distance });
}

static void record_expand(struct ctypes *types, struct ctype *record)
{
	if (record->is_expanded)
		return;
	record->is_expanded = true;
	die_for_each_child(child, &record->die) {
		int64_t offset = die_member_offset(child);
		struct ctype *type =
			offset < 0 || offset > INT32_MAX ? NULL : ctype_of(types, child);
		Dwarf_Die declared;

		if (offset < 0 && dwarf_tag(child) == DW_TAG_inheritance)
			virtual_base_add(types, record, child);
		if (!type)
			continue;

		struct member member = { die_name(child),
					 typedef_name(die_type(child, &declared)),
					 type,
					 offset,
					 type->size,
					 .is_base = dwarf_tag(child) == DW_TAG_inheritance };

		if (dwarf_hasattr(child, DW_AT_bit_size))
			bit_field_place(child, &member, die_number(child, DW_AT_bit_size, 1) ?: 1);
		vec_push(&record->members, member);
	}
}

static bool member_covers(const struct member *member, uint64_t offset)
{
	bool is_flexible = member->type->kind == CTYPE_ARRAY && !member->size;

	return offset >= member->offset && (offset - member->offset < member->size || is_flexible);
}

/* Whether MEMBER, or one inside it at OFFSET, has a name that PREFER accepts. */
// NOLINTNEXTLINE(misc-no-recursion): to MAX_ARM_DEPTH
static bool is_preferred(struct ctypes *types, const struct member *member, uint64_t offset,
			 bool (*prefer)(const char *name), int depth)
{
	if (member->name && prefer(member->name))
		return true;
	if (member->type->kind != CTYPE_RECORD || depth == MAX_ARM_DEPTH)
		return false;
	record_expand(types, member->type);
	offset -= member->offset;
	vec_for_each(inner, &member->type->members)
		if (member_covers(inner, offset) &&
		    is_preferred(types, inner, offset, prefer, depth + 1))
			return true;
	return false;
}

/*
 * The member that covers OFFSET, or NULL. Of several, as in a union, the first wins unless PREFER
 * picks another. A member wins over a base class, into whose padding it may have been packed.
 */
static const struct member *member_at(struct ctypes *types, struct ctype *record, uint64_t offset,
				      bool (*prefer)(const char *name))
{
	const struct member *found = NULL;

	vec_for_each(member, &record->members) {
		if (!member_covers(member, offset))
			continue;
		if (!found || (found->is_base && (!member->is_base || member->size > 1)) ||
		    (prefer && is_preferred(types, member, offset, prefer, 0) &&
		     !is_preferred(types, found, offset, prefer, 0)))
			found = member;
	}
	return found;
}

bool ctype_descend(struct ctypes *types, struct ctype *type, int64_t offset,
		   bool (*prefer)(const char *name), struct path *path)
{
	uint32_t start = 0, size = type ? type->size : 0;

	path->depth = 0;
	path->has_array = path->is_element = false;
	for (int level = 0; type && offset >= 0 && offset < INT32_MAX && level < MAX_PATH_DEPTH;
	     level++) {
		if (type->kind == CTYPE_ARRAY) {
			type = ctype_target(types, type);
			size = type ? type->size : 0;
			start += size ? (offset - start) / size * size : 0;
			path->has_array = path->is_element = true;
		} else if (type->kind == CTYPE_RECORD) {
			record_expand(types, type);

			const struct member *member =
				member_at(types, type, offset - start, prefer);

			if (!member)
				return false;
			path->steps[path->depth++] = (struct path_step){ type, member, start };
			path->is_element = false;
			start += member->offset;
			size = member->size;
			type = member->type;
		} else {
			path->leaf = type;
			path->leaf_offset = start;
			path->leaf_size = size;
			return offset - start < size;
		}
	}
	return false;
}

// NOLINTNEXTLINE(misc-no-recursion): to MAX_PATH_DEPTH
static int64_t member_search(struct ctypes *types, struct ctype *record, const char *names,
			     int depth)
{
	size_t length = strcspn(names, ".");

	if (record->kind != CTYPE_RECORD || depth > MAX_PATH_DEPTH)
		return -1;
	record_expand(types, record);
	vec_for_each(member, &record->members) {
		bool is_named = member->name && !strncmp(member->name, names, length) &&
				!member->name[length];
		int64_t inner = -1;

		if (is_named && !names[length])
			return member->offset;
		if (is_named || !member->name)
			inner = member_search(types, member->type,
					      is_named ? names + length + 1 : names, depth + 1);
		if (inner >= 0)
			return member->offset + inner;
	}
	return -1;
}

int64_t ctype_member_offset(struct ctypes *types, struct ctype *record, const char *names)
{
	return member_search(types, record, names, 0);
}

struct base_search {
	int32_t slot;
	struct ctype *at_slot, *any;
	bool has_several;
};

// NOLINTNEXTLINE(misc-no-recursion): to MAX_PATH_DEPTH
static void virtual_bases_search(struct ctypes *types, struct ctype *record,
				 struct base_search *search, int depth)
{
	if (record->kind != CTYPE_RECORD || depth > MAX_PATH_DEPTH)
		return;
	record_expand(types, record);
	vec_for_each(base, &record->virtual_bases) {
		if (base->slot == search->slot && !search->at_slot)
			search->at_slot = base->type;
		search->has_several |= search->any && search->any != base->type;
		search->any = base->type;
	}
	vec_for_each(member, &record->members)
		if (member->is_base)
			virtual_bases_search(types, member->type, search, depth + 1);
	vec_for_each(base, &record->virtual_bases)
		virtual_bases_search(types, base->type, search, depth + 1);
}

/*
 * DWARF gives the vtable slots of direct bases only, and a class may lay its own out anew. So SLOT
 * is matched only if there are several virtual bases to choose from.
 */
struct ctype *ctype_virtual_base(struct ctypes *types, struct ctype *record, int32_t slot)
{
	struct base_search search = { .slot = slot };

	virtual_bases_search(types, record, &search, 0);
	return search.has_several ? search.at_slot : search.any;
}

bool ctype_has_vtable(struct ctypes *types, struct ctype *record)
{
	struct path path;

	return ctype_descend(types, record, 0, NULL, &path) && path.depth &&
	       path.steps[path.depth - 1].member->name &&
	       !strncmp(path.steps[path.depth - 1].member->name, "_vptr", 5);
}

char *ctype_name(struct ctypes *types, struct ctype *record)
{
	return die_qualified_name(&types->scopes, &record->die) ?: xstrdup(record->name ?: "");
}
