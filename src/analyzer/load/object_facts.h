/* The rows of `object_facts`: what the replay learns about an object that no event records. */
#pragma once

#include "analyzer/db/table.h"
#include "common/lifecycle/lifecycle.h"

/* Zeroed when the object is born. */
struct object_facts {
	uint64_t gone_seq; /* the last change before its memory was given up; 0 if it was not */
	uint16_t known;	   /* a bit for each fact; see object_facts.c */
	bool has_free, has_fault;
};

/* Call it with each of OBJECT's events but the first. SEQ is that of the one before. */
void object_facts_note_event(struct object_facts *facts, const struct trace *trace,
			     const struct object *object, const struct event *event, uint64_t seq);
/* SEQ is that of its last event. FAULT_STANDS if the verdict has kept the fault that it showed. */
void object_facts_note_end(struct object_facts *facts, const struct lifecycle *lifecycle,
			   const struct trace_process *process, const struct object *object,
			   enum fate fate, uint64_t seq, bool fault_stands);
/* Touches nothing but TABLE, so another thread may call it. */
void object_facts_store(struct table *table, uint32_t object_id, const struct object_facts *facts);
