/* A world's two lists of holds: those that are running, and the worst that raised a flag. */
#include "health/world/state.h"

#include <assert.h>
#include <stdlib.h>

static size_t list_bytes(uint32_t capacity) {
    return sizeof(struct hold_list) + capacity * sizeof(struct hold);
}

bool hold_list_reserve(struct hold_list **list, uint32_t count) {
    if (count <= (*list ? (*list)->capacity : 0)) {
        return true;
    }
    uint32_t kept = hold_list_count(*list);
    struct hold_list *grown = realloc(*list, list_bytes(count));
    if (!grown) {
        return false;
    }
    grown->count = kept;
    grown->capacity = count;
    *list = grown;
    return true;
}

size_t hold_list_memory_bytes(const struct hold_list *list) {
    return list ? list_bytes(list->capacity) : 0;
}

void hold_list_set(struct hold_list *list, const struct hold *holds, uint32_t count) {
    assert(count <= (list ? list->capacity : 0));
    if (list) {
        list->count = count;
        for (uint32_t i = 0; i < count; i++) {
            list->items[i] = holds[i];
        }
    }
}

uint32_t world_raised_measures(const struct world *world) {
    uint32_t measures = 0;
    for (uint32_t i = 0; i < hold_list_count(world->worst); i++) {
        measures |= 1U << world->worst->items[i].measure;
    }
    return measures;
}

void world_note_worst(struct world *world, const struct hold *hold) {
    struct hold_list *list = world->worst;
    uint32_t at = 0;
    while (at < list->count && list->items[at].measure != hold->measure) {
        at++;
    }
    if (at == list->count) {
        assert(list->count < list->capacity);
        list->items[list->count++] = *hold;
    } else if (hold_is_worse(hold, &list->items[at])) {
        list->items[at] = *hold;
    }
    enum flag flag = measure_info[hold->measure].flag;
    world_seen_slot(world, flag)->pair = world_worst_hold(world, flag)->pair;
}

const struct hold *world_worst_hold(const struct world *world, enum flag flag) {
    const struct hold *worst = NULL;
    for (uint32_t i = 0; i < hold_list_count(world->worst); i++) {
        const struct hold *hold = &world->worst->items[i];
        if (measure_info[hold->measure].flag == flag && (!worst || hold_is_worse(hold, worst))) {
            worst = hold;
        }
    }
    return worst;
}
