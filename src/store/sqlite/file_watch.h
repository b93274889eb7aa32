/*
 * Notices when the store's file or its log is removed, replaced or overwritten. Writes would still
 * succeed, but the next start would not find them. For the writer thread, or before it starts and
 * after it ends.
 */
#pragma once

#include "store/sqlite/db.h"

struct file_watch {
    int file_fd; /* the caller's */
    int log_fd;  /* or -1 */
    int64_t size_bytes;
    uint32_t schema_cookie; /* in the file's header; most other stores have another */
    int64_t data_version;   /* it changes when another program commits through SQLite */
    bool is_overwritten;    /* so nothing that is read from it can be trusted */
    struct error loss;      /* ERROR_NONE until it is noticed, and then kept */
};

/* `db` is the writing connection, and has its log open. Call file_watch_end either way. */
bool file_watch_begin(struct file_watch *watch, struct db *db, int file_fd, struct error *error);
/* Call it after each checkpoint, which is the only time that the file should change. */
void file_watch_accept(struct file_watch *watch, struct db *db);
/*
 * False from the first loss on. At that moment it saves what it can, and takes its log away from
 * whatever file now has the store's name. Call it between transactions.
 */
bool file_watch_check(struct file_watch *watch, struct db *db);
void file_watch_end(struct file_watch *watch);
