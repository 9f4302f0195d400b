#include "analyzer/blame/words.h"

#include <ctype.h>

struct word {
	const char *text;
	size_t length;
};

static const struct {
	enum word_sense sense;
	const char *words;
} senses[] = {
	{ WORD_GET, "get ref reference retain hold acquire incref inc addref grab pin" },
	{ WORD_PUT,
	  "put zput unref unreference deref delref release decref xdecref dec drop unpin rele" },
	{ WORD_FREE, "free destroy delete finalize dispose dealloc" },
	{ WORD_INIT, "init initialize" },
	{ WORD_COUNTER, "atomic cmpxchg xadd refcount refcnt kref" },
};

/* Moves WORD on to the next one before END. */
static bool word_next(struct word *word, const char *end)
{
	const unsigned char *at = (const unsigned char *)word->text + word->length;
	const unsigned char *stop = (const unsigned char *)end;

	while (at < stop && !isalpha(*at))
		at++;
	word->text = (const char *)at;
	while (at < stop && isupper(*at))
		at++;
	/* The last capital of several begins the next word, as in GFile. */
	if (at < stop && islower(*at) && (const char *)at > word->text + 1)
		at--;
	while (at < stop && islower(*at))
		at++;
	word->length = (const char *)at - word->text;
	return word->length;
}

static bool has_word(const char *text, struct word wanted)
{
	const char *end = text ? text + strlen(text) : NULL;

	for (struct word word = { text, 0 }; text && word_next(&word, end);)
		if (word.length == wanted.length &&
		    !strncasecmp(word.text, wanted.text, word.length))
			return true;
	return false;
}

unsigned words_senses(const char *name, size_t length)
{
	unsigned found = 0;

	for (struct word word = { name, 0 }; word_next(&word, name + length);)
		for (size_t i = 0; i < ARRAY_SIZE(senses); i++)
			if (has_word(senses[i].words, word))
				found |= senses[i].sense;
	return found;
}

unsigned words_outer_senses(const char *name)
{
	const char *end = strchrnul(name, '<');
	struct word first = { name, 0 };

	word_next(&first, end);

	struct word last = first;

	for (struct word word = first; word_next(&word, end);)
		last = word;
	return words_senses(first.text, first.length) | words_senses(last.text, last.length);
}

unsigned words_shared(const char *a, const char *b, const char *except)
{
	unsigned count = 0;

	for (struct word word = { a, 0 }; a && word_next(&word, a + strlen(a));)
		count += word.length > 2 && has_word(b, word) && !has_word(except, word);
	return count;
}

bool words_undo(const char *doer, const char *undoer)
{
	static const char *const opposites[][2] = {
		{ "add insert append put register", "del delete remove erase drop" },
		{ "push enqueue queue submit post", "pop dequeue complete drain flush" },
		{ "open connect", "close disconnect" },
		{ "start begin enter", "stop end finish leave cancel" },
		{ "attach", "detach" },
		{ "enable", "disable" },
		{ "set", "clear reset" },
		{ "init setup", "fini exit deinit cleanup teardown" },
	};

	for (struct word word = { doer, 0 }; doer && word_next(&word, doer + strlen(doer));) {
		char negation[32];

		for (size_t i = 0; i < ARRAY_SIZE(opposites); i++)
			if (has_word(opposites[i][0], word) &&
			    words_shared(undoer, opposites[i][1], NULL))
				return true;
		snprintf(negation, sizeof(negation), "un%.*s", (int)word.length, word.text);
		if (has_word(undoer, (struct word){ negation, strlen(negation) }))
			return true;
	}
	return false;
}
