/*
 * From the histories of objects to the causes of their leaks and imbalances. docs/blame.md
 * explains the method. The loader fills `model.sites`, `subjects` and `healthy`; blame_run fills
 * the rest. Subjects, remnants and causes are numbered from 1.
 */
#pragma once

#include "analyzer/blame/study.h"

/* An object that has something to explain: it is still alive, or had an imbalance. */
struct subject {
	struct history *history;
	struct input *input;
	uint64_t address;
	int64_t count;
	uint32_t id, process, serial, size;
	uint32_t birth_stack; /* the input's id for it; 0 if the birth was not seen */
	uint32_t cause;
	uint16_t tracked;  /* the input's id for its type */
	uint8_t fate;	   /* enum fate; one with a fault counts as freed */
	bool is_cut_short; /* its process did not reach its exit */
};

enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_POINTER,
	EVIDENCE_HABIT, /* such references are normally released when such a holder dies */
	EVIDENCE_ANNOTATION,
};

/* References that a live subject still has. */
struct remnant {
	const char *member;
	uint64_t seq; /* 0 if unknown */
	int64_t refs;
	uint32_t subject, site;
	uint32_t holder; /* a subject, or 0 if they are lost */
	uint32_t cause;
	uint32_t rival; /* as in struct leftover */
	int16_t margin;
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
struct cause {
	enum cause_kind kind;
	enum fate fate;
	uint32_t site, rival;
	uint32_t example, last_subject;
	uint64_t example_seq, objects, refs, bytes;
	double certainty_sum; /* over its objects */
	int least_margin;
	u32_vec ring; /* remnants */
};

/* Ids from `first` up to, but not including, `end`. */
struct span {
	uint32_t first, end;
};

struct blame {
	struct model model;
	struct match match;
	VEC(struct subject) subjects; /* those of a process are adjacent */
	history_vec healthy;	      /* a sample of the objects that died properly */

	bool is_studied;
	VEC(struct remnant) remnants; /* those of a subject are adjacent */
	VEC(struct cause) causes;
	struct map cause_index;
	struct map link_kinds;
	struct map bids; /* subject → the bids that its references were matched against */

	/* Called often, with subjects done and in all. Returns false to stop. */
	bool (*progress)(void *context, uint64_t done, uint64_t total);
	void *context;
};

void blame_init(struct blame *blame);
void blame_fini(struct blame *blame);

/* Returns -1 if `progress` stopped it. */
int blame_run(struct blame *blame);

/* Learns how the gets and puts go together, unless that has been done. */
void blame_study(struct blame *blame);

/* Leaves in `match` the pairs on which the verdict on subject ID rests. */
void blame_match(struct blame *blame, uint32_t id);

/* Charges REMNANT, which may be a stand-in for a faulty call, to a cause. Returns the cause. */
uint32_t blame_charge(struct blame *blame, enum cause_kind kind, const struct remnant *remnant);

/* A leftover of the latest match, which was SUBJECT's. */
static inline struct remnant remnant_of(const struct blame *blame, uint32_t subject,
					const struct leftover *leftover)
{
	const struct strand *strand = &blame->match.strands.items[leftover->strand];
	uint64_t folded = history_folded(blame->subjects.items[subject].history);

	return (struct remnant){ .seq = strand->seq > folded ? strand->seq : 0,
				 .refs = leftover->refs,
				 .subject = subject,
				 .site = strand->site,
				 .rival = leftover->rival,
				 .margin = (int16_t)leftover->margin };
}

static inline enum fault subject_fault(const struct subject *subject)
{
	return subject->history->annex ? subject->history->annex->fault : FAULT_NONE;
}

static inline bool subject_is_alive(const struct subject *subject)
{
	return subject->fate == FATE_LEAKED || subject->fate == FATE_OPEN ||
	       subject->fate == FATE_KEPT;
}
