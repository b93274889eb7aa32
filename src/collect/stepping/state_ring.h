/* The states from which a world's latest steps were taken, to freeze it on and to replay. */
#pragma once

#include "base/buf.h"

struct history_entry {
    double t_s;
    double depth_m;
    double state[];
};

/* A ring with one slot to spare, in which the next entry is prepared. Starts as {0}. */
struct history {
    double *slots;
    size_t state_size;
    uint32_t slot_count;
    uint32_t next;
    uint32_t count;
};

/* The latest model that was attached, so that it is compressed only once. */
struct packed_model {
    struct buf bytes;
    uint64_t hash; /* of it unpacked */
};

bool history_init(struct history *history, size_t state_size, uint32_t capacity);
void history_free(struct history *history);

static inline size_t history_entry_bytes(size_t state_size) {
    return sizeof(struct history_entry) + state_size * sizeof(double);
}

static inline struct history_entry *history_slot(const struct history *history, uint32_t slot) {
    char *start = (char *)history->slots;
    return (struct history_entry *)(start + slot * history_entry_bytes(history->state_size));
}

static inline struct history_entry *history_next(const struct history *history) {
    return history_slot(history, history->next);
}

/* Makes the next entry the newest, dropping the oldest if need be. */
void history_push(struct history *history);
/* 0 is the newest, and `age` is less than the count. */
struct history_entry *history_back(const struct history *history, uint32_t age);
