/*
 * An online copy of the store, made in steps between commits. It goes through the writing
 * connection, which keeps the copy up to date, so no reader holds the write-ahead log meanwhile.
 */
#pragma once

#include "store/db.h"

struct backup {
    struct db copy;
    sqlite3_backup *progress;
    int fd;
};

/* On failure there is nothing to end. */
bool backup_begin(struct backup *backup, struct db *source, struct error *error);
bool backup_step(struct backup *backup, int pages, bool *done, struct error *error);
/* Returns the copy's descriptor, which the caller closes, and its size. */
int backup_end(struct backup *backup, uint64_t *size);
