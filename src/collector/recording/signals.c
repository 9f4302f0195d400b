/*
 * refcnt-collect stands between the command and whoever started it, so it passes signals on.
 *
 * The two share a process group. A signal to that group, such as a terminal's SIGINT or the SIGTERM
 * of a test runner, has reached the command already and must not be passed on. The kernel does not
 * say whether a signal went to a process or to its group, so the group gets a third member: a
 * helper process that blocks every signal, and whose pid nobody knows.
 *
 *     kill -TERM -- -PID    the helper has it pending too: nothing more to do
 *     kill -TERM PID        the helper has nothing: refcnt-collect sends it to the command
 *
 * Linux signals the youngest member of a group first, so the helper has its copy by the time that
 * refcnt-collect asks.
 *
 * Job control goes the other way too. A shell waits for refcnt-collect and not for the command, so
 * refcnt-collect stops itself when a stop signal has stopped the command.
 */
#include "collector/recording/signals.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "collector/protocol/chunk.h"
#include "common/base/util.h"

/* A signal handler takes no argument of ours, so all this is static. */
static pid_t command;
static _Atomic uint32_t *doorbell;
static volatile sig_atomic_t has_command_ended, has_sigchld, has_been_interrupted;
static int wanted_stop;		  /* a stop signal that the command has yet to obey, or 0 */
static sigset_t ignored_at_start; /* as under nohup */
static pid_t helper;
static int helper_socket = -1;

void signals_forget_command(void)
{
	has_command_ended = true;
}

bool signals_take_sigchld(void)
{
	return __atomic_exchange_n(&has_sigchld, false, __ATOMIC_SEQ_CST);
}

bool signals_were_interrupted(void)
{
	return has_been_interrupted;
}

static sigset_t set_of(int signal)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	return set;
}

/* Takes one pending instance of a blocked signal. False if there is none. */
static bool pending_take(int signal, siginfo_t *info)
{
	sigset_t set = set_of(signal);

	return sys(rt_sigtimedwait, &set, info, &(struct timespec){ 0 }, _NSIG / 8) == signal;
}

/* Answers, for each signal that it is told of, whether it got one from the same sender. */
static _Noreturn void helper_serve(int socket)
{
	siginfo_t asked, own = { 0 };

	/*
	 * With its parent's name, pkill would signal it too, which would look like a signal to the
	 * group.
	 */
	prctl(PR_SET_NAME, "refcnt-helper");
	memset(program_invocation_name, ' ', strlen(program_invocation_name));
	dup2(socket, STDIN_FILENO);
	closefrom(STDIN_FILENO + 1);
	while (read(STDIN_FILENO, &asked, sizeof(asked)) == sizeof(asked)) {
		bool has_it = false;

		while (!has_it && pending_take(asked.si_signo, &own))
			has_it = own.si_pid == asked.si_pid;
		send(STDIN_FILENO, &has_it, sizeof(has_it), MSG_NOSIGNAL);
	}
	_exit(0);
}

static void helper_start(void)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;
	helper = fork();
	if (!helper)
		helper_serve(ends[1]);
	close(ends[1]);
	helper_socket = ends[0];
}

/* The signal that CHILD is stopped by, or 0. */
static int stop_signal(pid_t child)
{
	siginfo_t state = { 0 };

	waitid(P_PID, child, &state, WSTOPPED | WNOHANG | WNOWAIT);
	return state.si_pid ? state.si_status : 0;
}

static bool went_to_group(const siginfo_t *info)
{
	struct pollfd answer = { .fd = helper_socket, .events = POLLIN };
	bool has_it;

	/* Without a helper, what the kernel sends is taken to come from the terminal. */
	if (send(helper_socket, info, sizeof(*info), MSG_NOSIGNAL) < 0)
		return info->si_code > 0;
	/* The group may have been stopped, and this process alone continued. */
	do {
		if (stop_signal(helper))
			kill(helper, SIGCONT);
	} while (!poll(&answer, 1, PATIENCE_NS / 1000000));
	return read(helper_socket, &has_it, sizeof(has_it)) > 0 && has_it;
}

static void signal_forward(pid_t child, siginfo_t *info)
{
	/*
	 * A command that has made its own group has left this one. Untraced, it would be this
	 * group's leader, and so still in it: it must then get the group's signals.
	 */
	bool has_missed_it = getpgrp() == getpid() && getpgid(child) != getpid();

	if (went_to_group(info) && !has_missed_it) {
		/* A repeat that is pending here may have merged with the first in the helper. */
		while (info->si_signo < SIGRTMIN && info->si_signo != SIGCHLD &&
		       pending_take(info->si_signo, info))
			went_to_group(info);
	} else if (info->si_code == SI_QUEUE && info->si_pid != child) {
		sys(rt_sigqueueinfo, child, info->si_signo, info);
	} else if (info->si_pid != child) {
		kill(child, info->si_signo);
	}
}

/*
 * Stops this process if the command is stopped or gone, so that a shell sees its job stop. The
 * signal is raised first and let in last, because a SIGCONT in between then cancels it.
 */
static void stop_with_command(int signal)
{
	struct sigaction handler;
	sigset_t set = set_of(signal), pending;

	sigpending(&pending);
	if (sigismember(&pending, SIGCONT))
		return;
	raise(signal);
	if (!has_command_ended && !stop_signal(command)) {
		pending_take(signal, NULL);
		return;
	}
	sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, &handler);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	sigaction(signal, &handler, NULL);
}

/* The command may catch or ignore a stop signal, so this process stops only once it has. */
static void job_follow(int signal)
{
	int stopped_by = has_command_ended ? 0 : stop_signal(command);

	if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU)
		wanted_stop = signal;
	else if (signal == SIGCONT)
		wanted_stop = 0;
	/* An editor reads ^Z as a key, and stops itself. */
	else if (stopped_by == SIGTSTP && tcgetpgrp(STDERR_FILENO) == getpgrp())
		wanted_stop = SIGTSTP;
	if (wanted_stop && (stopped_by || has_command_ended)) {
		stop_with_command(wanted_stop);
		wanted_stop = 0;
	}
}

bool signal_is_fault(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
	       signal == SIGTRAP || signal == SIGSYS || signal == SIGXCPU;
}

static bool asks_to_end(int signal)
{
	return signal != SIGCHLD && signal != SIGCONT && signal != SIGURG && signal != SIGWINCH &&
	       signal != SIGTSTP && signal != SIGTTIN && signal != SIGTTOU &&
	       !sigismember(&ignored_at_start, signal);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	int saved = errno;

	(void)context;
	if (info->si_code > 0 && signal_is_fault(number)) {
		signal(number, SIG_DFL);
		raise(number);
		return;
	}
	/* A write of this process caused SIGPIPE or SIGXFSZ. The write fails, and is reported. */
	if (info->si_code <= 0 && info->si_pid == getpid())
		return;
	if (number == SIGCHLD)
		has_sigchld = true;
	if (has_command_ended)
		has_been_interrupted |= asks_to_end(number);
	else if (number != SIGCHLD || info->si_code <= 0)
		signal_forward(command, info);
	job_follow(number);
	++*doorbell;
	errno = saved;
}

void signals_start(pid_t command_pid, _Atomic uint32_t *bell)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigaction before;

	command = command_pid;
	doorbell = bell;
	helper_start();
	sigfillset(&action.sa_mask);
	for (int signal = 1; signal <= SIGRTMAX; signal++)
		if (!sigaction(signal, &action, &before) && before.sa_handler == SIG_IGN)
			sigaddset(&ignored_at_start, signal);
	sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

void signals_end(void)
{
	if (helper > 0 && !kill(helper, SIGKILL))
		waitpid(helper, NULL, 0);
}
