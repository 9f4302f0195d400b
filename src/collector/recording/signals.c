/*
 * refcnt-collect stands between the command and whoever started it, so it passes signals on.
 *
 * The two share a process group. A signal to that group, such as a terminal's SIGINT or the SIGTERM
 * of a test runner, has reached the command already and must not be passed on. The kernel does not
 * say whether a signal went to a process or to its group, so the group has a third member: the
 * witness, which blocks every signal and whose pid nobody knows.
 *
 *     kill -TERM -- -PID    the witness has it pending too: nothing more to do
 *     kill -TERM PID        the witness has nothing: refcnt-collect sends it to the command
 *
 * Linux signals the youngest member of a group first, so the witness has its copy by the time that
 * refcnt-collect asks.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "collector/protocol/chunk.h"
#include "collector/recording/run.h"

static struct run *signalled_run;
static volatile sig_atomic_t has_news, has_been_interrupted;
static int wanted_stop;		  /* a stop signal that the command has yet to obey, or 0 */
static sigset_t ignored_at_start; /* as under nohup */
static pid_t witness;
static int witness_socket = -1;

bool child_has_news(void)
{
	return __atomic_exchange_n(&has_news, false, __ATOMIC_SEQ_CST);
}

bool was_interrupted(void)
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
static _Noreturn void witness_serve(int socket)
{
	siginfo_t asked, own = { 0 };

	/* Under its parent's name, pkill and pidof would find it, and it would report a group. */
	prctl(PR_SET_NAME, "refcnt-witness");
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

static void witness_start(void)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;
	witness = fork();
	if (!witness)
		witness_serve(ends[1]);
	close(ends[1]);
	witness_socket = ends[0];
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
	struct pollfd answer = { .fd = witness_socket, .events = POLLIN };
	bool has_it;

	/* Without a witness, what the kernel sends is taken to come from the terminal. */
	if (send(witness_socket, info, sizeof(*info), MSG_NOSIGNAL) < 0)
		return info->si_code > 0;
	/* The group may have been stopped, and this process alone continued. */
	do {
		if (stop_signal(witness))
			kill(witness, SIGCONT);
	} while (!poll(&answer, 1, PATIENCE_NS / 1000000));
	return read(witness_socket, &has_it, sizeof(has_it)) > 0 && has_it;
}

static void signal_forward(pid_t child, siginfo_t *info)
{
	/* Untraced, the command would lead this group, and making its own would change nothing. */
	bool has_missed_it = getpgrp() == getpid() && getpgid(child) != getpid();

	if (went_to_group(info) && !has_missed_it) {
		/* A repeat that is pending here may have merged with the first in the witness. */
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
static void stop_with_command(const struct run *run, int signal)
{
	struct sigaction handler;
	sigset_t set = set_of(signal), pending;

	sigpending(&pending);
	if (sigismember(&pending, SIGCONT))
		return;
	raise(signal);
	if (!run->has_child_ended && !stop_signal(run->child)) {
		pending_take(signal, NULL);
		return;
	}
	sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, &handler);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	sigaction(signal, &handler, NULL);
}

/* The command may catch or ignore a stop signal, so this process stops only once it has. */
static void job_follow(const struct run *run, int signal)
{
	int stopped_by = run->has_child_ended ? 0 : stop_signal(run->child);

	if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU)
		wanted_stop = signal;
	else if (signal == SIGCONT)
		wanted_stop = 0;
	/* An editor reads ^Z as a key, and stops itself. */
	else if (stopped_by == SIGTSTP && tcgetpgrp(STDERR_FILENO) == getpgrp())
		wanted_stop = SIGTSTP;
	if (wanted_stop && (stopped_by || run->has_child_ended)) {
		stop_with_command(run, wanted_stop);
		wanted_stop = 0;
	}
}

static bool is_own_fault(const siginfo_t *info)
{
	int signal = info->si_signo;

	return info->si_code > 0 &&
	       (signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
		signal == SIGTRAP || signal == SIGSYS || signal == SIGXCPU);
}

static bool asks_to_end(int signal)
{
	return signal != SIGCHLD && signal != SIGCONT && signal != SIGURG && signal != SIGWINCH &&
	       signal != SIGTSTP && signal != SIGTTIN && signal != SIGTTOU &&
	       !sigismember(&ignored_at_start, signal);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	struct run *run = signalled_run;
	int saved = errno;

	(void)context;
	if (is_own_fault(info)) {
		signal(number, SIG_DFL);
		raise(number);
		return;
	}
	/* SIGPIPE and SIGXFSZ for a write of its own, which then fails. */
	if (info->si_code <= 0 && info->si_pid == getpid())
		return;
	if (number == SIGCHLD)
		has_news = true;
	if (run->has_child_ended)
		has_been_interrupted |= asks_to_end(number);
	else if (number != SIGCHLD || info->si_code <= 0)
		signal_forward(run->child, info);
	job_follow(run, number);
	run->channel->doorbell++;
	errno = saved;
}

void signals_take(struct run *run)
{
	struct sigaction action = { .sa_sigaction = on_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };
	struct sigaction before;

	signalled_run = run;
	witness_start();
	sigfillset(&action.sa_mask);
	for (int signal = 1; signal <= SIGRTMAX; signal++)
		if (!sigaction(signal, &action, &before) && before.sa_handler == SIG_IGN)
			sigaddset(&ignored_at_start, signal);
	sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

void witness_end(void)
{
	if (witness > 0 && !kill(witness, SIGKILL))
		waitpid(witness, NULL, 0);
}
