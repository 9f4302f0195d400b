#include "common/base/path.h"

#include "common/base/util.h"

bool path_is_under(const char *path, const char *directory)
{
	size_t length = strlen(directory);

	return length > 1 && !strncmp(path, directory, length) && path[length] == '/';
}

bool path_is_of_system(const char *path)
{
	/* Each of these also stands for its twin in /usr. */
	static const char *const folders[] = { "/bin",	 "/sbin",   "/lib",    "/lib32",
					       "/lib64", "/libx32", "/libexec" };
	static const char *const others[] = { "/usr/share", "/usr/games", "/snap",
					      "/nix/store", "/gnu/store", "/var/lib/flatpak" };
	const char *without_usr = path + (path_is_under(path, "/usr") ? strlen("/usr") : 0);

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (path_is_under(without_usr, folders[i]))
			return true;
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (path_is_under(path, others[i]))
			return true;
	return false;
}

bool path_is_system_header(const char *path)
{
	/* A compiler or a sysroot can be installed anywhere. */
	static const char *const marks[] = { "/include/c++/", "/adainclude/",
					     "sysroot/usr/include/" };

	if (path_is_under(path, "/usr") && (path_is_of_system(path) || strstr(path, "/include/")))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(marks); i++)
		if (strstr(path, marks[i]))
			return true;

	const char *compiler = strstr(path, "/lib/gcc/") ?: strstr(path, "/lib/clang/");

	return compiler && strstr(compiler, "/include/");
}

static bool is_install_root(const char *folder)
{
	const char *name = lbasename(folder);
	auto_free char *parent = xstrndup(folder, name - folder - 1);
	auto_free char *home = realpath(getenv("HOME") ?: "", NULL);
	auto_free char *conda_records = concat(folder, "/conda-meta", NULL);

	return !strcmp(parent, "/opt") || !strcmp(parent, "/usr/local") ||
	       (*name == '.' && home && !strcmp(parent, home) && strcmp(name, ".libs") != 0) ||
	       !strcmp(name, ".linuxbrew") || !strcmp(name, "site-packages") ||
	       !strcmp(name, "node_modules") || !access(conda_records, F_OK);
}

/* In a directory of PATH, or among the libraries that were installed beside that. */
static bool is_on_search_path(const char *path)
{
	static const char *const folders[] = { "", "/../lib", "/../lib64", "/../libexec" };
	auto_free char *list = xstrdup(getenv("PATH") ?: "");

	for (char *rest = list, *entry; (entry = strsep(&rest, ":"));) {
		if (*entry != '/' || strcmp(lbasename(entry), "bin") != 0)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
			auto_free char *folder = concat(entry, folders[i], NULL);
			auto_free char *real = realpath(folder, NULL);

			if (real && path_is_under(path, real))
				return true;
		}
	}
	return false;
}

bool path_is_installed(const char *path, const char *directory)
{
	for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
		auto_free char *folder = xstrndup(path, slash - path);

		if (strcmp(directory, folder) != 0 && !path_is_under(directory, folder) &&
		    is_install_root(folder))
			return true;
	}
	return !path_is_under(path, directory) && is_on_search_path(path);
}
