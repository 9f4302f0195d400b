/*
 * x86-64 instructions, reduced to what planning needs. Only this and trampoline.c know encodings.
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
	INSN_PADDING, /* a nop or int3 */
	INSN_LANDING, /* endbr64, which must stay where indirect branches arrive */
	INSN_PINNED,  /* cannot run from anywhere else */
	INSN_MOVE,    /* extensions included */
	INSN_LEA,
	INSN_ADD, /* inc and dec have an immediate source */
	INSN_SUBTRACT,
	INSN_EXCHANGE_ADD,
	INSN_EXCHANGE,
	INSN_COMPARE_SWAP,
	INSN_NEGATE,
	INSN_SCALE, /* multiplies `from` by the immediate, which is positive */
	INSN_COMPARE,
	INSN_SET_IF,
	INSN_PUSH,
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

enum place_kind {
	PLACE_NONE, /* or one that planning does not follow: vector, high-byte, thread-local */
	PLACE_REGISTER,
	PLACE_IMMEDIATE,
	PLACE_MEMORY,
};

struct place {
	uint8_t kind, reg, width;
};

struct insn {
	uint32_t vaddr;
	uint32_t target;      /* of a direct branch, or else 0 */
	int32_t displacement; /* of the memory operand; a vaddr if its base is BASE_MODULE */
	int32_t immediate;
	uint16_t written; /* a bit for each register */
	uint8_t size, flow, op;
	uint8_t base, index, scale; /* of the memory operand; the scale is 0 without an index */
	uint8_t relative_at; /* offset of the branch's or the rip-relative operand's displacement */
	uint8_t relative_size;
	uint8_t modrm_at;
	uint8_t store_width; /* bytes written through the memory operand */
	uint8_t condition;   /* of a branch or setcc, as encoded; an odd one is a negation */
	bool has_memory, is_locked, writes_flags;
	bool extends_sign; /* of a move or a shift to the right */
	struct place to, from;
};

typedef VEC(struct insn) insn_vec;

/* False if the bytes are no instruction. */
bool insn_decode(const uint8_t *bytes, size_t size, uint32_t vaddr, struct insn *insn);

/* Where an instruction leads, and those of its numbers that may be addresses; 0 for none. */
struct outline {
	struct insn insn; /* only its vaddr, size, flow and target, and has_memory for a jump */
	uint32_t address; /* of a rip-relative operand */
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
int insn_compare(const void *a, const void *b);
/* The index of the instruction at VADDR, or -1. INSNS are by address. */
ssize_t insn_find(const insn_vec *insns, uint64_t vaddr);

static inline bool insn_falls_through(const struct insn *insn)
{
	return insn->flow < FLOW_JUMP;
}

/* A jump that may be a switch or a computed goto. One through a fixed slot is a tail call. */
static inline bool insn_is_computed_jump(const struct insn *insn)
{
	return insn->flow == FLOW_JUMP && !insn->target && insn->base != BASE_MODULE;
}

/* Whether a return right after it would go to an address that it put on the stack. */
static inline bool insn_sets_stack_top(const struct insn *insn)
{
	return insn->op == INSN_PUSH ||
	       (insn->store_width == sizeof(uint64_t) && insn->base == RSP && !insn->scale &&
		!insn->displacement && insn->op == INSN_MOVE);
}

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
