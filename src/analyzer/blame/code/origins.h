/* Where a function got a pointer from, found by following its copies backwards. */
#pragma once

#include "analyzer/blame/code/slots.h"

struct pointer_origin {
	enum {
		ORIGIN_PARAMETER, /* `location` had it on entry */
		ORIGIN_LOAD,	  /* `op` loaded it from `location`, which is outside the frame */
		ORIGIN_CALL,	  /* the call at `op` left it in `location` */
	} kind;
	uint32_t op;
	uint16_t location;
};

struct origins {
	VEC(struct pointer_origin) list;
	struct slot_set slots; /* that it was loaded from, by the function or by a callee */
	struct map passed;     /* the operations on the way from there */
	bool is_taken;	       /* there is a get on that way */
	bool is_complete;
};

/* For what LOCATION has before OP runs. The caller frees the result. */
struct origins *origins_find(struct procedure *procedure, uint32_t op, uint16_t location);
void origins_free(struct origins *origins);
