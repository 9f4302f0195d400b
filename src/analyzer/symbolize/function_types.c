/* Which structs and classes a function hands out or is handed, by its prototype. */
#include "analyzer/symbolize/module.h"

enum {
	ALIASES_MAX = 32,
	WRAPPER_DEPTH_MAX = 12, /* libstdc++ keeps unique_ptr's pointer 6 classes deep */
};

struct aliases {
	struct module *module;
	const char *names[ALIASES_MAX + 1]; /* the first is left for the type's own */
	size_t count;
};

static bool wrapped_pointer_find(Dwarf_Die *record, Dwarf_Die *pointer, int depth)
{
	Dwarf_Die type;

	die_for_each_child(member, record) {
		/* The vtable pointer is artificial. */
		if (die_member_offset(member) || die_flag(member, DW_AT_artificial) ||
		    !die_bare_type(member, &type))
			continue;
		if (dwarf_tag(&type) == DW_TAG_pointer_type) {
			*pointer = type;
			return true;
		}
		if (die_is_record(&type) && depth < WRAPPER_DEPTH_MAX &&
		    wrapped_pointer_find(&type, pointer, depth + 1))
			return true;
	}
	return false;
}

static bool has_destructor(Dwarf_Die *record)
{
	die_for_each_child(member, record)
		if (dwarf_tag(member) == DW_TAG_subprogram && *(die_name(member) ?: "") == '~')
			return true;
	return false;
}

bool type_is_smart_pointer(Dwarf_Die *record, Dwarf_Die *pointer)
{
	const char *name = die_name(record) ?: "";
	uint64_t size = die_number(record, DW_AT_byte_size, 0);
	const char *arguments = strchr(name, '<');
	const char *ptr = strcasestr(name, "ptr");
	bool is_shaped = size == sizeof(void *) ? arguments || has_destructor(record)
						: size == 2 * sizeof(void *) && ptr && arguments &&
							  ptr < arguments;

	return die_is_record(record) && is_shaped && wrapped_pointer_find(record, pointer, 0);
}

static const char *type_name(struct module *module, Dwarf_Die *type)
{
	return intern_owned(module->symbolizer, die_qualified_name(&module->scopes, type));
}

static void alias_add(struct aliases *aliases, Dwarf_Die *type)
{
	const char *name = aliases->count < ALIASES_MAX ? type_name(aliases->module, type) : NULL;

	if (name)
		aliases->names[aliases->count++] = name;
}

/* Moves TYPE to what it has as its type, less typedefs and qualifiers. False for void. */
static bool type_follow(Dwarf_Die *type, struct aliases *typedefs, bool *is_const)
{
	*is_const = false;
	for (int depth = 0; depth < DIE_DEPTH_MAX && die_type(type, type); depth++) {
		int tag = dwarf_tag(type);

		if (tag == DW_TAG_const_type)
			*is_const = true;
		else if (tag == DW_TAG_typedef && typedefs)
			alias_add(typedefs, type);
		else if (tag != DW_TAG_typedef && tag != DW_TAG_volatile_type &&
			 tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type)
			return true;
	}
	return false;
}

/* A pointer to RECORD is also a pointer to its bases and to its first member. */
static void parents_add(struct aliases *aliases, Dwarf_Die record, int depth)
{
	bool is_const;

	if (depth == ALIASES_MAX || !type_complete(aliases->module, &record))
		return;
	die_for_each_child(member, &record) {
		Dwarf_Die type = *member;

		if (aliases->count == ALIASES_MAX)
			return;
		if ((dwarf_tag(member) != DW_TAG_inheritance && die_member_offset(member)) ||
		    !die_is_record(die_bare_type(member, &type)))
			continue;
		type = *member;
		type_follow(&type, aliases, &is_const);
		alias_add(aliases, &type);
		parents_add(aliases, type, depth + 1);
	}
}

/* POINTER is a pointer or reference type. */
static struct type_reference reference_make(struct module *module, enum reference_kind kind,
					    Dwarf_Die pointer)
{
	struct aliases aliases = { .module = module, .count = 1 };
	struct type_reference reference = { .kind = kind };
	const char **first = aliases.names;

	if (!type_follow(&pointer, &aliases, &reference.is_const)) {
		aliases.count = 1;
	} else if (die_is_record(&pointer)) {
		*first = type_name(module, &pointer);
		reference.name = *first ?: first[aliases.count - 1];
		reference.size = die_type_size(&pointer);
		parents_add(&aliases, pointer, 0);
	} else {
		return (struct type_reference){ 0 };
	}
	aliases.names[aliases.count++] = NULL;
	first += !*first;
	reference.aliases = arena_copy(module->symbolizer, first,
				       (aliases.names + aliases.count - first) * sizeof(*first));
	return reference;
}

/* DIE is a function or a parameter. */
static struct type_reference reference_of(struct module *module, Dwarf_Die die)
{
	Dwarf_Die wrapped;
	struct aliases typedefs = { .module = module };
	bool is_const;

	if (!type_follow(&die, &typedefs, &is_const))
		return (struct type_reference){ 0 };
	if (type_is_smart_pointer(&die, &wrapped))
		return reference_make(module, REFERENCE_SMART_POINTER, wrapped);
	if (die_is_record(&die))
		return (struct type_reference){ .kind = REFERENCE_VALUE,
						.name = type_name(module, &die)
								?: typedefs.names[0] };

	int tag = dwarf_tag(&die);
	Dwarf_Die target = die;

	if (tag != DW_TAG_pointer_type && tag != DW_TAG_reference_type &&
	    tag != DW_TAG_rvalue_reference_type)
		return (struct type_reference){ 0 };
	if (!type_follow(&target, NULL, &is_const))
		return reference_make(module, REFERENCE_POINTER, die);

	bool is_out = !is_const && tag != DW_TAG_rvalue_reference_type;

	if (dwarf_tag(&target) == DW_TAG_base_type && dwarf_bytesize(&target) == 1)
		return (struct type_reference){ .kind = REFERENCE_BYTES };
	if (dwarf_tag(&target) == DW_TAG_pointer_type)
		return reference_make(module, is_out ? REFERENCE_OUT : REFERENCE_POINTER, target);
	if (type_is_smart_pointer(&target, &wrapped))
		return reference_make(module, is_out ? REFERENCE_OUT : REFERENCE_SMART_POINTER,
				      wrapped);
	return reference_make(module, REFERENCE_POINTER, die);
}

const struct function_types *symbolizer_function_types(struct symbolizer *symbolizer,
						       const struct source_function *function)
{
	struct described_function *known = (struct described_function *)function;
	auto_vec VEC(struct type_reference) parameters = { 0 };

	if (!function || !function->has_dwarf)
		return NULL;
	if (known->types)
		return known->types;
	die_for_each_child(child, &known->die)
		if (dwarf_tag(child) == DW_TAG_formal_parameter)
			vec_push(&parameters, reference_of(known->module, *child));

	struct function_types *types = arena_alloc(
		symbolizer, sizeof(*types) + parameters.count * sizeof(*parameters.items));

	types->result = reference_of(known->module, known->die);
	types->has_result = dwarf_hasattr_integrate(&known->die, DW_AT_type);
	vec_for_each(parameter, &parameters)
		types->parameters[types->parameter_count++] = *parameter;
	return known->types = types;
}
