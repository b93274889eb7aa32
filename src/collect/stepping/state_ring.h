/*
 * The states from which a world's latest steps were taken, to freeze it on and to replay. A ring
 * owns its entries, and a pointer to one goes stale at the next push. It is used from its
 * collector's thread.
 */
#pragma once

#include "base/buf.h"
#include "base/minmax.h"

/* This is also a step's layout in a replay's states, so it must not change. */
struct state_ring_entry {
    double t_s;
    double depth_m; /* of the step's deepest contact */
    double state[];
};

/* It has one slot to spare, in which the next entry is prepared. Starts as {0}. */
struct state_ring {
    double *slots;
    size_t state_size; /* in numbers */
    uint32_t slot_count;
    uint32_t next;
    uint32_t count;
};

/* For `capacity` entries, at least 1. False when out of memory. */
bool state_ring_init(struct state_ring *ring, size_t state_size, uint32_t capacity);
/* Leaves it as {0}. */
void state_ring_free(struct state_ring *ring);

/* With its state. */
static inline size_t state_ring_entry_bytes(size_t state_size) {
    return sizeof(struct state_ring_entry) + state_size * sizeof(double);
}

/* By its place in memory, not by age. */
static inline struct state_ring_entry *state_ring_slot(const struct state_ring *ring,
                                                       uint32_t slot) {
    char *start = (char *)ring->slots;
    return (struct state_ring_entry *)(start + slot * state_ring_entry_bytes(ring->state_size));
}

/* The spare entry, whose state is written before it is pushed. */
static inline struct state_ring_entry *state_ring_next(const struct state_ring *ring) {
    return state_ring_slot(ring, ring->next);
}

/* The slot that will be spare after a push. */
static inline uint32_t state_ring_after_next(const struct state_ring *ring) {
    return ring->next + 1 < ring->slot_count ? ring->next + 1 : 0;
}

/* Makes the spare entry the newest, dropping the oldest if the ring is full. */
static inline void state_ring_push(struct state_ring *ring, double t_s, double depth_m) {
    struct state_ring_entry *entry = state_ring_next(ring);
    entry->t_s = t_s;
    entry->depth_m = depth_m;
    ring->next = state_ring_after_next(ring);
    ring->count = smaller(ring->count + 1, ring->slot_count - 1);
}

/* 0 is the newest, and `age` is less than the count. */
struct state_ring_entry *state_ring_back(const struct state_ring *ring, uint32_t age);
