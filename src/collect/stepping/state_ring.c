#include "collect/stepping/state_ring.h"

#include <stdlib.h>

bool history_init(struct history *history, size_t state_size, uint32_t capacity) {
    *history = (struct history){.state_size = state_size, .slot_count = capacity + 1};
    history->slots = calloc(history->slot_count, history_entry_bytes(state_size));
    return history->slots != NULL;
}

void history_free(struct history *history) {
    free(history->slots);
    *history = (struct history){0};
}

void history_push(struct history *history) {
    history->next = history->next + 1 == history->slot_count ? 0 : history->next + 1;
    history->count += history->count + 1 < history->slot_count;
}

struct history_entry *history_back(const struct history *history, uint32_t age) {
    return history_slot(history,
                        (history->next + history->slot_count - 1 - age) % history->slot_count);
}
