#include "analyzer/cli/progress.h"

#include <signal.h>
#include <time.h>

#define ERASE_LINE "\r\033[K"

enum {
	PROGRESS_DELAY_MS = 500,
	PROGRESS_PERIOD_MS = 100,
};

static volatile sig_atomic_t progress_is_shown;

void progress_clear(void)
{
	if (progress_is_shown)
		progress_is_shown = write(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE)) < 0;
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
