/*
 * The inside of the store that store_open makes, for src/store alone. One writer thread has the
 * only connection that writes; other threads borrow readers, and hand it work through the mutex.
 */
#pragma once

#include "store/shipping.h"
#include "store/sqlite/db.h"
#include "store/sqlite/file_watch.h"
#include "store/sqlite/reserve.h"
#include "store/store.h"

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

/* Read-only connections. HTTP may take only some and metrics one more; ingest may take any. */
#define STORE_READERS 6
#define STORE_READERS_FOR_HTTP 4

struct store_journal {
    struct sqlite_store *store;
    LIST_ENTRY(store_journal) in_store;
    struct buf records;
    size_t batched_worlds;
    uint64_t attachment_bytes;    /* the writer sets it while it has a batch with this run */
    uint64_t missing_attachments; /* likewise */
    char id[RUN_ID_SIZE];
    struct error refusal; /* under the store's mutex */
};

/* A change or a backup, on the stack of the thread that waits for the writer to do it. */
struct store_request {
    STAILQ_ENTRY(store_request) in_queue;
    const struct run_change *change; /* or NULL for a backup */
    const struct run_row *run;       /* that it is for */
    struct backup *backup;
    bool done;
    bool ok;
    struct error *error;
};

struct reader {
    struct snapshot snapshot;
    struct sqlite_store *store;
    struct db db;
    int64_t began_ns; /* its snapshot */
};

struct sqlite_store {
    struct store interface;
    struct store_options options; /* without its strings */
    int lock_fd;
    bool keeps_room_to_start; /* once it is closed */
    struct reserve reserve;
    struct file_watch watch;
    struct db writer;
    struct reader readers[STORE_READERS];
    pthread_t thread;
    bool thread_started;
    atomic_bool log_is_overdue; /* a checkpoint that has been put off too long waits for readers */

    pthread_mutex_t mutex; /* guards all below, and is never held over I/O */
    pthread_cond_t work;   /* wakes the writer */
    pthread_cond_t change; /* wakes those who wait for a reader, a request or a journal */
    uint32_t busy_readers; /* a bit for each */
    LIST_HEAD(, store_journal) journals;
    const char *held_id; /* claims of this run wait; see store_hold_claims */
    struct store_batch *batch;
    STAILQ_HEAD(, store_request) requests;
    _Atomic bool refusing_requests;    /* these two may be read without the mutex */
    _Atomic bool has_refused_journals; /* or has had */
    bool is_backing_up;
    struct buf damage; /* of struct damage_row */
    bool has_unsaved_damage;
    int64_t epoch_to_leave;    /* or 0 */
    struct store_mark shipped; /* once `has_shipped` */
    bool has_shipped;
    bool is_shipping_behind;
    bool stopping;
    struct store_activity activity;
    /* Episodes that were counted and then taken back, and the counts as they were last given. */
    uint64_t reopened_episodes[STATUS_COUNT];
    uint64_t reported_episodes[STATUS_COUNT];
};

extern const struct store_ops sqlite_store_ops;

/* The whole of a store that store_open made. */
static inline struct sqlite_store *sqlite_store_of(struct store *store) {
    assert(store->ops == &sqlite_store_ops);
    return (struct sqlite_store *)store;
}

/* The connection, in its read transaction, behind one of that store's snapshots. */
static inline struct db *db_of(struct snapshot *snapshot) {
    return &((struct reader *)snapshot)->db;
}

/* Nothing more is stored from the run's journals. */
void store_refuse_journals(struct sqlite_store *store, const char *id, const struct error *reason);
/* Whether the run has a journal that is not refused. Hold the mutex. */
bool store_is_claimed(const struct sqlite_store *store, const char *id);
/* For the writer. False if the run is claimed; else new claims wait until store_allow_claims. */
bool store_hold_claims(struct sqlite_store *store, const char *id);
void store_allow_claims(struct sqlite_store *store);
/* For the writer. Whether a batch of at most STORE_SMALL_BATCH_BYTES has been submitted. */
bool store_has_small_batch(struct sqlite_store *store);
/* Passes a line to the daemon's log, if there is one. */
void store_warn(const struct store_options *options, const char *format, ...) PRINTF_LIKE(2);
