#include "common/lifecycle/object_class.h"

const char *tag_name(const struct trace *trace, uint32_t process, uint64_t tag)
{
	for (;;) {
		const struct trace_process *image = &trace->processes.items[process];
		const char *name = map_find_pointer(&image->tag_names, tag);

		if (name || !image->is_forked)
			return name;
		process = image->parent;
	}
}

static uint32_t class_named(struct lifecycle *lifecycle, const char *name, uint32_t type)
{
	struct map_entry *entry = map_findnew(&lifecycle->class_index, hash_string(name, 0));

	if (!entry->value) {
		const struct trace *trace = lifecycle->trace;
		bool is_wanted = type_is_wanted(&trace->type_globs, name) ||
				 type_is_wanted(&trace->type_globs, trace->types.items[type].name);

		vec_push(&lifecycle->classes,
			 { .name = xstrdup(name), .type = type, .is_unwanted = !is_wanted });
		entry->value = lifecycle->classes.count;
	}
	return entry->value - 1;
}

/* Asking the sink means reading symbols, so its answers are kept beside the names. */
static uint32_t class_of_vtable(struct tracker *tracker, uint32_t type, uint32_t module,
				uint64_t vaddr)
{
	struct lifecycle *lifecycle = tracker->lifecycle;
	uint64_t key = hash_bytes(&vaddr, sizeof(vaddr), (uint64_t)module << 16 | type);
	uint32_t class = map_find(&lifecycle->class_index, key);

	if (class)
		return class - 1;

	auto_free char *name = tracker->sink->vtable_class(tracker->sink->context, module, vaddr);

	class = class_named(lifecycle, name ?: lifecycle->trace->types.items[type].name, type);
	map_findnew(&lifecycle->class_index, key)->value = class + 1;
	return class;
}

uint32_t object_class_findnew(struct tracker *tracker, uint32_t type, uint32_t tag_module,
			      uint64_t tag)
{
	const struct trace *trace = tracker->lifecycle->trace;

	if (tag_module && tracker->sink->vtable_class)
		return class_of_vtable(tracker, type, tag_module, tag);

	const char *name = tag && !tag_module ? tag_name(trace, tracker->process, tag) : NULL;

	return class_named(tracker->lifecycle, name ?: trace->types.items[type].name, type);
}
