/* What Linux does in its own way on x86-64: signal frames, and system calls that not all have. */
#pragma once

#include <linux/audit.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "common/machine/machine.h"

#define SECCOMP_ARCHITECTURE AUDIT_ARCH_X86_64

enum {
	ADDRESS_BITS = 47, /* of an address that a program has not asked to be higher */
	/* From the stack pointer in the return from a signal handler, to the interrupted code's: */
	SIGNAL_SAVED_SP = offsetof(ucontext_t, uc_mcontext.gregs[REG_RSP]),
	SIGNAL_SAVED_FP = offsetof(ucontext_t, uc_mcontext.gregs[REG_RBP]),
	SIGNAL_SAVED_PC = offsetof(ucontext_t, uc_mcontext.gregs[REG_RIP]),
	SIGACTION_HAS_RESTORER = 0x04000000, /* SA_RESTORER, which glibc's headers hide */
};

/* The argument of rt_sigaction. */
struct kernel_sigaction {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

/* Copies the registers of the code that a signal interrupted, and returns its pc. */
static inline uint64_t signal_context_read(const ucontext_t *context, uint64_t registers[REG_COUNT])
{
	static const uint8_t order[REG_COUNT] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX,
						  REG_RSI, REG_RDI, REG_RBP, REG_RSP,
						  REG_R8,  REG_R9,  REG_R10, REG_R11,
						  REG_R12, REG_R13, REG_R14, REG_R15 };

	for (size_t i = 0; i < REG_COUNT; i++)
		registers[i] = context->uc_mcontext.gregs[order[i]];
	return context->uc_mcontext.gregs[REG_RIP];
}

/* Whether system call NUMBER is an older form of clone. If so, sets the FLAGS that it implies. */
static inline bool system_call_is_fork(uint64_t number, uint64_t *flags)
{
	*flags = number == SYS_vfork ? CLONE_VM : 0;
	return number == SYS_fork || number == SYS_vfork;
}

/* The address of glibc's struct pthread for this thread. */
static inline uint64_t thread_descriptor(void)
{
	return (uint64_t)__builtin_thread_pointer();
}
