/*
 * The loader keeps a list of its modules for debuggers, and calls _dl_debug_state when that
 * changes. A hook on those calls brings the agent here. For dlopen("libfoo.so"):
 *
 *	1. The loader maps libfoo.so and makes the call. None of the library's code has run.
 *	2. The agent sends the whole list: each module's name, build-id and load bias.
 *	3. refcnt-collect plans libfoo.so, and answers with the plan's place in the channel.
 *	4. The agent patches it (patch.c), and lets the loader go on to its constructors.
 *
 * A module that is no longer in the list has been unloaded, and is dropped. Probes in other threads
 * read the table meanwhile without a lock, so entries never move, and `end` says which are valid.
 */
#include "collector/agent/modules.h"

#include <link.h>

#include "collector/agent/address_limit.h"
#include "collector/agent/crash.h"
#include "collector/agent/memory.h"
#include "collector/agent/patch.h"
#include "collector/agent/process.h"
#include "collector/agent/runtime.h"
#include "collector/agent/shadow.h"
#include "collector/agent/signal_mask.h"
#include "collector/protocol/preload.h"

/* From glibc 2.35, r_version 2 says that the next namespace follows. */
struct link_space {
	struct r_debug debug;
	struct link_space *next;
};

static struct module modules[MAX_MODULES];
static _Atomic uint32_t module_count;
static struct link_space *namespaces;
static const Elf64_Phdr *program_headers;
static size_t program_header_count;

const struct module *module_find(uint64_t address)
{
	for (uint32_t i = 0, count = module_count; i < count; i++)
		if (address < modules[i].end && address >= modules[i].start)
			return &modules[i];
	return NULL;
}

uint64_t module_origin(uint64_t pc)
{
	for (const struct module *module = modules; module < modules + module_count; module++) {
		uint64_t offset = pc - (uint64_t)module->trampolines;

		if (!module->end || !module->trampolines || offset >= module->plan->code.count)
			continue;

		const struct origin *origins = plan_items(module->plan, module->plan->origins);
		uint32_t vaddr = 0;

		for (uint32_t i = 0; i < module->plan->origins.count && origins[i].offset <= offset;
		     i++)
			vaddr = origins[i].vaddr;
		return vaddr ? module->bias + vaddr : 0;
	}
	return module_find(pc) == module_find((uint64_t)modules) ? 0 : pc;
}

bool module_is_constructor(const struct module *module, uint64_t pc)
{
	if (!module->plan)
		return false;

	const struct vaddr_range *ranges = plan_items(module->plan, module->plan->constructors);

	for (uint32_t i = 0; i < module->plan->constructors.count; i++)
		if (pc - module->bias - ranges[i].start < ranges[i].end - ranges[i].start)
			return true;
	return false;
}

/* objcopy can remove a note and leave its segment, which then lies in no mapping. */
static bool is_loaded(const Elf64_Phdr *headers, size_t count, const Elf64_Phdr *segment)
{
	for (const Elf64_Phdr *load = headers; load < headers + count; load++)
		if (load->p_type == PT_LOAD && load->p_flags & PF_R &&
		    segment->p_vaddr >= load->p_vaddr &&
		    segment->p_vaddr + segment->p_filesz <= load->p_vaddr + load->p_filesz)
			return true;
	return false;
}

static void build_id_read(const Elf64_Phdr *headers, size_t count, struct module_entry *entry)
{
	for (const Elf64_Phdr *header = headers; header < headers + count; header++) {
		const char *at = (const char *)(entry->bias + header->p_vaddr),
			   *end = at + header->p_filesz;

		if (header->p_type != PT_NOTE || !is_loaded(headers, count, header))
			continue;
		while (at + sizeof(Elf64_Nhdr) + 4 <= end) {
			const Elf64_Nhdr *note = (const Elf64_Nhdr *)at;
			const char *contents = at + sizeof(*note) + (note->n_namesz + 3ULL) / 4 * 4;

			at = contents + (note->n_descsz + 3ULL) / 4 * 4;
			if (note->n_type == NT_GNU_BUILD_ID && !memcmp(note + 1, "GNU", 4) &&
			    note->n_descsz <= BUILD_ID_MAX && at <= end) {
				entry->id.size = note->n_descsz;
				memcpy(entry->id.bytes, contents, note->n_descsz);
			}
		}
	}
}

static void entry_fill(struct module_entry *entry, const struct link_map *map)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)map->l_addr;

	*entry = (struct module_entry){ .bias = map->l_addr };
	if (map == namespaces->debug.r_map)
		build_id_read(program_headers, program_header_count, entry);
	else if (page_is_readable_now(map->l_addr) && !memcmp(header, ELFMAG, SELFMAG) &&
		 header->e_phoff + header->e_phnum * sizeof(Elf64_Phdr) <= PAGE)
		build_id_read((const Elf64_Phdr *)(map->l_addr + header->e_phoff), header->e_phnum,
			      entry);
}

static struct link_space *namespace_next(const struct link_space *space)
{
	return namespaces->debug.r_version >= 2 ? space->next : NULL;
}

/* The loader is listed in every namespace, so a module is known by its dynamic section. */
static struct module *module_findnew(const struct link_map *map)
{
	struct module *unused = NULL;

	for (struct module *module = modules; module < modules + module_count; module++) {
		if (module->dynamic == map->l_ld)
			return module;
		if (!module->dynamic && !unused)
			unused = module;
	}
	if (!unused && module_count < MAX_MODULES)
		unused = &modules[module_count++];
	if (unused)
		*unused = (struct module){ .dynamic = map->l_ld, .bias = map->l_addr };
	return unused;
}

static void module_drop(struct module *module)
{
	uint64_t end = atomic_exchange(&module->end, 0);

	if (agent.is_tracking && end)
		shadow_forget_pages(module->start, end - module->start);
	if (module->trampolines)
		memory_unmap(module->trampolines, module->plan->code.count);
	module->dynamic = NULL;
	agent.unloads++;
	agent.process->epoch++;
}

/* Lists the modules in the message and in LISTED, and drops those that are gone. */
static void modules_list(struct modules_message *message, struct module **listed)
{
	static const struct link_map *maps[MAX_MODULES];
	uint32_t count = 0;

	for (struct module *module = modules; module < modules + module_count; module++)
		module->is_present = false;
	for (struct link_space *at = namespaces; at; at = namespace_next(at)) {
		for (const struct link_map *map = at->debug.r_map; map; map = map->l_next) {
			struct module *module = module_findnew(map);

			if (!module) {
				agent.process->slot->lost_events++;
			} else if (!module->is_present) {
				module->is_present = true;
				listed[count] = module;
				maps[count++] = map;
			}
		}
	}
	for (struct module *module = modules; module < modules + module_count; module++)
		if (module->dynamic && !module->is_present)
			module_drop(module);

	char *path = (char *)&message->entries[count], *end = (char *)message + CHUNK_SIZE;

	message->count = count;
	for (uint32_t i = 0; i < count; i++) {
		entry_fill(&message->entries[i], maps[i]);
		message->entries[i].path_offset = path - (char *)message;
		path = text_append(path, end, maps[i]->l_name);
		path += path < end - 1;
	}
}

static void patch_failure_report(const struct module *module, enum patch_failure failure)
{
	int chunk = chunk_claim(agent.channel, MESSAGE_PATCH_FAILED, agent.serial);

	if (chunk < 0) {
		agent.process->slot->lost_events++;
		return;
	}
	*(struct patch_failed_message *)chunk_data(agent.channel, chunk) =
		(struct patch_failed_message){ module->id, failure };
	chunk_post(agent.channel, chunk);
}

static void answer_apply(const struct modules_message *message, struct module **listed,
			 uint32_t count)
{
	const char *channel = (const char *)agent.channel;

	if (message->is_tracking && !agent.is_tracking) {
		if (!shadow_start()) {
			agent.process->slot->lost_events++;
			return;
		}
		agent.is_tracking = true;
		crash_watch();
	}
	for (uint32_t i = 0; i < count; i++) {
		const struct module_entry *entry = &message->entries[i];
		struct module *module = listed[i];
		enum patch_failure failure;

		if (entry->unwind_offset)
			module->unwind = (const void *)(channel + entry->unwind_offset);
		if (module->end || !entry->module)
			continue;
		module->id = entry->module;
		module->start = module->bias + entry->extent.start;
		module->plan =
			entry->plan_offset ? (const void *)(channel + entry->plan_offset) : NULL;
		module->end = module->bias + entry->extent.end;
		if (!module->plan)
			continue;

		long size = (long)page_round(module->plan->code.count);

		address_limit_charge(size);
		failure = patch_apply(module);
		if (!module->trampolines)
			address_limit_charge(-size);
		if (failure)
			patch_failure_report(module, failure);
	}
}

/* The loader's lock, or there being one thread, keeps this from running twice at once. */
static void modules_exchange(void)
{
	static struct module *listed[MAX_MODULES];
	WITHOUT_SIGNALS;

	if (!process_join())
		return;

	int chunk = chunk_claim(agent.channel, MESSAGE_MODULES, agent.serial);

	if (chunk < 0) {
		agent.process->slot->lost_events++;
		process_stop();
		return;
	}

	struct modules_message *message = chunk_data(agent.channel, chunk);

	modules_list(message, listed);

	uint32_t count = message->count;

	if (chunk_ask(agent.channel, chunk))
		answer_apply(message, listed, count);
	else
		process_stop();
	channel_release(agent.channel, chunk);
}

void modules_sync(void)
{
	for (struct link_space *at = namespaces; at; at = namespace_next(at))
		if (at->debug.r_state != RT_CONSISTENT)
			return;
	modules_exchange();
}

/* The loader leaves the address of its list in the program's DT_DEBUG. */
static struct link_space *namespaces_find(void)
{
	const Elf64_Dyn *dynamic = _r_debug.r_map->l_ld;

	for (; dynamic->d_tag != DT_NULL; dynamic++)
		if (dynamic->d_tag == DT_DEBUG && dynamic->d_un.d_ptr)
			return (struct link_space *)dynamic->d_un.d_ptr;
	return (struct link_space *)&_r_debug;
}

void modules_start(const Elf64_auxv_t *auxiliary)
{
	for (; auxiliary->a_type != AT_NULL; auxiliary++) {
		if (auxiliary->a_type == AT_PHDR)
			program_headers = (const Elf64_Phdr *)auxiliary->a_un.a_val;
		else if (auxiliary->a_type == AT_PHNUM)
			program_header_count = auxiliary->a_un.a_val;
	}
	namespaces = namespaces_find();
	modules_exchange();
}
