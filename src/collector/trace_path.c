/* The placeholders are those of core_pattern in core(5). */
#include "collector/trace_path.h"

#include <limits.h>
#include <time.h>

#include "common/base/util.h"

static char *placeholder_expand(char letter, const char *program)
{
	char host[HOST_NAME_MAX + 1] = "";

	switch (letter) {
	case 'p':
		return xasprintf("%d", getpid());
	case 'e':
		return xstrdup(lbasename(program));
	case 't':
		return xasprintf("%lld", (long long)time(NULL));
	case 'h':
		gethostname(host, sizeof(host) - 1);
		return xstrdup(host);
	case '%':
		return xstrdup("%");
	default:
		return NULL;
	}
}

char *trace_path_expand(const char *pattern, const char *program)
{
	auto_free char *path = xstrdup("");

	for (const char *at = pattern; *at;) {
		size_t plain = strcspn(at, "%");
		auto_free char *part =
			plain ? xstrndup(at, plain) : placeholder_expand(at[1], program);

		if (!part) {
			warn_user("-o %s: after %% comes p, e, t, h or another %%", pattern);
			return NULL;
		}
		path = reconcat(path, path, part, NULL);
		at += plain ?: 2;
	}
	return take(path);
}
