/*
 * Records the stack of a fatal signal, and then lets it strike again as it would have untraced.
 * The handler is installed only where the host has none. It is removed for the length of each
 * sigaction() call, so the host never sees it.
 */
#include "collector/agent/crash.h"

#include "collector/agent/entry.h"
#include "collector/agent/modules.h"
#include "collector/agent/process.h"
#include "collector/agent/site.h"

enum {
	FATAL_SIGNALS = 1 << SIGSEGV | 1 << SIGBUS | 1 << SIGILL | 1 << SIGFPE | 1 << SIGABRT |
			1 << SIGTRAP,
};

static _Atomic uint32_t unwatched = FATAL_SIGNALS;

static void crash_record(int signal, uint64_t address, const ucontext_t *context)
{
	uint64_t registers[REG_COUNT], pc = signal_context_read(context, registers);
	struct site_key key = { .pc = module_origin(pc) ?: pc, .action = ACTION_CRASH };
	struct unwind_rule rule = unwind_rule_find(key.pc);

	/* A call through a bad pointer has saved its return address and done no more. */
	if (key.pc == address && !module_find(key.pc))
		rule = unwind_rule_at_entry();

	struct stream *stream = stream_acquire((uint64_t)registers);

	if (!stream)
		return;

	uint32_t site = site_findnew(stream, unwind(&stream->unwinder, rule, registers), &key);

	if (site && (stream->rows < BLOCK_MAX_ROWS || stream_next_chunk(stream))) {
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
		crash_record(signal, info->si_code > 0 ? (uint64_t)info->si_addr : 0, context);
	/*
	 * SA_RESETHAND has put the default back. The signal is blocked until this returns, so it
	 * kills the process with the host's own registers, and a core dump shows those.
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
							SIGACTION_HAS_RESTORER,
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
