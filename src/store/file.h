/* Taking the store's file: the lock, the checks that leave a wrong file untouched, and migrations.
 */
#pragma once

#include "store/db.h"

#define STORE_PAGE_BYTES 8192
/* The write-ahead log is checkpointed and used again from its start at this length. */
#define STORE_WAL_BYTES (16 << 20)

/* Generated from migrations/. The schema's version is the number of them applied. */
extern const char *const migrations[];
extern const int migration_count;

/*
 * Creates the file if need be, and returns a descriptor that holds its lock, or -1. Close that
 * after every connection: closing any descriptor of a file drops SQLite's locks on it.
 */
int store_file_lock(const char *path, struct error *error);
/* Opens the writing connection, with the schema at its latest version. */
bool store_file_open_writer(struct db *db, const char *path, const char *vfs, struct error *error);
bool store_file_open_reader(struct db *db, const char *path, const char *vfs, struct error *error);
/* Applies those of `steps` that the file lacks: all of them, or none. */
bool store_file_migrate(struct db *db, const char *const *steps, int count, struct error *error);
/* Pages in use, without those that are free for reuse. */
uint64_t store_file_used_bytes(struct db *db);
