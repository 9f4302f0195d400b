/*
 * The header of a DWARF 5 line table ends with a list of directories and a list of files. Each list
 * first says which fields its entries have, and in which forms. clang writes, for example:
 *
 *   directories   format: (path, line_strp)                                        1 entry
 *   files         format: (path, line_strp) (directory_index, udata) (MD5, data16)   9 entries
 *
 * We skip every field but the sum. gcc writes no sums.
 */
#include "common/binary/line_sums.h"

#include <dwarf.h>

#include "common/binary/elf_file.h"

/* Once a read has run past the end, `at` is NULL and every read gives 0. */
struct header_reader {
	const uint8_t *at, *end;
	size_t offset_size;
};

static const uint8_t *bytes_take(struct header_reader *reader, uint64_t size)
{
	const uint8_t *bytes =
		reader->at && size <= (uint64_t)(reader->end - reader->at) ? reader->at : NULL;

	reader->at = bytes ? bytes + size : NULL;
	return bytes;
}

static uint64_t number_take(struct header_reader *reader, size_t size)
{
	const uint8_t *bytes = bytes_take(reader, size);
	uint64_t number = 0;

	while (bytes && size--)
		number = number << 8 | bytes[size];
	return number;
}

static uint64_t leb128_take(struct header_reader *reader)
{
	uint64_t number = 0, byte = 0x80;

	for (unsigned shift = 0; byte & 0x80 && shift < 64; shift += 7) {
		byte = number_take(reader, 1);
		number |= (byte & 0x7f) << shift;
	}
	return number;
}

/* Returns where the field starts. A form that no compiler uses here ends the reading. */
static const uint8_t *field_take(struct header_reader *reader, uint64_t form)
{
	const uint8_t *start = reader->at;

	switch (form) {
	case DW_FORM_string:
		while (number_take(reader, 1))
			continue;
		break;
	case DW_FORM_udata:
		leb128_take(reader);
		break;
	case DW_FORM_line_strp:
	case DW_FORM_strp:
		return bytes_take(reader, reader->offset_size);
	case DW_FORM_data1:
		return bytes_take(reader, 1);
	case DW_FORM_data2:
		return bytes_take(reader, 2);
	case DW_FORM_data16:
		return bytes_take(reader, sizeof(struct md5_sum));
	default:
		reader->at = NULL;
	}
	return reader->at ? start : NULL;
}

/* Reads one list, and appends the sum of each entry if they have one. */
static void list_take(struct header_reader *reader, md5_sum_vec *sums)
{
	uint64_t contents[UINT8_MAX], forms[UINT8_MAX];
	size_t fields = number_take(reader, 1);

	for (size_t i = 0; i < fields; i++) {
		contents[i] = leb128_take(reader);
		forms[i] = leb128_take(reader);
	}
	for (uint64_t left = leb128_take(reader); left && fields && reader->at; left--) {
		for (size_t i = 0; i < fields; i++) {
			const uint8_t *field = field_take(reader, forms[i]);

			if (field && contents[i] == DW_LNCT_MD5 && forms[i] == DW_FORM_data16)
				vec_push(sums, *(const struct md5_sum *)field);
		}
	}
}

void line_sums_read(Dwarf *dwarf, Dwarf_Die *unit, md5_sum_vec *sums)
{
	/* Opening DWARF has decompressed the section in place. */
	const struct elf_file file = { .elf = dwarf_getelf(dwarf) };
	const Elf_Data *data = elf_getdata(elf_file_section(&file, ".debug_line"), NULL);
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (!data || !data->d_buf ||
	    dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset))
		return;

	const uint8_t *section = data->d_buf;
	struct header_reader reader = { section, section + data->d_size, sizeof(uint32_t) };

	bytes_take(&reader, offset);
	if (number_take(&reader, sizeof(uint32_t)) == DWARF3_LENGTH_64_BIT) {
		reader.offset_size = sizeof(uint64_t);
		bytes_take(&reader, sizeof(uint64_t));
	}
	if (number_take(&reader, sizeof(uint16_t)) != 5)
		return;
	/* Two sizes, the header's length, and five parameters of the line program. */
	bytes_take(&reader, 2 + reader.offset_size + 5);
	/* One more than the number of standard opcodes, and then a byte for each of them. */
	bytes_take(&reader, number_take(&reader, 1) - 1);
	list_take(&reader, sums);
	sums->count = 0;
	list_take(&reader, sums);
	if (!reader.at)
		sums->count = 0;
}
