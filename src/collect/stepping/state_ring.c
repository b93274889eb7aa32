#include "collect/stepping/state_ring.h"

#include <assert.h>
#include <stdlib.h>

bool state_ring_init(struct state_ring *ring, size_t state_size, uint32_t capacity) {
    assert(capacity > 0);
    *ring = (struct state_ring){.state_size = state_size, .slot_count = capacity + 1};
    ring->slots = calloc(ring->slot_count, state_ring_entry_bytes(state_size));
    return ring->slots != NULL;
}

void state_ring_free(struct state_ring *ring) {
    free(ring->slots);
    *ring = (struct state_ring){0};
}

struct state_ring_entry *state_ring_back(const struct state_ring *ring, uint32_t age) {
    assert(age < ring->count);
    return state_ring_slot(ring, (ring->next + ring->slot_count - 1 - age) % ring->slot_count);
}
