/* The names of places in data: members, globals and vtables. */
#include "analyzer/symbolize/module.h"

#include <inttypes.h>
#include <libiberty/demangle.h>

#include "common/binary/vtable.h"

enum {
	DIMENSIONS_MAX = 8
};

/* The size of a flexible array member is unbounded. */
static uint64_t member_size(struct module *module, Dwarf_Die *member)
{
	Dwarf_Die type;

	if (!die_bare_type(member, &type) ||
	    (die_is_record(&type) && !type_complete(module, &type)))
		return 0;
	return die_type_size(&type) ?: dwarf_tag(&type) == DW_TAG_array_type ? UINT64_MAX : 0;
}

/* An empty base shares its offset with what follows, so the largest candidate is the real one. */
static bool member_find(struct module *module, Dwarf_Die *record, uint64_t offset, Dwarf_Die *found)
{
	uint64_t found_size = 0;

	die_for_each_child(member, record) {
		int64_t start = die_member_offset(member);

		if (start < 0 || (uint64_t)start > offset)
			continue;

		uint64_t size = member_size(module, member);

		/* A member that starts right here may lie in the tail padding of a base. */
		if (offset - start < size &&
		    (size > found_size || (dwarf_tag(found) == DW_TAG_inheritance &&
					   dwarf_tag(member) == DW_TAG_member))) {
			*found = *member;
			found_size = size;
		}
	}
	return found_size;
}

/* Prints the subscripts, and leaves TYPE and OFFSET at the element. */
static bool array_enter(struct module *module, Dwarf_Die *type, uint64_t *offset, FILE *path)
{
	uint64_t element_size = member_size(module, type), lengths[DIMENSIONS_MAX];
	size_t dimensions = 0;

	die_for_each_child(range, type)
		if (dwarf_tag(range) == DW_TAG_subrange_type && dimensions < DIMENSIONS_MAX)
			lengths[dimensions++] = die_number(
				range, DW_AT_count, die_number(range, DW_AT_upper_bound, -1) + 1);
	for (size_t i = 0; i < dimensions; i++) {
		uint64_t stride = element_size;

		for (size_t inner = i + 1; inner < dimensions; inner++)
			stride *= lengths[inner];
		if (!stride)
			return false;
		fprintf(path, "[%" PRIu64 "]", *offset / stride);
		*offset %= stride;
	}
	return die_bare_type(type, type);
}

static bool is_library_internal(const char *member)
{
	return !strncmp(member, "_M_", 3) || !strncmp(member, "__", 2);
}

/* Likewise for a member. It stops at what people think of as one thing. */
static bool record_enter(struct module *module, Dwarf_Die *type, uint64_t *offset, FILE *path)
{
	bool is_inner = ftell(path) > 0;
	Dwarf_Die member = { 0 }, wrapped;

	if (!die_is_record(type) || !type_complete(module, type) ||
	    (is_inner && type_is_smart_pointer(type, &wrapped)) ||
	    !member_find(module, type, *offset, &member))
		return false;

	const char *name = dwarf_tag(&member) == DW_TAG_member ? die_name(&member) : NULL;

	if (name && is_inner && is_library_internal(name))
		return false;
	if (name)
		fprintf(path, "%s%s", is_inner ? "." : "", name);
	*offset -= die_member_offset(&member);
	/* Nothing tells which member of a union is in use. */
	return die_bare_type(&member, type) && !(name && dwarf_tag(type) == DW_TAG_union_type);
}

/* PREFIX and the path to OFFSET in TYPE, or NULL if that is empty. */
static const char *member_path(struct module *module, const char *prefix, Dwarf_Die *type,
			       uint64_t offset)
{
	auto_free char *text = NULL;
	size_t size;
	FILE *path = open_memstream(&text, &size);
	Dwarf_Die at;
	bool goes_on = die_strip_type(type, &at);

	if (!path)
		return NULL;
	fputs(prefix, path);
	for (int depth = 0; goes_on && depth < DIE_DEPTH_MAX; depth++)
		goes_on = dwarf_tag(&at) == DW_TAG_array_type
				  ? array_enter(module, &at, &offset, path)
				  : record_enter(module, &at, &offset, path);
	fclose(path);
	return size ? intern(module->symbolizer, text) : NULL;
}

/* In C, unrelated structs can share a name. Then they have to agree. */
static const char *module_member(struct module *module, const char *type, uint64_t offset)
{
	const char *agreed = NULL;

	if (!module)
		return NULL;
	for (struct type_definition *at = type_definitions_find(module, type); at; at = at->next) {
		const char *path = member_path(module, "", &at->die, offset);

		if (path && agreed && path != agreed)
			return NULL;
		agreed = path ?: agreed;
	}
	return agreed;
}

const char *symbolizer_member(struct symbolizer *symbolizer, uint32_t module, const char *type,
			      int64_t offset)
{
	const struct trace *trace = symbolizer->trace;
	uint64_t key = hash_string(type, hash_bytes(&offset, sizeof(offset), module));
	const char *path = map_find_pointer(&symbolizer->members, key);

	if (!path && offset >= 0) {
		path = module_member(module_findnew(symbolizer, module), type, offset);
		for (uint32_t id = 1; !path && id < trace->modules.count; id++)
			if (id != module && trace->modules.items[id].flags & MODULE_OWN)
				path = module_member(module_findnew(symbolizer, id), type, offset);
		map_findnew(&symbolizer->members, key)->pointer = (char *)path ?: "";
	}
	return path && *path ? path : NULL;
}

/* gcc makes statics unique as cache.0 and cache.lto_priv.0; clang's function.cache can stay. */
static char *global_name(const char *symbol)
{
	const char *suffix = strstr(symbol, ".lto_priv.") ?: strstr(symbol, ".llvm.");
	const char *dot = strrchr(symbol, '.');

	if (!suffix && dot && !dot[1 + strspn(dot + 1, "0123456789")])
		suffix = dot;
	return xstrndup(symbol, suffix ? (size_t)(suffix - symbol) : strlen(symbol));
}

const char *symbolizer_global(struct symbolizer *symbolizer, uint32_t module, uint64_t vaddr)
{
	struct module *found = module_findnew(symbolizer, module);
	const struct symbol *symbol = found ? binary_symbol_find(found->binary, vaddr) : NULL;

	if (!symbol || symbol->is_function)
		return NULL;

	auto_free char *linked = global_name(symbol->name);
	const char *name = demangle(symbolizer, linked, DMGL_PARAMS);
	uint64_t offset = vaddr - symbol->vaddr;
	Dwarf_Die type;

	/* A lone pointer is not worth indexing the module's variables. */
	if (symbol->size > sizeof(void *) && die_type(global_find(found, symbol->vaddr), &type))
		return member_path(found, name, &type, offset);
	return offset ? intern_owned(symbolizer, xasprintf("%s+%#" PRIx64, name, offset)) : name;
}

const char *symbolizer_vtable_class(struct symbolizer *symbolizer, uint32_t module, uint64_t vaddr)
{
	struct module *found = module_findnew(symbolizer, module);

	return found ? intern_owned(symbolizer, binary_vtable_class(found->binary, vaddr)) : NULL;
}
