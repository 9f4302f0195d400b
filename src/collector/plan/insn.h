/*
 * x86-64 instructions, reduced to what planning needs. Only this and trampoline.c know encodings.
 */
#pragma once

#include "collector/probe.h"
#include "common/vec.h"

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
	struct place to, from;
};

typedef VEC(struct insn) insn_vec;

/* False if the bytes are no instruction. */
bool insn_decode(const uint8_t *bytes, size_t size, uint32_t vaddr, struct insn *insn);
/* Faster: sets only the vaddr, size, target, and flow as far as calls go. */
bool insn_decode_branch(const uint8_t *bytes, size_t size, uint32_t vaddr, struct insn *insn);

/* The index of the instruction at VADDR, or -1. INSNS are by address. */
ssize_t insn_find(const insn_vec *insns, uint64_t vaddr);

static inline bool insn_falls_through(const struct insn *insn)
{
	return insn->flow < FLOW_JUMP;
}

/* The address that the instruction's memory operand names. */
static inline struct operand insn_address(const struct insn *insn)
{
	return (struct operand){ .base = insn->base,
				 .index = insn->index,
				 .scale = insn->scale,
				 .offsets = { insn->displacement } };
}
