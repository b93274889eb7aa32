/*
 * The room that keeps a full disk from being a dead end. It is allocated to the store's own files,
 * past their ends, so that no other program can take it:
 *
 * - the log has room for any step of a delete or of retention;
 * - the file has room for every page that is committed, so a checkpoint always empties the log;
 * - the file has a little more, which only deletes and retention may use.
 *
 * For the writer thread, or before it starts and after it ends.
 */
#pragma once

#include "store/sqlite/db.h"

struct reserve {
    int file_fd; /* these two are the caller's */
    int log_fd;
    uint64_t log_bytes;  /* what the log should have: less on a small volume */
    uint64_t held_bytes; /* the size up to which the file may grow, or 0 if that must be asked */
};

/* Takes the reserve, or as much of it as there is. */
void reserve_begin(struct reserve *reserve, int file_fd, int log_fd, uint64_t store_bytes);
/* Takes it again. Call it after each checkpoint, in which SQLite lets go of the file's part. */
void reserve_renew(struct reserve *reserve, uint64_t store_bytes);
/* Makes room for the store to grow to that size. False if the reserve would not be whole. */
bool reserve_grow(struct reserve *reserve, uint64_t store_bytes, struct error *error);

/* A stopped store has no log, so its file keeps the room that the next start needs. */
void reserve_keep_for_start(int file_fd);
/* Gives that room back, and says whether there was any. Only for a store that has no log. */
bool reserve_free_for_start(int file_fd);
