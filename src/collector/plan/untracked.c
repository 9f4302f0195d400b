/*
 * Finds the functions that count references by their names, and whether a probe sees them work.
 *
 * libavcodec exports av_packet_ref and av_packet_unref, so its plan has a `pair` with the stem
 * av_packet. A program that imports av_packet_clone has that among its `uses`. coverage.c joins the
 * two. It does not wait for a call of av_packet_unref, since a program that leaks may have none.
 * These names only ever withhold a clean verdict; they give no finding.
 */
#include "collector/plan/untracked.h"

#include <ctype.h>
#include <fnmatch.h>
#include <libiberty/demangle.h>

#include "common/code/provenance.h"

enum {
	MAX_WRAPPERS = 2 /* between a function and the tracked one that does its work */
};

/* In lower case. A longer word comes before any that it ends with. */
static const char *const get_words[] = { "up_ref", "add_ref", "addref",	  "incref",
					 "ref",	   "retain",  "reference" };
static const char *const put_words[] = { "unref",   "decref",  "deref", "unreference",
					 "release", "destroy", "free" };

/* The length of NAME without the one of WORDS that it ends in, or 0: foo_ref and FooRef give 3. */
static size_t stem_length(const char *name, const char *const *words, size_t count)
{
	size_t length = strlen(name);

	for (size_t i = 0; i < count; i++) {
		size_t at = length - strlen(words[i]);

		if (at < 2 || at > length || strcasecmp(name + at, words[i]) != 0)
			continue;
		if (name[at - 1] == '_')
			return at - 1;
		if (isupper((unsigned char)name[at]) && islower((unsigned char)name[at - 1]))
			return at;
	}
	return 0;
}

#define get_stem(name) stem_length(name, get_words, ARRAY_SIZE(get_words))
#define put_stem(name) stem_length(name, put_words, ARRAY_SIZE(put_words))

static bool is_named_by_spec(const struct planner *planner, const char *name)
{
	vec_for_each(section, &planner->sections)
		vec_for_each(call, &section->spec->calls)
			if ((call->role == ROLE_GET || call->role == ROLE_PUT) &&
			    !fnmatch(call->name, name, 0))
				return true;
	return false;
}

static bool is_watched(struct planner *planner, uint32_t entry, int depth)
{
	const struct function *function = code_function_find(&planner->code, entry);
	auto_vec insn_vec insns = { 0 };

	if (!function)
		return false;
	/* A probe of type 0 fires only for a type that some other probe has introduced. */
	vec_for_each(site, &planner->sites)
		if (site->vaddr >= function->start && site->vaddr < function->end &&
		    (site->probe.type || planner->plan->types.count))
			return true;
	code_decode(&planner->code, function->start, function->end, &insns);
	vec_for_each(insn, &insns) {
		if ((insn->flow != FLOW_CALL && insn->flow != FLOW_JUMP) ||
		    (insn->target >= function->start && insn->target < function->end))
			continue;

		const char *callee = code_callee_name(&planner->code, insn);

		if (is_named_by_spec(planner, callee) || is_count_helper_name(callee) ||
		    (depth && is_watched(planner, code_callee(&planner->code, insn), depth - 1)))
			return true;
	}
	return false;
}

static bool is_candidate(const struct planner *planner, const struct symbol *symbol)
{
	return symbol->is_function && (symbol->is_exported || planner->request->is_subject);
}

static void pairs_list(struct planner *planner)
{
	const symbol_vec *symbols = binary_symbols(planner->code.binary);
	auto_map struct map puts = { 0 }; /* by the hash of the stem */

	vec_for_each(symbol, symbols) {
		size_t stem = is_candidate(planner, symbol) ? put_stem(symbol->name) : 0;
		struct map_entry *put =
			stem ? map_findnew(&puts, hash_bytes(symbol->name, stem, 0)) : NULL;

		/* Where there is foo_unref, foo_free is not the put. */
		if (put && (!put->pointer || strcasestr(symbol->name + stem, "ref")))
			put->pointer = symbol;
	}
	vec_for_each(get, symbols) {
		size_t stem = is_candidate(planner, get) ? get_stem(get->name) : 0;
		const struct symbol *put =
			stem ? map_find_pointer(&puts, hash_bytes(get->name, stem, 0)) : NULL;

		if (put)
			vec_push(&planner->plan->pairs,
				 { xstrdup(get->name), xstrdup(put->name), stem,
				   is_watched(planner, get->vaddr, MAX_WRAPPERS) ||
					   is_watched(planner, put->vaddr, 0) });
	}
}

/* The type, malloc'd, if FUNCTION is a method of Rc or Arc that the user's own code has. */
static char *rust_count_of(Dwarf_Die *function)
{
	static const char *const types[] = { "alloc::rc::Rc", "alloc::sync::Arc" };
	auto_free char *name = cplus_demangle(die_linkage_name(function) ?: "", DMGL_RUST);

	for (size_t i = 0; name && i < ARRAY_SIZE(types); i++)
		if (!strncmp(name + (*name == '<'), types[i], strlen(types[i])) &&
		    !die_is_of_rust_library(function))
			return xstrdup(types[i]);
	return NULL;
}

/* The class, malloc'd, if FUNCTION is a library's method such as QAtomicInt::deref. */
static char *class_count_of(struct die_scopes *scopes, Dwarf_Die *function)
{
	static const char *const methods[] = { "deref", "unref", "decref", "incref", "addref" };
	Dwarf_Die class;

	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		if (!strcasecmp(die_name(function) ?: "", methods[i]) &&
		    die_is_record(die_scope(scopes, function, &class)) &&
		    die_is_of_library(scopes, function))
			return die_qualified_name(scopes, &class);
	return NULL;
}

/* Smart pointers reach their counts through casts that discovery may lose, so go by the methods. */
static void methods_note(struct planner *planner, const die_vec *functions)
{
	struct die_scopes scopes = { 0 };

	vec_for_each(function, functions) {
		Dwarf_Die unit;
		bool is_rust =
			dwarf_srclang(dwarf_diecu(function, &unit, NULL, NULL)) == DW_LANG_Rust;
		auto_free char *type =
			is_rust ? rust_count_of(function) : class_count_of(&scopes, function);

		if (type)
			planner_gap(planner, GAP_COUNT, false,
				    "the count in %.*s, which belongs to a library",
				    (int)strcspn(type, "<"), type);
	}
	die_scopes_fini(&scopes);
}

/* Whether discovery has a type or a gap already, which the same methods may well serve. */
static bool has_counts(const struct plan *plan)
{
	vec_for_each(note, &plan->notes)
		if (note->gap == GAP_COUNT)
			return true;
	return plan->types.count;
}

void untracked_find(struct planner *planner)
{
	pairs_list(planner);
	if (!planner->request->is_subject)
		return;
	if (!has_counts(planner->plan)) {
		methods_note(planner, &planner->index.functions);
		methods_note(planner, &planner->index.inlined);
	}
	map_for_each(import, &planner->code.imports) {
		const char *name = import->pointer;

		if (get_stem(name) || put_stem(name) || is_constructor_name(name) ||
		    is_destructor_name(name))
			vec_push(&planner->plan->uses, xstrdup(name));
	}
}
