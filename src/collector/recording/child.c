/*
 * Starts the command with the agent preloaded and everything else as refcnt-collect found it, and
 * ends this process as the command ended.
 */
#include "collector/recording/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "collector/protocol/preload.h"
#include "collector/recording/program.h"
#include "collector/recording/signals.h"

/* The soft limits were meant for the command. Each living process takes a descriptor here. */
static void own_limits_raise(void)
{
	static const int resources[] = { RLIMIT_NOFILE, RLIMIT_DATA, RLIMIT_AS };
	struct rlimit limit;

	for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
		if (!getrlimit(resources[i], &limit))
			setrlimit(resources[i], &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

/* The agent makes room for itself by raising the limit, which a hard limit may forbid. */
static void address_limit_check(const struct channel *channel)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	getrlimit(RLIMIT_AS, &limit);
	if (limit.rlim_max == RLIM_INFINITY || limit.rlim_max - limit.rlim_cur >= limit.rlim_cur)
		return;
	if (!setrlimit(RLIMIT_AS, &(struct rlimit){ limit.rlim_cur, RLIM_INFINITY }))
		setrlimit(RLIMIT_AS, &limit);
	else
		warn_user(
			"the agent's %zu MiB and its tables count against the hard limit on address space; set the limit inside the command, or set only a soft one",
			channel_size(channel) >> 20);
}

/* Returns 0, or why the exec failed. */
static int child_start(struct child *child, char *const *command, char *const *environment,
		       struct channel *channel)
{
	struct sigaction on_child, by_default = { .sa_handler = SIG_DFL };
	sigset_t all, mask;
	volatile int error = 0;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &mask);
	sigaction(SIGCHLD, &by_default, &on_child);
	// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): no
	// handler is set yet
	pid_t pid = vfork();

	if (!pid) {
		sigaction(SIGCHLD, &on_child, NULL);
		sigprocmask(SIG_SETMASK, &mask, NULL);
		execvpe(command[0], command, environment);
		error = errno;
		_exit(EXIT_NOT_FOUND);
	}
	// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	if (pid < 0)
		return errno;
	child->pid = pid;
	signals_start(pid, &channel->doorbell);
	own_limits_raise();
	return error;
}

/* The other end of a pipe must notice when the command closes its own. */
static void standard_streams_release(void)
{
	auto_close int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null <= STDERR_FILENO)
		return;
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
}

int child_launch(struct child *child, const struct recording_request *request,
		 const struct segment *segment)
{
	const char *name = request->command[0];
	auto_free struct exec_message *exec = XCNEW(struct exec_message);
	auto_free char *path = program_find(name);

	exec->uid = geteuid();

	const char *obstacle = path && !access(path, X_OK) ? program_obstacle(path, exec) : NULL;

	if (obstacle) {
		warn_user("cannot trace %s: %s", name, obstacle);
		return EXIT_OWN_FAILURE;
	}
	if (!preload_add(exec, segment->channel, (const char *const *)environ)) {
		warn_user("the environment has more than %zu entries, or an overlong LD_PRELOAD",
			  ARRAY_SIZE(exec->environment));
		return EXIT_OWN_FAILURE;
	}
	address_limit_check(segment->channel);
	errno = child_start(child, request->command, (char *const *)exec->environment,
			    segment->channel);
	if (!errno) {
		if (!request->should_list)
			standard_streams_release();
		return 0;
	}

	int status = !child->pid       ? EXIT_OWN_FAILURE
		     : errno == ENOENT ? EXIT_NOT_FOUND
				       : EXIT_CANNOT_RUN;

	warn_errno("cannot run %s", name);
	return status;
}

void child_poll(struct child *child)
{
	if (child->has_ended || waitpid(child->pid, &child->wait_status, WNOHANG) != child->pid)
		return;
	child->has_ended = true;
	signals_forget_command();
}

void exit_like(int wait_status)
{
	sigset_t fatal;

	fflush(stdout);
	signals_end();
	if (WIFSIGNALED(wait_status)) {
		setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
		signal(WTERMSIG(wait_status), SIG_DFL);
		sigemptyset(&fatal);
		sigaddset(&fatal, WTERMSIG(wait_status));
		sigprocmask(SIG_UNBLOCK, &fatal, NULL);
		raise(WTERMSIG(wait_status));
	}
	_exit(WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status));
}
