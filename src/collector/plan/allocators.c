/*
 * Probes the functions that give out memory and take it back, in whichever module has them, so that
 * the agent can keep its map of the heap. Only their public contracts are relied on.
 */
#include "collector/plan/allocators.h"

#include <fnmatch.h>

enum {
	NONE = BASE_NONE,
	FIRST = BASE_ARGUMENT,
	SECOND,
	THIRD,
};

struct allocator {
	const char *symbol; /* a glob */
	enum probe_kind kind;
	uint8_t subject, value; /* as the kind defines them */
	uint8_t factor;		/* of the value, or NONE */
};

/* These count only where malloc and free are: elsewhere they just pass the call on. */
static const struct allocator heap_functions[] = {
	{ "malloc", HOOK_ALLOCATE, NONE, FIRST, NONE },
	{ "calloc", HOOK_ALLOCATE, NONE, FIRST, SECOND },
	{ "valloc", HOOK_ALLOCATE, NONE, FIRST, NONE },
	{ "pvalloc", HOOK_ALLOCATE, NONE, FIRST, NONE },
	{ "memalign", HOOK_ALLOCATE, NONE, SECOND, NONE },
	{ "aligned_alloc", HOOK_ALLOCATE, NONE, SECOND, NONE },
	{ "posix_memalign", HOOK_ALLOCATE, FIRST, THIRD, NONE },
	{ "_Zn[wa]m*", HOOK_ALLOCATE, NONE, FIRST, NONE }, /* operator new */
	{ "realloc", HOOK_REALLOCATE, FIRST, SECOND, NONE },
	{ "reallocarray", HOOK_REALLOCATE, FIRST, SECOND, THIRD },
	{ "free", HOOK_FREE_BLOCK, FIRST, NONE, NONE },
	{ "free_*sized", HOOK_FREE_BLOCK, FIRST, NONE, NONE },
	{ "_Zd[la]Pv*", HOOK_FREE_BLOCK, FIRST, NONE, NONE }, /* operator delete */
	{ 0 },
};

/* A mapping is a block only for the length of these calls, which are told its size. */
static const struct allocator mapping_functions[] = {
	{ "munmap", HOOK_FREE_BLOCK, FIRST, NONE, NONE },
	{ "mremap", HOOK_REALLOCATE, FIRST, THIRD, NONE },
	{ 0 },
};

/* Before 2.76, GLib cuts its objects from slabs of its own. */
static const struct allocator slice_functions[] = {
	{ "g_slice_alloc", HOOK_ALLOCATE, NONE, FIRST, NONE },
	{ "g_slice_free1", HOOK_FREE_BLOCK, SECOND, NONE, NONE },
	{ "g_slice_free_chain_with_offset", HOOK_FREE_CHAIN, SECOND, THIRD, NONE },
	{ 0 },
};

/*
 * A free may jump back to its own start, as glibc's does once it has set up the thread's cache. For
 * a type whose put is that free, a PROBE_HINT at the jump says that this is no second put.
 */
static void reentries_plan(struct planner *planner, uint32_t function)
{
	for (size_t i = 0, count = planner->sites.count; i < count; i++) {
		const struct probe put = planner->sites.items[i].probe;

		if (put.kind == PROBE_PUT && put.vaddr == function &&
		    planner_layout(planner, put.type)->flags & TYPE_PAIR)
			probe_callers(planner, function,
				      (struct probe){ .kind = PROBE_HINT,
						      .type = put.type,
						      .subject = put.subject });
	}
}

static void allocator_plan(struct planner *planner, const struct allocator *allocator,
			   uint32_t function)
{
	struct probe probe = { .kind = allocator->kind,
			       .subject.base = allocator->subject,
			       .value.base = allocator->value };
	struct probe returned = { .kind = HOOK_ALLOCATED, .subject.base = NONE };

	if (allocator->factor != NONE) {
		probe.value.index = allocator->factor;
		probe.value.scale = SCALE_PRODUCT;
	}
	probe_entry(planner, function, probe);
	if (probe.kind == HOOK_ALLOCATE || probe.kind == HOOK_REALLOCATE)
		probe_returns(planner, function, &returned, 1);
	else
		reentries_plan(planner, function);
}

static const struct allocator *allocator_find(const struct allocator *table, const char *name)
{
	for (; table->symbol; table++)
		if (*name == *table->symbol && !fnmatch(table->symbol, name, 0))
			return table;
	return NULL;
}

void allocators_plan(struct planner *planner)
{
	const struct code *code = &planner->code;
	bool has_heap = code_export_find(code, "malloc") && code_export_find(code, "free");
	uint32_t planned = 0;

	vec_for_each(symbol, binary_symbols(code->binary)) {
		/* The aliases of a function are next to each other. */
		if (!symbol->is_function || symbol->is_ifunc || symbol->vaddr == planned)
			continue;

		const struct allocator *allocator =
			has_heap && symbol->is_exported
				? allocator_find(heap_functions, symbol->name)
				: NULL;

		if (code->is_libc && !allocator &&
		    (allocator = allocator_find(mapping_functions, symbol->name)))
			probe_entry(planner, symbol->vaddr,
				    (struct probe){ .kind = HOOK_MAPPED,
						    .subject.base = FIRST,
						    .value.base = SECOND });
		allocator = allocator ?: allocator_find(slice_functions, symbol->name);
		if (allocator)
			allocator_plan(planner, allocator, planned = symbol->vaddr);
	}
}
