/*
 * Taking the store's file: its lock, the checks that leave a wrong file untouched, and the settings
 * of its connections. Call these before other threads use the store.
 */
#pragma once

#include "store/sqlite_store.h"

/* In the header of every store's file: "SimH". */
#define STORE_APPLICATION_ID 0x53696d48
/* Large enough that a failed episode, with its failing frame, lies in one page. */
#define STORE_PAGE_BYTES 8192
/* At this length the write-ahead log is moved into the file, and used again from its start. */
#define STORE_WAL_BYTES (16 << 20)

/* In a file's header: two bytes that are 2 if it keeps a write-ahead log, and 1 if not. */
#define STORE_JOURNAL_KIND_AT 18

/*
 * Refuses a log that lies beside a file that keeps none, such as a backup or a repaired store.
 * SQLite would lay it over the file all the same.
 */
bool store_file_check_log(int fd, const char *path, struct error *error);
/*
 * Creates the file if need be, and returns a descriptor that holds its lock, or -1. Close that
 * after every connection: closing any descriptor of a file drops SQLite's locks on it.
 */
int store_file_lock(const char *path, struct error *error);
/* Checks the file, migrates it to the latest schema, and leaves `db` as the writing connection. */
bool store_file_open_writer(struct db *db, const char *path, const struct store_options *options,
                            struct error *error);
/* The writer must have opened the file first. */
bool store_file_open_reader(struct db *db, const char *path, const char *vfs, struct error *error);
/* Its size once the log has been moved into it. */
uint64_t store_file_bytes(struct db *db);
/* Pages in use, without those that are free for reuse. Any thread may ask its own connection. */
uint64_t store_file_used_bytes(struct db *db);
