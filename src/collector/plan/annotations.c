/*
 * Each macro of refcnt.h leaves a no-op in the code and an ELF note that says what it stands for.
 */
#include "collector/plan/annotations.h"

#include <gelf.h>

#define REFCNT_DISABLE
#include "collector/refcnt.h"

/* What follows the no-op's address in a note. The type's name follows this. */
enum {
	NOTE_KIND_AT = 8,
	NOTE_NAME_AT = 9,
};

static uint16_t annotated_type(struct planner *planner, const char *name)
{
	name += strncmp(name, "struct ", 7) ? 0 : 7;
	if (!planner_wants(planner, name))
		return 0;
	vec_for_each(type, &planner->plan->types)
		if (!strcmp(type->name, name))
			return type - planner->plan->types.items + 1;
	return planner_add_type(planner,
				(struct plan_type){ xstrdup(name),
						    xstrdup("annotated with refcnt.h"),
						    xstrdup(""),
						    { .immortal_min = 1, .flags = TYPE_ANNOTATED },
						    .section = -1 });
}

static void annotation_plan(struct planner *planner, uint64_t vaddr, unsigned kind,
			    const char *name)
{
	static const uint8_t kinds[] = {
		[REFCNT_NOTE_NEW] = PROBE_NEW,	   [REFCNT_NOTE_GET] = PROBE_GET,
		[REFCNT_NOTE_PUT] = PROBE_PUT,	   [REFCNT_NOTE_FREE] = PROBE_FREE,
		[REFCNT_NOTE_GET_FOR] = PROBE_GET, [REFCNT_NOTE_PUT_FOR] = PROBE_PUT,
		[REFCNT_NOTE_KEEP] = PROBE_KEEP,   [REFCNT_NOTE_CHECKPOINT] = PROBE_CHECKPOINT,
	};
	bool has_holder = kind == REFCNT_NOTE_GET_FOR || kind == REFCNT_NOTE_PUT_FOR;
	struct probe probe = { .subject.base = REG_NOTE_OBJECT,
			       .value.base = has_holder ? REG_NOTE_HOLDER : BASE_NONE };

	/* The notes of functions that the linker discarded point nowhere. */
	if (!kind || kind >= ARRAY_SIZE(kinds) || !code_function_find(&planner->code, vaddr))
		return;
	probe.kind = kinds[kind];
	probe.type = *name ? annotated_type(planner, name) : 0;
	if (probe.type || !*name)
		probe_instruction(planner, vaddr, WHEN_BEFORE, probe);
}

static void notes_plan(struct planner *planner, Elf_Data *data)
{
	size_t owner_at, contents_at;
	GElf_Nhdr note;

	for (size_t at = 0;
	     data && (at = gelf_getnote(data, at, &note, &owner_at, &contents_at));) {
		const char *contents = (const char *)data->d_buf + contents_at;
		uint64_t vaddr;

		if (note.n_namesz != sizeof(REFCNT_NOTE_OWNER) ||
		    note.n_type != REFCNT_NOTE_VERSION ||
		    memcmp((const char *)data->d_buf + owner_at, REFCNT_NOTE_OWNER,
			   note.n_namesz) != 0 ||
		    note.n_descsz <= NOTE_NAME_AT || contents[note.n_descsz - 1])
			continue;
		memcpy(&vaddr, contents, sizeof(vaddr));
		annotation_plan(planner, vaddr, (uint8_t)contents[NOTE_KIND_AT],
				contents + NOTE_NAME_AT);
	}
}

void annotations_plan(struct planner *planner)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     (section = elf_nextscn(binary_elf(planner->code.binary), section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE)
			notes_plan(planner, elf_getdata(section, NULL));
}
