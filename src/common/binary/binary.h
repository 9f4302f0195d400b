/* An ELF file together with its symbols and debug info, wherever those are kept. */
#pragma once

#include <elfutils/libdw.h>

#include "common/base/vec.h"
#include "common/binary/elf_file.h"

/* Where to look for debug info besides the usual places. */
struct binary_search {
	string_vec debug_dirs;
	bool debuginfod; /* the user asked for it; otherwise the network is never touched */
};

struct symbol {
	uint64_t vaddr, size;
	const char *name; /* as linked: mangled, with clone suffixes, without a version */
	bool is_function; /* otherwise data */
	bool is_exported;
	bool is_ifunc;
};

typedef VEC(struct symbol) symbol_vec;

struct binary;

/* SEARCH may be NULL. NULL, without a message, if PATH is no ELF file for this processor. */
struct binary *binary_open(const char *path, const struct binary_search *search);
/*
 * Opens the file with this ID that was once at PATH: the store's copy, the file itself, or one that
 * SEARCH leads to. Returns NULL, without a message, if none has the ID.
 */
struct binary *binary_find(const struct build_id *id, const char *path,
			   const struct binary_search *search);
void binary_close(struct binary *binary);

/* What these return is owned by BINARY. Addresses are ELF virtual addresses. */
const struct build_id *binary_id(const struct binary *binary);
const char *binary_path(const struct binary *binary);
Elf *binary_elf(const struct binary *binary);
/* Found on first use. NULL if there is none. */
Dwarf *binary_dwarf(struct binary *binary);
/* Cheaper than binary_dwarf, which may have sections to decompress. */
bool binary_has_dwarf(struct binary *binary);
/* Why binary_dwarf gave NULL, and what the user can do about it; malloc'd. */
char *binary_dwarf_obstacle(struct binary *binary);
/* The defined symbols of every symbol table, by address; aliases are separate entries. */
const symbol_vec *binary_symbols(struct binary *binary);
/* The symbol that covers VADDR, or NULL. */
const struct symbol *binary_symbol_find(struct binary *binary, uint64_t vaddr);
/* The file's bytes from VADDR on, and in SIZE how many follow in its segment. NULL if none. */
const uint8_t *binary_bytes(const struct binary *binary, uint64_t vaddr, size_t *size);
/* When it was last written, in nanoseconds since 1970. */
uint64_t binary_mtime_ns(const struct binary *binary);

/* Calls SAVE for each file that BINARY's symbols come from, with its name in the store. */
void binary_each_file(struct binary *binary,
		      void (*save)(const char *name, const struct elf_file *file, void *context),
		      void *context);
