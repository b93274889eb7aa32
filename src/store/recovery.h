/*
 * Checking, repairing and compacting a store's file from outside the daemon.
 * docs/operating/recovery.md is the operator's side of it. Any thread may call these, but not on a
 * file that the same process has open as a store. Each takes time in proportion to the file's size.
 */
#pragma once

#include "store/reader.h"

/* One thing that is wrong with a file, or that a repair could not save. */
struct store_problem {
    char run[RUN_ID_SIZE]; /* "" if it is not known to be one run's */
    char what[200];
};

/* Starts as {0}. The caller frees `problems`, even after a failure. */
struct store_report {
    struct buf problems; /* of struct store_problem */
    uint64_t runs;       /* in the file that was written, or else in the one that was checked */
    uint64_t episodes;
    uint64_t size_before_bytes; /* with its write-ahead log */
    uint64_t size_bytes;
    /* The caller may set these. It is asked now and then, and ends the work by returning 1. */
    int (*should_stop)(void *context);
    void *context;
    const char *stage; /* what a repair or a compaction is doing, for `should_stop` to show */
};

/*
 * Reads all of a store of any release so far, in use or not, and changes nothing. Damage is a
 * problem in the report. False means that the file could not be checked, or is no store.
 */
bool store_verify(const char *path, struct store_report *report, struct error *error);

/*
 * In these two, `out` appears only once it is whole and has been verified, and replaces any file of
 * that name. A store that a daemon has open is refused with ERROR_IN_USE.
 */

/* Writes all that can be read as a store of the latest schema. The problems are what was lost. */
bool store_repair(const char *path, const char *out, struct store_report *report,
                  struct error *error);
/* Leaves out free pages and deleted runs. With a NULL `out`, the result replaces the store. */
bool store_compact(const char *path, const char *out, struct store_report *report,
                   struct error *error);
