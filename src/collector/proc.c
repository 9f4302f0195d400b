#include "collector/proc.h"

#include <dirent.h>
#include <sys/stat.h>

#include "common/util.h"

uint64_t proc_namespace(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : status.st_ino;
}

/* The last number on the line of the process's status that begins with FIELD, or 0. */
static uint32_t status_number(uint32_t pid, const char *field)
{
	auto_free char *path = xasprintf("/proc/%u/status", pid);
	FILE *file = fopen(path, "re");
	uint32_t number = 0;
	char line[512];

	while (file && !number && fgets(line, sizeof(line), file))
		if (!strncmp(line, field, strlen(field)))
			number = strtoul(strrchr(line, '\t') ?: "", NULL, 10);
	if (file)
		fclose(file);
	return number;
}

uint32_t proc_pid(struct identity identity)
{
	if (!identity.foreign_namespace)
		return identity.pid;

	DIR *all = opendir("/proc");
	uint32_t found = 0;

	for (struct dirent *entry; all && !found && (entry = readdir(all));) {
		uint32_t pid = strtoul(entry->d_name, NULL, 10);
		auto_free char *path = xasprintf("/proc/%u/ns/pid", pid);

		if (proc_namespace(path) == identity.foreign_namespace &&
		    status_number(pid, "NSpid:") == identity.pid)
			found = pid;
	}
	if (all)
		closedir(all);
	return found;
}

bool proc_is_being_debugged(uint32_t pid)
{
	return status_number(pid, "TracerPid:");
}
