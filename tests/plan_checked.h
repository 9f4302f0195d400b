/* Plans a module, and aborts unless the plan is one that the agent could safely apply. */
#pragma once

#include "collector/plan/plan.h"
#include "collector/protocol/plan_image.h"
#include "common/code/frames.h"

static inline void plan_require(bool condition, const char *what)
{
	if (condition)
		return;
	printf("a bad plan: %s\n", what);
	fflush(stdout);
	abort();
}

static inline void patches_check(const struct binary *binary, const struct plan *plan)
{
	const struct plan_image *image = (const struct plan_image *)plan->image.items;
	const struct patch *patches = plan_items(image, image->patches);
	const uint32_t *fixups = plan_items(image, image->fixups);

	for (uint32_t i = 0; i < image->patches.count; i++) {
		size_t size = 0;
		const uint8_t *bytes = binary_bytes(binary, patches[i].vaddr, &size);

		plan_require(bytes && size >= patches[i].size &&
				     !memcmp(bytes, patches[i].original, patches[i].size),
			     "a patch does not expect the bytes that the file has");
		plan_require(!i || patches[i - 1].vaddr + patches[i - 1].size <= patches[i].vaddr,
			     "two patches overlap");
	}
	for (uint32_t i = 0; i < image->fixups.count; i++)
		plan_require(fixups[i] + sizeof(int32_t) <= image->code.count,
			     "a fixup lies outside the trampolines");
}

static inline void caching_check(const struct plan *plan)
{
	auto_vec byte_vec first = { 0 };
	auto_vec byte_vec second = { 0 };
	struct plan copy = { 0 };

	plan_serialize(plan, &first);
	plan_require(plan_deserialize(&copy, &first), "it cannot be read back");
	plan_serialize(&copy, &second);
	plan_fini(&copy);
	plan_require(first.count == second.count && !memcmp(first.items, second.items, first.count),
		     "it is read back as another");
}

/* With discovery, and the sections of SPEC_TEXT if that is not NULL. False if PATH is no module. */
static inline bool plan_checked(struct plan *plan, const char *path, const char *spec_text)
{
	struct binary *binary = binary_open(path, NULL);
	auto_vec byte_vec unwind = { 0 };
	struct spec spec = { 0 };

	*plan = (struct plan){ 0 };
	if (!binary)
		return false;
	plan_require(!spec_text || !spec_parse(&spec, "test.spec", NULL, spec_text),
		     "its spec has a mistake");
	unwind_table_build(binary, &unwind);
	plan_build(plan, binary, (const struct unwind_table *)unwind.items,
		   &(struct plan_request){ .spec = &spec,
					   .type_globs = &(string_vec){ 0 },
					   .should_discover = true,
					   .is_subject = true });
	if (plan->image.count)
		patches_check(binary, plan);
	caching_check(plan);
	spec_fini(&spec);
	binary_close(binary);
	return true;
}
