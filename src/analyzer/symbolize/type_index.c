/* A module's types by qualified name, and its variables by address. */
#include "analyzer/symbolize/module.h"

/* The key of NAME in the scope with key SCOPE. Chaining spares building the qualified names. */
static uint64_t name_key(uint64_t scope, const char *name, size_t length)
{
	return hash_bytes(name, length, scope);
}

static uint64_t qualified_name_key(const char *name)
{
	const char *part = name, *at = name;
	uint64_t key = 0;

	for (int depth = 0; *at; at++) {
		depth += (*at == '<' || *at == '(') - (*at == '>' || *at == ')');
		if (!depth && at[0] == ':' && at[1] == ':') {
			key = name_key(key, part, at - part);
			part = ++at + 1;
		}
	}
	return name_key(key, part, at - part);
}

/* Every unit repeats the types of the headers it includes. */
static void definition_add(struct module *module, uint64_t key, Dwarf_Die *die)
{
	struct map_entry *entry = map_findnew(&module->types, key);
	struct type_definition added = {
		.die = *die,
		.size = die_number(die, DW_AT_byte_size, 0),
		.line = die_number(die, DW_AT_decl_line, 0),
		.next = entry->pointer,
	};

	for (struct type_definition *known = entry->pointer; known; known = known->next)
		if (known->size == added.size && known->line == added.line)
			return;
	entry->pointer = arena_copy(module->symbolizer, &added, sizeof(added));
}

static void types_add(struct module *module, Dwarf_Die *scope, uint64_t scope_key, int depth)
{
	if (depth == DIE_DEPTH_MAX)
		return;
	die_for_each_child(die, scope) {
		int tag = dwarf_tag(die);

		if (tag != DW_TAG_namespace && !die_is_record(die) &&
		    (tag != DW_TAG_typedef || die_is_record(scope)))
			continue;

		const char *name = die_name(die);

		if (!name && tag != DW_TAG_namespace)
			continue;
		name = name ?: "(anonymous namespace)";

		uint64_t key = name_key(scope_key, name, strlen(name));

		/* gcc defines a class in a type unit apart from its namespace. */
		if (dwarf_hasattr(die, DW_AT_specification)) {
			auto_free char *qualified = die_qualified_name(&module->scopes, die);

			key = qualified_name_key(qualified ?: name);
		}
		if (tag != DW_TAG_namespace && !dwarf_hasattr(die, DW_AT_declaration))
			definition_add(module, key, die);
		types_add(module, die, key, depth + 1);
	}
}

struct type_definition *type_definitions_find(struct module *module, const char *name)
{
	if (!module->has_types) {
		module->has_types = true;
		code_index_build(module);
		vec_for_each(unit, &module->units)
			types_add(module, &unit->dies.root, 0, 0);
	}
	return map_find_pointer(&module->types, qualified_name_key(name));
}

bool type_complete(struct module *module, Dwarf_Die *record)
{
	if (!dwarf_hasattr(record, DW_AT_declaration))
		return true;

	auto_free char *name = die_qualified_name(&module->scopes, record);
	struct type_definition *only = NULL;

	if (!name)
		return false;
	for (struct type_definition *at = type_definitions_find(module, name); at; at = at->next) {
		if (!die_is_record(&at->die))
			continue;
		if (only)
			return false;
		only = at;
	}
	if (only)
		*record = only->die;
	return only;
}

/* 0 unless VARIABLE lies at a fixed address. */
static uint64_t variable_vaddr(Dwarf_Die *variable)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Addr vaddr;
	Dwarf_Block block;
	Dwarf_Op *ops;
	size_t count;

	/* A look at the first byte spares libdw decoding and keeping every local's location. */
	if (dwarf_formblock(dwarf_attr(variable, DW_AT_location, &location), &block) ||
	    !block.length ||
	    (*block.data != DW_OP_addr && *block.data != DW_OP_addrx &&
	     *block.data != DW_OP_GNU_addr_index) ||
	    dwarf_getlocation(&location, &ops, &count) || count != 1)
		return 0;
	if (ops->atom == DW_OP_addr)
		return ops->number;
	if (dwarf_getlocation_attr(&location, ops, &indexed) || dwarf_formaddr(&indexed, &vaddr))
		return 0;
	return vaddr;
}

static bool global_note(Dwarf_Die *die, __attribute__((unused)) Dwarf_Die *parent, void *context)
{
	struct module *module = context;
	int tag = dwarf_tag(die);
	uint64_t vaddr = tag == DW_TAG_variable ? variable_vaddr(die) : 0;

	if (vaddr)
		map_findnew(&module->globals, vaddr)->pointer =
			arena_copy(module->symbolizer, die, sizeof(*die));
	return tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block;
}

Dwarf_Die *global_find(struct module *module, uint64_t vaddr)
{
	if (!module->has_globals) {
		module->has_globals = true;
		code_index_build(module);
		vec_for_each(unit, &module->units)
			die_walk(&unit->dies.root, global_note, module);
	}
	return map_find_pointer(&module->globals, vaddr);
}
