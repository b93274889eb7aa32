/*
 * Ctrl-C and SIGTERM, for the commands that have something to finish or to remove first. Any thread
 * may ask whether one is pending; the rest is for the main thread.
 */
#pragma once

#include <stdbool.h>

/* From here on the first such signal is only noted. A repeat ends the program at once. */
void interrupt_defer(void);
/* Whether one has been noted, so that the work should stop. */
bool interrupt_pending(void);
/* Ends the program by the noted signal, if any, so that a calling script stops too. */
void interrupt_deliver(void);
