/*
 * Runs before every other constructor, libc's included: connects to refcnt-collect, has the loaded
 * modules patched, and takes the agent back out of the environment.
 *
 * The loader runs only one library's constructors first, that of the last one linked with
 * -z initfirst. If the program has such a library, the agent starts earlier still: while the loader
 * relocates it, from the resolver of an indirect function.
 */
#include <link.h>

#include "collector/agent/address_limit.h"
#include "collector/agent/memory.h"
#include "collector/agent/modules.h"
#include "collector/agent/process.h"
#include "collector/protocol/preload.h"

/* Held while the channel is mapped, so that trampolines find room beside the libraries. */
enum {
	ROOM_BESIDE_LIBRARIES = 64 << 20
};

/* The bounds of the agent's image; and argc on the first stack, which argv and envp follow. */
// NOLINTBEGIN(bugprone-reserved-identifier)
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));
extern long *__libc_stack_end;
// NOLINTEND(bugprone-reserved-identifier)

/* The last entry that begins with PREFIX, which is the one the loader used. */
static char **environment_find(char **environment, const char *prefix)
{
	char **found = NULL;

	for (; *environment; environment++)
		if (text_after(*environment, prefix))
			found = environment;
	return found;
}

/*
 * Removes the agent's two entries from the end of the environment. Some runtimes look for the
 * auxiliary vector just past its NULL, so the two spare words become an AT_IGNORE entry of that.
 */
static void environment_restore(char **environment, char **variable)
{
	if (variable == environment || variable[1] || !text_after(variable[-1], PRELOAD_PREFIX))
		return;
	variable[-1] = NULL;
	variable[0] = (char *)AT_IGNORE;
}

static const Elf64_auxv_t *auxiliary_vector(char **environment)
{
	while (*environment)
		environment++;
	while (!*environment)
		environment++;
	return (const Elf64_auxv_t *)environment;
}

/* VALUE is the segment's id, which the host's soft and hard RLIMIT_AS may follow after commas. */
static struct channel *channel_attach(const char *value)
{
	uint64_t id = number_parse(&value, 10);
	struct rlimit limit;
	bool has_limit = *value == ',';

	for (int i = 0; has_limit && i < 2; i++) {
		value += *value == ',';
		*(i ? &limit.rlim_max : &limit.rlim_cur) = number_parse(&value, 16);
	}
	address_limit_start(has_limit ? &limit : NULL);

	long room =
		sys(mmap, 0, ROOM_BESIDE_LIBRARIES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct channel *channel = (void *)sys(shmat, id, 0, 0);

	sys(munmap, room, ROOM_BESIDE_LIBRARIES);
	if (sys_failed((long)channel))
		return NULL;
	if (channel->magic == CHANNEL_MAGIC && channel_has_listener(channel)) {
		sys(madvise, channel, channel_size(channel), MADV_DONTDUMP);
		return channel;
	}
	sys(shmdt, channel);
	return NULL;
}

/* Returns whether this call was the one that started the agent. */
static bool agent_start(char **arguments, char **environment)
{
	static _Alignas(PAGE) char process_page[PAGE];
	char **variable = environment_find(environment, CHANNEL_VARIABLE "=");

	/* A second copy, from a refcnt-collect that is itself being traced, finds no variable. */
	if (!variable || agent.process)
		return false;

	const Elf64_auxv_t *auxiliary = auxiliary_vector(environment);

	agent.process = (struct process *)process_page;
	agent.channel = channel_attach(text_after(*variable, CHANNEL_VARIABLE "="));
	environment_restore(environment, variable);
	if (!agent.channel) {
		address_limit_leave();
		return false;
	}
	agent.wipes_by_hand = sys(madvise, process_page, PAGE, MADV_WIPEONFORK);
	address_limit_charge((long)(channel_size(agent.channel) + page_round(_end - __ehdr_start)));
	process_start(arguments);
	modules_start(auxiliary);
	return true;
}

/* Whether a library that was loaded after the agent asks to be initialized first. */
static bool is_other_init_first(void)
{
	bool is_later = false;

	for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next) {
		bool is_first = false;

		for (const Elf64_Dyn *entry = map->l_ld; is_later && entry && entry->d_tag; entry++)
			is_first |=
				entry->d_tag == DT_FLAGS_1 && entry->d_un.d_val & DF_1_INITFIRST;
		if (is_first)
			return true;
		is_later |= map->l_ld == _DYNAMIC;
	}
	return false;
}

static void do_nothing(void)
{
}

static __attribute__((used)) void (*relocation_start(void))(void)
{
	long *count = __libc_stack_end;

	/* It is still 0 if the program has a copy relocation for it, since that comes last. */
	if (count && is_other_init_first())
		agent_start((char **)count + 1, (char **)count + *count + 2);
	return do_nothing;
}

static void relocation_hook(void) __attribute__((ifunc("relocation_start")));

__attribute__((constructor)) static void constructor_start(int count, char **arguments,
							   char **environment)
{
	(void)count;
	relocation_hook();
	if (agent_start(arguments, environment) && is_other_init_first())
		agent.channel->late_processes++;
}
