/* The end of a process: stops its threads' recording, and lets refcnt-collect see what is left. */
#pragma once

/* The host has called exit(), and its exit handlers have yet to run. */
void exit_begin(void);
/* The process is about to end with STATUS, and every destructor has run. */
void exit_report(int status);
/* If another thread is in exit_report, this one sleeps until the process ends. Else it returns. */
void exit_yield(void);
