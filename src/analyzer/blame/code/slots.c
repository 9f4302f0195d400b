#include "analyzer/blame/code/slots.h"

enum {
	MAX_KEYS = 32, /* of each kind, in one set */
	MAX_CONTAINER_DEPTH = 3,
	MAX_INDEX_BACK = 2,
	FIRST_GLOBAL = 4096, /* a lower constant address is a null pointer plus an offset */
};

bool keys_have(const u64_vec *keys, uint64_t key)
{
	vec_for_each(known, keys)
		if (*known == key)
			return true;
	return false;
}

void keys_add(u64_vec *keys, uint64_t key)
{
	if (key && keys->count < MAX_KEYS && !keys_have(keys, key))
		vec_push(keys, key);
}

static bool has_slot(const struct slot_set *set, uint64_t key)
{
	vec_for_each(slot, &set->slots)
		if (slot->key == key)
			return true;
	return false;
}

static void slot_add(struct slot_set *set, struct slot slot)
{
	if (slot.key && set->slots.count < MAX_KEYS && !has_slot(set, slot.key))
		vec_push(&set->slots, slot);
}

void slot_set_fini(struct slot_set *set)
{
	vec_fini(&set->slots);
	vec_fini(&set->containers);
	vec_fini(&set->offsets);
}

void slot_set_merge(struct slot_set *set, const struct slot_set *other)
{
	vec_for_each(slot, &other->slots)
		slot_add(set, *slot);
	vec_for_each(key, &other->offsets)
		keys_add(&set->offsets, *key);
	vec_for_each(key, &other->containers)
		keys_add(&set->containers, *key);
}

void slot_set_surround(struct slot_set *set, const struct slot_set *other)
{
	vec_for_each(slot, &other->slots)
		keys_add(&set->containers, slot->key);
	vec_for_each(key, &other->containers)
		keys_add(&set->containers, *key);
}

bool slot_set_has(const struct slot_set *set, uint64_t key)
{
	return has_slot(set, key) || keys_have(&set->containers, key);
}

bool slot_sets_share_slot(const struct slot_set *a, const struct slot_set *b)
{
	vec_for_each(slot, &a->slots)
		if (has_slot(b, slot->key))
			return true;
	return false;
}

bool slot_sets_meet(const struct slot_set *a, const struct slot_set *b)
{
	vec_for_each(key, &a->containers)
		if (slot_set_has(b, *key))
			return true;
	vec_for_each(slot, &a->slots)
		if (slot_set_has(b, slot->key))
			return true;
	return false;
}

/* A tag may have an underscore before its typedef's name. */
static uint64_t member_key(const char *record, const char *member)
{
	return key_mix(hash_string(record + (*record == '_'), 0),
		       hash_bytes(member, strcspn(member, ".["), 0));
}

bool slot_set_has_member(const struct slot_set *set, const char *type, const char *path)
{
	return slot_set_has(set, member_key(type, path));
}

/* A smart pointer, or a tagged value such as jq's jv, says nothing about who has the pointer. */
static bool stands_for_pointer(const struct trace *trace, const struct path_step *step)
{
	const struct ctype *record = step->record;
	int pointers = 0;

	if (!step->member->name || !strncmp(step->member->name, "_M_", 3) ||
	    !strncmp(step->member->name, "__", 2))
		return true;
	if (record->size > 2 * WORD_SIZE)
		return false;
	vec_for_each(type, &trace->types)
		if (type->name && record->name && !strcmp(type->name, record->name))
			return false;
	vec_for_each(member, &record->members)
		pointers += member->size >= WORD_SIZE && member->type &&
					    member->type->kind != CTYPE_INTEGER
				    ? (int)member->size / WORD_SIZE
				    : 0;
	return pointers <= 1 || record->size == WORD_SIZE;
}

static struct slot member_slot(const struct path_step *step)
{
	const char *record = step->record->name, *member = step->member->name;

	return (struct slot){ member_key(record ?: "", member ?: ""), record, member };
}

/* An index may be off by one or two, as in `stack[depth - 1]`, which the compiler adds up first. */
static struct slot global_slot(const struct procedure *procedure, int32_t vaddr, bool is_indexed)
{
	struct binary *binary = procedure->module->code.binary;
	const struct symbol *symbol = binary_symbol_find(binary, vaddr);

	if (is_indexed && (!symbol || symbol->size <= WORD_SIZE))
		symbol = binary_symbol_find(binary, vaddr + WORD_SIZE) ?: symbol;
	return (struct slot){ key_mix(procedure->module->id,
				      symbol ? symbol->vaddr : (uint64_t)vaddr),
			      NULL, symbol ? symbol->name : NULL };
}

static bool path_find(struct procedure *procedure, struct value address, uint32_t op,
		      struct path *path)
{
	for (int back = 0; procedure->has_dwarf && back <= MAX_INDEX_BACK; back++) {
		if (typing_path(&procedure->typing, address, op, path) &&
		    (!back || path->has_array))
			return true;
		if (!flow_sum_of(&procedure->typing.flow, address.id))
			break;
		address.addend += WORD_SIZE;
	}
	return false;
}

/* Where the function stores the value ID outside its frame, as it does a new array. Or NULL. */
static const struct step *store_of(const struct dataflow *flow, uint32_t id)
{
	for (size_t op = 0; op < flow->steps.count; op++) {
		const struct step *step = &flow->steps.items[op];

		if (flow->insns.items[op].store_width == WORD_SIZE && step->moved.id == id &&
		    !step->moved.addend && step->address.id != VALUE_FRAME &&
		    step->address.id != id)
			return step;
	}
	return NULL;
}

/* Returns the slot at ADDRESS, or one without a key. Adds its containers to SET. */
// NOLINTNEXTLINE(misc-no-recursion): to MAX_CONTAINER_DEPTH
static struct slot slot_find(struct slot_set *set, struct procedure *procedure,
			     struct value address, uint32_t op, int depth)
{
	const struct dataflow *flow = &procedure->typing.flow;
	struct value start = value_root(procedure, address);
	uint32_t root = start.id;
	const struct step *load = flow_load_of(flow, root);
	struct slot slot = { 0 }, outer = { 0 };
	struct path path = { .depth = 0 };

	if (root > VALUE_MODULE && root == address.id && address.addend && !depth)
		keys_add(&set->offsets, key_mix(procedure->module->id, address.addend));
	if (!path_find(procedure, address, op, &path))
		path.depth = 0;
	for (size_t i = path.depth; i--;) {
		if (!slot.key &&
		    !stands_for_pointer(procedure->module->program->input->trace, &path.steps[i]))
			slot = member_slot(&path.steps[i]);
		else if (slot.key && path.steps[i].member->name)
			keys_add(&set->containers, member_slot(&path.steps[i]).key);
	}
	if (root <= VALUE_MODULE && root != VALUE_FRAME && start.addend >= FIRST_GLOBAL)
		outer = global_slot(procedure, start.addend, start.id != address.id);
	else if (root == VALUE_FRAME && address.id != VALUE_FRAME)
		outer.key = key_mix(procedure->module->id, procedure->entry_vaddr);
	else if (depth < MAX_CONTAINER_DEPTH &&
		 ((load && load->address.id != VALUE_FRAME) ||
		  (flow_call_of(flow, root) && (load = store_of(flow, root)))))
		outer = slot_find(set, procedure, load->address, load - flow->steps.items,
				  depth + 1);
	if (slot.key || load)
		keys_add(&set->containers, outer.key);
	if (slot.key)
		return slot;
	if (path.depth)
		keys_add(&set->containers, member_slot(&path.steps[0]).key);

	if (!procedure->has_dwarf && root > VALUE_MODULE)
		return slot;
	if (load && outer.key)
		outer.key++;
	return outer;
}

bool slot_set_add(struct slot_set *set, struct procedure *procedure, uint16_t location)
{
	struct memory_word word = *word_at(procedure, location);
	struct slot slot = slot_find(set, procedure, word.address, word.op, 0);

	slot_add(set, slot);
	return slot.key;
}

bool location_is_slot(struct procedure *procedure, uint16_t location)
{
	if (!word_at(procedure, location) || location_is_shared(procedure, location))
		return word_at(procedure, location);

	struct memory_word *word = &procedure->words.items[location - END_REGISTERS];
	struct slot_set set = { 0 };

	if (!word->is_named)
		word->is_member = procedure->has_dwarf && slot_set_add(&set, procedure, location);
	word->is_named = true;
	slot_set_fini(&set);
	return word->is_member;
}

void slot_set_add_arguments(struct slot_set *set, struct procedure *procedure, uint32_t op)
{
	const struct dataflow *flow = &procedure->typing.flow;

	/* A container comes early among the arguments, and later registers may hold leftovers. */
	for (unsigned i = 0; i < 2 && procedure->has_dwarf; i++) {
		struct value argument = op_step(procedure, op)->registers[argument_register(i)];
		const struct step *load = flow_load_of(flow, argument.id);
		struct slot_set ignored = { 0 };

		if (argument.id != VALUE_FRAME && argument.addend)
			keys_add(&set->containers, slot_find(set, procedure, argument, op, 1).key);
		else if (load && load->address.id != VALUE_FRAME)
			keys_add(&set->containers, slot_find(&ignored, procedure, load->address,
							     load - flow->steps.items, 1)
							   .key);
		slot_set_fini(&ignored);
	}
}
