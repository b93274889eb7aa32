/* The table `groups`, as the writer changes it. */
#pragma once

#include "store/sqlite/db.h"

/* Puts a new run into the group of that launch and name, or a new one. Either may be NULL. */
void group_join(struct db *db, int64_t run, const char *launch, const char *name);
/* Takes a run out of its group, and removes the group if that was its last. */
void group_leave(struct db *db, int64_t run);
