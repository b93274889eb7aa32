/*
 * A copy of the store, made on the writer thread in steps between commits. It goes through the
 * writing connection, which keeps the copy up to date, so no reader holds the write-ahead log
 * meanwhile.
 */
#pragma once

#include "store/sqlite/db.h"

struct backup {
    struct db copy;
    sqlite3_backup *progress;
    int fd;
};

/* Refuses with ERROR_NO_SPACE if the disk lacks room. After a failure there is nothing to end. */
bool backup_begin(struct backup *backup, struct db *source, struct error *error);
/* Copies up to `pages` more, and sets *done once the copy is whole. */
bool backup_step(struct backup *backup, int pages, bool *done, struct error *error);
/* Returns the copy's descriptor, which the caller closes, and its size. */
int backup_end(struct backup *backup, uint64_t *size);
