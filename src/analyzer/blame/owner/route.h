/* What the machine code says about a get or a put, and which frame of its stack answers for it. */
#pragma once

#include "analyzer/blame/owner/hop.h"

/* A frame of a get's stack in which some path drops the reference. */
struct drop_site {
	enum drop certainty;
	uint32_t height, hop_index;
	struct code_address
		at; /* the frame's last instruction on that path; no module if unknown */
};

/* Heights count source frames from the innermost, which is at 0. */
struct route {
	uint32_t id;
	const struct hop
		*last; /* where the reference stays, or where the put's pointer came from */
	const struct hop *owner_hop;
	uint32_t caller_height; /* the first frame past the get or put function */
	uint32_t owner_height;
	uint32_t given_height; /* of a put: the first frame that did not get it as an argument */

	struct slot_set slots; /* that the pointer is stored in, or was loaded from */
	u64_vec callbacks;     /* that it is passed along with, or whose argument it was */
	bool is_known;	       /* it was followed into the user's code */
	bool is_internal;      /* a system library makes the get or put for itself */
	bool is_automatic;     /* a constructor or destructor makes it for the owner */

	/* Of a get. */
	VEC(struct consumer {
		const struct procedure *procedure;
		const struct use *use;
		bool is_first; /* the reference has had no other use by then, and is still the
				  owner's */
	})
	consumers;		/* the uses that may take the reference over */
	bool is_copy;		/* the owner had the pointer before the get */
	bool may_be_for_caller; /* the owner was given the pointer, and neither keeps nor puts it */
	bool is_stored, is_offered; /* as in enum use_kind */
	bool is_released;	    /* some path releases it */
	bool is_in_global;	    /* the owner itself stores it in one */
	bool leaves_owner;	    /* on another, it outlives the inlined function that owns it */
	bool ends_in_tail_call; /* by a jump to the put, which leaves no frame of the function */
	bool is_slot_released;	/* some put in the run took its pointer from that slot */
	struct drop_site drop;	/* in the owner */
	struct drop_site
		inner_drop; /* in a frame that otherwise hands the reference to the owner */

	/* Of a put. */
	bool is_from_call; /* only a call can have given it the pointer */
	bool takes_handle; /* the owner was given the pointer inside a struct, by value */
	bool is_emptied;   /* the function writes to the slot too */
};

/* A zeroed one is empty. */
struct routes {
	struct hops hops;
	struct map index;
	struct map filled;   /* the slots of the gets that have routes */
	struct map released; /* the slots and containers of the puts that have routes */
};

void routes_fini(struct routes *routes);

/*
 * For SITE, whose type is called TYPE and whose stack ends in the machine frame FRAME. Ask about
 * all puts before any get, since those show which slots own what they point to.
 */
const struct route *routes_findnew(struct routes *routes, const struct calls *calls, uint32_t frame,
				   const struct site *site, const char *type);

/* Whether the owner of a put uses the pointer afterwards, or releases it once more. */
bool route_is_used_after(const struct route *route);

/*
 * Whether the reference, for all that the code shows, never leaves the frames of its route.
 * A smart pointer's may, since the code does not show one being moved.
 */
static inline bool route_is_confined(const struct route *route)
{
	return route->is_known && !route->is_stored && !route->is_offered && !route->is_automatic;
}

/* Whether the get's pointer is stored in a slot that no put of the run took a pointer from. */
static inline bool route_is_left_in_slot(const struct route *route)
{
	return route->is_stored && route->slots.slots.count && !route->is_slot_released;
}
