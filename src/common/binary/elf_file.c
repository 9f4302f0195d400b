/* Opens ELF files, and identifies each by its build-id or else by its contents. */
#include "common/binary/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/map.h"
#include "common/machine/machine.h"

static void identify(struct elf_file *file)
{
	const void *note;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &note);

	file->has_build_id = size > 0;
	if (file->has_build_id) {
		file->id.size = MIN(size, BUILD_ID_MAX);
		memcpy(file->id.bytes, note, file->id.size);
		return;
	}

	size_t image_size = 0;
	const char *image = elf_rawfile(file->elf, &image_size);
	uint64_t hash = hash_bytes(image, image_size, 0);
	uint64_t words[] = { hash, image_size };

	file->id.size = sizeof(words);
	memcpy(file->id.bytes, words, sizeof(words));
}

bool elf_file_open(struct elf_file *file, const char *path)
{
	/* The path may come from a trace, and name a pipe or a device by now. */
	struct stat status;

	*file = (struct elf_file){ 0 };
	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return false;

	auto_close int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0)
		return false;
	elf_version(EV_CURRENT);

	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL);
	const Elf64_Ehdr *header = elf64_getehdr(elf);

	/* libelf hands out pointers into the mapping, so the tables must be aligned. */
	if (!header || header->e_machine != MACHINE_ELF || header->e_phoff % _Alignof(Elf64_Phdr) ||
	    header->e_shoff % _Alignof(Elf64_Shdr)) {
		elf_end(elf);
		return false;
	}
	*file = (struct elf_file){
		.elf = elf, .path = xstrdup(path), .fd = -1, .mtime = status.st_mtim
	};
	if (elf_file_may_be_split(file)) {
		file->fd = fd;
		fd = -1;
	} else {
		elf_cntl(elf, ELF_C_FDDONE);
	}
	identify(file);
	return true;
}

void elf_file_close(struct elf_file *file)
{
	if (!file->elf)
		return;
	elf_end(file->elf);
	cleanup_close(&file->fd);
	free(file->path);
	*file = (struct elf_file){ 0 };
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
	size_t names;

	if (!file->elf || elf_getshdrstrndx(file->elf, &names))
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const Elf64_Shdr *header = elf64_getshdr(section);
		const char *found = header ? elf_strptr(file->elf, names, header->sh_name) : NULL;

		if (found && header->sh_type != SHT_NOBITS && !strcmp(found, name))
			return section;
	}
	return NULL;
}

bool elf_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

bool elf_file_may_be_split(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_addr");
}

char *build_id_format(const struct build_id *id)
{
	char *text = xcalloc(id->size * 2 + 1, 1);

	for (size_t i = 0; i < id->size; i++) {
		text[i * 2] = "0123456789abcdef"[id->bytes[i] >> 4];
		text[i * 2 + 1] = "0123456789abcdef"[id->bytes[i] & 15];
	}
	return text;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}
