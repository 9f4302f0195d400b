/* Records where a fatal signal struck. */
#pragma once

/* Catches each fatal signal that the host has left at its default. */
void crash_watch(void);
/* Puts the default back, so that the host finds there what it would untraced. */
void crash_unwatch(int signal);
