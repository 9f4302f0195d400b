/*
 * Starts the command with the agent preloaded and everything else as refcnt-collect found it, and
 * ends this process as the command ended.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "collector/protocol/chunk.h"
#include "collector/protocol/preload.h"
#include "collector/recording/run.h"

/* As execvp would find it, or NULL. */
static char *command_find(const char *name)
{
	const char *path = getenv("PATH") ?: "/bin:/usr/bin";
	struct stat status;

	if (strchr(name, '/'))
		return xstrdup(name);
	for (size_t length;; path += length + 1) {
		length = strcspn(path, ":");

		auto_free char *candidate =
			xasprintf("%.*s/%s", (int)(length ?: 1), length ? path : ".", name);

		if (!stat(candidate, &status) && S_ISREG(status.st_mode) &&
		    !access(candidate, X_OK))
			return take(candidate);
		if (!path[length])
			return NULL;
	}
}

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
static void address_limit_check(const struct run *run)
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
			channel_size(run->channel) >> 20);
}

/* Returns 0, or why the exec failed. */
static int child_start(struct run *run, char *const *environment)
{
	struct sigaction on_child, by_default = { .sa_handler = SIG_DFL };
	sigset_t all, mask;
	volatile int error = 0;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &mask);
	sigaction(SIGCHLD, &by_default, &on_child);
	// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): no
	// handler is set yet
	pid_t child = vfork();

	if (!child) {
		sigaction(SIGCHLD, &on_child, NULL);
		sigprocmask(SIG_SETMASK, &mask, NULL);
		execvpe(run->options->command[0], run->options->command, environment);
		error = errno;
		_exit(EXIT_NOT_FOUND);
	}
	// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
	if (child < 0)
		return errno;
	run->child = child;
	signals_take(run);
	own_limits_raise();
	return error;
}

/* The other end of a pipe must notice when the command closes its own. */
static void standard_streams_release(const struct run *run)
{
	auto_close int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null <= STDERR_FILENO || run->options->should_list)
		return;
	dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
}

int command_launch(struct run *run)
{
	const char *name = run->options->command[0];
	auto_free struct exec_message *exec = XCNEW(struct exec_message);
	auto_free char *path = command_find(name);

	exec->uid = geteuid();

	const char *obstacle = path && !access(path, X_OK) ? program_obstacle(path, exec) : NULL;

	if (obstacle) {
		warn_user("cannot trace %s: %s", name, obstacle);
		return EXIT_OWN_FAILURE;
	}
	run->command_path = path ? realpath(path, NULL) : NULL;
	if (!preload_add(exec, run->channel, (const char *const *)environ)) {
		warn_user("the environment has more than %zu entries, or an overlong LD_PRELOAD",
			  ARRAY_SIZE(exec->environment));
		return EXIT_OWN_FAILURE;
	}
	address_limit_check(run);
	errno = child_start(run, (char *const *)exec->environment);
	if (!errno) {
		standard_streams_release(run);
		return 0;
	}

	int status = !run->child       ? EXIT_OWN_FAILURE
		     : errno == ENOENT ? EXIT_NOT_FOUND
				       : EXIT_CANNOT_RUN;

	warn_errno("cannot run %s", name);
	return status;
}

void exit_like(int wait_status)
{
	sigset_t fatal;

	fflush(stdout);
	witness_end();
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
