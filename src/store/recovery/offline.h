/*
 * The files that verify, repair and compact work on: a store that is only read, and a new one that
 * gets its name once it is whole. One thread at a time may use each.
 */
#pragma once

#include "store/recovery.h"
#include "store/recovery/raw_file.h"

#include <limits.h>

enum old_file_use {
    OLD_FILE_ANY,     /* a daemon may have it open */
    OLD_FILE_AT_REST, /* no daemon may */
    OLD_FILE_ALONE,   /* nor may any of these tools */
};

/* Unless a daemon has it already, none can start on it until old_file_close. */
struct old_file {
    char path[PATH_MAX]; /* without links */
    int fd;
    bool is_live;
    uint64_t size_bytes; /* with its log */
    struct raw_file raw;
    struct db db; /* after old_file_connect */
};

/* Call old_file_close either way. */
bool old_file_open(struct old_file *source, const char *path, enum old_file_use use,
                   struct error *error);
/* Opens `db`, in a way that writes nothing, makes no file, and needs no room on the disk. */
bool old_file_connect(struct old_file *source, struct error *error);
void old_file_close(struct old_file *source);

/* Makes an empty file beside `out`, with the source's mode and, if it may, its owner. */
bool partial_create(char partial[PATH_MAX], const char *out, const struct old_file *source,
                    struct error *error);
/* Opens a new file for writing, with no journal: after a failure it is thrown away. */
bool partial_open(struct db *db, const char *partial, struct error *error);
/* Removes what is left of deleted runs, and the notes of damage, from such a file. */
bool partial_drop_deleted(struct db *db, bool *dropped, struct error *error);
/*
 * Fills in the counts and the size. A new file that is not sound is refused with ERROR_CORRUPT, and
 * its problems replace the report's.
 */
bool partial_verify(const char *partial, struct store_report *report, struct error *error);
/* Syncs it, and gives it the name `out`. */
bool partial_publish(const char *partial, const char *out, struct error *error);
/* With the journal that SQLite leaves when the disk fills. */
void partial_remove(const char *partial);
/*
 * Writes what `db` holds, less free pages, deleted runs and notes of damage, into the empty file
 * `partial`, and verifies that.
 */
bool partial_fill_compactly(const char *partial, struct db *db, struct store_report *report,
                            struct error *error);

/* Has the connection's statements end when the report's `should_stop` says so. */
void report_watch(const struct store_report *report, struct db *db);
/* Adds a problem. `run` may be NULL. */
void report_problem(struct store_report *report, const char *run, const char *format, ...)
    PRINTF_LIKE(3);
