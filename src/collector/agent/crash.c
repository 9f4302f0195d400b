/*
 * Records the stack of a fatal signal, and then lets it strike again as it would have untraced.
 * The handler stands only where the host has none, and steps aside while the host looks.
 */
#include <ucontext.h>

#include "collector/agent/hooks.h"
#include "collector/agent/modules.h"
#include "collector/agent/site.h"

enum {
	FATAL_SIGNALS = 1 << SIGSEGV | 1 << SIGBUS | 1 << SIGILL | 1 << SIGFPE | 1 << SIGABRT |
			1 << SIGTRAP,
	HAS_RESTORER = 0x04000000,
};

struct kernel_sigaction {
	void (*handler)(int, siginfo_t *, void *);
	unsigned long flags;
	void (*restorer)(void);
	uint64_t mask;
};

static _Atomic uint32_t unwatched = FATAL_SIGNALS;

static void crash_record(int signal, uint64_t address, const greg_t *saved)
{
	static const uint8_t order[REG_COUNT] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX,
						  REG_RSI, REG_RDI, REG_RBP, REG_RSP,
						  REG_R8,  REG_R9,  REG_R10, REG_R11,
						  REG_R12, REG_R13, REG_R14, REG_R15 };
	struct site_key key = { .pc = module_origin(saved[REG_RIP]) ?: (uint64_t)saved[REG_RIP],
				.action = ACTION_CRASH };
	struct unwind_rule rule = unwind_rule_find(key.pc);
	uint64_t registers[REG_COUNT];

	for (size_t i = 0; i < REG_COUNT; i++)
		registers[i] = saved[order[i]];
	/* A call through a bad pointer has pushed its return address and done no more. */
	if (key.pc == address && !module_find(key.pc))
		rule = (struct unwind_rule){ .kind = RSP, .cfa_offset = 8 };

	struct stream *stream = stream_acquire((uint64_t)registers);

	if (!stream)
		return;

	uint32_t site = site_findnew(stream, unwind(&stream->unwinder, rule, registers), &key);

	if (site && (stream->rows < BLOCK_MAX_ROWS || stream_turn(stream))) {
		stream_add(stream, site, address, signal);
		stream_commit(stream);
	}
	stream_release(stream);
	agent.process->slot->status = -signal;
	agent.process->slot->ending = ENDING_CRASH;
}

static void on_fatal_signal(int signal, siginfo_t *info, void *context)
{
	long pid = sys(getpid), thread = sys(gettid);

	if (!agent.process->pid || process_is_self())
		crash_record(signal, info->si_code > 0 ? (uint64_t)info->si_addr : 0,
			     ((ucontext_t *)context)->uc_mcontext.gregs);
	/*
	 * The default is back. Blocked until this returns, the signal then finds the host's
	 * context.
	 */
	sys(rt_tgsigqueueinfo, pid, thread, signal, info);
}

/*
 * Installs NEXT if the handler is EXPECTED. If another thread got there first, its choice stands.
 */
static void action_replace(int signal, void (*expected)(int, siginfo_t *, void *),
			   const struct kernel_sigaction *next)
{
	struct kernel_sigaction found = { 0 };

	if (sys(rt_sigaction, signal, 0, &found, sizeof(found.mask)) || found.handler != expected)
		return;
	sys(rt_sigaction, signal, next, &found, sizeof(found.mask));
	if (found.handler != expected)
		sys(rt_sigaction, signal, &found, 0, sizeof(found.mask));
}

void crash_watch(void)
{
	const struct kernel_sigaction watch = { on_fatal_signal,
						SA_SIGINFO | SA_RESETHAND | SA_ONSTACK |
							HAS_RESTORER,
						signal_return, ~0ULL };

	for (uint32_t signals = atomic_exchange(&unwatched, 0); signals; signals &= signals - 1)
		action_replace(__builtin_ctz(signals), NULL, &watch);
}

void crash_unwatch(int signal)
{
	if (signal <= 0 || signal >= 32 || !(FATAL_SIGNALS >> signal & 1))
		return;
	action_replace(signal, on_fatal_signal, &(struct kernel_sigaction){ 0 });
	unwatched |= 1U << signal;
}
