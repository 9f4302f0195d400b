/*
 * Instructions, reduced to what planning and blame need and free of any processor's encoding.
 *
 * An instruction has a `flow`, which says where control goes next, and an `op`, which says what it
 * computes: to = left OP from. It has at most one memory operand, at base + index * scale +
 * displacement. A decoder may call any instruction INSN_OTHER, as long as `written`, `store_width`
 * and `writes_flags` say what that changes.
 *
 *	sub dword [rdi + 8], 1     op INSN_SUBTRACT, store_width 4, writes_flags
 *	                           to and left PLACE_MEMORY, base rdi, displacement 8
 *	                           from PLACE_IMMEDIATE, immediate 1
 */
#pragma once

#include "common/base/vec.h"
#include "common/machine/operand.h"

enum flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_BRANCH, /* conditional */
	FLOW_JUMP,
	FLOW_RETURN,
	FLOW_STOP, /* traps */
};

enum insn_op {
	INSN_OTHER,
	INSN_PADDING, /* what fills the gaps between functions: a no-op or a breakpoint */
	INSN_LANDING, /* marks where indirect branches may arrive, and so must stay there */
	INSN_PINNED,  /* cannot run from anywhere else */
	INSN_MOVE,    /* loads, stores and extensions included */
	INSN_LEA,     /* computes the address of its memory operand, and does not access it */
	INSN_ADD,     /* an increment has the immediate 1 */
	INSN_SUBTRACT,
	INSN_EXCHANGE_ADD, /* adds to memory, and leaves the old value in `from` */
	INSN_EXCHANGE,
	INSN_COMPARE_SWAP, /* stores `from` if memory equals the register `expected` */
	INSN_NEGATE,
	INSN_SCALE,   /* multiplies `from` by the immediate, which is positive */
	INSN_COMPARE, /* a subtraction that only sets the flags */
	INSN_SET_IF,  /* gives 1 if its condition holds, and else 0 */
	INSN_PUSH,    /* these two add `stack_change` to the stack pointer */
	INSN_POP,
	INSN_AND,
	INSN_OR,
	INSN_XOR,
	INSN_TEST,	 /* an AND that only sets the flags */
	INSN_SHIFT_LEFT, /* by more than INSN_SCALE takes */
	INSN_SHIFT_RIGHT,
	INSN_MOVE_WIDE, /* of a constant whose upper half is in `displacement` */
	/* These write as many items as register `index` says, of `immediate` bytes, from `base` on.
	 */
	INSN_BLOCK_COPY,
	INSN_BLOCK_FILL,
};

/* What a branch or INSN_SET_IF asks about the last result that set the flags, left - from. */
enum insn_condition {
	CONDITION_OTHER,
	CONDITION_OVERFLOW,
	CONDITION_EQUAL,
	CONDITION_NEGATIVE,
	CONDITION_BELOW, /* unsigned; after an addition, that it carried */
	CONDITION_BELOW_OR_EQUAL,
	CONDITION_LESS, /* signed */
	CONDITION_LESS_OR_EQUAL,
};

enum place_kind {
	PLACE_NONE, /* or one that is not followed, such as a vector or thread-local storage */
	PLACE_REGISTER,
	PLACE_IMMEDIATE,
	PLACE_MEMORY,
};

/* An operand. Its width is in bytes. */
struct place {
	uint8_t kind, reg, width;
};

struct insn {
	uint32_t vaddr;
	uint32_t target;      /* of a direct branch, or else 0 */
	int32_t displacement; /* of the memory operand; a vaddr if its base is BASE_MODULE */
	int32_t immediate;
	register_set written;
	uint8_t size;
	uint8_t flow;		    /* enum flow */
	uint8_t op;		    /* enum insn_op */
	uint8_t base, index, scale; /* of the memory operand; the scale is 0 without an index */
	uint8_t store_width;	    /* bytes written through the memory operand */
	uint8_t condition;	    /* enum insn_condition */
	uint8_t expected;	    /* a register, for INSN_COMPARE_SWAP */
	int8_t stack_change;
	bool is_negated; /* the branch is taken, or 1 is given, if the condition does not hold */
	bool has_memory, writes_flags;
	bool is_locked;	   /* it changes memory atomically */
	bool extends_sign; /* of a move or a shift to the right */
	struct place to, left, from;
	struct insn_encoding encoding;
};

typedef VEC(struct insn) insn_vec;

/* False if the bytes are no instruction. */
bool insn_decode(const uint8_t *bytes, size_t size, uint32_t vaddr, struct insn *insn);

/* Where an instruction leads, and those of its numbers that may be addresses; 0 for none. */
struct outline {
	struct insn insn; /* only its vaddr, size, flow and target, and has_memory for a jump */
	uint32_t address; /* of an operand that is relative to the program counter */
	uint64_t displacement, immediate;
	bool is_accessed; /* that address is read or written, not just computed */
	bool is_wide;	  /* the immediate has 64 bits */
};

/* Much faster than insn_decode. */
bool insn_outline(const uint8_t *bytes, size_t size, uint32_t vaddr, struct outline *outline);

/* The vaddr of the GOT slot through which the PLT stub in BYTES jumps, or 0 if it is no stub. */
uint32_t insn_stub_slot(const uint8_t *bytes, size_t size, uint32_t vaddr);

struct jump_table_format {
	uint8_t width;	  /* of an entry, in bytes */
	bool is_relative; /* an entry is a signed offset from the table, and not an address */
};

/* The ways in which compilers lay jump tables out. INDEX is below JUMP_TABLE_FORMATS. */
struct jump_table_format jump_table_format(unsigned index);

/* Orders instructions by address, for qsort. */
static inline int insn_compare(const void *a, const void *b)
{
	return compare(((const struct insn *)a)->vaddr, ((const struct insn *)b)->vaddr);
}

/* The index of the instruction at VADDR, or -1. INSNS are by address. */
static inline ssize_t insn_find(const insn_vec *insns, uint64_t vaddr)
{
	size_t at = vec_partition(insns, it->vaddr < vaddr);

	return at < insns->count && insns->items[at].vaddr == vaddr ? (ssize_t)at : -1;
}

/* Whether the next instruction may run after it. */
static inline bool insn_falls_through(const struct insn *insn)
{
	return insn->flow == FLOW_NEXT || insn->flow == FLOW_CALL || insn->flow == FLOW_BRANCH;
}

/* Whether the next instruction always does, if only after a call has returned. */
static inline bool insn_is_sequential(const struct insn *insn)
{
	return insn->flow == FLOW_NEXT || insn->flow == FLOW_CALL;
}

/* Whether the next instruction may run right after it, with no call between them. */
static inline bool insn_may_step_to_next(const struct insn *insn)
{
	return insn->flow == FLOW_NEXT || insn->flow == FLOW_BRANCH;
}

static inline bool insn_is_bitwise(const struct insn *insn)
{
	return insn->op == INSN_AND || insn->op == INSN_OR || insn->op == INSN_XOR ||
	       insn->op == INSN_TEST || insn->op == INSN_SHIFT_LEFT || insn->op == INSN_SHIFT_RIGHT;
}

static inline bool insn_writes(const struct insn *insn, unsigned reg)
{
	return base_is_register(reg) && insn->written >> reg & 1;
}

/* The registers that may have changed by the next instruction. */
static inline register_set insn_clobbers(const struct insn *insn)
{
	return insn->written | (insn->flow == FLOW_CALL ? CALL_CLOBBERS : 0);
}

/* A jump that may be a switch or a computed goto. One through a fixed slot is a tail call. */
static inline bool insn_is_computed_jump(const struct insn *insn)
{
	return insn->flow == FLOW_JUMP && !insn->target && insn->base != BASE_MODULE;
}

/* Whether a return right after it would go to an address that it set, as a retpoline's does. */
bool insn_sets_return_address(const struct insn *insn);
/* The vaddr that the memory operand names, such as a GOT slot's; 0 if it depends on a register. */
static inline uint32_t insn_fixed_address(const struct insn *insn)
{
	return insn->has_memory && insn->base == BASE_MODULE ? insn->displacement : 0;
}

/* The address that the instruction's memory operand names. */
static inline struct operand insn_address(const struct insn *insn)
{
	return (struct operand){ .base = insn->base,
				 .index = insn->index,
				 .scale = insn->scale,
				 .offsets = { insn->displacement } };
}
