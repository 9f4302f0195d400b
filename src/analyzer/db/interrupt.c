#include "analyzer/db/interrupt.h"

#include <assert.h>
#include <signal.h>
#include <sys/stat.h>
#include <time.h>

#define ERASE_LINE "\r\033[K"

enum {
	PROGRESS_DELAY_MS = 500,
	PROGRESS_PERIOD_MS = 100,
	MAX_DRAFTS = 4,
};

static const char *volatile draft_paths[MAX_DRAFTS];
static volatile sig_atomic_t progress_is_shown;

void progress_clear(void)
{
	if (progress_is_shown)
		progress_is_shown = write(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE)) < 0;
}

static void drafts_unlink(void)
{
	for (int i = 0; i < MAX_DRAFTS; i++)
		if (draft_paths[i])
			unlink(draft_paths[i]);
}

static void on_fatal_signal(int number)
{
	progress_clear();
	drafts_unlink();
	raise(number);
}

void interrupt_setup(void)
{
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE };
	const struct sigaction action = { .sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND };

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (signal(numbers[i], SIG_IGN) != SIG_IGN)
			sigaction(numbers[i], &action, NULL);
	/* A file size limit then fails a write, which is reported like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	atexit(drafts_unlink);
}

void progress_show(const char *activity, uint64_t done, uint64_t total)
{
	static int64_t due_ms;
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);

	int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;

	if (!due_ms)
		due_ms = now_ms + PROGRESS_DELAY_MS;
	if (now_ms < due_ms)
		return;
	due_ms = now_ms + PROGRESS_PERIOD_MS;
	if (!isatty(STDERR_FILENO) || !strcmp(getenv("TERM") ?: "", "dumb"))
		return;
	progress_is_shown = true;
	/* The cursor goes back, so that a message takes the line's place. */
	if (total)
		fprintf(stderr, ERASE_LINE "%s: %lu%%\r", activity, MIN(done, total) * 100 / total);
	else
		fprintf(stderr, ERASE_LINE "%s...\r", activity);
}

static void draft_paths_replace(const char *old, const char *new)
{
	int i = 0;

	while (i < MAX_DRAFTS && draft_paths[i] != old)
		i++;
	assert(i < MAX_DRAFTS);
	draft_paths[i] = new;
}

mode_t mode_for_report(const char *target)
{
	mode_t mask = umask(0);
	struct stat status;

	umask(mask);
	return stat(target, &status) ? 0666 & ~mask : status.st_mode & 0777;
}

int draft_create(struct draft *draft, const char *target)
{
	/* A symbolic link stays one, and SQLite takes no relative path for a URI. */
	auto_free char *real =
		realpath(target, NULL) ?: concat(*target == '/' ? "" : "./", target, NULL);
	auto_free char *path = concat(real, ".XXXXXX", NULL);
	auto_close int fd = mkstemp(path);

	if (fd < 0)
		return -1;
	*draft = (struct draft){ take(path), take(real) };
	draft_paths_replace(NULL, draft->path);
	return 0;
}

static void draft_forget(struct draft *draft)
{
	draft_paths_replace(draft->path, NULL);
	free(take(draft->path));
	free(take(draft->target));
}

int draft_commit(struct draft *draft, mode_t mode)
{
	if (chmod(draft->path, mode) || rename(draft->path, draft->target))
		return -1;
	draft_forget(draft);
	return 0;
}

void draft_discard(struct draft *draft)
{
	if (!draft->path)
		return;
	unlink(draft->path);
	draft_forget(draft);
}
