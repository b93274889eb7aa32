/* What the store's threads share. */
#pragma once

#include "store/db.h"
#include "store/query.h"

#include <pthread.h>

#define STORE_READERS 6
#define RUN_ID_SIZE 129

struct store_journal {
    struct store *store;
    struct store_journal *next;
    struct store_journal *previous;
    struct buf records;
    char id[RUN_ID_SIZE];
};

/* Work for the writer, on the stack of the thread that waits for it. */
struct store_request {
    struct store_request *next;
    const char *delete_id; /* or NULL for a backup */
    int backup_fd;
    uint64_t backup_size;
    bool done;
    bool ok;
    struct error *error;
};

struct store {
    struct store_options options; /* without its strings */
    int lock_fd;
    struct db writer;
    struct db readers[STORE_READERS];
    pthread_t thread;
    bool thread_started;

    pthread_mutex_t mutex; /* guards all below, and is never held over I/O */
    pthread_cond_t work;   /* wakes the writer */
    pthread_cond_t change; /* wakes those who wait for a reader, a request or a journal */
    uint32_t busy_readers; /* a bit for each */
    struct store_journal *journals;
    const char *deleting_id;
    struct store_batch *batch;
    struct store_request *requests;
    bool refusing_requests;
    bool stopping;
    struct store_activity activity;
};

/* Ingest may take readers that are kept from HTTP, so that slow queries never hold up an open. */
enum reader_for {
    READER_FOR_HTTP,
    READER_FOR_INGEST,
};

/* A read transaction. */
struct db *store_begin_read(struct store *store, enum reader_for purpose);
bool store_end_read(struct store *store, struct db *db, struct error *error);

/* These need the mutex. The wait returns false at the deadline, on the monotonic clock. */
bool store_is_claimed(const struct store *store, const char *id);
bool store_wait_until(struct store *store, pthread_cond_t *condition, int64_t deadline_ns);

void *store_writer_main(void *store);
/* Waits until the writer has done it. */
bool store_request(struct store *store, struct store_request *request);
