/*
 * Adds the agent to an environment: for the command, and at every exec after it. The two entries
 * go last, where the loader prefers them and the agent takes them out again, so that a program sees
 * the environment it was given. The agent includes this file, so it needs no libc.
 */
#pragma once

#include "collector/protocol/channel.h"

#define PRELOAD_PREFIX "LD_PRELOAD="

/* What follows PREFIX in TEXT, or NULL if TEXT begins otherwise. */
static inline const char *text_after(const char *text, const char *prefix)
{
	for (; *prefix; text++, prefix++)
		if (*text != *prefix)
			return NULL;
	return text;
}

/* Copies as much as fits before END, terminates it, and returns the terminator's place. */
static inline char *text_append(char *at, const char *end, const char *text)
{
	while (*text && at < end - 1)
		*at++ = *text++;
	*at = '\0';
	return at;
}

/* Reads the digits at *TEXT, in lower case, and moves past them. */
static inline uint64_t number_parse(const char **text, unsigned base)
{
	for (uint64_t number = 0;; ++*text) {
		unsigned digit = **text >= 'a' ? **text - 'a' + 10 : **text - '0';

		if (digit >= base || (**text > '9' && **text < 'a'))
			return number;
		number = number * base + digit;
	}
}

/* Appends a comma and 16 hexadecimal digits. */
static inline char *number_append(char *at, uint64_t number)
{
	*at++ = ',';
	for (int shift = 60; shift >= 0; shift -= 4)
		*at++ = "0123456789abcdef"[number >> shift & 15];
	*at = '\0';
	return at;
}

/* Fills exec->environment. False if ENVIRONMENT is too large for that. */
static inline bool preload_add(struct exec_message *exec, const struct channel *channel,
			       const char *const *environment)
{
	const size_t room = sizeof(exec->environment) / sizeof(*exec->environment) - 3;
	const char *end = exec->preload + sizeof(exec->preload), *theirs = "";
	size_t count = 0;

	for (; environment && environment[count]; count++) {
		if (count == room)
			return false;
		exec->environment[count] = environment[count];
		theirs = text_after(environment[count], PRELOAD_PREFIX) ?: theirs;
	}

	/* A refcnt-collect that is itself being traced is starting its own command. */
	exec->environment[count] = NULL;
	if (count && text_after(environment[count - 1], CHANNEL_VARIABLE "="))
		return true;

	char *at = text_append(exec->preload, end, PRELOAD_PREFIX);

	at = text_append(at, end, *theirs ? theirs : exec->first_library);
	at = text_append(at, end, at[-1] == '=' ? "" : ":");
	at = text_append(at, end, channel->agent_path);
	exec->environment[count++] = exec->preload;
	exec->environment[count++] = *exec->variable ? exec->variable : channel->variable;
	exec->environment[count] = NULL;
	return at < end - 1;
}
