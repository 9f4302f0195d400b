/*
 * Templates, generics and static linking put a runtime's own counts into the user's binary. Only
 * part of the code that changes them may be there, and a runtime keeps objects for good as it sees
 * fit, so they would give false findings.
 */
#include "common/code/provenance.h"

#include "common/base/path.h"
#include "common/base/util.h"

static bool file_is_of_library(const char *file)
{
	/* Rust maps its own source to /rustc and /rust. */
	return path_is_system_header(file) || path_is_under(file, "/rustc") ||
	       path_is_under(file, "/rust/deps") || strstr(file, "/lib/rustlib/") ||
	       strstr(file, "/.cargo/registry/");
}

static bool file_find(Dwarf_Die *die, Dwarf_Die *parent, void *context)
{
	const char **file = context;

	(void)parent;
	if (!*file && dwarf_tag(die) == DW_TAG_subprogram)
		*file = die_file(die);
	return !*file;
}

/*
 * Go says nothing of where a type is declared, but its name begins with its package's path. Outside
 * the standard library, that is "main" or begins with a domain name.
 */
static bool go_name_is_of_library(const char *name)
{
	size_t first = strcspn(name, "/[");

	if (name[first] != '/')
		return strncmp(name, "main.", strlen("main.")) != 0;
	return !memchr(name, '.', first);
}

bool die_is_of_library(struct die_scopes *scopes, Dwarf_Die *die)
{
	const char *file = die_file(die);
	Dwarf_Die scope = *die, unit;

	if (!dwarf_diecu(die, &unit, NULL, NULL))
		return false;
	if (dwarf_srclang(&unit) == DW_LANG_Go)
		return go_name_is_of_library(die_name(die) ?: "");
	/* rustc says where functions are declared, but not types. A module's functions tell. */
	for (int depth = 0; !file && depth < DIE_DEPTH_MAX && die_scope(scopes, &scope, &scope);
	     depth++)
		die_walk(&scope, file_find, &file);
	if (!file || *file == '/')
		return file && file_is_of_library(file);

	auto_free char *path = concat(die_string(&unit, DW_AT_comp_dir) ?: "", "/", file, NULL);

	return file_is_of_library(path);
}
