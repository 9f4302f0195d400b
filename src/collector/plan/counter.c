#include "collector/plan/counter.h"

enum {
	MAX_HEADER_SIZE = 32
};

static bool is_header(const struct counters *counters, const struct path *path, size_t depth)
{
	const struct path_step *step = &path->steps[depth];

	vec_for_each(header, &counters->headers)
		if (header->count_offset == path->leaf_offset - step->offset &&
		    step->record->name && !strcmp(header->name, step->record->name))
			return true;
	return false;
}

static bool is_wrapper(const struct counters *counters, const struct path *path, size_t depth)
{
	const struct ctype *record = path->steps[depth].record;

	if (is_header(counters, path, depth))
		return true;
	if (record->size != path->leaf_size || path->steps[path->depth - 1].member->bits)
		return false;
	if (is_wrapper_type_name(record->name) || !record->name)
		return true;
	return depth && !path->steps[depth - 1].member->is_base &&
	       path->steps[depth - 1].member->type == record;
}

/* The step whose record owns the leaf, or -1 if all are wrappers. */
static ssize_t owner_depth(const struct counters *counters, const struct path *path)
{
	ssize_t depth = (ssize_t)path->depth - 1;

	while (depth >= 0 && is_wrapper(counters, path, depth))
		depth--;
	/* An anonymous struct or union is a part of what it is in. */
	while (depth > 0 && !path->steps[depth].record->name)
		depth--;
	return depth;
}

static void counter_describe(struct counters *counters, struct counter *counter,
			     const struct path *path, size_t owner)
{
	const struct member *leaf = path->steps[path->depth - 1].member;
	struct probe_type *layout = &counter->layout;

	for (size_t depth = owner; depth < path->depth; depth++) {
		const struct member *member = path->steps[depth].member;
		bool is_count_type = is_count_type_name(member->type_name) ||
				     is_count_type_name(member->type->name) ||
				     is_header(counters, path, depth);

		counter->rank = MAX(counter->rank,
				    is_count_type ? NAME_SURE : count_name_rank(member->name));
		layout->is_negated |= member->type_name && !strcmp(member->type_name, "grefcount");
		if (member->name && (!*counter->member || !is_wrapper(counters, path, depth) ||
				     is_header(counters, path, depth)))
			counter->member = reconcat(counter->member, counter->member,
						   *counter->member ? "." : "", member->name, NULL);
	}
	layout->count_offset = (int32_t)(path->leaf_offset - path->steps[owner].offset);
	counter->is_wrapped =
		is_wrapper(counters, path, path->depth - 1) && owner < path->depth - 1;
	layout->count_width = path->leaf_size;
	layout->count_shift = leaf->shift;
	layout->count_bits = leaf->bits ?: path->leaf_size * 8;
	layout->is_signed = path->leaf->is_signed || layout->count_bits >= 32;
	layout->immortal_min = 1;
	if (ctype_has_vtable(counters->types, counter->record)) {
		layout->flags = TYPE_TAGGED | TYPE_VTABLE;
		layout->tag = (struct operand){ .base = BASE_OBJECT, .loads = 1 };
	}
}

static bool is_in_system_header(struct ctype *record)
{
	const char *file = die_file(&record->die) ?: "";

	return !strncmp(file, "/usr/", 5) && strstr(file, "/include/");
}

bool counter_is_of_library(const struct counter *counter)
{
	if (!strncmp(counter->owner, "std::", 5) || !strncmp(counter->owner, "__gnu_cxx::", 11))
		return true;
	/* Unless the library does all its counting inline, some of it could not be seen. */
	if (counter->heir && !is_in_system_header(counter->heir) &&
	    ((counter->increments && counter->decrements) || counter->hints > 1))
		return false;
	return is_in_system_header(counter->record);
}

static struct counter *counter_findnew(struct counters *counters, const struct path *path,
				       size_t owner)
{
	struct ctype *record = path->steps[owner].record;
	auto_free char *name = ctype_name(counters->types, record);
	uint64_t place =
		(uint64_t)record->size << 32 ^ (path->leaf_offset - path->steps[owner].offset);
	struct map_entry *entry = map_findnew(&counters->by_name, hash_string(name, place));
	struct counter *counter = entry->pointer;

	if (!counter) {
		counter = entry->pointer = XCNEW(struct counter);
		counter->owner = take(name);
		counter->member = xstrdup("");
		counter->record = record;
		counter_describe(counters, counter, path, owner);
		vec_push(&counters->all, counter);
	}
	if (!counter->derived && owner && path->steps[owner - 1].member->is_base) {
		auto_free char *derived =
			ctype_name(counters->types, path->steps[owner - 1].record);
		const char *arguments = strchr(counter->owner, '<');

		if (arguments && !strncmp(arguments + 1, derived, strlen(derived)))
			counter->derived = take(derived);
	}

	for (; owner && path->steps[owner - 1].member->is_base; owner--)
		if (!counter->heir || is_in_system_header(counter->heir))
			counter->heir = path->steps[owner - 1].record;
	return counter;
}

static struct scalar scalar_describe(struct counters *counters, struct ctype *type, int64_t offset)
{
	struct path path;

	if (!ctype_descend(counters->types, type, offset, is_count_name, &path))
		return (struct scalar){ .kind = SCALAR_UNKNOWN };

	struct scalar scalar = { .offset = path.leaf_offset,
				 .size = path.leaf_size,
				 .kind = SCALAR_OTHER,
				 .is_in_array = path.has_array };
	ssize_t owner = owner_depth(counters, &path);

	for (size_t depth = 1; depth < path.depth; depth++) {
		const struct ctype *record = path.steps[depth].record;

		if (record->name && record->size <= MAX_HEADER_SIZE &&
		    !path.steps[depth - 1].member->is_base)
			map_findnew(&counters->embedded, hash_string(record->name, 0))->value =
				true;
	}
	if (path.leaf->kind == CTYPE_POINTER)
		scalar.pointee = ctype_target(counters->types, path.leaf);
	/* Bytes may be an arena's or a buffer's, and hold anything. */
	if (path.leaf_size == 1 && (path.is_element || !path.depth))
		scalar.kind = SCALAR_UNKNOWN;
	if (path.leaf->kind != CTYPE_INTEGER || path.is_element || path.leaf_size > 8 ||
	    scalar.kind == SCALAR_UNKNOWN)
		return scalar;
	if (owner >= 0 && path.steps[owner].record->name) {
		scalar.kind = SCALAR_COUNTER;
		scalar.counter = counter_findnew(counters, &path, owner);
	} else if (owner < 0) {
		scalar.kind = path.depth ? SCALAR_WRAPPED : SCALAR_INTEGER;
	}
	return scalar;
}

struct scalar scalar_find(struct counters *counters, struct ctype *type, int64_t offset)
{
	if (!type || offset < 0 || offset > INT32_MAX)
		return (struct scalar){ .kind = SCALAR_UNKNOWN };

	uint64_t key = (uintptr_t)type * 0x9e3779b97f4a7c15 + offset;
	uint64_t known = map_find(&counters->by_place, key);

	if (!known) {
		vec_push(&counters->scalars, scalar_describe(counters, type, offset));
		known = map_findnew(&counters->by_place, key)->value = counters->scalars.count;
	}
	return counters->scalars.items[known - 1];
}

static void counters_clear(struct counters *counters)
{
	vec_for_each(counter, &counters->all) {
		free((*counter)->owner);
		free((*counter)->member);
		free((*counter)->derived);
		vec_fini(&(*counter)->destructors);
		vec_fini(&(*counter)->constructors);
		free(*counter);
	}
	vec_fini(&counters->all);
	vec_fini(&counters->scalars);
	map_fini(&counters->by_name);
	map_fini(&counters->by_place);
}

bool counters_find_headers(struct counters *counters)
{
	vec_for_each(each, &counters->all) {
		const struct counter *counter = *each;

		if (map_find(&counters->embedded, hash_string(counter->record->name, 0)) &&
		    counter->rank && (counter->decrements || counter->hints) &&
		    is_header_type_name(counter->record->name))
			vec_push(&counters->headers,
				 { counter->record->name, counter->layout.count_offset });
	}
	if (counters->headers.count)
		counters_clear(counters);
	return counters->headers.count;
}

void counters_fini(struct counters *counters)
{
	counters_clear(counters);
	vec_fini(&counters->headers);
	map_fini(&counters->embedded);
}
