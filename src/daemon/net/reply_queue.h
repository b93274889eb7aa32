/*
 * A connection's replies, in the order of their requests. A reply that promises durability is held
 * until its commit, and everything after it waits behind it. A ticket is the number of a commit.
 * This does no I/O and takes no lock: it belongs to its connection's thread.
 */
#pragma once

#include "base/buf.h"

/* Starts as {0}. Append replies to `bytes`. */
struct reply_queue {
    struct buf bytes;
    /* A run is in at most one commit under way and one to come. */
    struct {
        size_t from; /* an offset in `bytes` */
        uint64_t ticket;
    } holds[2];
    uint32_t hold_count;
};

/* What is appended from now on waits for `ticket`. Tickets never go down. */
void reply_queue_hold(struct reply_queue *queue, uint64_t ticket);
/* Lets go what waits for this ticket or an earlier one. */
void reply_queue_release(struct reply_queue *queue, uint64_t ticket);
/* Drops all that is held. */
void reply_queue_revoke(struct reply_queue *queue);
/* How many bytes at the front may be sent. */
size_t reply_queue_ready(const struct reply_queue *queue);
/* Drops that many of the ready bytes. */
void reply_queue_sent(struct reply_queue *queue, size_t size);
