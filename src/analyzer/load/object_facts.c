/*
 * The views of schema/balances.sql judge an object by adding up its events. Equal events can mean
 * different things, though. Both of these objects have only `new +1`:
 *
 *   struct item *a = item_new();           leaked
 *   struct item b; item_init(&b);          gone with its stack frame
 *
 * So the replay writes down what else it knows, here that b lay on the stack, and leaves the
 * conclusion to SQL. balances.sql defines the facts.
 */
#include "analyzer/load/object_facts.h"

#include "common/lifecycle/object_state.h"

enum fact {
	FACT_KEPT,
	FACT_STATIC,
	FACT_ON_STACK,
	FACT_INHERITED,
	FACT_FINAL_PUT,
	FACT_LEFT_TO_CHILD,
	FACT_POOLED,
	FACT_COUNT_UNSURE,
};

static const char *const fact_names[] = {
	[FACT_KEPT] = "kept",		[FACT_STATIC] = "static",
	[FACT_ON_STACK] = "on-stack",	[FACT_INHERITED] = "inherited",
	[FACT_FINAL_PUT] = "final-put", [FACT_LEFT_TO_CHILD] = "left-to-child",
	[FACT_POOLED] = "pooled",	[FACT_COUNT_UNSURE] = "count-unsure",
};

static void fact_note(struct object_facts *facts, enum fact fact, bool is_true)
{
	if (is_true)
		facts->known |= 1u << fact;
}

/* Whether EVENT, a get or put, touches memory that the object had given up with no free. */
static bool touches_lost_memory(const struct trace *trace, const struct object *object,
				const struct event *event, uint64_t seq)
{
	bool had_fallen_to_zero = seq > 1 && event->count == event->delta;

	if (had_fallen_to_zero && trace->types.items[object->type].flags & TYPE_DIES_AT_ZERO)
		return true;
	/* Otherwise the tracker can tell only by reading something that is no longer its count. */
	return object->flags & OBJECT_FREED || event->fault == FAULT_USE_AFTER_FREE;
}

void object_facts_note_event(struct object_facts *facts, const struct trace *trace,
			     const struct object *object, const struct event *event, uint64_t seq)
{
	facts->has_fault |= event->fault != FAULT_NONE;
	if (event->op == OP_FREE) {
		facts->has_free = true;
		fact_note(facts, FACT_COUNT_UNSURE, event->count > 1 && !facts->has_fault);
	} else if (event->op != OP_UNSEEN && !facts->has_free && !facts->gone_seq &&
		   touches_lost_memory(trace, object, event, seq)) {
		facts->gone_seq = seq;
	}
}

/* Whether an inherited object's last event was the put that killed another process's copy. */
static bool has_had_final_put(const struct lifecycle *lifecycle, const struct object *object)
{
	return object->flags & OBJECT_INHERITED &&
	       map_find(&lifecycle->last_puts, object_key(object->address, object->type)) ==
		       object->last_stack + 1ULL;
}

/* In a process that exits, only a child can make an object of its own open or inherited. */
static bool is_left_to_child(const struct trace_process *process, const struct object *object,
			     enum fate fate, bool had_final_put)
{
	if (!process->is_whole || process->ending != ENDING_EXIT)
		return false;
	if (object->flags & OBJECT_INHERITED && object->count <= object->first_count &&
	    !had_final_put)
		return false;
	return fate == FATE_OPEN || fate == FATE_INHERITED;
}

void object_facts_note_end(struct object_facts *facts, const struct lifecycle *lifecycle,
			   const struct trace_process *process, const struct object *object,
			   enum fate fate, uint64_t seq, bool fault_stands)
{
	/* The verdict drops a fault if the type's destructor was a wrong guess. */
	bool is_pooled = facts->has_fault && !fault_stands;
	bool had_final_put = has_had_final_put(lifecycle, object);
	bool looks_alive = object->count > 0 || !(object->flags & OBJECT_FELL_TO_ZERO);

	fact_note(facts, FACT_KEPT, object->flags & OBJECT_KEPT);
	fact_note(facts, FACT_STATIC, object->flags & OBJECT_STATIC);
	fact_note(facts, FACT_ON_STACK, object->flags & OBJECT_ON_STACK);
	fact_note(facts, FACT_INHERITED, object->flags & OBJECT_INHERITED);
	fact_note(facts, FACT_FINAL_PUT, had_final_put && looks_alive);
	fact_note(facts, FACT_LEFT_TO_CHILD,
		  is_left_to_child(process, object, fate, had_final_put));
	fact_note(facts, FACT_POOLED, is_pooled);
	if (is_pooled)
		facts->gone_seq = 0;
	if (object->flags & OBJECT_DEAD && looks_alive && !(object->flags & OBJECT_ON_STACK) &&
	    (is_pooled || !(facts->has_free || facts->has_fault)))
		facts->gone_seq = seq;
}

void object_facts_store(struct table *table, uint32_t object_id, const struct object_facts *facts)
{
	for (unsigned fact = 0; facts->known >> fact; fact++)
		if (facts->known >> fact & 1)
			table_row(table, INTEGER(object_id), TEXT(fact_names[fact]), TEXT(NULL));
	if (facts->gone_seq)
		table_row(table, INTEGER(object_id), TEXT("gone"), INTEGER(facts->gone_seq));
}
