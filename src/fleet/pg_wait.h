/* What pg.c and pg_connect.c share. */
#pragma once

#include "fleet/libpq.h"
#include "fleet/pg.h"

/* How often a wait calls the watcher. */
#define PG_WATCH_MS 100

/* Records a message of libpq's, on one line, unless there is an earlier error. */
void pg_fail_with_message(struct pg *pg, const char *message);
/* False, with an error in `pg`, if the watcher ends the wait. */
bool pg_may_wait(struct pg *pg);
