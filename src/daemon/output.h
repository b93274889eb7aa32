/*
 * A connection's replies, in the order of their requests. A reply that promises durability is held
 * until its commit, and everything after it waits behind it.
 */
#pragma once

#include "base/buf.h"

/* Starts as {0}. Append replies to `bytes`. */
struct output {
    struct buf bytes;
    /* A run is in at most one commit under way and one to come. */
    struct {
        size_t from;
        uint64_t ticket;
    } holds[2];
    uint32_t hold_count;
};

/* What is appended from now on waits for `ticket`. Tickets never go down. */
void output_hold(struct output *output, uint64_t ticket);
/* Lets go what waits for this ticket or an earlier one. */
void output_release(struct output *output, uint64_t ticket);
/* Drops all that is held. */
void output_revoke(struct output *output);
/* How many bytes at the front may be sent. */
size_t output_ready(const struct output *output);
void output_sent(struct output *output, size_t size);
