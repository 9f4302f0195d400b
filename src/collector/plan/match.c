/*
 * Finds the functions that the spec names among a module's symbols, imports and inlined functions.
 */
#include "collector/plan/match.h"

#include <fnmatch.h>
#include <libiberty/demangle.h>

struct pattern {
	struct section *section;
	const struct spec_call *call;
	size_t literal; /* bytes before the first wildcard */
	uint32_t next;	/* 1 + the index of another with the same name */
};

/* Most names are exact, and a large program has a million symbols. */
struct patterns {
	VEC(struct pattern) all;
	struct map by_name;
	u32_vec globs;
	bool has_user_names;
};

static void patterns_init(struct patterns *patterns, struct planner *planner)
{
	*patterns = (struct patterns){ 0 };
	vec_for_each(section, &planner->sections) {
		vec_for_each(call, &section->spec->calls) {
			struct pattern pattern = { section, call, strcspn(call->name, "*?["), 0 };

			patterns->has_user_names |= !(section->spec->layout.flags & TYPE_PRESET);
			if (call->name[pattern.literal]) {
				vec_push(&patterns->globs, patterns->all.count);
			} else {
				struct map_entry *entry =
					map_findnew(&patterns->by_name, hash_string(call->name, 0));

				pattern.next = entry->value;
				entry->value = patterns->all.count + 1;
			}
			vec_push(&patterns->all, pattern);
		}
	}
}

static void patterns_fini(struct patterns *patterns)
{
	vec_fini(&patterns->all);
	vec_fini(&patterns->globs);
	map_fini(&patterns->by_name);
}

static void name_match(const struct patterns *patterns, const char *name, u32_vec *found)
{
	for (uint32_t at = map_find(&patterns->by_name, hash_string(name, 0)); at;
	     at = patterns->all.items[at - 1].next)
		vec_push(found, at - 1);
	vec_for_each(at, &patterns->globs) {
		const struct pattern *pattern = &patterns->all.items[*at];

		if (!strncmp(name, pattern->call->name, pattern->literal) &&
		    !fnmatch(pattern->call->name, name, 0))
			vec_push(found, *at);
	}
}

/* Lists the patterns that match a linker's name, as it is or as it was in the source. */
static void symbol_match(const struct patterns *patterns, const char *symbol, u32_vec *found)
{
	const char *dot = strchr(symbol, '.');
	auto_free char *plain = dot ? xstrndup(symbol, dot - symbol) : NULL;
	bool is_mangled = patterns->has_user_names && !strncmp(symbol, "_Z", 2);
	auto_free char *demangled =
		is_mangled ? cplus_demangle(plain ?: symbol, DMGL_ANSI | DMGL_RET_DROP) : NULL;

	found->count = 0;
	name_match(patterns, plain ?: symbol, found);
	if (demangled && !found->count)
		name_match(patterns, demangled, found);
}

static bool section_applies(const struct planner *planner, const struct section *section)
{
	const char *required = section->spec->required_symbol;

	if (!required)
		return true;
	vec_for_each(symbol, binary_symbols(planner->code.binary))
		if (!strcmp(symbol->name, required))
			return true;
	return false;
}

static void match_add(const struct pattern *pattern, const struct symbol *symbol)
{
	/* Aliases are adjacent, and a glob may match what a name has matched already. */
	for (size_t at = pattern->section->matches.count; at--;) {
		const struct match *known = &pattern->section->matches.items[at];

		if (known->symbol->vaddr != symbol->vaddr)
			break;
		if (known->call->role == pattern->call->role &&
		    !memcmp(&known->call->subject, &pattern->call->subject,
			    sizeof(struct operand))) {
			vec_push(&pattern->section->aliases, pattern->call);
			return;
		}
	}

	bool is_clone = strstr(symbol->name, ".part") || strstr(symbol->name, ".isra") ||
			strstr(symbol->name, ".constprop") || strstr(symbol->name, ".specialized");

	vec_push(&pattern->section->matches,
		 { .call = pattern->call, .symbol = symbol, .is_clone = is_clone });
}

void sections_match_symbols(struct planner *planner)
{
	auto_vec u32_vec found = { 0 };
	struct patterns patterns;

	patterns_init(&patterns, planner);
	vec_for_each(symbol, binary_symbols(planner->code.binary)) {
		if (!symbol->is_function || symbol->is_ifunc || strstr(symbol->name, ".cold"))
			continue;
		/*
		 * With libc's debug symbols installed, its private names would clash with the
		 * user's.
		 */
		if (planner->code.is_loader || (planner->code.is_libc && !symbol->is_exported))
			continue;
		symbol_match(&patterns, symbol->name, &found);
		vec_for_each(at, &found)
			match_add(&patterns.all.items[*at], symbol);
	}
	map_for_each(import, &planner->code.imports) {
		symbol_match(&patterns, import->pointer, &found);
		vec_for_each(at, &found)
			patterns.all.items[*at].section->is_imported = true;
	}
	vec_for_each(section, &planner->sections)
		if (section->matches.count && !section_applies(planner, section))
			section->matches.count = section->aliases.count = 0;
	patterns_fini(&patterns);
}

void sections_match_inlined(struct planner *planner)
{
	auto_vec u32_vec found = { 0 };
	struct patterns patterns;

	patterns_init(&patterns, planner);
	vec_for_each(die, &planner->index.inlined) {
		symbol_match(&patterns, die_linkage_name(die) ?: die_name(die) ?: "", &found);
		vec_for_each(at, &found) {
			struct section *section = patterns.all.items[*at].section;

			if (section->matches.count || !section->spec->required_symbol)
				vec_push(&section->inlined, { patterns.all.items[*at].call, *die });
		}
	}
	patterns_fini(&patterns);
}
