/* Output files that a failure or Ctrl-C must not leave half written. */
#pragma once

#include "common/base/util.h"

/* A file that is written under another name and appears whole, or not at all. */
struct draft {
	char *path; /* where to write; NULL once it is committed or discarded */
	char *target;
};

/* Creates an empty file beside TARGET. Fails with errno set, and without a message. */
int draft_create(struct draft *draft, const char *target);
/* Renames it to its target. Fails with errno set, and without a message. */
int draft_commit(struct draft *draft, mode_t mode);
/* The mode of the file that a report replaces, or else what the umask allows. */
mode_t mode_for_report(const char *target);
/* A database holds command lines, and those can hold passwords. */
#define MODE_FOR_DATABASE 0600
/* Accepts a zeroed or committed draft. */
void draft_discard(struct draft *draft);

/* Removes the file of every draft. Safe in a signal handler. */
void drafts_unlink(void);

#define auto_draft __attribute__((cleanup(draft_discard)))
