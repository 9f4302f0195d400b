/*
 * What is known about each site, and what has been learnt about how sites go together.
 *
 * A role is a site without the callers of its owner: the same line, doing the same thing, however
 * it was reached. An inner role is less still: only the innermost calls that the owner's call led
 * to. Both are numbered in one table, because the same statistics are kept for both.
 */
#pragma once

#include "analyzer/blame/events/history.h"
#include "analyzer/blame/owner/route.h"

enum {
	SAMPLES_PER_ROLE = 48, /* objects of each kind that are studied, if there are so many */
};

/* Nodes of a site's stack. */
struct ownership {
	uint32_t stack;
	uint32_t caller;  /* the first past the functions that do the counting */
	uint32_t entry;	  /* the first of the user's own */
	uint32_t entered; /* the one that `entry` called, or 0 */
	uint32_t owner;
	uint32_t callee; /* the one that `owner` called, or 0 */
};

struct site_view {
	struct ownership nodes;
	const struct route *route;
	uint32_t machine_frame;
	uint32_t role, inner_role; /* the second is 0 if the owner does the get or put itself */
	uint32_t profile;	   /* equal for the sites that have one role and one route */
	uint32_t death;		   /* of a put: the deaths that it is part of, as in model.deaths */
	bool blames_inner;	   /* the owner has been moved to the route's inner drop */
	uint32_t source_calls[2];  /* of a put: nodes of the calls that gave it its pointer, or 0 */
};

/* Counts of sampled objects, unless said otherwise. */
struct role_facts {
	uint32_t site;		  /* the first that had it; 0 for a stand-in */
	uint32_t library_frames;  /* between the owner and the count */
	uint32_t healthy, faulty; /* that have the role */
	bool is_suspect;	  /* it is plainly at fault on other objects */
	float returned;		  /* whose reference, taken here, came back */
	float returned_locally;	  /* before its owner returned */
	float returned_by_caller; /* after it returned, but before its caller did */
	float returned_by_dying;  /* because another object died */
};

/* What the machine code says about the sites of a get's profile and those of a put's. */
struct route_pair {
	enum meeting {
		MEETING_NONE,
		MEETING_PASSED, /* these mean what the features of the same names do */
		MEETING_STORED,
		MEETING_BLOCK,
		MEETING_CONSUMED,
	} meeting;
	uint8_t get_hop, put_hop; /* in which they meet */
	bool shares_offset, shares_slot, shares_container, is_callback;
	float cost; /* valid if `round` is the model's */
	uint32_t round;
};

/* About a role that takes references and one that releases them. */
struct affinity {
	uint32_t get, put;
	float together;	      /* objects that have both */
	float alike, equal;   /* of those, how many have them about as often, and just as often */
	float paired[2];      /* on how many healthy and faulty objects the two were paired */
	float next_paired[2]; /* the same, in the round that is under way */
};

/* A link in the list of the types that died in one call. */
struct death {
	uint32_t type, next;
};

struct model {
	struct sites sites;
	struct calls calls;
	struct routes routes;
	VEC(struct program *) programs;
	VEC(struct site_view) views; /* by site; the role is 0 until the site is resolved */
	VEC(struct role_facts) roles;
	VEC(struct affinity) affinities;
	VEC(struct death) deaths;
	VEC(struct route_pair) route_pairs;
	struct map role_index, profile_index, affinity_index, route_pair_index;
	struct map consumers;	/* places that release their argument on healthy objects */
	struct map used_after;	/* route → 1 + what route_is_used_after says */
	struct map handled;	/* frame and type → 1 + what model_owner_handles says */
	struct map death_index; /* node → deaths */
	struct map
		dying_releases; /* role and type → objects on which that type's death released it */
	struct map type_releases; /* two types → 1 if deaths of the first release the second */
	struct map live_calls;	  /* entries whose call returned a new object that is still alive */
	uint32_t round;
};

void model_init(struct model *model);
void model_fini(struct model *model);

/* Symbolizes site ID on first use. The result is valid until another site is resolved. */
const struct site_view *model_resolve(struct model *model, uint32_t id);

/* The role that stands for the missing puts of a family's objects or, if IS_GET, missing gets. */
uint32_t model_missing_role(struct model *model, uint32_t family, bool is_get);

/* Whether the owner of SITE is given an object of TYPE, or returns one. */
bool model_owner_handles(struct model *model, uint32_t site, uint32_t type);

/* As route_is_used_after, for the put at SITE. */
bool model_is_used_after(struct model *model, uint32_t site);

/* Valid until the next call. */
struct affinity *model_affinity(struct model *model, uint32_t get_role, uint32_t put_role);

/* Resolves every site, and finds the puts that deaths caused. */
void model_resolve_all(struct model *model);

/* Makes the frame at NODE, which is on its stack, the owner of SITE. */
void model_move_owner(struct model *model, uint32_t site, uint32_t node);

/* The machine frame that called the one of SITE's hop number INDEX. */
uint32_t model_caller_of_hop(const struct model *model, uint32_t site, uint32_t index);

static inline const struct site *model_site(const struct model *model, uint32_t site)
{
	return &model->sites.list.items[site];
}

/* Of a site that has been resolved. */
static inline const struct site_view *model_view(const struct model *model, uint32_t site)
{
	return &model->views.items[site];
}

static inline struct role_facts *model_role(const struct model *model, uint32_t site)
{
	return &model->roles.items[model_view(model, site)->role];
}

static inline const struct route *model_route(const struct model *model, uint32_t site)
{
	return model_view(model, site)->route;
}

static inline struct drop_site model_drop(const struct model *model, uint32_t site)
{
	const struct site_view *view = model_view(model, site);

	return view->blames_inner ? view->route->inner_drop : view->route->drop;
}

static inline const struct call_frame *model_owner(const struct model *model, uint32_t site)
{
	return calls_frame(&model->calls, model_view(model, site)->nodes.owner);
}

/* Whether the user's code called into a library, which did what happened at SITE. */
static inline bool model_is_in_library(const struct model *model, uint32_t site)
{
	const struct ownership *nodes = &model_view(model, site)->nodes;

	return model_role(model, site)->library_frames ||
	       (nodes->entered &&
		!frame_is_in_own_module(calls_frame(&model->calls, nodes->entered)));
}

/* Whether the user's code asked for the reference, so that it is the one to release it. */
static inline bool model_is_requested(const struct model *model, uint32_t site)
{
	return site_is_seen(model_site(model, site)) && model_owner(model, site)->is_own &&
	       !model_route(model, site)->is_internal;
}

/* The same, if that code is outside MODULE. False if MODULE is 0. */
static inline bool model_is_requested_of(const struct model *model, uint32_t site, uint32_t module)
{
	return module && model_is_requested(model, site) &&
	       model_owner(model, site)->module != module;
}

static inline struct type *model_family(const struct model *model, uint32_t type)
{
	return &model->sites.types.items[model->sites.types.items[type].family];
}

/* False if HISTORY is of a type that turned out to be no reference count. */
static inline bool model_trusts(const struct model *model, const struct object_history *history)
{
	return history->count &&
	       !model_site(model, history->entries[0] & ~ENTRY_SETTLED)->is_refuted;
}
