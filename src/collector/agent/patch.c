/*
 * The planner has written every byte already. What is left is to map the trampolines where a jump
 * from the module can reach them, and to correct the references between the two. A plan is made as
 * if both lay at address 0, so with the module at 0x500000 and the trampolines at 0x4f0000:
 *
 *	a fixup, from a trampoline into the module	gains 0x10000
 *	a patch, from the module into a trampoline	loses 0x10000
 *
 * Nothing is written unless every patch finds the bytes that the planner saw in the file.
 */
#include "collector/agent/patch.h"

#include <sys/mman.h>

#include "collector/agent/entry.h"
#include "collector/agent/runtime.h"

enum {
	LOWEST_MAPPING = 1 << 16,
	SEARCH_STEP = 1 << 20,
};

static uint8_t *map_in_reach(const struct module *module, uint64_t hint, size_t size)
{
	long address =
		sys(mmap, hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (sys_failed(address))
		return NULL;
	if ((long)module->end - address < JUMP_REACH &&
	    address + (long)size - (long)module->start < JUMP_REACH)
		return (uint8_t *)address;
	sys(munmap, address, size);
	return NULL;
}

static uint8_t *map_near(const struct module *module, size_t size)
{
	uint64_t below = (module->start - size) & -PAGE, above = (module->end + HEAP_ROOM) & -PAGE;
	uint8_t *code = NULL;

	for (uint64_t step = 0;
	     !code && step < JUMP_REACH && step + size + LOWEST_MAPPING <= module->start;
	     step += SEARCH_STEP)
		code = map_in_reach(module, below - step, size);
	for (uint64_t step = 0; !code && step < JUMP_REACH - HEAP_ROOM; step += SEARCH_STEP)
		code = map_in_reach(module, above + step, size);
	return code;
}

static void trampolines_fill(const struct module *module, uint8_t *code)
{
	const struct plan_image *plan = module->plan;
	const uint32_t *fixups = plan_items(plan, plan->fixups);
	struct probe *probes = (struct probe *)(code + sizeof(struct trampoline_header));

	memcpy(code, plan_items(plan, plan->code), plan->code.count);
	*(struct trampoline_header *)code = (struct trampoline_header){
		(uint64_t)probe_entry, (uint64_t)probe_entry_if_tracking, (uint64_t)tail_call
	};
	for (uint32_t i = 0; i < plan->probe_count; i++)
		probes[i].bias = module->bias;
	for (uint32_t i = 0; i < plan->fixups.count; i++)
		fixup_retarget(code + fixups[i], (int64_t)(module->bias - (uint64_t)code));
	__builtin___clear_cache((char *)code, (char *)code + plan->code.count);
}

static void patches_write(const struct module *module, const struct patch *patches, uint32_t count,
			  const uint8_t *code)
{
	for (const struct patch *patch = patches; patch < patches + count; patch++) {
		uint8_t *at = (uint8_t *)(module->bias + patch->vaddr);

		memcpy(at, patch->bytes, patch->size);
		if (patch->is_far)
			patch_retarget(at, patch->size, (int64_t)((uint64_t)code - module->bias));
		__builtin___clear_cache((char *)at, (char *)at + patch->size);
	}
}

/* Makes the pages that hold patches writable, or gives them back the protection that they had. */
static bool pages_protect(const struct module *module, bool for_writing)
{
	const struct page_run *runs = plan_items(module->plan, module->plan->pages);
	bool has_failed = false;

	for (const struct page_run *run = runs; run < runs + module->plan->pages.count; run++)
		has_failed |=
			sys(mprotect, module->bias + run->vaddr, run->size,
			    run->protection | (for_writing ? PROT_READ | PROT_WRITE : 0)) != 0;
	return !has_failed;
}

static enum patch_failure writable_patch(struct module *module)
{
	const struct plan_image *plan = module->plan;
	const struct patch *patches = plan_items(plan, plan->patches);

	for (uint32_t i = 0; i < plan->patches.count; i++)
		if (memcmp((void *)(module->bias + patches[i].vaddr), patches[i].original,
			   patches[i].size))
			return PATCH_DIFFERENT;

	uint8_t *code = map_near(module, plan->code.count);

	if (!code)
		return PATCH_NO_ROOM;
	trampolines_fill(module, code);
	if (sys(mprotect, code, plan->code.count, PROT_READ | PROT_EXEC)) {
		sys(munmap, code, plan->code.count);
		return PATCH_PROTECTED;
	}
	module->trampolines = code;
	patches_write(module, patches, plan->patches.count, code);
	return PATCH_DONE;
}

enum patch_failure patch_apply(struct module *module)
{
	if (!module->plan->patches.count)
		return PATCH_DONE;
	if (module->plan->pushes_returns && has_shadow_stack())
		return PATCH_SHADOW_STACK;

	/* This comes before the comparison, because code may be mapped execute-only. */
	enum patch_failure failure =
		pages_protect(module, true) ? writable_patch(module) : PATCH_PROTECTED;

	pages_protect(module, false);
	return failure;
}
