/*
 * The messages that the daemon has not acknowledged, oldest first, in chunks that never move: the
 * sender writes from one without the lock while the simulator appends to it. Every call here needs
 * the run's lock, and while a sender runs, only it may call those that free chunks.
 */
#pragma once

#include "base/buf.h"

enum chunk_kind {
    CHUNK_BATCH,    /* copies of small messages; only these count as buffered */
    CHUNK_BORROWED, /* bytes that stay where they are, until they are durable */
};

/* Each of its messages moves seq by its wire_binary_steps. */
struct chunk {
    struct chunk *next;
    enum chunk_kind kind;
    uint64_t seq_before; /* it holds the messages after this one */
    uint64_t seq_after;  /* up to and including this one */
    size_t size;
    size_t capacity;
    const uint8_t *bytes; /* `room`, unless they are borrowed */
    uint8_t room[];
};

struct outbox {
    struct chunk *head;
    struct chunk *tail;
    struct chunk *unsent; /* where sending goes on; NULL only if there is no chunk */
    size_t unsent_offset;
    uint32_t stored_steps; /* of the first unsent message, which the daemon has already */
    size_t batch_bytes;    /* the capacity of a CHUNK_BATCH */
    size_t buffered_bytes; /* in all of those together */
    struct chunk *spares;  /* freed batches, kept for reuse */
    size_t spare_count;
};

/* Whole messages that are ready to be written. */
struct outbox_span {
    const uint8_t *bytes;
    size_t size;
    uint64_t seq_after;
    uint32_t stored_steps; /* as in the outbox */
};

/* `limit_bytes` only sizes the batches; it is for the caller to keep to it. */
void outbox_init(struct outbox *outbox, size_t limit_bytes);
/* Frees everything; the outbox can still be used. */
void outbox_clear(struct outbox *outbox);
/* Adds whole messages that take seq from one number to the other. False if memory is short. */
bool outbox_add(struct outbox *outbox, enum chunk_kind kind, const uint8_t *bytes, size_t size,
                uint64_t seq_before, uint64_t seq_after);
/* The size is 0 if all was sent. The bytes stay valid until they are marked as sent. */
struct outbox_span outbox_next(struct outbox *outbox);
/* `size` is that of the span from outbox_next. */
void outbox_mark_sent(struct outbox *outbox, size_t size);
/* Frees what is both sent and durable. */
void outbox_release(struct outbox *outbox, uint64_t durable_seq);
/* For a new connection: everything after `durable_seq` is unsent again. */
void outbox_rewind(struct outbox *outbox, uint64_t durable_seq);
