#include "analyzer/symbolize/module.h"

#include <libiberty/objalloc.h>

struct symbolizer *symbolizer_new(const struct trace *trace, const struct binary_search *search)
{
	struct symbolizer *symbolizer = XCNEW(struct symbolizer);

	symbolizer->trace = trace;
	symbolizer->search = search;
	symbolizer->arena = objalloc_create();
	if (!symbolizer->arena)
		xmalloc_failed(sizeof(struct objalloc));
	return symbolizer;
}

static void module_close(struct module *module)
{
	code_index_fini(module);
	die_scopes_fini(&module->scopes);
	map_fini(&module->frames);
	map_fini(&module->functions);
	map_fini(&module->source_names);
	map_fini(&module->types);
	map_fini(&module->globals);
	map_fini(&module->imports);
	map_fini(&module->exports);
	map_fini(&module->routines);
	binary_close(module->binary);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	map_for_each(entry, &symbolizer->modules)
		module_close(entry->pointer);
	map_fini(&symbolizer->modules);
	map_fini(&symbolizer->strings);
	map_fini(&symbolizer->source_files);
	map_fini(&symbolizer->members);
	objalloc_free(symbolizer->arena);
	free(symbolizer);
}

void *arena_alloc(struct symbolizer *symbolizer, size_t size)
{
	void *memory = objalloc_alloc(symbolizer->arena, size);

	if (!memory)
		xmalloc_failed(size);
	return memset(memory, 0, size);
}

void *arena_copy(struct symbolizer *symbolizer, const void *bytes, size_t size)
{
	return size ? memcpy(arena_alloc(symbolizer, size), bytes, size) : NULL;
}

const char *intern(struct symbolizer *symbolizer, const char *string)
{
	if (!string)
		return NULL;

	struct map_entry *entry = map_findnew(&symbolizer->strings, hash_string(string, 0));

	if (!entry->pointer)
		entry->pointer = arena_copy(symbolizer, string, strlen(string) + 1);
	return entry->pointer;
}

const char *intern_owned(struct symbolizer *symbolizer, char *string)
{
	const char *interned = intern(symbolizer, string);

	free(string);
	return interned;
}

struct module *module_findnew(struct symbolizer *symbolizer, uint32_t id)
{
	if (!id || id >= symbolizer->trace->modules.count)
		return NULL;

	struct module *module = map_find_pointer(&symbolizer->modules, id);

	if (!module) {
		const struct trace_module *traced = &symbolizer->trace->modules.items[id];

		module = arena_alloc(symbolizer, sizeof(*module));
		module->symbolizer = symbolizer;
		module->id = id;
		module->binary = binary_find(&traced->id, traced->path, symbolizer->search);
		map_findnew(&symbolizer->modules, id)->pointer = module;
	}
	return module->binary ? module : NULL;
}

enum module_symbols symbolizer_module_symbols(struct symbolizer *symbolizer, uint32_t module)
{
	struct module *found = module_findnew(symbolizer, module);

	if (!found)
		return SYMBOLS_MISSING;
	return binary_has_dwarf(found->binary) ? SYMBOLS_DWARF : SYMBOLS_NAMES;
}

struct binary *symbolizer_binary(struct symbolizer *symbolizer, uint32_t module)
{
	struct module *found = module_findnew(symbolizer, module);

	return found ? found->binary : NULL;
}

typedef VEC(struct source_frame) frame_vec;

static void frame_locate(struct module *module, struct code_unit *unit, uint64_t vaddr,
			 struct source_frame *frame)
{
	Dwarf_Line *row = dwarf_getsrc_die(&unit->dies.skeleton, vaddr);
	int line = 0, column = 0;

	if (!row)
		return;

	struct source_name name =
		source_name_findnew(module, &unit->dies.skeleton, dwarf_linesrc(row, NULL, NULL));

	dwarf_lineno(row, &line);
	dwarf_linecol(row, &column);
	frame->file = name.file;
	frame->path = name.path;
	frame->line = line;
	frame->column = column;
}

/* gcc splits a function and inlines one part into the other, "called" from its own heading. */
static bool is_rejoined_part(const struct source_frame *inner, const struct source_frame *outer)
{
	return outer->function && inner->function == outer->function &&
	       outer->line == outer->function->line;
}

/* FRAME has the innermost place. Each scope names it, and tells the place in the next one out. */
static void frames_unfold(struct module *module, struct code_function *code, uint64_t vaddr,
			  const char *symbol, struct source_frame frame, frame_vec *frames)
{
	frame.function_vaddr = code_function_entry(code);
	for (uint32_t at = code_scope_find(code, vaddr);; at = code->scopes.items[at].parent) {
		Dwarf_Die *die = &code->scopes.items[at].die;

		frame.function = function_from_die(module, die, at ? NULL : symbol);
		if (!frame.function && !at && symbol)
			frame.function = function_from_symbol(module, symbol);
		frame.is_inlined = at;
		if (frames->count && is_rejoined_part(vec_last(frames), &frame))
			vec_last(frames)->is_inlined = at;
		else
			vec_push(frames, frame);
		if (!at)
			return;

		struct source_name caller = source_name_of(module, die, DW_AT_call_file);

		frame.file = caller.file;
		frame.path = caller.path;
		frame.line = die_number(die, DW_AT_call_line, 0);
		frame.column = die_number(die, DW_AT_call_column, 0);
	}
}

static void frames_find(struct module *module, uint64_t tagged_vaddr, frame_vec *frames)
{
	uint64_t vaddr = tagged_vaddr & ~(TAIL_CALL_NAME_ONLY | SYMBOL_ONLY);
	const struct symbol *symbol = binary_symbol_find(module->binary, vaddr);
	struct code_unit *unit = tagged_vaddr & SYMBOL_ONLY ? NULL : code_unit_find(module, vaddr);
	struct code_function *code = unit_function_find(unit, vaddr);
	struct source_frame frame = { 0 };

	if (symbol && !symbol->is_function)
		symbol = NULL;
	if (unit)
		frame_locate(module, unit, vaddr, &frame);
	if (code) {
		frames_unfold(module, code, vaddr, symbol ? symbol->name : NULL, frame, frames);
	} else {
		frame.function = symbol ? function_from_symbol(module, symbol->name) : NULL;
		frame.function_vaddr = symbol ? symbol->vaddr : 0;
		vec_push(frames, frame);
	}
	if (tagged_vaddr & TAIL_CALL_NAME_ONLY) {
		frames->items[0] = *vec_last(frames);
		frames->items[0].line = frames->items[0].column = 0;
		frames->count = 1;
	}
}

const struct source_frames *symbolizer_frames(struct symbolizer *symbolizer, uint32_t module,
					      uint64_t vaddr)
{
	static const struct source_frames unknown = { .count = 1, .items = { { 0 } } };
	struct module *found = module_findnew(symbolizer, module);

	if (!found)
		return &unknown;

	struct source_frames *cached = map_find_pointer(&found->frames, vaddr);
	auto_vec frame_vec frames = { 0 };

	if (cached)
		return cached;
	frames_find(found, vaddr, &frames);

	size_t size = frames.count * sizeof(*frames.items);

	cached = arena_alloc(symbolizer, sizeof(*cached) + size);
	cached->count = frames.count;
	memcpy(cached->items, frames.items, size);
	map_findnew(&found->frames, vaddr)->pointer = cached;
	return cached;
}
