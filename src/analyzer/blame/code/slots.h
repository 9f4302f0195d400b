/*
 * Names for the places in memory where pointers are kept, which are the same in every function.
 *
 * A slot is a member of a struct, a global, or the elements of the array that another slot points
 * to. Its containers are the slots on the way to it. For `queue->ring->items[i]`:
 *
 *	slot		ring.items[]
 *	containers	ring.items, queue.ring
 */
#pragma once

#include "analyzer/blame/code/procedure.h"

struct slot {
	uint64_t key;
	const char *record, *member; /* for people; either may be NULL */
};

struct slot_set {
	VEC(struct slot) slots;
	u64_vec containers;
	u64_vec offsets; /* of the slots in their structs, by module; they need no debug info */
};

void slot_set_fini(struct slot_set *set);
void slot_set_merge(struct slot_set *set, const struct slot_set *other);
/* Adds all that OTHER has as containers. */
void slot_set_surround(struct slot_set *set, const struct slot_set *other);

/* Whether LOCATION is outside the frame, or a member of a struct in it. */
bool location_is_slot(struct procedure *procedure, uint16_t location);

/* Adds the word at LOCATION. Returns whether that is a slot, and not just a pointer's target. */
bool slot_set_add(struct slot_set *set, struct procedure *procedure, uint16_t location);
/* Adds as containers the slots that the arguments of the call at OP were loaded from, or lie in. */
void slot_set_add_arguments(struct slot_set *set, struct procedure *procedure, uint32_t op);

bool slot_sets_share_slot(const struct slot_set *a, const struct slot_set *b);
/* Whether KEY is a slot or a container of SET. */
bool slot_set_has(const struct slot_set *set, uint64_t key);
bool slot_sets_meet(const struct slot_set *a, const struct slot_set *b);

/* Whether SET has the member of the struct TYPE with which PATH begins. */
bool slot_set_has_member(const struct slot_set *set, const char *type, const char *path);

void keys_add(u64_vec *keys, uint64_t key);
bool keys_have(const u64_vec *keys, uint64_t key);
