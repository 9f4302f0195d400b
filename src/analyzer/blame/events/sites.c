#include "analyzer/blame/events/sites.h"

void sites_init(struct sites *sites)
{
	*sites = (struct sites){ 0 };
	vec_resize(&sites->list, 1);
	vec_resize(&sites->types, 1);
}

void sites_fini(struct sites *sites)
{
	vec_for_each(type, &sites->types)
		free(type->name);
	vec_fini(&sites->types);
	vec_fini(&sites->list);
	map_fini(&sites->index);
	map_fini(&sites->type_index);
}

static uint32_t type_findnew(struct sites *sites, const char *name, uint32_t family)
{
	struct map_entry *entry = map_findnew(&sites->type_index, hash_string(name, 0));

	if (!entry->value) {
		entry->value = sites->types.count;
		vec_push(&sites->types,
			 { .name = xstrdup(name), .family = family ?: entry->value });
	}
	return entry->value;
}

uint32_t sites_findnew_type(struct sites *sites, const char *name, const char *family)
{
	uint32_t root = type_findnew(sites, family, 0);

	return type_findnew(sites, name, sites->types.items[root].family);
}
