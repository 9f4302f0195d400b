/* Any of these files may vanish with its process, so each answer has a value for "unknown". */
#include "collector/recording/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "common/base/util.h"

enum {
	LINE_SIZE = 512,
	STAT_SIZE = 2048,
	INFO_HAS_EXIT = 1 << 3,
};

/*
 * The first version of struct pidfd_info, and PIDFD_GET_INFO. Few systems' headers have them yet.
 */
struct pidfd_facts {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t wait_status;
};

#define PIDFD_READ_FACTS _IOWR(0xff, 11, struct pidfd_facts)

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

bool proc_is_alive(uint32_t pid, int pidfd)
{
	if (pidfd >= 0)
		return poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, 0) <= 0;
	return pid && (!kill((pid_t)pid, 0) || errno != ESRCH);
}

/* The state follows the name, which is in parentheses. The wait status is the last field. */
static bool zombie_wait_status(uint32_t pid, int *status)
{
	auto_free char *path = xasprintf("/proc/%u/stat", pid);
	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[STAT_SIZE] = "";
	const char *name_end =
		fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strrchr(text, ')') : NULL;

	if (!name_end || strncmp(name_end, ") Z", 3) != 0)
		return false;
	*status = (int)strtol(strrchr(text, ' '), NULL, 10);
	return true;
}

bool proc_wait_status(uint32_t pid, int pidfd, int *status)
{
	struct pidfd_facts facts = { .mask = INFO_HAS_EXIT };

	/* The pidfd has the status only after the wait, so in this order one of the two has it. */
	bool is_zombie = zombie_wait_status(pid, status);

	if (ioctl(pidfd, PIDFD_READ_FACTS, &facts) || !(facts.mask & INFO_HAS_EXIT))
		return is_zombie;
	*status = facts.wait_status;
	return true;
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
