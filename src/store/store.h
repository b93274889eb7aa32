/*
 * The store, as the daemon writes to it; reader.h is how it is read. Each connected run has a
 * journal, which the loop thread fills without any SQL. A batch takes what the journals hold, and
 * the one writer thread commits it in one transaction. docs/storage.md describes the file.
 *
 * Call these from the loop thread, unless a comment says otherwise.
 */
#pragma once

#include "store/reader.h"

/* A batch up to this size need not wait for the upkeep that a larger one has made due. */
#define STORE_SMALL_BATCH_BYTES (64U << 10)

struct store_batch;
struct store_journal;

struct store_options {
    const char *path;
    const char *vfs;        /* NULL for SQLite's own */
    uint64_t keep_episodes; /* past these counts, a kind of episode is sampled; 0 is off */
    uint64_t keep_failures;
    bool thin_old_failures;    /* those that 0.1.0 stored may be sampled too */
    uint64_t max_bytes;        /* past this, the run that holds the most is thinned; 0 is off */
    int64_t max_age_s;         /* past this, any episode or unconnected run goes; 0 is off */
    uint64_t attachment_bytes; /* for each run */
    bool ships;                /* a shipper will read it: see shipping.h */
    void *context;
    /* On the writer thread, once for each store_submit. `error` is NULL if the batch is durable. */
    void (*committed)(void *context, struct store_batch *batch, const struct error *error);
    /* On the writer thread, once the upkeep after a batch that is not small is done. Or NULL. */
    void (*caught_up)(void *context);
    /* A line for the log, from store_open or the writer thread. May be NULL. */
    void (*warn)(void *context, const char *message);
};

/*
 * Creates or migrates the file, marks runs that a crash left live as disconnected, and starts the
 * writer. Refuses untouched a file that is ERROR_IN_USE, ERROR_NEWER_SCHEMA, ERROR_FOREIGN_FILE or
 * ERROR_CORRUPT. Migrating takes time in proportion to the size of the file.
 */
struct store *store_open(const struct store_options *options, struct error *error);
/* Commits a batch that was submitted, then stops. No other thread may still use the store. */
void store_close(struct store *store);

struct store_tag {
    const char *key;
    const char *value;
};

/* `owner`, `name`, `engine`, `stream` and `launch` may be NULL. */
struct store_opening {
    const char *owner; /* the name of the sender's token */
    const char *name;
    const char *engine;
    const char *stream;
    const char *launch; /* never "" */
    const struct store_tag *tags;
    size_t tag_count;
    int64_t at_us;
};

/* What store_claim found. The caller frees `judge` and `stream`. */
struct store_claim {
    struct store_journal *journal;
    bool exists;
    bool may_go_on; /* unless its own sender closed it */
    int64_t key;
    enum run_state state;
    uint64_t seq;
    char owner[ACTOR_SIZE]; /* or "" */
    char *stream;           /* or NULL */
    struct judge *judge; /* as of `seq`, if `effects` were given; no worlds unless it may go on */
};

/*
 * Blocks, so call it from a worker. Makes the journal for the run `id`, which cannot be deleted
 * while that lives, and reads the run if it exists. `effects` is NULL if no judge is wanted. No
 * batch that holds the run may be waiting.
 */
bool store_claim(struct store *store, const char *id, const struct judge_effects *effects,
                 struct store_claim *out, struct error *error);
/*
 * Blocks. If the claimed run was closed in its sender's place, this takes the episodes that were
 * ended then back out of history. Call it before the run's first batch.
 */
bool store_reopen(const struct store_claim *claim, struct error *error);
/* Free it only once its last batch is durable. NULL is allowed. */
void store_journal_free(struct store_journal *journal);

/*
 * Filling a journal. Everything is copied, and a lack of memory shows at store_batch_add. A run
 * that does not exist yet starts with this.
 */
void store_journal_open(struct store_journal *journal, const struct store_opening *opening,
                        const struct judge *judge);
/* From the judge's effects: the world's episode has seen the flag for the first time. */
void store_journal_flag(struct store_journal *journal, const struct world *world, enum flag flag,
                        int64_t at_us);
/* From the judge's effects: the world's episode is ending. */
void store_journal_episode(struct store_journal *journal, const struct world *world,
                           enum ended_by ended_by, int64_t at_us);

/* One that the run has, or has no room for, is left out when it is committed. */
void store_journal_finding(struct store_journal *journal, const struct finding *finding);

/* Some bytes of an attachment, as the wire carries them. */
struct store_piece {
    uint32_t world;
    uint64_t episode;
    const char *name;
    uint64_t hash;
    uint64_t total_size;
    uint64_t offset;
    const uint8_t *bytes;
    size_t size;
};

/* A piece that is out of order or over quota is no error: the incident says so. */
void store_journal_piece(struct store_journal *journal, const struct store_piece *piece);
/* How much of its quota the run has used. Ask only when its batch has just become durable. */
uint64_t store_journal_attachment_bytes(const struct store_journal *journal);
/* How often its sender has named content that is no longer stored. Ask at the same time. */
uint64_t store_journal_missing_attachments(const struct store_journal *journal);
/*
 * Whether the run has been set aside as damaged, or deleted. Its records are then dropped from any
 * batch, so ask this before acknowledging one. `reason` is for its sender.
 */
bool store_journal_is_refused(const struct store_journal *journal, struct error *reason);
/* How many worlds the run had in its latest batch. */
size_t store_journal_batched_worlds(const struct store_journal *journal);
/* What waits for the next batch. */
size_t store_journal_bytes(const struct store_journal *journal);

struct store_progress {
    enum run_state state; /* a change logs run_opened, run_disconnected or run_closed */
    uint64_t seq;
    int64_t active_us;   /* wall time of the sender's latest message */
    char by[ACTOR_SIZE]; /* who last opened or closed it, or "" */
};

/* An empty batch, or NULL without memory. */
struct store_batch *store_batch_new(void);
/* Not while the writer has it. NULL is allowed. */
void store_batch_free(struct store_batch *batch);
/* Empties it for use again. Not while the writer has it. */
void store_batch_clear(struct store_batch *batch);
/* What has been added to it, without lent worlds. */
size_t store_batch_bytes(const struct store_batch *batch);
/*
 * Moves the journal's contents and the judge's changes into the batch, as of `progress->seq`. Call
 * judge_close first for a closed run. False (ERROR_NO_MEMORY) means that something was lost: the
 * batch is as it was, and the run must fall back to what is durable. For that, add it again with a
 * NULL `judge`, which drops the journal's contents and records only `progress->state`.
 */
bool store_batch_add(struct store_batch *batch, struct store_journal *journal, struct judge *judge,
                     const struct store_progress *progress, struct error *error);
/* The same without a copy of the worlds: `judge` must not change until the batch is durable. */
bool store_batch_lend(struct store_batch *batch, struct store_journal *journal, struct judge *judge,
                      const struct store_progress *progress, struct error *error);
/*
 * Hands the batch to the writer until `committed` is called; one batch at a time. One that failed
 * left nothing behind: submit it again after a pause, with or without more added to it.
 */
void store_submit(struct store *store, struct store_batch *batch);
