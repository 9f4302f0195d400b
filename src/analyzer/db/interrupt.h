/*
 * Long work: its progress on a terminal, and files that a failure or Ctrl-C must not leave behind.
 */
#pragma once

#include "common/base/util.h"

/* Makes a fatal signal erase the progress line and the drafts before it ends the program. */
void interrupt_setup(void);

/* Shows nothing unless standard error is a terminal and the work has lasted. TOTAL may be 0. */
void progress_show(const char *activity, uint64_t done, uint64_t total);
void progress_clear(void);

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

#define auto_draft __attribute__((cleanup(draft_discard)))
