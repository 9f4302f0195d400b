/*
 * The objects that have something to explain, the references that they have left, and the causes
 * that those are charged to. Each of the three is numbered from 1.
 */
#pragma once

#include "analyzer/blame/events/graph.h"
#include "analyzer/blame/pair/study.h"

enum {
	MARGIN_NARROW = 14 /* by which a line is ahead of its runner-up, if that is not by much */
};

/* An object that has something to explain: it is still alive, or had an imbalance. */
struct subject {
	struct object_history *history;
	struct trace_input *input;
	uint64_t address;
	int64_t count;
	uint32_t id, process, serial, size;
	uint32_t birth_stack; /* the input's id for it; 0 if the birth was not seen */
	uint32_t cause;
	uint16_t tracked;	/* the input's id for its type */
	uint8_t fate;		/* enum fate; one with a fault counts as freed */
	bool is_reached;	/* pointers lead to it from a system library's variable */
	bool is_users;		/* the user's code owned its first reference */
	bool is_cut_short;	/* its process did not reach its exit */
	bool died_before_crash; /* its fault is inferred, and no event showed it */
};

enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_POINTER,
	EVIDENCE_HABIT, /* such references are normally released when such a holder dies */
	EVIDENCE_ANNOTATION,
};

/* References that a live subject still has. */
struct outstanding {
	const char *member;
	uint64_t seq; /* 0 if unknown */
	int64_t refs;
	uint32_t subject, site;
	uint32_t holder; /* a subject, or 0 if they are lost */
	uint32_t cause;
	uint32_t runner_up; /* as in struct leftover */
	int16_t margin;
	bool is_users;	  /* the user's code has to release them, and no library */
	uint8_t evidence; /* enum evidence */
};

enum cause_kind {
	CAUSE_LEAK,
	CAUSE_CYCLE,
	CAUSE_OVER_RELEASE,
	CAUSE_USE_AFTER_FREE,
	CAUSE_FREED_WHILE_HELD,
};

/* The columns of the `causes` table say what these mean. */
struct root_cause {
	enum cause_kind kind;
	enum fate fate;
	uint32_t site, runner_up;
	uint32_t example, last_subject;
	uint64_t example_seq, objects, refs, bytes;
	uint64_t line_objects; /* those of all the causes on its line */
	bool has_second_line;  /* another line of the user's is blamed for objects of its type */
	double margin_sum;     /* over its objects, each from 0 to 1 */
	double certainty;
	uint32_t parent;     /* the cause whose finding it is part of, or 0 */
	bool is_consequence; /* of that one, and not its peer */
	uint32_t lost_node;  /* where the references were let go, or 0 */
	char *holder;	     /* the struct and member that had them, or NULL */
	int least_margin;
	u32_vec ring; /* outstanding */
};

struct blame {
	struct model model;
	struct match match;
	VEC(struct subject) subjects; /* those of a process are adjacent */
	history_vec healthy;	      /* a sample of the objects that died properly */

	VEC(struct subject) last_deaths; /* in processes that crashed; those of each are adjacent */

	bool is_studied;
	u64_vec charges; /* a subject and a cause of it, in the process in hand */
	VEC(struct outstanding) outstanding; /* those of a subject are adjacent */
	VEC(struct root_cause) causes;
	struct map cause_index;
	struct map link_kinds;
	struct map pointers; /* subject → the pointers that its references were matched against */

	/* Called often, with subjects done and in all. Returns false to stop. */
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

/* Leaves in `match` the pairs on which the verdict on subject ID rests. */
void blame_match(struct blame *blame, uint32_t id);

/* Charges REFERENCE, which may be a stand-in for a faulty call, to a cause. Returns the cause. */
uint32_t blame_charge(struct blame *blame, enum cause_kind kind,
		      const struct outstanding *reference);

/* A leftover of the latest match, which was SUBJECT's. */
static inline struct outstanding outstanding_of(const struct blame *blame, uint32_t subject,
						const struct leftover *leftover)
{
	const struct match_event *event = &blame->match.events.items[leftover->event];
	uint64_t folded = history_folded(blame->subjects.items[subject].history);

	return (struct outstanding){ .seq = event->seq > folded ? event->seq : 0,
				     .refs = leftover->refs,
				     .subject = subject,
				     .site = event->site,
				     .runner_up = leftover->runner_up,
				     .margin = (int16_t)leftover->margin };
}

static inline enum fault subject_fault(const struct subject *subject)
{
	return subject->history->annex ? subject->history->annex->fault : FAULT_NONE;
}

/* HOLDER points at the object, or is 0 to say that the references were lost. */
static inline void outstanding_set_holder(struct outstanding *reference, uint32_t holder)
{
	reference->holder = holder;
	reference->member = NULL;
	reference->evidence = holder ? EVIDENCE_POINTER : EVIDENCE_NONE;
}

static inline bool subject_is_of_preset(const struct subject *subject)
{
	return subject->input->trace->types.items[subject->tracked].flags & TYPE_PRESET;
}

static inline bool subject_is_alive(const struct subject *subject)
{
	return subject->fate == FATE_LEAKED || subject->fate == FATE_OPEN ||
	       subject->fate == FATE_KEPT;
}

/* The process of SUBJECT as its trace has it. */
static inline const struct trace_process *subject_process(const struct subject *subject)
{
	return &subject->input->trace->processes
			.items[subject->process - subject->input->process_base];
}
