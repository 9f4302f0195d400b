/*
 * An entry's name has the module's build-id and a hash of all else that the result depends on, so
 * an entry is never stale, only unused. The exception is debug info that is installed later.
 */
#include "collector/plan/plan_cache.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "common/base/map.h"
#include "common/binary/store.h"
#include "common/code/frames.h"

/* Another build of refcnt-collect may plan differently, or lay its plans out differently. */
static uint64_t planner_identity(void)
{
	static uint64_t identity;
	struct stat self = { 0 };

	if (!identity) {
		stat("/proc/self/exe", &self);
		identity = hash_bytes(&self.st_mtim, sizeof(self.st_mtim),
				      hash_string(REFCNT_VERSION, self.st_size));
	}
	return identity;
}

static char *entry_name(const struct plan_source *source, const char *kind, uint64_t variant)
{
	auto_free char *id = build_id_format(source->id);

	return xasprintf("%s-%016" PRIx64 ".%s", id,
			 hash_bytes(&source->file_size, sizeof(source->file_size),
				    variant ^ planner_identity()),
			 kind);
}

struct binary *plan_source_open(struct plan_source *source)
{
	if (!source->binary)
		source->binary = binary_open(source->path, NULL);
	return source->binary && build_id_equal(binary_id(source->binary), source->id)
		       ? source->binary
		       : NULL;
}

bool unwind_table_obtain(struct plan_source *source, byte_vec *table)
{
	auto_free char *name = entry_name(source, "unwind", 0);

	if (store_read(name, table))
		return true;
	if (!plan_source_open(source))
		return false;
	unwind_table_build(source->binary, table);
	store_write(name, table->items, table->count);
	return true;
}

static uint64_t request_hash(const struct plan_request *request)
{
	const bool flags[] = { request->should_discover, request->is_system, request->is_subject };
	uint64_t hash =
		hash_bytes(flags, sizeof(flags), request->spec->hash + request->spec->types.count);

	vec_for_each(glob, request->type_globs)
		hash = hash_string(*glob, hash);
	return hash;
}

bool plan_obtain(struct plan_source *source, const struct plan_request *request, struct plan *plan)
{
	auto_free char *name = entry_name(source, "plan", request_hash(request));
	auto_vec byte_vec bytes = { 0 };
	auto_vec byte_vec unwind = { 0 };

	if (store_read(name, &bytes) && plan_deserialize(plan, &bytes)) {
		/* Its separate debug info may have been installed since. */
		if (!plan->lacks_dwarf || !plan_source_open(source) ||
		    !binary_has_dwarf(source->binary))
			return true;
		plan_fini(plan);
	}
	if (!plan_source_open(source) || !unwind_table_obtain(source, &unwind))
		return false;
	plan_build(plan, source->binary, (const struct unwind_table *)unwind.items, request);
	bytes.count = 0;
	plan_serialize(plan, &bytes);
	if (!plan->has_lost_unit)
		store_write(name, bytes.items, bytes.count);
	return true;
}
