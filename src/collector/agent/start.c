/*
 * Runs before every other constructor, libc's included: connects to refcnt-collect, has the loaded
 * modules patched, and takes the agent back out of the environment.
 */
#include <elf.h>

#include "collector/agent/modules.h"
#include "collector/preload.h"

/* Held while the channel is mapped, so that trampolines find room beside the libraries. */
enum {
	ROOM_BESIDE_LIBRARIES = 64 << 20
};

/* The last entry that begins with PREFIX, which is the one the loader used. */
static char **environment_find(char **environment, const char *prefix)
{
	char **found = NULL;

	for (; *environment; environment++)
		if (text_after(*environment, prefix))
			found = environment;
	return found;
}

/* Some runtimes find the auxiliary vector past the environment: the two spare words join it. */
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

static struct channel *channel_attach(const char *digits)
{
	long id = 0;

	while (*digits >= '0' && *digits <= '9')
		id = id * 10 + *digits++ - '0';

	long room =
		sys(mmap, 0, ROOM_BESIDE_LIBRARIES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct channel *channel = (void *)sys(shmat, id, 0, 0);

	sys(munmap, room, ROOM_BESIDE_LIBRARIES);
	if (sys_failed((long)channel))
		return NULL;
	if (channel->magic == CHANNEL_MAGIC && channel_is_attended(channel)) {
		sys(madvise, channel, channel_size(channel), MADV_DONTDUMP);
		return channel;
	}
	sys(shmdt, channel);
	return NULL;
}

__attribute__((constructor)) static void agent_start(int count, char **arguments,
						     char **environment)
{
	static _Alignas(PAGE) char process_page[PAGE];
	char **variable = environment_find(environment, CHANNEL_VARIABLE "=");

	/* A second copy, from a refcnt-collect that is itself being traced, finds no variable. */
	if (!variable)
		return;

	const Elf64_auxv_t *auxiliary = auxiliary_vector(arguments + count + 1);

	agent.channel = channel_attach(text_after(*variable, CHANNEL_VARIABLE "="));
	environment_restore(environment, variable);
	if (!agent.channel)
		return;
	agent.process = (struct process *)process_page;
	if (sys(madvise, process_page, PAGE, MADV_WIPEONFORK)) {
		agent.channel->untraced_processes++;
		return;
	}
	process_start(arguments);
	modules_start(auxiliary);
}
