/*
 * A function's machine code, reduced to what following a pointer needs: the places where a pointer
 * can be, what each instruction copies between them, and what can run next.
 *
 * A place is called a location. The first END_REGISTERS locations are registers. The rest are words
 * of memory, which the planner's value numbering tells apart: two accesses have one location if
 * their addresses are the same value plus the same constant.
 */
#pragma once

#include "analyzer/blame/events/input.h"
#include "common/code/typing.h"
#include "common/machine/transfer.h"

enum {
	NO_LOCATION = UINT16_MAX
};

struct procedure;

/* An instruction. Its index is also that of its struct insn and struct step. */
struct operation {
	struct {
		uint16_t to, from, also;
	} copies[2];		  /* as in struct transfer; `to` is NO_LOCATION for none */
	uint16_t tested;	  /* the location that it compares with zero */
	int8_t count_change;	  /* 1 or -1 if it is known to be a get or a put */
	bool is_call;		  /* a tail call included */
	struct procedure *callee; /* use procedure_callee */
	enum role callee_role;	  /* likewise; ROLE_COUNT if no spec names the callee */
	bool calls_libc;	  /* likewise; it keeps no pointer but a callback's data */
	bool has_callee;
};

struct memory_word {
	struct value address;
	uint32_t op; /* the first that used it */
	bool is_pushed;
	bool is_named, is_member; /* what location_is_slot has found */
};

/* Edges between operations. Those of operation N are from starts[N] up to starts[N + 1]. */
struct edges {
	u32_vec starts, ends;
};

struct code_module {
	struct program *program;
	uint32_t id;
	bool is_own;
	byte_vec unwind;
	struct code code;
	struct debug_index index; /* empty unless the module is the user's */
	struct map procedures;	  /* by entry */
};

struct procedure {
	struct code_module *module;
	struct typing typing;
	VEC(struct operation) ops;
	struct edges next, previous;
	VEC(struct memory_word) words;
	struct map word_index;
	uint32_t entry; /* an operation */
	uint32_t entry_vaddr;
	register_set clobbers; /* by a call of it; 0 until that is known */
	uint8_t result_words;  /* 1 if that is unknown */
	bool has_dwarf, may_be_variadic;
};

/* The machine code of one trace, decoded on demand. A zeroed one with `input` set is empty. */
struct program {
	struct trace_input *input;
	struct map modules;
	struct map count_changes;  /* module and vaddr → 2 + what an event there did to a count */
	struct map probed;	   /* module and vaddr of each probe that has a type */
	struct map exporters;	   /* the hash of a function's name → its module */
	struct map flows, origins; /* what copies.c and origins.c have found */
	bool is_indexed;
};

void program_fini(struct program *program);

/* Notes that an event was recorded at AT. Call it before any code is decoded. */
void program_note_event(struct program *program, struct code_address at, bool is_get);

/* The procedure that AT lies in, and in OP the instruction. NULL if its code is not at hand. */
struct procedure *program_locate(struct program *program, struct code_address at, uint32_t *op);

/* What the call at OP leads to. NULL if it is indirect, or into a module that is not followed. */
struct procedure *procedure_callee(struct procedure *procedure, uint32_t op);

/*
 * Whether the call at OP may overwrite LOCATION. A compiler that can see the callee keeps values in
 * the registers that it does not use.
 */
bool procedure_call_clobbers(struct procedure *procedure, uint32_t op, uint16_t location);

/* The location of the word at ADDRESS, which operation OP computes. */
uint16_t procedure_word(struct procedure *procedure, struct value address, uint32_t op);

bool procedure_writes_to(const struct procedure *procedure, uint16_t location);

/* Whether anything reads the register RESULT after the call at OP. */
bool procedure_uses_result(const struct procedure *procedure, uint32_t op, unsigned result);

/* Equal for values that are the same, or were loaded from the same place. */
uint64_t value_key(const struct procedure *procedure, uint32_t id);

/* What VALUE indexes into, or steps from. */
struct value value_root(const struct procedure *procedure, struct value value);

static inline const struct insn *op_insn(const struct procedure *procedure, uint32_t op)
{
	return &procedure->typing.flow.insns.items[op];
}

static inline const struct step *op_step(const struct procedure *procedure, uint32_t op)
{
	return &procedure->typing.flow.steps.items[op];
}

static inline struct code_address op_address(const struct procedure *procedure, uint32_t op)
{
	return (struct code_address){ op_insn(procedure, op)->vaddr, procedure->module->id };
}

/* Whether OP may leave the function for good, by a return or a tail call. */
static inline bool op_leaves(const struct procedure *procedure, uint32_t op)
{
	return op_insn(procedure, op)->flow == FLOW_RETURN ||
	       (procedure->ops.items[op].is_call && op_insn(procedure, op)->flow != FLOW_CALL);
}

/* NULL for a register. Valid until the next procedure_word. */
static inline const struct memory_word *word_at(const struct procedure *procedure,
						uint16_t location)
{
	return location < END_REGISTERS || location == NO_LOCATION
		       ? NULL
		       : &procedure->words.items[location - END_REGISTERS];
}

/* Whether LOCATION outlives the function: it is neither a register nor in the stack frame. */
static inline bool location_is_shared(const struct procedure *procedure, uint16_t location)
{
	return word_at(procedure, location) &&
	       word_at(procedure, location)->address.id != VALUE_FRAME;
}

#define edges_for_each(end, edges, op)                                                             \
	for (const uint32_t *end =                                                                 \
		     (edges)->ends.items ? (edges)->ends.items + (edges)->starts.items[op] : NULL; \
	     end && end < (edges)->ends.items + (edges)->starts.items[(op) + 1]; end++)

/* How a pointer crosses a call, in either direction. */
struct passage {
	enum {
		PASSAGE_RESULT,	  /* in `reg`, on return */
		PASSAGE_ARGUMENT, /* in `reg`, on entry */
		PASSAGE_STACK,	  /* `offset` bytes into the arguments on the stack */
		PASSAGE_INDIRECT, /* `offset` bytes into what the argument in `reg` points to */
	} kind;
	uint32_t reg;
	int32_t offset;
};

typedef VEC(struct passage) passage_vec;

void passages_add(passage_vec *passages, struct passage passage);

/* Where PASSAGE is, for the function that makes the call at OP, and for the one that is called. */
uint16_t passage_in_caller(struct procedure *caller, uint32_t op, struct passage passage);
uint16_t passage_in_callee(struct procedure *callee, struct passage passage);

/* Whether LOCATION, on entry, is an argument or lies in what one points to. */
bool location_passage(const struct procedure *procedure, uint16_t location,
		      struct passage *passage);
