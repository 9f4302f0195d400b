/* Walks the SHT_RELA sections that are loaded. Packed (SHT_RELR) relocations are not listed. */
#include "common/code/relocations.h"

#include <gelf.h>

static void section_read(Elf *elf, Elf_Scn *section, const GElf_Shdr *header,
			 relocation_vec *relocations)
{
	Elf_Scn *symbol_section = elf_getscn(elf, header->sh_link);
	Elf_Data *data = elf_getdata(section, NULL), *symbols = elf_getdata(symbol_section, NULL);
	GElf_Shdr symbols_header = { 0 };
	GElf_Rela entry;
	GElf_Sym symbol;

	gelf_getshdr(symbol_section, &symbols_header);
	for (int i = 0; data && gelf_getrela(data, i, &entry); i++) {
		enum relocation_kind kind = relocation_kind_of(GELF_R_TYPE(entry.r_info));
		const char *name = NULL;

		if (kind == RELOCATION_IMPORT &&
		    gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol))
			name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
		if (kind == RELOCATION_IMPORT && !name)
			kind = RELOCATION_OTHER;
		vec_push(relocations, { entry.r_offset, entry.r_addend, name, kind });
	}
}

void relocations_list(struct binary *binary, relocation_vec *relocations)
{
	Elf *elf = binary_elf(binary);
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC)
			section_read(elf, section, &header, relocations);
}
