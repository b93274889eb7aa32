/*
 * A hash table from 64-bit keys to 32-bit values, usually indices into the caller's array. Keys are
 * removed only all at once. It has no lock, so a thread that changes it must have it to itself.
 */
#pragma once

#include "base/minmax.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What table_get returns for a key that is absent. */
#define TABLE_NONE UINT32_MAX

struct table_slot {
    uint64_t key;
    uint32_t value;
    uint32_t generation; /* in use only while equal to the table's */
};

/* Starts as {0}. */
struct table {
    struct table_slot *slots;
    uint32_t capacity; /* 0, or a power of two at least twice `count` */
    uint32_t count;
    uint32_t generation;
};

/* Leaves the table as {0}, ready for use again. */
void table_free(struct table *table);
/* Empties the table in constant time. */
void table_clear(struct table *table);
/* Makes room for `count` keys in all, so that putting them cannot fail. */
bool table_reserve(struct table *table, size_t count);
/* Adds or replaces. False, with the table unchanged, if memory is short. */
bool table_put(struct table *table, uint64_t key, uint32_t value);
/* The key's value, or TABLE_NONE. */
uint32_t table_get(const struct table *table, uint64_t key);
/* What it has allocated. */
size_t table_memory_bytes(const struct table *table);

/* One key for two indices, the same in either order: the lower one in the high half. */
static inline uint64_t unordered_key(uint32_t a, uint32_t b) {
    uint64_t forward = (uint64_t)a << 32 | b;
    uint64_t backward = (uint64_t)b << 32 | a;
    return smaller(forward, backward);
}

/* A well-mixed hash, the same on every host. Not cryptographic. */
uint64_t hash_bytes(const void *bytes, size_t size);
