/* What the words in an identifier suggest. Underscores, digits and capitals divide words. */
#pragma once

#include "common/base/util.h"

enum word_sense {
	WORD_GET = 1 << 0,  /* ref, retain, hold... */
	WORD_PUT = 1 << 1,  /* unref, release, put... */
	WORD_FREE = 1 << 2, /* free, destroy, delete... */
	WORD_INIT = 1 << 3,
	WORD_COUNTER = 1 << 4, /* atomic, refcount, kref...: it works on a count, not an object */
};

/* The senses of all of NAME's words together. */
unsigned words_senses(const char *name, size_t length);

/* The senses of its first and last words, where a function has its verb. */
unsigned words_outer_senses(const char *name);

/* How many words of A are in B too, but not in EXCEPT. Any of them may be NULL. */
unsigned words_shared(const char *a, const char *b, const char *except);

/* Whether the names have opposite verbs, as list_add and list_del have, or bind and unbind. */
bool words_undo(const char *doer, const char *undoer);
