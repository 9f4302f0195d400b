/*
 * A module's ELF file together with its debug info, which may be in other files. Reads on demand.
 */
#include "common/binary/binary.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>

#include "common/binary/debug_search.h"
#include "common/binary/die.h"
#include "common/binary/dwarf_open.h"
#include "common/binary/store.h"

enum {
	SYMBOL_NESTING_MAX = 8 /* symbols that may start inside the one that covers an address */
};

struct binary {
	struct elf_file file;
	struct elf_file debug;	      /* closed if FILE has the DWARF or nothing does */
	struct elf_file shared_debug; /* what dwz moved out */
	char *path;		      /* where it ran from; FILE may be a copy */
	struct binary_search search;
	Dwarf *dwarf, *shared_dwarf;
	string_vec unpacked; /* the memory of those two that libdw does not own */
	symbol_vec symbols;
	string_vec unversioned_names;
	bool has_sought_debug, has_sought_dwarf, has_symbols;
};

static struct binary *binary_new(const struct elf_file *file, const char *path,
				 const struct binary_search *search)
{
	struct binary *binary = XCNEW(struct binary);

	binary->file = *file;
	binary->path = xstrdup(path);
	if (search) {
		binary->search.debuginfod = search->debuginfod;
		vec_for_each(directory, &search->debug_dirs)
			vec_push(&binary->search.debug_dirs, xstrdup(*directory));
	}
	return binary;
}

struct binary *binary_open(const char *path, const struct binary_search *search)
{
	struct elf_file file;

	return elf_file_open(&file, path) ? binary_new(&file, path, search) : NULL;
}

struct binary *binary_find(const struct build_id *id, const char *path,
			   const struct binary_search *search)
{
	static const struct binary_search usual_places;
	struct elf_file file = { 0 };

	if (!search_binary(search ?: &usual_places, id, path, &file))
		return NULL;
	return binary_new(&file, path, search);
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	dwarf_end(binary->dwarf);
	dwarf_end(binary->shared_dwarf);
	elf_file_close(&binary->file);
	elf_file_close(&binary->debug);
	elf_file_close(&binary->shared_debug);
	string_vec_fini(&binary->search.debug_dirs);
	string_vec_fini(&binary->unversioned_names);
	string_vec_fini(&binary->unpacked);
	vec_fini(&binary->symbols);
	free(binary->path);
	free(binary);
}

const struct build_id *binary_id(const struct binary *binary)
{
	return &binary->file.id;
}

const char *binary_path(const struct binary *binary)
{
	return binary->path;
}

Elf *binary_elf(const struct binary *binary)
{
	return binary->file.elf;
}

uint64_t binary_mtime_ns(const struct binary *binary)
{
	return timespec_ns(&binary->file.mtime);
}

const uint8_t *binary_bytes(const struct binary *binary, uint64_t vaddr, size_t *size)
{
	size_t image_size = 0, count = 0;
	const char *image = elf_rawfile(binary->file.elf, &image_size);
	const Elf64_Phdr *segments = elf64_getphdr(binary->file.elf);

	elf_getphdrnum(binary->file.elf, &count);
	for (size_t i = 0; segments && i < count; i++) {
		uint64_t into = vaddr - segments[i].p_vaddr;
		uint64_t file_offset = segments[i].p_offset + into;

		if (segments[i].p_type == PT_LOAD && into < segments[i].p_filesz &&
		    file_offset < image_size) {
			*size = MIN(segments[i].p_filesz - into, image_size - file_offset);
			return (const uint8_t *)image + file_offset;
		}
	}
	*size = 0;
	return NULL;
}

/* The file that has the DWARF and the full symbol table, if any has. */
static const struct elf_file *debug_file(struct binary *binary)
{
	const struct elf_file *debug = &binary->debug;

	if (!binary->has_sought_debug) {
		binary->has_sought_debug = true;
		if (!elf_file_has_dwarf(&binary->file))
			search_debug_file(&binary->search, &binary->file, binary->path,
					  &binary->debug);
		search_shared_debug_file(&binary->search, &binary->file,
					 debug->elf ? debug : &binary->file, &binary->shared_debug);
	}
	return debug->elf ? debug : &binary->file;
}

/* Appends the skeleton units' DIEs, without making libdw look for their other halves. */
static void skeletons_list(Dwarf *dwarf, die_vec *skeletons)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL))
		if (type == DW_UT_skeleton)
			vec_push(skeletons, die);
}

/* As long as NAME, so that it can take its place. */
static char *stored_split_name(const char *name)
{
	char *stored = xstrdup(name);

	for (char *slash = stored; (slash = strchr(slash, '/'));)
		*slash = '%';
	return stored;
}

/*
 * libdw has no call to say where a .dwo file is: it follows the name in the skeleton, first from
 * the directory of the debug file. So the names of those that lie there in the store are rewritten
 * in our private mapping.
 */
static void redirect_split_files(Dwarf *dwarf, const struct elf_file *debug)
{
	auto_vec die_vec skeletons = { 0 };
	int directory_length = (int)(lbasename(debug->path) - debug->path);

	skeletons_list(dwarf, &skeletons);
	vec_for_each(skeleton, &skeletons) {
		const char *name = split_file_name(skeleton);

		if (!name)
			continue;

		auto_free char *stored = stored_split_name(name);
		auto_free char *path = xasprintf("%.*s%s", directory_length, debug->path, stored);

		if (!access(path, R_OK))
			memcpy((char *)name, stored, strlen(stored) + 1);
	}
}

/*
 * Without the right dwz file there is none: libdw would take names from any file at that path. Nor
 * is there with .debug_sup, whose references libdw looks up in the wrong file.
 */
bool binary_has_dwarf(struct binary *binary)
{
	const struct elf_file *debug = debug_file(binary);

	return elf_file_has_dwarf(debug) && !elf_file_section(debug, ".debug_sup") &&
	       (binary->shared_debug.elf || !elf_file_section(debug, ".gnu_debugaltlink"));
}

char *binary_dwarf_obstacle(struct binary *binary)
{
	const struct elf_file *debug = debug_file(binary);
	GElf_Word checksum;
	const char *link = dwelf_elf_gnu_debuglink(binary->file.elf, &checksum);

	if (!elf_file_has_dwarf(debug) && link && !binary->debug.elf)
		return xasprintf("its debug info is in %s, which is missing or of another build; "
				 "put that beside it",
				 link);
	if (!elf_file_has_dwarf(debug))
		return xstrdup("it has no debug info; build it with -g");
	if (elf_file_section(debug, ".debug_sup"))
		return xstrdup("its debug info refers to a .debug_sup file, which cannot be read; "
			       "run dwz without --dwarf-5");
	if (!binary_has_dwarf(binary))
		return xstrdup("the file that dwz moved part of its debug info to is missing or of "
			       "another build; put it back");
	return xstrdup("its debug info is damaged; rebuild it");
}

Dwarf *binary_dwarf(struct binary *binary)
{
	if (binary->has_sought_dwarf)
		return binary->dwarf;
	binary->has_sought_dwarf = true;
	if (!binary_has_dwarf(binary))
		return NULL;
	if (binary->shared_debug.elf) {
		binary->shared_dwarf = dwarf_open(binary->shared_debug.elf, &binary->unpacked);
		if (!binary->shared_dwarf)
			return NULL;
	}

	const struct elf_file *debug = debug_file(binary);

	binary->dwarf = dwarf_open(debug->elf, &binary->unpacked);
	if (binary->dwarf && binary->shared_dwarf)
		dwarf_setalt(binary->dwarf, binary->shared_dwarf);
	if (elf_file_may_be_split(debug))
		redirect_split_files(binary->dwarf, debug);
	return binary->dwarf;
}

/* Opens the .dwo file of SKELETON from where libdw would. libdw checks its id when it is used. */
static bool split_file_open(struct elf_file *file, Dwarf_Die *skeleton, const char *debug_path)
{
	const char *name = split_file_name(skeleton);

	if (!name || *name == '/')
		return name && elf_file_open(file, name);

	auto_free char *built =
		concat(die_string(skeleton, DW_AT_comp_dir) ?: ".", "/", name, NULL);
	auto_free char *beside =
		xasprintf("%.*s%s", (int)(lbasename(debug_path) - debug_path), debug_path, name);

	return elf_file_open(file, built) || elf_file_open(file, beside);
}

void binary_each_file(struct binary *binary,
		      void (*save)(const char *name, const struct elf_file *file, void *context),
		      void *context)
{
	const struct elf_file *debug = debug_file(binary);
	auto_vec die_vec skeletons = { 0 };

	if (elf_file_may_be_split(debug))
		skeletons_list(binary_dwarf(binary), &skeletons);
	vec_for_each(skeleton, &skeletons) {
		auto_elf_file struct elf_file split = { 0 };

		if (split_file_open(&split, skeleton, debug->path)) {
			auto_free char *name = stored_split_name(split_file_name(skeleton));

			save(name, &split, context);
		}
	}
	if (binary->shared_debug.elf)
		save(STORED_SHARED_DEBUG, &binary->shared_debug, context);
	if (binary->debug.elf)
		save(STORED_DEBUG, &binary->debug, context);
	save(STORED_BINARY, &binary->file, context);
}

static void symbol_add(struct binary *binary, const Elf64_Sym *entry, const char *name,
		       bool is_dynamic)
{
	int type = ELF64_ST_TYPE(entry->st_info);

	if (!name || !*name || entry->st_shndx == SHN_UNDEF || entry->st_shndx == SHN_ABS ||
	    (type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_OBJECT))
		return;

	const char *version = strchr(name, '@');

	if (version) {
		vec_push(&binary->unversioned_names, xstrndup(name, version - name));
		name = *vec_last(&binary->unversioned_names);
	}
	vec_push(&binary->symbols, (struct symbol){
					   .vaddr = entry->st_value,
					   .size = entry->st_size,
					   .name = name,
					   .is_function = type != STT_OBJECT,
					   .is_exported = is_dynamic,
					   .is_ifunc = type == STT_GNU_IFUNC,
				   });
}

static void symbol_table_read(struct binary *binary, const struct elf_file *file, const char *name)
{
	Elf_Scn *section = elf_file_section(file, name);
	const Elf64_Shdr *header = elf64_getshdr(section);
	const Elf_Data *data = elf_getdata(section, NULL);

	if (!header || !data || data->d_type != ELF_T_SYM)
		return;

	const Elf64_Sym *entries = data->d_buf;

	for (size_t i = 0; i < data->d_size / sizeof(*entries); i++)
		symbol_add(binary, &entries[i],
			   elf_strptr(file->elf, header->sh_link, entries[i].st_name),
			   header->sh_type == SHT_DYNSYM);
}

/* By address. Of aliases, the one that people know comes first. */
static int symbol_compare(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return compare(a->vaddr, b->vaddr)
		       ?: compare(b->is_exported, a->is_exported)
		       ?: compare(strspn(a->name, "_"), strspn(b->name, "_"))
		       ?: compare(strlen(a->name), strlen(b->name))
		       ?: strcmp(a->name, b->name);
}

/* An exported symbol is in both tables. */
static void symbols_deduplicate(symbol_vec *symbols)
{
	size_t kept = 0, exported_from = 0, exported_to = 0;

	vec_for_each(symbol, symbols) {
		bool is_repeat = false;

		if (!kept || symbols->items[kept - 1].vaddr != symbol->vaddr)
			exported_from = exported_to = kept;
		for (size_t i = exported_from; i < exported_to && !is_repeat; i++)
			is_repeat = !strcmp(symbols->items[i].name, symbol->name);
		if (is_repeat)
			continue;
		symbols->items[kept++] = *symbol;
		if (symbol->is_exported)
			exported_to = kept;
	}
	symbols->count = kept;
}

const symbol_vec *binary_symbols(struct binary *binary)
{
	if (binary->has_symbols)
		return &binary->symbols;
	binary->has_symbols = true;

	bool is_stripped = !elf_file_section(&binary->file, ".symtab");

	symbol_table_read(binary, &binary->file, ".dynsym");
	symbol_table_read(binary, is_stripped ? debug_file(binary) : &binary->file, ".symtab");
	vec_sort(&binary->symbols, symbol_compare);
	symbols_deduplicate(&binary->symbols);
	return &binary->symbols;
}

const struct symbol *binary_symbol_find(struct binary *binary, uint64_t vaddr)
{
	const symbol_vec *symbols = binary_symbols(binary);
	size_t end = vec_partition(symbols, it->vaddr <= vaddr);

	for (int tries = 0; end && tries < SYMBOL_NESTING_MAX; tries++) {
		uint64_t start = symbols->items[end - 1].vaddr;
		size_t first = vec_partition(symbols, it->vaddr < start);

		for (size_t i = first; i < end; i++)
			if (vaddr - start < MAX(symbols->items[i].size, 1))
				return &symbols->items[i];
		end = first;
	}
	return NULL;
}
