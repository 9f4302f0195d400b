/*
 * Each file lies either beside the program, as in the build directory, or under the prefix whose
 * bin/ has the program. No path is compiled in, so an installed tree can be moved.
 */
#include "collector/install.h"

#include <limits.h>

#include "common/base/util.h"

static char *install_find(const char *beside, const char *installed)
{
	char self[PATH_MAX] = "";

	if (readlink("/proc/self/exe", self, sizeof(self) - 1) < 0) {
		warn_errno("cannot find refcnt's files: /proc/self/exe");
		return NULL;
	}
	*strrchr(self, '/') = '\0';

	auto_free char *path = concat(self, "/", beside, NULL);

	if (!access(path, F_OK))
		return take(path);
	*(strrchr(self, '/') ?: self) = '\0';
	free(path);
	path = concat(self, "/", installed, NULL);
	if (!access(path, F_OK))
		return take(path);
	warn_errno("refcnt is not fully installed: %s", path);
	return NULL;
}

char *install_agent_path(void)
{
	return install_find("refcnt-agent.so", "lib/refcnt/refcnt-agent.so");
}

char *install_presets_path(void)
{
	return install_find("presets", "share/refcnt/presets");
}

char *install_analyzer_path(void)
{
	return install_find("refcnt-analyze", "bin/refcnt-analyze");
}
