/*
 * The agent gets in by LD_PRELOAD, so a program must be run by glibc's loader, and without gaining
 * privileges. Each obstacle is worded to follow "cannot trace NAME: ".
 */
#include "collector/recording/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include "common/base/path.h"
#include "common/base/util.h"

enum {
	MAX_INTERPRETERS = 4 /* scripts that are run by scripts */
};

char *program_find(const char *name)
{
	const char *path = getenv("PATH") ?: "/bin:/usr/bin";
	struct stat status;

	if (strchr(name, '/'))
		return xstrdup(name);
	for (size_t length;; path += length + 1) {
		length = strcspn(path, ":");

		auto_free char *candidate =
			xasprintf("%.*s/%s", (int)(length ?: 1), length ? path : ".", name);

		if (!stat(candidate, &status) && S_ISREG(status.st_mode) &&
		    !access(candidate, X_OK))
			return take(candidate);
		if (!path[length])
			return NULL;
	}
}

bool program_is_own_script(const char *path, const char *directory)
{
	auto_free char *real = path ? realpath(path, NULL) : NULL;
	struct stat status;
	char start[2];

	/* Opening a pipe or a device could disturb the command that is to read it. */
	if (!real || stat(real, &status) || !S_ISREG(status.st_mode))
		return false;

	auto_close int fd = open(real, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && pread(fd, start, sizeof(start), 0) == sizeof(start) &&
	       !memcmp(start, "#!", sizeof(start)) && !path_is_of_system(real) &&
	       !path_is_installed(real, directory);
}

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
		return "it is a 32-bit program, and refcnt traces only " MACHINE_NAME;
	if (header.e_machine != MACHINE_ELF)
		return "it is for another processor, and refcnt traces only " MACHINE_NAME;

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
