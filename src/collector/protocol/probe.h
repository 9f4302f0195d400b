/*
 * Plans as the agent receives them. Specs, presets, discovery, annotations and the agent's own
 * hooks in libc all reduce to probes: data that one trampoline hands to one function.
 */
#pragma once

#include "common/machine/operand.h"
#include "common/machine/unwind_rule.h"
#include "common/trace/format.h"

enum probe_kind {
	/* Writes. `subject` is the count's address. Without a type, whichever count lies there. */
	PROBE_ADD,	/* before an instruction that adds `value` */
	PROBE_LAST_PUT, /* where a count of 1 leads to the destructor without being written */
	PROBE_SUBTRACT,
	PROBE_STORE,   /* before one that stores `value` */
	PROBE_SWAP,    /* before a compare-and-swap that would store `value` */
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
	/*
	 * `subject` will hold the next reference to the type that this thread takes. Without a
	 * type, the next one of any type gets HOLDER_COMPLAINT.
	 */
	PROBE_HOLD,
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
	HOOK_FREE,	 /* a deallocator that a spec names is given the object `subject` */
	HOOK_ALLOCATE,	 /* `value` bytes are asked for; the block goes to *`subject`, unless 0 */
	HOOK_REALLOCATE, /* the block `subject` is to have `value` bytes */
	HOOK_ALLOCATED,	 /* either has returned */
	HOOK_MAPPED,	 /* the next hook takes the `value` bytes at `subject` for a block */
	HOOK_FREE_BLOCK, /* `subject` goes back to the heap */
	HOOK_FREE_CHAIN, /* so do the blocks that are linked from it, at offset `value` */
	HOOK_MUNMAP,
	HOOK_MPROTECT,
	HOOK_MMAP,
	HOOK_BRK,
	HOOK_SHMDT,
	HOOK_SIGACTION,
	HOOK_SIGACTION_DONE,
	HOOK_ALWAYS, /* the hooks from here on run in processes with nothing to track too */
	HOOK_LOADER = HOOK_ALWAYS,
	HOOK_EXIT,
	HOOK_EXIT_NOW,
	HOOK_EXECVE,
	HOOK_EXECVEAT,
	HOOK_FEXECVE,
	HOOK_SYSCALL,	  /* libc's function of that name */
	HOOK_INSTRUCTION, /* a syscall instruction comes next */
	HOOK_FORKED,	  /* the system call in libc's fork has returned */
	HOOK_GETRLIMIT,
	HOOK_SETRLIMIT,
	HOOK_PRLIMIT,
};

/* The kinds come in groups, and these say which group a kind is in. */
static inline bool probe_is_write(enum probe_kind kind)
{
	return kind <= PROBE_WRITTEN;
}

/* Of the writes: it fires before the instruction, whose effect follows from the registers. */
static inline bool probe_foresees_write(enum probe_kind kind)
{
	return kind <= PROBE_SWAP;
}

static inline bool probe_is_get_or_put(enum probe_kind kind)
{
	return kind >= PROBE_GET && kind <= PROBE_BEFORE_PUT;
}

static inline bool probe_is_entry_check(enum probe_kind kind)
{
	return kind == PROBE_BEFORE_GET || kind == PROBE_BEFORE_PUT;
}

static inline bool probe_is_about_tag(enum probe_kind kind)
{
	return kind >= PROBE_TAG_NAME && kind <= PROBE_TAG_KEPT;
}

static inline bool probe_is_hook(enum probe_kind kind)
{
	return kind >= HOOK_FREE;
}

/* Whether a hook runs even in a process that has nothing to track, as those for exec must. */
static inline bool hook_runs_always(enum probe_kind kind)
{
	return kind >= HOOK_ALWAYS;
}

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
