/* What a run-time type system has registered about its types, each known by a number: its tag. */
#pragma once

#include "collector/agent/stream.h"

enum {
	MAX_ANCESTORS = 256 /* ends a walk up the parents, which the host could make circular */
};

struct tag_facts {
	_Atomic uint64_t tag;
	uint64_t parent;
	const struct tag_facts *older;
	uint32_t size;	   /* of an instance */
	uint32_t prefix;   /* of private data that this type adds before an instance */
	uint32_t kept_bit; /* as a spec's FACT_KEPT */
};

/* The head of the list of all tags, which `older` continues. */
extern const struct tag_facts *_Atomic tag_newest;

/* NULL if nothing is known. */
const struct tag_facts *tag_find(uint64_t tag);
/* The ancestor of TAG that has no parent. */
uint64_t tag_root(uint64_t tag);
/* Records a fact that a PROBE_TAG_* has seen. */
void tag_learn(struct stream *stream, enum probe_kind kind, uint64_t tag, uint64_t value);
