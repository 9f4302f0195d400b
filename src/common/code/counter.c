/*
 * Decides which struct an integer belongs to, and keeps one struct counter for each such member.
 *
 * The innermost struct around a count is often not the counted object:
 *
 *	struct conn { int fd; struct kref ref; };
 *	struct kref { refcount_t refcount; };
 *	typedef struct { atomic_int refs; } refcount_t;
 *
 * The path to offset 4 is conn.ref, .refcount, .refs. The last two structs are wrappers, since they
 * hold nothing but the count. The owner is the innermost struct that is no wrapper, so the counter
 * is conn.ref, and its name ranks as high as the best name on that path.
 *
 * A header is a wrapper with a little more in it, such as a release function. It looks like an
 * object until a survey has shown that it is embedded in others and lowered; see
 * counters_find_headers.
 *
 * A count that is in no struct, such as *obj->refcount or refcounts[id], is put in a box (ctype.h),
 * so that the rest of the planner need know only members.
 */
#include "common/code/counter.h"

#include "common/code/provenance.h"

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

/* Whether the struct at DEPTH in PATH only wraps the leaf, and is no object itself. */
static bool is_wrapper(const struct counters *counters, const struct path *path, size_t depth)
{
	const struct ctype *record = path->steps[depth].record;

	if (record->is_box)
		return false;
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

/* Fills in the name, rank and layout of COUNTER from the steps of PATH from OWNER on. */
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
	counter->is_bit_field = leaf->shift || leaf->bits % 8;
	layout->count_shift = leaf->shift;
	layout->count_bits = leaf->bits ?: path->leaf_size * 8;
	layout->is_signed = path->leaf->is_signed || layout->count_bits >= 32;
	layout->immortal_min = 1;
	if (ctype_has_vtable(counters->types, counter->record)) {
		layout->flags = TYPE_TAGGED | TYPE_VTABLE;
		layout->tag = (struct operand){ .base = BASE_OBJECT, .loads = 1 };
	}
}

bool counter_is_of_library(const struct counter *counter)
{
	/* The language reserves these, wherever the library was built. */
	if (!strncmp(counter->owner, "std::", 5) || !strncmp(counter->owner, "__gnu_cxx::", 11))
		return true;
	/* Unless the library does all its counting inline, some of it could not be seen. */
	if (counter->has_own_heir &&
	    ((counter->increments && counter->decrements) || counter->helper_calls > 1))
		return false;
	return counter->is_declared_by_library;
}

static struct counter *counter_findnew(struct counters *counters, const struct path *path,
				       size_t owner)
{
	struct ctype *record = path->steps[owner].record;
	auto_free char *name = ctype_name(counters->types, record);
	uint64_t place = record->is_box ? hash_string(path->steps[owner].member->name, 0)
					: (uint64_t)record->size << 32 ^
						  (path->leaf_offset - path->steps[owner].offset);
	struct map_entry *entry = map_findnew(&counters->by_name, hash_string(name, place));
	struct counter *counter = entry->pointer;

	if (!counter) {
		counter = entry->pointer = XCNEW(struct counter);
		counter->owner = take(name);
		counter->member = xstrdup("");
		counter->record = record;
		counter->is_declared_by_library =
			die_is_of_library(&counters->types->scopes, &record->die);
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

	for (; counter->is_declared_by_library && owner && path->steps[owner - 1].member->is_base;
	     owner--)
		counter->has_own_heir |= !die_is_of_library(&counters->types->scopes,
							    &path->steps[owner - 1].record->die);
	return counter;
}

struct counter *counter_new_bare(struct counters *counters, Dwarf_Die *function, int32_t offset,
				 unsigned width)
{
	struct counter *counter = XCNEW(struct counter);

	*counter = (struct counter){
		.owner = xstrdup(die_name(function) ?: "block"),
		.member = xstrdup("count"),
		.record = ctype_box(counters->types, function, NULL),
		.layout = { .count_offset = offset,
			    .count_width = width,
			    .count_bits = width * 8,
			    .is_signed = width >= 4,
			    .immortal_min = 1 },
	};
	vec_push(&counters->all, counter);
	return counter;
}

/* Puts TYPE in a box: a made-up struct with the names of the last member of PATH and its owner. */
static struct ctype *box_new(struct counters *counters, const struct path *path, struct ctype *type)
{
	const struct path_step *last = path->depth ? &path->steps[path->depth - 1] : NULL;

	if (!type || !last || !last->record->name || !last->member->name || type->size < 2 ||
	    type->size > 8 || !(type->kind == CTYPE_INTEGER || is_wrapper_type_name(type->name)))
		return NULL;
	return ctype_box(
		counters->types, &last->record->die,
		&(struct member){ .name = last->member->name, .type = type, .size = type->size });
}

/* A member such as `int *refcount` may point at a count that has a block to itself. */
static struct ctype *pointee_describe(struct counters *counters, const struct path *path)
{
	struct ctype *target = ctype_target(counters->types, path->leaf);

	return (path->is_element ? NULL : box_new(counters, path, target)) ?: target;
}

/* Each element of `int refcounts[N]` counts for an object that is kept elsewhere. */
static struct counter *element_describe(struct counters *counters, const struct path *path)
{
	struct ctype *box = path->depth && rank_says_references(count_name_rank(
						   path->steps[path->depth - 1].member->name))
				    ? box_new(counters, path, path->leaf)
				    : NULL;
	struct path inner;

	return ctype_descend(counters->types, box, 0, NULL, &inner)
		       ? counter_findnew(counters, &inner, 0)
		       : NULL;
}

struct ctype *global_type_box(struct counters *counters, Dwarf_Die *variable, struct ctype *type)
{
	struct ctype *box = map_find_pointer(&counters->types->by_die, die_key(variable));

	if (box || (type->kind != CTYPE_ARRAY && type->kind != CTYPE_POINTER) ||
	    !rank_says_references(count_name_rank(die_name(variable))))
		return box ?: type;
	box = ctype_box(
		counters->types, variable,
		&(struct member){ .name = die_name(variable), .type = type, .size = type->size });
	return map_findnew(&counters->types->by_die, die_key(variable))->pointer = box;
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
		scalar.pointee = pointee_describe(counters, &path);
	/* Bytes may be an arena's or a buffer's, and hold anything. */
	if (path.leaf_size == 1 && (path.is_element || !path.depth))
		scalar.kind = SCALAR_UNKNOWN;
	if (path.is_element && (scalar.counter = element_describe(counters, &path)))
		scalar.kind = SCALAR_COUNTER;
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

		if (!counter->record->is_box &&
		    map_find(&counters->embedded, hash_string(counter->record->name, 0)) &&
		    counter->rank && (counter->decrements || counter->helper_calls) &&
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
