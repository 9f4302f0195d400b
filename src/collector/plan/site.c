/* Has the processor's code written for a module's sites, and packs it for the agent. */
#include "collector/plan/site.h"

#include <gelf.h>
#include <sys/mman.h>

#include "collector/plan/trampoline.h"

static bool site_is_at(const struct site *site, uint32_t vaddr, enum when when)
{
	return site->vaddr == vaddr && site->when == when;
}

const struct site *site_find(const site_vec *sites, uint32_t vaddr, enum when when)
{
	size_t at =
		vec_partition(sites, it->vaddr < vaddr || (it->vaddr == vaddr && it->when < when));

	return at < sites->count && site_is_at(&sites->items[at], vaddr, when) ? &sites->items[at]
									       : NULL;
}

/* Whether it is a hook that has nothing to do while the process tracks no type. */
static bool is_idle_without_types(const struct probe *probe)
{
	return probe_is_hook(probe->kind) && !hook_runs_always(probe->kind);
}

static uint32_t probe_offset(size_t index)
{
	return sizeof(struct trampoline_header) + index * sizeof(struct probe);
}

struct agent_call trampolines_add_probes(struct trampolines *out, const site_vec *sites,
					 const struct site *site, unsigned sp_adjust)
{
	struct agent_call call = { probe_offset(out->probe_count),
				   offsetof(struct trampoline_header, entry_if_tracking) };

	for (bool has_next = true; has_next; site++) {
		struct probe probe = site->probe;

		has_next = site < vec_last(sites) && site_is_at(site + 1, site->vaddr, site->when);
		probe.has_next = has_next;
		probe.sp_adjust = sp_adjust;
		if (!is_idle_without_types(&probe))
			call.entry = offsetof(struct trampoline_header, entry);
		memcpy(out->code.items + probe_offset(out->probe_count++), &probe, sizeof(probe));
	}
	return call;
}

static int site_compare(const void *left, const void *right)
{
	const struct site *a = left, *b = right;

	return compare(a->vaddr, b->vaddr) ?: compare(a->when, b->when) ?: compare(a->order, b->order);
}

static int patch_compare(const void *a, const void *b)
{
	return compare(((const struct patch *)a)->vaddr, ((const struct patch *)b)->vaddr);
}

static struct plan_array image_append(byte_vec *image, const void *items, size_t count, size_t size)
{
	vec_resize(image, roundup(image->count, 8));

	struct plan_array array = { image->count, count };

	vec_append(image, items, count * size);
	return array;
}

#define image_append_vec(image, vec) \
	image_append(image, (vec)->items, (vec)->count, vec_item_size(vec))

/*
 * Lists the runs of pages that the patches touch, with the protection that the loader gave them.
 * Segments are mapped in order, so a page that two share has the later one's.
 */
static struct plan_array pages_append(byte_vec *image, Elf *elf, const struct trampolines *written)
{
	auto_vec VEC(struct page_run) runs = { 0 };
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type != PT_LOAD)
			continue;

		uint64_t start = header.p_vaddr & -PATCH_PAGE_SIZE;
		uint64_t end = roundup(header.p_vaddr + header.p_memsz, PATCH_PAGE_SIZE);
		size_t first = vec_partition(&written->patches, it->vaddr + it->size <= start);
		size_t after = vec_partition(&written->patches, it->vaddr < end);

		if (first >= after)
			continue;

		const struct patch *last = &written->patches.items[after - 1];

		start = MAX(start, written->patches.items[first].vaddr & -PATCH_PAGE_SIZE);
		end = MIN(end, last->vaddr + last->size);
		vec_push(&runs, { start, end - start,
				  (header.p_flags & PF_R ? PROT_READ : 0) |
					  (header.p_flags & PF_W ? PROT_WRITE : 0) |
					  (header.p_flags & PF_X ? PROT_EXEC : 0) });
	}
	return image_append_vec(image, &runs);
}

void sites_place(struct code *code, site_vec *sites, const struct vaddr_range *constructors,
		 size_t constructor_count, byte_vec *image)
{
	struct trampolines written = { 0 };

	vec_sort(sites, site_compare);
	vec_resize(&written.code, probe_offset(sites->count));
	trampolines_write(code, sites, &written);
	vec_sort(&written.patches, patch_compare);

	struct plan_image header = { .probe_count = written.probe_count,
				     .pushes_returns = written.pushes_returns };

	vec_resize(image, sizeof(header));
	header.code = image_append_vec(image, &written.code);
	header.fixups = image_append_vec(image, &written.fixups);
	header.patches = image_append_vec(image, &written.patches);
	header.pages = pages_append(image, binary_elf(code->binary), &written);
	header.origins = image_append_vec(image, &written.origins);
	header.constructors =
		image_append(image, constructors, constructor_count, sizeof(*constructors));
	memcpy(image->items, &header, sizeof(header));

	vec_fini(&written.code);
	vec_fini(&written.fixups);
	vec_fini(&written.patches);
	vec_fini(&written.origins);
}
