#include "common/binary/dwarf_open.h"

#include <gelf.h>
#include <zstd.h>

enum {
	COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which an older elf.h lacks */
	MAX_EXPANSION =
		1 << 15, /* zstd cannot do better, so a header that claims more is damaged */
};

/* Puts the unpacked contents where libelf hands out the packed ones. */
static bool section_unpack(Elf_Scn *section, string_vec *buffers)
{
	GElf_Chdr header;

	if (!gelf_getchdr(section, &header) || header.ch_type != COMPRESSION_ZSTD)
		return false;

	Elf_Data *data = elf_getdata(section, NULL), *raw = elf_rawdata(section, NULL);

	if (!data || !raw || header.ch_size / MAX_EXPANSION > raw->d_size)
		return false;

	auto_free char *buffer = malloc(header.ch_size);

	if (!buffer || ZSTD_decompress(buffer, header.ch_size, (char *)raw->d_buf + sizeof(header),
				       raw->d_size - sizeof(header)) != header.ch_size)
		return false;
	data->d_buf = raw->d_buf = buffer;
	data->d_size = raw->d_size = header.ch_size;
	vec_push(buffers, take(buffer));
	return true;
}

Dwarf *dwarf_open(Elf *elf, string_vec *buffers)
{
	auto_vec VEC(Elf64_Shdr *) unpacked = { 0 };

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		Elf64_Shdr *header = elf64_getshdr(section);

		if (header && header->sh_flags & SHF_COMPRESSED &&
		    section_unpack(section, buffers)) {
			header->sh_flags &= ~SHF_COMPRESSED;
			vec_push(&unpacked, header);
		}
	}

	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);

	/* The headers lie in the mapping, which the store may yet copy. */
	vec_for_each(header, &unpacked)
		(*header)->sh_flags |= SHF_COMPRESSED;
	return dwarf;
}
