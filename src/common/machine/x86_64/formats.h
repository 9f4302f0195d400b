/* The sizes and layouts of x86-64: its files, instructions, patches and stack frames. */
#pragma once

#include <stdint.h>

#define MACHINE_NAME "x86-64"
#define MACHINE_ELF EM_X86_64 /* the e_machine of an ELF header; needs <elf.h> */
#define SYSCALL_BYTES "\x0f\x05"

enum {
	INSN_ALIGNMENT = 1,
	PATCH_SIZE_MIN = 2, /* bytes that a probe overwrites: a short jump */
	PATCH_SIZE_MAX = 6, /* a call through the GOT */
	PATCH_PAGE_SIZE = 4096,
	JUMP_TABLE_FORMATS = 3,
};

/* What it takes to move an instruction. Only the processor's own folders look inside. */
struct insn_encoding {
	uint8_t relative_at; /* offset of the branch's or the rip-relative operand's displacement */
	uint8_t relative_size; /* its bytes */
	uint8_t modrm_at;
};

/*
 * How to get from a frame to its caller. The return address is just below the CFA. Code outside the
 * processor's folders reads only cfa_offset and kind.
 */
struct unwind_rule {
	int32_t cfa_offset;
	int16_t rbp_offset; /* from the CFA to the caller's rbp; 0 if rbp is unchanged */
	uint8_t kind;	    /* enum rule_kind, or a register */
	uint8_t padding;
};
