/*
 * Where binaries and their debug info are looked for. A candidate counts only if its build-id, or
 * without one the checksum in .gnu_debuglink, is the one wanted. libdwfl's own search is not used:
 * it asks debuginfod unbidden and takes dwz files unchecked.
 *
 * Each function opens FOUND and returns true, or leaves it closed. PATH is where the binary was
 * when it ran.
 */
#pragma once

#include "common/binary/binary.h"

bool search_binary(const struct binary_search *search, const struct build_id *id, const char *path,
		   struct elf_file *found);

/* The file that has the DWARF, or at least the symbols, that were stripped from BINARY. */
bool search_debug_file(const struct binary_search *search, const struct elf_file *binary,
		       const char *path, struct elf_file *found);

/* The file to which dwz moved part of DEBUG, the debug info of BINARY. */
bool search_shared_debug_file(const struct binary_search *search, const struct elf_file *binary,
			      const struct elf_file *debug, struct elf_file *found);
