/*
 * A module's machine code: its functions, what their calls lead to, and where control can enter
 * them.
 */
#pragma once

#include "common/base/map.h"
#include "common/code/frames.h"
#include "common/machine/insn.h"

struct targets;

struct code {
	struct binary *binary;
	const struct unwind_table *unwind;
	function_vec functions;
	struct map imports;	 /* the vaddr of a GOT slot to the name of its symbol */
	struct map pointers;	 /* the vaddr of a relocated pointer to the vaddr that it holds */
	struct map definitions;	 /* the hash of a function's name to its symbol */
	struct map callee_names; /* by vaddr; "" for none */
	struct targets *targets; /* NULL until code_targets is called */
	bool has_text_relocations;
	bool is_libc, is_loader;
};

/* Decodes the one instruction at VADDR. False if there is none. */
bool binary_insn_at(const struct binary *binary, uint64_t vaddr, struct insn *insn);
/* The vaddr of the GOT slot through which the PLT stub at VADDR jumps, or 0 if it is no stub. */
uint32_t binary_stub_slot(const struct binary *binary, uint64_t vaddr);

/* BINARY and UNWIND must outlast CODE. */
void code_init(struct code *code, struct binary *binary, const struct unwind_table *unwind);
void code_fini(struct code *code);

/* Scans the whole module on first use. */
const struct targets *code_targets(struct code *code);

/* The vaddr of the function that the module exports by this name, in any one version, or 0. */
uint32_t code_export_find(const struct code *code, const char *name);
/* Appends every distinct definition of NAME: a versioned symbol may have several. */
void code_exports_find(const struct code *code, const char *name, u32_vec *vaddrs);
/* The function that covers VADDR, or NULL. */
const struct function *code_function_find(const struct code *code, uint64_t vaddr);
/* Appends the instructions from START to END, as far as they decode. */
void code_decode(const struct code *code, uint32_t start, uint32_t end, insn_vec *insns);

/* The name of what a call or jump leads to, through the PLT or the GOT too. "" if unknown. */
const char *code_callee_name(struct code *code, const struct insn *insn);
/* The vaddr of what a call or jump leads to, if that is a function of this module; or 0. */
uint32_t code_callee(struct code *code, const struct insn *insn);
/*
 * Whether the next instruction may run after INSN. It does not after a call of abort or its like.
 */
bool code_continues(struct code *code, const struct insn *insn);
/*
 * Whether the stack at VADDR is as it was on entry, so that a jump from there may be a tail call.
 */
bool code_is_frameless(const struct code *code, uint32_t vaddr);

/* Decodes the function that starts at ENTRY, with the cold parts that it jumps to, by address. */
void code_decode_whole(const struct code *code, uint32_t entry, insn_vec *insns);
