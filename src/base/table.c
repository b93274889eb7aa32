#include "base/table.h"

#include "base/buf.h"

#include <assert.h>
#include <stdlib.h>

static uint64_t mix(uint64_t x) {
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93U;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93U;
    return x ^ x >> 32;
}

/* The key's slot, or the free one where it belongs. The table is never more than half full. */
static struct table_slot *find(const struct table *table, uint64_t key) {
    for (uint64_t at = mix(key);; at++) {
        struct table_slot *slot = &table->slots[at & (table->capacity - 1)];
        if (slot->generation != table->generation || slot->key == key) {
            return slot;
        }
    }
}

void table_free(struct table *table) {
    free(table->slots);
    *table = (struct table){0};
}

void table_clear(struct table *table) {
    if (table->count == 0) {
        return;
    }
    table->count = 0;
    if (++table->generation == 0) {
        /* The counter has wrapped round, so old slots could seem to be in use again. */
        memset(table->slots, 0, table->capacity * sizeof *table->slots);
        table->generation = 1;
    }
}

bool table_reserve(struct table *table, size_t count) {
    if (count <= table->capacity / 2) {
        return true;
    }
    if (count > UINT32_MAX / 4) {
        return false;
    }
    struct table grown = {.capacity = 16, .count = table->count, .generation = 1};
    while (grown.capacity / 2 < count) {
        grown.capacity *= 2;
    }
    assert(table->count <= table->capacity / 2);
    grown.slots = calloc(grown.capacity, sizeof *grown.slots);
    if (!grown.slots) {
        return false;
    }
    for (uint32_t i = 0; i < table->capacity; i++) {
        const struct table_slot *old = &table->slots[i];
        if (old->generation == table->generation) {
            *find(&grown, old->key) = (struct table_slot){old->key, old->value, grown.generation};
        }
    }
    free(table->slots);
    *table = grown;
    return true;
}

bool table_put(struct table *table, uint64_t key, uint32_t value) {
    if (!table_reserve(table, (size_t)table->count + 1)) {
        return false;
    }
    struct table_slot *slot = find(table, key);
    table->count += slot->generation != table->generation;
    *slot = (struct table_slot){key, value, table->generation};
    return true;
}

uint32_t table_get(const struct table *table, uint64_t key) {
    if (table->count == 0) {
        return TABLE_NONE;
    }
    const struct table_slot *slot = find(table, key);
    return slot->generation == table->generation ? slot->value : TABLE_NONE;
}

size_t table_memory_bytes(const struct table *table) {
    return table->capacity * sizeof *table->slots;
}

uint64_t hash_bytes(const void *bytes, size_t size) {
    const uint8_t *at = bytes;
    uint64_t hash = mix(size + 1);
    for (; size >= 8; at += 8, size -= 8) {
        hash = mix(hash ^ load_u64(at)) + 1;
    }
    uint64_t tail = 0;
    if (size) {
        memcpy(&tail, at, size);
    }
    return mix(hash ^ tail);
}
