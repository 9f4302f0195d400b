#include "common/binary/die.h"

const char *die_string(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;

	return dwarf_formstring(dwarf_attr_integrate(die, attribute, &value));
}

const char *die_name(Dwarf_Die *die)
{
	return die_string(die, DW_AT_name);
}

const char *die_linkage_name(Dwarf_Die *die)
{
	return die_string(die, DW_AT_linkage_name) ?: die_string(die, DW_AT_MIPS_linkage_name);
}

bool die_flag(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute value;
	bool flag;

	return !dwarf_formflag(dwarf_attr_integrate(die, attribute, &value), &flag) && flag;
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute, uint64_t absent)
{
	Dwarf_Attribute value;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &number) ? absent
										      : number;
}

Dwarf_Die *die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *result)
{
	Dwarf_Attribute value;

	return dwarf_formref_die(dwarf_attr_integrate(die, attribute, &value), result);
}

int die_tag(Dwarf_Die *die)
{
	return die ? dwarf_tag(die) : 0;
}

Dwarf_Die *die_origin(Dwarf_Die *die, Dwarf_Die *result)
{
	if (!die)
		return NULL;
	*result = *die;
	for (int depth = 0; depth < DIE_DEPTH_MAX; depth++) {
		Dwarf_Attribute value;
		Dwarf_Die next;

		if (!dwarf_formref_die(dwarf_attr(result, DW_AT_abstract_origin, &value)
					       ?: dwarf_attr(result, DW_AT_specification, &value),
				       &next))
			break;
		*result = next;
	}
	return result;
}

Dwarf_Die *die_type(Dwarf_Die *die, Dwarf_Die *result)
{
	Dwarf_Die definition;

	if (!die_reference(die, DW_AT_type, result))
		return NULL;
	if (dwarf_hasattr(result, DW_AT_signature) &&
	    die_reference(result, DW_AT_signature, &definition))
		*result = definition;
	return result;
}

Dwarf_Die *die_strip_type(Dwarf_Die *type, Dwarf_Die *result)
{
	for (int depth = 0; type && depth < DIE_DEPTH_MAX; depth++) {
		switch (dwarf_tag(type)) {
		case DW_TAG_typedef:
		case DW_TAG_const_type:
		case DW_TAG_volatile_type:
		case DW_TAG_restrict_type:
		case DW_TAG_atomic_type:
			type = die_type(type, result);
			break;
		default:
			*result = *type;
			return result;
		}
	}
	return NULL;
}

Dwarf_Die *die_bare_type(Dwarf_Die *die, Dwarf_Die *result)
{
	return die_strip_type(die_type(die, result), result);
}

bool die_is_record(Dwarf_Die *die)
{
	int tag = die_tag(die);

	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

uint64_t die_type_size(Dwarf_Die *type)
{
	Dwarf_Die bare;
	Dwarf_Word size;

	return die_strip_type(type, &bare) && !dwarf_aggregate_size(&bare, &size) ? size : 0;
}

int64_t die_member_offset(Dwarf_Die *member)
{
	int tag = die_tag(member);
	Dwarf_Attribute location;
	Dwarf_Word offset;
	Dwarf_Op *ops;
	size_t count;

	if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
	    dwarf_hasattr(member, DW_AT_declaration))
		return -1;
	/* A union's members have no location, and nor have DWARF 5 bit-fields. */
	if (!dwarf_attr(member, DW_AT_data_member_location, &location))
		return (int64_t)(die_number(member, DW_AT_data_bit_offset, 0) / 8);
	if (!dwarf_formudata(&location, &offset))
		return (int64_t)offset;
	if (!dwarf_getlocation(&location, &ops, &count) && count == 1 &&
	    ops->atom == DW_OP_plus_uconst)
		return (int64_t)ops->number;
	return -1;
}

/* dwarf_decl_file takes index 0 for no file, but in DWARF 5 that is clang's main file. */
const char *die_file_named_by(Dwarf_Die *die, unsigned attribute, Dwarf_Die *unit)
{
	Dwarf_Attribute value;
	Dwarf_Files *files;
	Dwarf_Word index;

	if (dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &index) ||
	    !dwarf_cu_die(value.cu, unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return NULL;
	return dwarf_filesrc(files, index, NULL, NULL);
}

const char *die_file(Dwarf_Die *die)
{
	Dwarf_Die unit;

	return die_file_named_by(die, DW_AT_decl_file, &unit);
}

static void file_units_list(Dwarf *dwarf, unit_vec *units)
{
	Dwarf_CU *at = NULL;
	Dwarf_Die die, split;
	uint8_t type;

	while (dwarf && !dwarf_get_units(dwarf, at, &at, NULL, &type, &die, &split))
		if (die.addr)
			vec_push(units,
				 (struct unit){
					 .root = type == DW_UT_skeleton && split.addr ? split : die,
					 .skeleton = die,
				 });
}

void units_list(Dwarf *dwarf, unit_vec *units)
{
	file_units_list(dwarf, units);
	file_units_list(dwarf_getalt(dwarf), units);
}

void die_walk(Dwarf_Die *root, bool (*visit)(Dwarf_Die *die, Dwarf_Die *parent, void *context),
	      void *context)
{
	Dwarf_Die path[DIE_DEPTH_MAX];
	size_t depth = 1;

	path[0] = *root;
	if (dwarf_child(root, &path[1]))
		return;
	while (depth) {
		if (visit(&path[depth], &path[depth - 1], context) && depth + 1 < DIE_DEPTH_MAX &&
		    !dwarf_child(&path[depth], &path[depth + 1])) {
			depth++;
			continue;
		}
		while (depth && dwarf_siblingof(&path[depth], &path[depth]))
			depth--;
	}
}

void die_scopes_fini(struct die_scopes *scopes)
{
	map_fini(&scopes->units);
	map_fini(&scopes->parents);
	vec_fini(&scopes->scopes);
}

static bool scope_note(Dwarf_Die *die, Dwarf_Die *parent, void *context)
{
	struct die_scopes *scopes = context;
	int tag = dwarf_tag(die), parent_tag = dwarf_tag(parent);
	bool is_scope = die_is_record(die) || tag == DW_TAG_namespace || tag == DW_TAG_subprogram;
	bool is_local = parent_tag == DW_TAG_subprogram;

	if (!is_scope && tag != DW_TAG_typedef && tag != DW_TAG_enumeration_type &&
	    (is_local || (tag != DW_TAG_variable && !dwarf_hasattr(die, DW_AT_declaration))))
		return false;
	if (is_local || parent_tag == DW_TAG_namespace || die_is_record(parent)) {
		if (!scopes->scopes.count || vec_last(&scopes->scopes)->addr != parent->addr)
			vec_push(&scopes->scopes, *parent);
		map_findnew(&scopes->parents, die_key(die))->value = scopes->scopes.count;
	}
	/* The body of a declared function is elsewhere. */
	return is_scope && !(tag == DW_TAG_subprogram && dwarf_hasattr(die, DW_AT_declaration));
}

static bool unit_is_c(Dwarf_Die *root)
{
	int language = dwarf_srclang(root);

	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}

Dwarf_Die *die_scope(struct die_scopes *scopes, Dwarf_Die *die, Dwarf_Die *result)
{
	Dwarf_Die origin, root;

	if (!die_origin(die, &origin) || !dwarf_diecu(&origin, &root, NULL, NULL))
		return NULL;
	if (!map_find(&scopes->units, die_key(&root))) {
		map_findnew(&scopes->units, die_key(&root))->value = true;
		if (!unit_is_c(&root))
			die_walk(&root, scope_note, scopes);
	}

	uint64_t index = map_find(&scopes->parents, die_key(&origin));

	if (!index)
		return NULL;
	*result = scopes->scopes.items[index - 1];
	return result;
}

char *die_qualified_name(struct die_scopes *scopes, Dwarf_Die *die)
{
	const char *own_name = die_name(die);
	Dwarf_Die scope;

	if (!own_name)
		return NULL;

	char *name = xstrdup(own_name);

	for (int depth = 0; depth < DIE_DEPTH_MAX && (die = die_scope(scopes, die, &scope));
	     depth++) {
		const char *unnamed =
			dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed}";

		name = reconcat(name, die_name(die) ?: unnamed, "::", name, NULL);
	}
	return name;
}
