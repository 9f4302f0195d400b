/*
 * Every weight that blame uses. An explanation's cost is the sum of its features, each times its
 * weight; the cheapest explanation wins, and ten points are about a factor of e in its odds.
 *
 * `guess` was set by hand. bench/fit_weights.py starts from it, and writes `fitted`, which is what
 * the analyzer uses.
 */
#pragma once

// clang-format off
#define FEATURES(X) \
	/* name                     guess fitted */ \
	/* A put releases what a get took. From the machine code: */ \
	X(PAIR_CONSUMED_VALUE,        -30,  -15) /* the get's pointer goes to the put, and is used up */ \
	X(PAIR_STORED_VALUE,          -16,  -15) /* it goes there, but has been stored before */ \
	X(PAIR_PASSED_VALUE,           -8,   -9) /* it goes there, but seems only to be lent */ \
	X(PAIR_SAME_BLOCK,            -24,  -24) /* the block that it was stored in goes there */ \
	X(PAIR_SAME_ACTIVATION,       -12,   -9) /* one of these, within one call of the function */ \
	X(PAIR_SAME_SLOT,             -36,  -29) /* it is stored where the put loads it from */ \
	X(PAIR_SAME_CONTAINER,        -16,  -15) /* the two slots are reached through the same one */ \
	X(PAIR_SAME_OFFSET,           -16,  -16) /* a slot of unknown type lies at the same offset */ \
	X(PAIR_OTHER_SLOT,             12,   11) /* each has slots, and they share none */ \
	X(PAIR_STORED_ELSEWHERE,        8,    7) /* it is stored, and nothing leads from there */ \
	X(PAIR_CALLBACK,              -28,  -26) /* it is passed along with the put's function */ \
	X(PAIR_TAIL_CALL,             -80,  -80) /* the get's function ends by jumping to a put */ \
	X(PAIR_RETURNED_BY_LIBRARY,   100,  100) /* a library releases the one that it returns */ \
	X(PAIR_FROM_CALL,             -14,  -14) /* the put's pointer came from the call with the get */ \
	X(PAIR_CONFINED_GET,           24,   23) /* none of the above, and the pointer is never kept */ \
	X(PAIR_PUT_FROM_OTHER_CALL,    12,   10) /* none of the above, and a call gave the pointer */ \
	X(PAIR_LIBRARY_TO_USER,        24,   24) /* the user releases a library's own reference */ \
	X(PAIR_USER_TO_LIBRARY,         6,    6) /* a library releases one that it was not offered */ \
	/* From the stacks and the order of events: */ \
	X(PAIR_SAME_CALL,             -14,  -14) /* both owners are one call of one function */ \
	X(PAIR_SAME_LINE,              -8,   -8) \
	X(PAIR_SAME_FUNCTION,          -6,   -6) /* in different calls */ \
	X(PAIR_SAME_FILE,              -2,   -2) \
	X(PAIR_NESTED_CALL,            -6,   -6) /* one owner called the other */ \
	X(PAIR_SHARED_LIBRARY_FRAME,   -2,   -2) /* for each that a library's get and put share */ \
	X(PAIR_FRAME_APART,             1,    1) /* for each frame between the owners */ \
	X(PAIR_HOLDER_DIES,            -8,   -8) /* an object dies that the get's owner works on */ \
	X(PAIR_OUT_OF_SCOPE,           16,   16) /* a local pair, but the owner had returned */ \
	X(PAIR_AGE,                     1,    1) /* for each doubling of the events between them */ \
	X(PAIR_UNSEEN,                 -8,   -8) /* no probe saw one of them */ \
	/* From other objects: */ \
	X(PAIR_TOGETHER,               -4,   -4) /* the two lines occur on the same objects */ \
	X(PAIR_ALIKE,                 -10,  -10) /* about as often */ \
	X(PAIR_EQUAL,                 -10,  -10) /* just as often */ \
	X(PAIR_HEALTHY_PRECEDENT,     -20,  -20) /* they were paired on objects that died properly */ \
	X(PAIR_FAULTY_PRECEDENT,       -4,   -4) \
	X(PAIR_INNER_COMPANY,          -6,   -6) /* the same, for the calls inside the owners */ \
	X(PAIR_INNER_PRECEDENT,       -12,  -12) \
	/* A get or a put has no partner: */ \
	X(ALONE_INTERNAL,              24,   25) /* a system library makes it for itself */ \
	X(ALONE_LIBRARY_FRAME,          1,    1) /* for each between the owner and the count */ \
	X(ALONE_NO_OWN_FRAME,          12,   12) \
	X(ALONE_AUTOMATIC,             14,   15) /* a constructor or destructor makes it */ \
	X(ALONE_RARE,                  -7,   -7) /* faulty objects have the line, healthy ones do not */ \
	X(ALONE_RARE_INTERNAL,         -2,   -2) \
	X(ALONE_AS_OFTEN,              -6,   -7) /* it occurs as often as the count is off */ \
	X(ALONE_SUSPECT,              -14,  -14) /* the line is plainly at fault on other objects */ \
	X(ALONE_UNSEEN,               -30,  -30) \
	X(ALONE_FOR_LIVE_OBJECT,      -50,  -50) /* internal to a call whose result is still alive */ \
	X(ALONE_TAGGED_BIRTH,         -40,  -40) /* of a GObject: it lasts, and a library's gets pass */ \
	X(ALONE_DROPPED,              -16,  -19) /* some path of the owner drops the reference */ \
	X(ALONE_MAYBE_DROPPED,         -4,   -4) /* unless a callee took it over */ \
	X(ALONE_LEAVES_OWNER,          -6,   -6) /* some path gets past the inlined owner's own put */ \
	X(ALONE_ALWAYS_RELEASED,       16,   11) /* every path of the owner releases it */ \
	X(ALONE_SLOT_UNRELEASED,      -12,  -11) /* no put ever took a pointer from its slot */ \
	X(ALONE_SLOT_UNFILLED,        -12,  -12) /* no get ever stored a pointer in the put's slot */ \
	X(ALONE_SLOT_NOT_EMPTIED,     -12,  -10) /* a put whose slot keeps the pointer */ \
	X(ALONE_USED_AFTER,           -12,  -11) /* a put after which the pointer is used */ \
	/* A pointer found at exit holds a reference that is left: */ \
	X(HELD,                        -6,   -6) \
	X(HELD_BY_ITSELF,              25,   27) \
	X(HELD_BY_TOO_MANY,            30,   30) /* some object has more such pointers than references */ \
	X(HELD_IN_SAME_MEMBER,        -35,  -35) /* that the get's pointer is stored in */ \
	X(HELD_IN_SAME_STRUCT,        -10,  -10) \
	X(HELD_IN_OTHER_MEMBER,        10,   10) \
	X(HELD_BY_OWNERS_OBJECT,       -6,   -6) /* the get's owner works on such holders */ \
	X(HELD_BY_OTHER_TYPE,          -2,   -2) \
	X(HELD_INTERNAL,              -24,  -24) \
	X(HELD_INTERNAL_TAGGED,         4,    4) /* in place of all that follows, for GObject and kin */ \
	X(HELD_STORED,                 -6,   -6) \
	X(HELD_CONFINED,               24,   23) /* the get's pointer is never kept */ \
	X(HELD_DROPPED,                 8,    8) /* some path of the owner drops it */ \
	X(HELD_UNTIL_SUCH_DEATH,      -30,  -29) /* such references go when such a holder dies */ \
	X(HELD_UNTIL_OTHER_DEATH,      15,   14) \
	X(HELD_UNTIL_RETURN,           25,   25) /* the owner normally releases them itself */ \
	X(HELD_UNTIL_OTHER_PUT,         7,    7) \
	X(HELD_TYPE_RELEASES,          -6,   -6) /* such holders release objects of this type */ \
	X(HELD_TYPE_NEVER_RELEASES,     6,    6) /* they have died, and released none */ \
	/* A finding has the wrong line: */ \
	X(DOUBT,                       -5,   -8) \
	X(DOUBT_MARGIN,               -25,  -27) /* from 0 to 1: how far ahead of the runner-up it is */ \
	X(DOUBT_DROPPED,              -10,   -5) \
	X(DOUBT_SLOT_UNRELEASED,       -5,   -2) \
	X(DOUBT_ALWAYS_RELEASED,       10,   10) \
	X(DOUBT_NOT_FOLLOWED,           5,    4) /* the pointer was lost sight of before the owner */ \
	X(DOUBT_INTERNAL,              10,    9) \
	X(DOUBT_INLINED,                4,    4) /* the owner was inlined into its caller */ \
	X(DOUBT_SECOND_LINE,            8,   16) /* objects of the type are charged to another line too */ \
	X(DOUBT_ONE_OBJECT,             3,    5) \
	X(DOUBT_OVER_RELEASE,           8,   -4) \
	X(DOUBT_NO_FAULT_SEEN,         15,    7) /* the object only died shortly before a crash */
// clang-format on

enum feature {
#define X(name, guess, fitted) name,
	FEATURES(X)
#undef X
	FEATURE_COUNT
};

/* A sum of weighted features. */
struct score {
	float cost;
	float *amounts; /* if not NULL, the features are added up here too */
};

static inline void score_add(struct score *score, enum feature feature, float amount)
{
	static const float weights[] = {
#define X(name, guess, fitted) fitted,
		FEATURES(X)
#undef X
	};

	score->cost += weights[feature] * amount;
	if (score->amounts)
		score->amounts[feature] += amount;
}
