/* The findings and all that qualifies them, read once for whichever format prints them. */
#pragma once

#include "analyzer/input/coverage.h"

/* The `role` column of finding_details.sql, which says what each one's fields hold. */
enum detail_role {
	DETAIL_BLAME,
	DETAIL_STACK,
	DETAIL_DEATH,
	DETAIL_FAULT,
	DETAIL_RUNNER_UP,
	DETAIL_RELEASE,
	DETAIL_KEPT,
	DETAIL_GLOBAL,
	DETAIL_COMMAND,
	DETAIL_EXAMPLE,
	DETAIL_RING,
	DETAIL_ORIGIN,
	DETAIL_LOST,
	DETAIL_ALSO,
	DETAIL_ROLE_COUNT,
};

struct detail {
	char *name, *text;
	int64_t amount;
	struct stored_frame *frame; /* or NULL */
	uint32_t stack;
};

struct finding {
	int64_t id;
	char *kind, *type, *callee, *confidence, *fingerprint;
	int64_t objects, references, bytes, taken, returned;
	bool is_leak, is_open, is_pair;
	struct stored_frame *frame; /* the line to fix; NULL if no probe saw the reference */
	uint32_t stack;		    /* of the get or the call at fault */
	uint32_t owner;		    /* the same, from FRAME outward */
	struct detail_list {
		struct detail *items;
		size_t count, capacity;
	} details[DETAIL_ROLE_COUNT];

	/* `diff` sets these. */
	const char *change;
	int64_t old_references;
};

struct note {
	char *text;
	bool is_loss;
	char *gap; /* the kind of thing that it says was not checked, or NULL */
};

struct type_count {
	char *type;
	int64_t objects;
};

struct verdict {
	struct input *input;
	bool of_leaks, of_imbalance;
	VEC(struct finding) findings; /* worst first, up to the limit */
	int64_t leak_count, imbalance_count;
	VEC(struct type_count) leaked;
	VEC(struct note) notes;
	struct coverage coverage;
	int64_t created, events, unseen, processes, commands;
	bool is_complete;
	char *obstacle; /* why there can be no clean verdict, or NULL */
};

/* The caller has set the first three fields. A LIMIT of 0 or less reads every finding. */
int verdict_read(struct verdict *verdict, int64_t limit);
void verdict_fini(struct verdict *verdict);
#define auto_verdict __attribute__((cleanup(verdict_fini)))

/* NULL if there is none with this number. */
struct finding *verdict_find(const struct verdict *verdict, int64_t id);
/* Drops the findings whose `change` is not set. */
void verdict_keep_changed(struct verdict *verdict);

enum status verdict_status(const struct verdict *verdict);
/* Whether RULE could excuse something that VERDICT reports. */
bool verdict_concerns(const struct verdict *verdict, const struct rule *rule);

/* The first detail in this role, or a blank. */
const struct detail *finding_detail(const struct finding *finding, enum detail_role role);
