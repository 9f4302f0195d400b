/* The names of functions, and one struct source_function for all the copies of each. */
#include "analyzer/symbolize/module.h"

#include <libiberty/demangle.h>

static bool is_mangled(const char *name)
{
	return name && !strncmp(name, "_Z", 2);
}

const char *demangle(struct symbolizer *symbolizer, const char *name, int options)
{
	char *plain = is_mangled(name) ? cplus_demangle_v3(name, options) : NULL;

	return plain ? intern_owned(symbolizer, plain) : intern(symbolizer, name);
}

/* The last component of a qualified name, without template arguments or ABI tags. */
static const char *base_name(struct symbolizer *symbolizer, const char *name)
{
	const char *base = name;
	int depth = 0;

	for (const char *at = name; *at; at++) {
		if (at == base && !strncmp(at, "operator", 8) && !strstr(at, "::"))
			return intern(symbolizer, base);
		depth += !!strchr("<({", *at) - !!strchr(">)}", *at);
		if (!depth && at[0] == ':' && at[1] == ':')
			base = at + 2;
	}
	return intern_owned(symbolizer, xstrndup(base, strcspn(base, "<[")));
}

static bool is_system_header(const char *path)
{
	static const char *const marks[] = {
		"/usr/include/", "/usr/local/include/", "/include/c++/", "/lib/gcc/", "/lib/clang/",
	};

	for (size_t i = 0; path && i < ARRAY_SIZE(marks); i++)
		if (strstr(path, marks[i]))
			return true;
	return false;
}

static void name_from_linker(struct symbolizer *symbolizer, const char *linked,
			     struct source_function *source)
{
	/* Clones are foo.part.0, foo.cold and so on. */
	auto_free char *name = xstrndup(linked, 1 + strcspn(linked + 1, "."));

	source->name = demangle(symbolizer, name, 0);
	source->signature = demangle(symbolizer, name, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);
	source->base_name = base_name(symbolizer, source->name);
	source->is_constructor = is_mangled(name) && is_gnu_v3_mangled_ctor(name);
}

/* gcc gives no linkage name to what is static, local or in an anonymous namespace. */
static void name_from_scopes(struct module *module, Dwarf_Die *die, const char *symbol,
			     struct source_function *source)
{
	struct symbolizer *symbolizer = module->symbolizer;
	struct source_function linked = { 0 };
	Dwarf_Die scope;

	source->name = intern_owned(symbolizer, die_qualified_name(&module->scopes, die));
	source->base_name = base_name(symbolizer, die_name(die));
	if (is_mangled(symbol))
		name_from_linker(symbolizer, symbol, &linked);
	source->signature = linked.base_name == source->base_name ? linked.signature : source->name;
	source->is_constructor = die_is_record(die_scope(&module->scopes, die, &scope)) &&
				 die_name(&scope) &&
				 base_name(symbolizer, die_name(&scope)) == source->base_name;
}

/* Each unit has its own DIE for a function in a header, so identity is by name and place. */
static struct described_function *function_findnew(struct module *module,
						   struct described_function *described)
{
	struct source_function *source = &described->source;
	const void *identity[] = {
		source->has_dwarf ? source->name : source->signature,
		source->file,
	};
	struct map_entry *entry = map_findnew(&module->functions,
					      hash_bytes(identity, sizeof(identity), source->line));

	source->is_destructor = source->base_name[0] == '~';
	if (!entry->pointer)
		entry->pointer = arena_copy(module->symbolizer, described, sizeof(*described));
	return entry->pointer;
}

/* A definition, and a copy inlined elsewhere, both lead to the DIE with the parameters. */
static Dwarf_Die abstract_origin(Dwarf_Die *die)
{
	Dwarf_Die origin = *die, next;
	Dwarf_Attribute link;

	for (int depth = 0; depth < DIE_DEPTH_MAX; depth++) {
		if (!dwarf_formref_die(dwarf_attr(&origin, DW_AT_abstract_origin, &link), &next))
			break;
		origin = next;
	}
	return origin;
}

const struct source_function *function_from_die(struct module *module, Dwarf_Die *die,
						const char *symbol)
{
	struct described_function described = { .module = module, .die = abstract_origin(die) };
	struct source_function *source = &described.source;
	struct described_function *function =
		map_find_pointer(&module->functions, die_key(&described.die));

	if (function)
		return &function->source;
	die = &described.die;

	const char *linked = die_linkage_name(die);
	struct source_name place = source_name_of(module, die, DW_AT_decl_file);

	if (is_mangled(linked))
		name_from_linker(module->symbolizer, linked, source);
	else if (die_name(die))
		name_from_scopes(module, die, symbol, source);
	else
		return NULL;
	source->file = place.file;
	source->line = die_number(die, DW_AT_decl_line, 0);
	source->has_dwarf = true;
	source->in_system_header = is_system_header(place.path);
	/* gcc calls a lambda artificial, but its body is the user's. */
	source->is_artificial = die_flag(die, DW_AT_artificial) &&
				strncmp(source->base_name, "operator()", 10) != 0;
	function = function_findnew(module, &described);
	map_findnew(&module->functions, die_key(die))->pointer = function;
	return &function->source;
}

const struct source_function *function_from_symbol(struct module *module, const char *symbol)
{
	struct described_function *function =
		map_find_pointer(&module->functions, (uintptr_t)symbol);

	if (!function) {
		struct described_function described = { .module = module };

		name_from_linker(module->symbolizer, symbol, &described.source);
		function = function_findnew(module, &described);
		map_findnew(&module->functions, (uintptr_t)symbol)->pointer = function;
	}
	return &function->source;
}
