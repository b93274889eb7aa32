/*
 * A backup, in two stages. The writer thread copies the store's pages, in steps between commits. It
 * goes through the writing connection, which keeps the copy up to date, so no reader holds the
 * write-ahead log meanwhile. The thread that asked then compacts that copy, and verifies the
 * result.
 */
#pragma once

#include "store/sqlite_store.h"

#include <limits.h>

/* Starts as {0}. Only one may exist at a time for a store. */
struct backup {
    char folder[PATH_MAX]; /* for its files, or "" */
    struct db copy;
    sqlite3_backup *progress;
};

/* These three are for the writer. This one refuses with ERROR_NO_SPACE if the disk lacks room. */
bool backup_begin(struct backup *backup, struct db *source, struct error *error);
/* Copies up to `pages` more, and sets *done once the copy is whole. */
bool backup_step(struct backup *backup, int pages, bool *done, struct error *error);
/* Call it after a backup_begin that succeeded, whether or not the copy is whole. */
void backup_end(struct backup *backup);

/*
 * The second stage. Returns a descriptor for the caller to close, or -1. Damage is ERROR_CORRUPT,
 * and is noted in the store.
 */
int backup_finish(struct backup *backup, struct sqlite_store *store, uint64_t *size,
                  struct error *error);
/* Removes its files, at any stage. */
void backup_free(struct backup *backup);
/* Removes the files of one that a crash cut short. */
void backup_remove_leftovers(const char *store_path);
