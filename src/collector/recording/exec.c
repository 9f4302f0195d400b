/* Decides whether the agent can follow a process into another program, and says so if it cannot. */
#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <signal.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "collector/recording/proc.h"
#include "collector/recording/run.h"
#include "common/base/path.h"

enum {
	MAX_INTERPRETERS = 4,
	EXEC_PATIENCE_NS = 1000000000,
};

/* AddressSanitizer's shared runtime refuses to start unless it is the first library. */
static void first_library_find(Elf *elf, Elf_Scn *section, const GElf_Shdr *header,
			       struct exec_message *exec)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
		const char *name = entry.d_tag == DT_NEEDED
					   ? elf_strptr(elf, header->sh_link, entry.d_un.d_val)
					   : NULL;

		if (name && (strstr(name, "libasan.so") || strstr(name, "libclang_rt.asan")))
			snprintf(exec->first_library, sizeof(exec->first_library), "%s", name);
	}
}

static const char *elf_obstacle(Elf *elf, const char *path, struct exec_message *exec)
{
	const char *interpreter = NULL;
	GElf_Ehdr header;
	GElf_Phdr segment;
	GElf_Shdr section_header;
	size_t size;

	if (!gelf_getehdr(elf, &header))
		return NULL;
	if (header.e_ident[EI_CLASS] != ELFCLASS64)
		return "it is a 32-bit program, and refcnt traces only x86-64";
	if (header.e_machine != EM_X86_64)
		return "it is for another processor, and refcnt traces only x86-64";

	const char *file = elf_rawfile(elf, &size);

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP && segment.p_offset < size &&
		    segment.p_filesz <= size - segment.p_offset)
			interpreter =
				memmem(file + segment.p_offset, segment.p_filesz, "ld-musl", 7)
					? "musl"
					: "";
	if (!interpreter && strncmp(lbasename(path), "ld-linux", 8) != 0 &&
	    strcmp(lbasename(path), "ld.so") != 0)
		return "it is statically linked, so the agent cannot be loaded; link it dynamically";
	if (interpreter && *interpreter)
		return "it uses musl, and refcnt needs glibc";
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &section_header) && section_header.sh_type == SHT_DYNAMIC)
			first_library_find(elf, section, &section_header, exec);
	return NULL;
}

static bool gains_privileges(const char *path, uid_t uid)
{
	struct stat status;
	struct statvfs file_system;

	if (stat(path, &status))
		return false;

	bool asks = (status.st_mode & S_ISUID && status.st_uid != uid) ||
		    (status.st_mode & S_ISGID && status.st_mode & S_IXGRP &&
		     status.st_gid != getegid()) ||
		    (uid && getxattr(path, "security.capability", NULL, 0) > 0);

	return asks && !statvfs(path, &file_system) && !(file_system.f_flag & ST_NOSUID);
}

const char *program_obstacle(const char *path, struct exec_message *exec)
{
	char line[256];

	elf_version(EV_CURRENT);
	exec->first_library[0] = '\0';
	for (int depth = 0; depth < MAX_INTERPRETERS; depth++) {
		auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		char start[sizeof(line)] = "";

		if (fd >= 0 && pread(fd, start, sizeof(start) - 1, 0) > 2 &&
		    sscanf(start, "#! %255s", line) == 1) {
			path = line;
			continue;
		}
		if (gains_privileges(path, exec->uid))
			return "it is setuid, setgid or has capabilities, so the loader ignores the agent; trace a plain copy";

		Elf *elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ_MMAP, NULL);
		const char *obstacle = elf_obstacle(elf, path, exec);

		elf_end(elf);
		return obstacle;
	}
	return NULL;
}

static char *exec_path(const struct exec_message *exec, uint32_t pid)
{
	auto_free char *path = xstrndup(exec->path, sizeof(exec->path));
	auto_free char *base = exec->directory_fd == AT_FDCWD
				       ? xasprintf("/proc/%u/cwd", pid)
				       : xasprintf("/proc/%u/fd/%d", pid, exec->directory_fd);

	if (!strncmp(path, "/proc/self/", 11))
		return xasprintf("/proc/%u/%s", pid, path + 11);
	return *path == '/' ? take(path) : concat(base, *path ? "/" : "", path, NULL);
}

/*
 * The segment's creator keeps its access, so root can pass ownership to a test that drops
 * privileges.
 */
static bool channel_admit(const struct run *run, uid_t uid)
{
	struct shmid_ds status;

	if (!uid || uid == geteuid())
		return true;
	if (shmctl(run->channel_id, IPC_STAT, &status))
		return false;
	status.shm_perm.uid = uid;
	return !shmctl(run->channel_id, IPC_SET, &status);
}

void exec_answer(struct run *run, uint32_t chunk)
{
	static const char *const barriers[] = {
		[BARRIER_EFFECTIVE_USER] =
			"its effective user or group is not its real one, so the loader ignores the agent",
		[BARRIER_PATH] =
			"from its root directory, or as its user, refcnt's agent cannot be read",
		[BARRIER_NAMESPACE] =
			"an IPC namespace or a seccomp filter keeps it from refcnt's shared memory; run refcnt-collect inside the sandbox",
		[BARRIER_ADDRESS_SPACE] =
			"its limit on address space leaves no room for the agent; set the limit outside refcnt-collect",
	};
	struct exec_message *exec = run_chunk(run, chunk);
	uint32_t pid = proc_pid(exec->sender);
	auto_free char *path = exec_path(exec, pid);
	const char *barrier = barriers[exec->barrier % ARRAY_SIZE(barriers)];
	/* The agent must then be left out, or the loader would complain on standard error. */
	const char *obstacle = program_obstacle(path, exec) ?: barrier;

	if (!obstacle && !channel_admit(run, exec->uid))
		obstacle = barrier = "it runs as another user";
	exec->should_preload = !obstacle;
	vec_push(&run->execs, { exec->sender, pid, chunk, exec->parent, clock_ns(CLOCK_MONOTONIC),
				obstacle ? NULL : xstrndup(exec->path, sizeof(exec->path)) });
	if (!obstacle || !exec->is_runnable)
		return;

	auto_free char *real = realpath(path, NULL) ?: xstrdup(path);
	/* Build scripts run ldconfig and the like, which are no part of what is being tested. */
	bool is_tool = path_is_of_system(real) || path_is_installed(real, run->directory);

	run_gap(run, map_find_pointer(&run->processes, exec->parent), GAP_PROCESS,
		barrier || !is_tool, "%s was not traced: %s", real, obstacle);
}

static void exec_forget(struct run *run, struct pending_exec *exec)
{
	free(exec->expected);
	*exec = run->execs.items[--run->execs.count];
}

void exec_failed(struct run *run, uint32_t chunk)
{
	const struct exec_message *message = run_chunk(run, chunk);

	if (message->error == E2BIG && message->should_preload)
		run_gap(run, NULL, GAP_PROCESS, true,
			"%.*s was not traced: its environment has no room for the agent", PATH_MAX,
			message->path);
	vec_for_each(exec, &run->execs)
		if (exec->chunk == chunk)
			exec_forget(run, exec);
}

uint32_t exec_finish(struct run *run, struct identity sender)
{
	vec_for_each(exec, &run->execs) {
		uint32_t parent = exec->parent;

		if (exec->sender.pid != sender.pid ||
		    exec->sender.foreign_namespace != sender.foreign_namespace)
			continue;
		channel_release(run->channel, exec->chunk);
		exec_forget(run, exec);
		return parent;
	}
	return 0;
}

bool exec_is_alive(const struct pending_exec *exec)
{
	return exec->pid && (!kill((pid_t)exec->pid, 0) || errno != ESRCH);
}

/* No loss: it was killed first, or the loader refused it, and either way none of its code ran. */
void exec_abandon(struct run *run, const struct pending_exec *exec)
{
	if (exec->expected && !exec_is_alive(exec))
		run_gap(run, map_find_pointer(&run->processes, exec->parent), GAP_PROCESS, false,
			"%s ended before the agent started in it", exec->expected);
}

void execs_expire(struct run *run)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	for (size_t i = run->execs.count; i--;) {
		const struct pending_exec *exec = &run->execs.items[i];

		if (now_ns - exec->since_ns < EXEC_PATIENCE_NS || exec_is_alive(exec))
			continue;
		exec_abandon(run, exec);
		exec_finish(run, exec->sender);
	}
}
