/*
 * Plans as the agent receives them. Specs, presets, discovery, annotations and the agent's own
 * hooks in libc all reduce to probes: data that one trampoline hands to one function.
 */
#pragma once

#include "common/format.h"

/* The general registers, numbered as in DWARF, and what else an operand can start from. */
enum reg {
	RAX,
	RDX,
	RCX,
	RBX,
	RSI,
	RDI,
	RBP,
	RSP,
	R8,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15,
	REG_COUNT,
	BASE_NONE = REG_COUNT,
	BASE_MODULE, /* the load bias */
	BASE_OBJECT,
	BASE_ARGUMENT, /* + N: argument N as the function received it, in a probe on its return */
};

enum {
	ARGUMENT_REGISTERS = 6,
	OPERAND_MAX_LOADS = 2,
	RED_ZONE = 128,
};

static inline enum reg argument_register(unsigned index)
{
	static const uint8_t registers[ARGUMENT_REGISTERS] = { RDI, RSI, RDX, RCX, R8, R9 };

	return registers[index];
}

/* base + index * scale + offsets[0], then for each load: *value + the next offset. */
struct operand {
	int32_t offsets[OPERAND_MAX_LOADS + 1];
	uint8_t base, index; /* enum reg */
	uint8_t scale;	     /* 0 without an index; SCALE_PRODUCT multiplies the base by it */
	uint8_t loads;
	uint8_t width; /* of the last load, in bytes; 0 for a pointer's */
	uint8_t padding[3];
};

enum {
	SCALE_PRODUCT = 255
};

enum rule_kind {
	/* Below REG_COUNT: the frame's CFA is that register plus cfa_offset. */
	RULE_SAVED_CFA = REG_COUNT, /* a realigned stack: the CFA is saved at rbp + cfa_offset */
	RULE_SIGNAL,		    /* the kernel's signal frame */
	RULE_END,		    /* the outermost frame, or one that nothing describes */
};

/* How to get from a frame to its caller. The return address is just below the CFA. */
struct unwind_rule {
	int32_t cfa_offset;
	int16_t rbp_offset; /* from the CFA to the caller's rbp; 0 if rbp is unchanged */
	uint8_t kind;
	uint8_t padding;
};

/* Each rule holds from its vaddr to the next. */
struct unwind_table {
	uint64_t count;
	struct unwind_row {
		uint32_t vaddr;
		struct unwind_rule rule;
	} rows[];
};

static inline struct unwind_rule unwind_table_find(const struct unwind_table *table, uint64_t vaddr)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->rows[middle].vaddr <= vaddr)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? table->rows[low - 1].rule : (struct unwind_rule){ .kind = RULE_END };
}

enum probe_kind {
	/* Writes. `subject` is the count's address. Without a type, whichever count lies there. */
	PROBE_ADD,	/* before an instruction that adds `value` */
	PROBE_LAST_PUT, /* where a count of 1 leads to the destructor without being written */
	PROBE_SUBTRACT,
	PROBE_STORE,   /* before one that stores `value` */
	PROBE_SWAP,    /* before a compare-and-swap of rax for `value` */
	PROBE_SWAPPED, /* after it: the event stands only if the swap succeeded */
	PROBE_WRITTEN, /* after any other write */

	/* Calls and annotations. `subject` is the object. */
	PROBE_GET, /* `value` is the holder, or 0 */
	PROBE_PUT,
	/* Of a function whose write is probed: an event only if the object is dead. */
	PROBE_BEFORE_GET,
	PROBE_BEFORE_PUT,
	PROBE_HINT, /* the count's address is about to be passed to a helper that knows no type */
	PROBE_NEW,  /* `value` is the size, for TYPE_SIZED */
	PROBE_FREE,
	PROBE_KEEP,
	PROBE_HOLD, /* `subject` will hold the next reference to the type that this thread takes */
	PROBE_CHECKPOINT, /* `subject` is the name */
	PROBE_ENTER,	  /* saves the arguments for the probes on the function's return */
	PROBE_LEAVE,

	/* A type system registers the type `subject`, and `value` is a fact about it. */
	PROBE_TAG_NAME,
	PROBE_TAG_PARENT,
	PROBE_TAG_SIZE,
	PROBE_TAG_PREFIX,
	PROBE_TAG_KEPT,

	/* The agent's own hooks, on functions of libc and the loader. */
	HOOK_FREE,
	HOOK_MUNMAP,
	HOOK_MPROTECT,
	HOOK_MMAP,
	HOOK_BRK,
	HOOK_SHMDT,
	HOOK_VFORK,
	HOOK_SIGACTION,
	HOOK_SIGACTION_DONE,
	HOOK_ALWAYS, /* the hooks from here on run in processes with nothing to track too */
	HOOK_LOADER = HOOK_ALWAYS,
	HOOK_EXIT,
	HOOK_EXIT_NOW,
	HOOK_EXECVE,
	HOOK_EXECVEAT,
	HOOK_FEXECVE,
	HOOK_SYSCALL,
	HOOK_SETRLIMIT,
	HOOK_PRLIMIT,
};

enum comparison {
	IF_ALWAYS,
	IF_EQUAL,
	IF_NOT_EQUAL,
	IF_LESS,
	IF_AT_LEAST,
};

enum {
	MAX_CONDITIONS = 2
};

struct condition {
	struct operand tested;
	int32_t against;
	uint8_t comparison; /* enum comparison */
	bool is_wide;	    /* all 64 bits are compared, and not an int */
	uint8_t padding[2];
};

/* WORD is the value of what is tested. */
static inline bool condition_is_met(const struct condition *condition, uint64_t word)
{
	int64_t value = condition->is_wide ? (int64_t)word : (int32_t)word;

	if (condition->comparison == IF_EQUAL || condition->comparison == IF_NOT_EQUAL)
		return (value == condition->against) == (condition->comparison == IF_EQUAL);
	return (value < condition->against) == (condition->comparison == IF_LESS);
}

/* How the kernel is asked whether what a put releases exists. */
enum verification {
	VERIFY_NOTHING,
	VERIFY_DESCRIPTOR,
	VERIFY_MAPPING,
};

struct probe {
	uint64_t bias;	/* of its module; the agent sets it */
	uint32_t vaddr; /* the innermost frame of its events */
	struct unwind_rule rule;
	uint16_t type;
	uint8_t kind;	      /* enum probe_kind */
	uint8_t flags;	      /* enum site_flag */
	uint8_t width;	      /* of the write, in bytes */
	uint8_t skip;	      /* bytes of a wide store that lie before the count */
	uint8_t sp_adjust;    /* bytes that were pushed on the way to the trampoline */
	bool is_derived;      /* a PROBE_STORE of the count plus a constant */
	bool needs_arguments; /* an operand starts from BASE_ARGUMENT */
	bool has_next;	      /* the next probe in memory fires at the same moment */
	struct operand subject, value;
	struct condition conditions[MAX_CONDITIONS]; /* it fires only if all hold */
};

/* What the agent needs to know of a type. */
struct probe_type {
	int64_t immortal_min, immortal_max; /* counts that mark an object as never counted */
	uint64_t tag_root;  /* if not 0, only objects whose tag descends from this one */
	struct operand tag; /* for TYPE_TAGGED */
	int32_t count_offset;
	uint32_t flags;	     /* enum type_flag */
	uint8_t count_width; /* bytes; 0 without a count */
	uint8_t count_shift, count_bits;
	bool is_signed;
	bool is_negated;      /* it counts downwards from 0, as GLib's grefcount does */
	uint8_t handle_width; /* bytes, for TYPE_HANDLE */
	uint8_t verification; /* enum verification */
	uint8_t padding;
};

/* The count in WORD, the count_width bytes at count_offset. */
static inline int64_t probe_type_count(const struct probe_type *type, uint64_t word)
{
	unsigned spare = 64 - type->count_bits;

	word = word >> type->count_shift << spare;
	word = type->is_signed ? (uint64_t)((int64_t)word >> spare) : word >> spare;
	return (int64_t)(type->is_negated ? -word : word);
}

/* The start of a module's trampolines, which call through these. The probes follow. */
struct trampoline_header {
	uint64_t entry, entry_if_tracking, tail_call;
};

enum {
	PATCH_MAX = 6
};

struct patch {
	uint32_t vaddr;
	uint8_t size;
	bool is_far; /* it ends in a rel32 that reaches into the trampolines */
	uint8_t original[PATCH_MAX], bytes[PATCH_MAX];
};

/* From this offset on, the trampolines run a copy of the instruction at vaddr; 0 for none. */
struct origin {
	uint32_t offset, vaddr;
};

struct vaddr_range {
	uint32_t start, end;
};

struct plan_array {
	uint32_t offset, count; /* bytes from the start of the image; items */
};

/*
 * All that the agent does to one module. Displacements between the module and its trampolines
 * are worked out as if both were loaded at 0.
 */
struct plan_image {
	struct plan_array code; /* bytes: the header, the probes, the trampolines */
	struct plan_array
		fixups; /* uint32_t: offsets in the code of displacements into the module */
	struct plan_array patches; /* by vaddr */
	struct plan_array origins;
	struct plan_array constructors; /* vaddr_range of each named new and init function */
	uint32_t probe_count;
	/* A moved call is made by push and jmp, which a shadow stack forbids. */
	uint32_t pushes_returns;
};

static inline void *plan_items(const struct plan_image *image, struct plan_array array)
{
	return (char *)image + array.offset;
}
