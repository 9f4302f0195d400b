/* Any of these files may vanish with its process, so each answer has a value for "unknown". */
#include "collector/recording/proc.h"

#include <dirent.h>
#include <sys/stat.h>

#include "common/base/util.h"

enum {
	LINE_SIZE = 512
};

uint64_t proc_namespace(const char *path)
{
	struct stat status;

	return stat(path, &status) ? 0 : status.st_ino;
}

/* What follows the last tab on the line of the task's status that begins with FIELD, or "". */
static const char *status_read(uint32_t pid, const char *field, char line[LINE_SIZE])
{
	auto_free char *path = xasprintf("/proc/%u/status", pid);
	FILE *file = fopen(path, "re");
	const char *tab = NULL;

	while (file && !tab && fgets(line, LINE_SIZE, file))
		if (!strncmp(line, field, strlen(field)))
			tab = strrchr(line, '\t');
	if (file)
		fclose(file);
	return tab ? tab + 1 : "";
}

static uint32_t status_number(uint32_t pid, const char *field)
{
	char line[LINE_SIZE];

	return strtoul(status_read(pid, field, line), NULL, 10);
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

void proc_threads_answer(uint32_t pid, struct threads_message *message)
{
	auto_free char *path = xasprintf("/proc/%u/task", pid);
	DIR *all = opendir(path);
	bool is_running = false;
	char line[LINE_SIZE];

	for (struct dirent *entry; all && !is_running && (entry = readdir(all));) {
		uint32_t thread = strtoul(entry->d_name, NULL, 10);

		is_running = *status_read(thread, "State:", line) == 'R' &&
			     status_number(thread, "NSpid:") != message->sender;
	}
	if (all)
		closedir(all);
	message->is_other_running = is_running;
}
