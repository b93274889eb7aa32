/* The table `groups`, as the writer changes it. */
#pragma once

#include "store/sqlite/db.h"

/* Puts a new run into the group of that launch, name and owner, or a new one. Each may be NULL. */
void group_join(struct db *db, int64_t run, const char *launch, const char *name,
                const char *owner);
/* Takes a run out of its group, and removes the group if that was its last. */
void group_leave(struct db *db, int64_t run);
