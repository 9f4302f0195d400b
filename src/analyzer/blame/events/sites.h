/* The distinct things that happened: one site per process, type, stack, operation and delta. */
#pragma once

#include "analyzer/blame/events/calls.h"
#include "common/lifecycle/lifecycle.h"

/* What users call a type. */
struct type {
	char *name;
	uint32_t family; /* the type that is named as its spec section is, such as GObject */
	uint64_t deaths;
	uint32_t samples[2]; /* of a family: how many healthy and faulty objects were studied */
};

struct site {
	uint64_t events;
	struct trace_input *input;
	uint32_t process, type;
	uint32_t stack; /* the input's id for it */
	int32_t delta;
	uint16_t tracked;   /* the input's id for the type */
	uint8_t op;	    /* enum op */
	bool has_killed;    /* an object died here */
	bool names_holder;  /* through refcnt.h */
	bool makes_global;  /* a library's variable still pointed at an object born here */
	bool is_in_healthy; /* an object in the sample that died properly has it */
	bool is_refuted;    /* its type turned out to be no reference count */
};

/* Sites and types are numbered from 1. */
struct sites {
	VEC(struct site) list;
	VEC(struct type) types;
	struct map index, type_index;
};

void sites_init(struct sites *sites);
void sites_fini(struct sites *sites);

uint32_t sites_findnew_type(struct sites *sites, const char *name, const char *family);

/* The site that has KEY's process, type, stack, op and delta. A new one is a copy of KEY. */
static inline uint32_t sites_findnew(struct sites *sites, const struct site *key)
{
	uint64_t what = (uint64_t)key->type << 35 | (uint64_t)key->op << 32 | (uint32_t)key->delta;
	struct map_entry *entry = map_findnew(
		&sites->index, key_mix((uint64_t)key->process << 32 | key->stack, what));

	if (!entry->value) {
		entry->value = sites->list.count;
		vec_push(&sites->list, *key);
	}
	return entry->value;
}

/* Whether a probe saw it happen, so that its stack may be blamed. */
static inline bool site_is_seen(const struct site *site)
{
	return site->op <= OP_FREE;
}

static inline bool site_takes(const struct site *site)
{
	return site->delta > 0 || site->op == OP_NEW;
}
