#include "analyzer/cli/draft.h"

#include <assert.h>
#include <sys/stat.h>

enum {
	MAX_DRAFTS = 4
};

/* A signal handler reads these. */
static const char *volatile draft_paths[MAX_DRAFTS];

void drafts_unlink(void)
{
	for (int i = 0; i < MAX_DRAFTS; i++)
		if (draft_paths[i])
			unlink(draft_paths[i]);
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
	/*
	 * Replace the file that a symbolic link leads to, not the link. The "./" keeps SQLite from
	 * reading a name such as "file:x" as a URI.
	 */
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
