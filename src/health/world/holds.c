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

static void forget_newer_flags(struct world *world) {
    /* They have the highest numbers, so their entries are the last. */
    for (uint32_t left = world->seen_flags & ~FLAGS_OF_FIRST_RELEASE; left; left &= left - 1) {
        free(world->seen[--world->seen_count].detail);
    }
    world->seen_flags &= FLAGS_OF_FIRST_RELEASE;
    world->flags &= FLAGS_OF_FIRST_RELEASE;
    uint8_t kept = 0;
    for (int i = 0; i < world->pair_count; i++) {
        world->pairs[kept] = world->pairs[i];
        world->pair_depth_m[kept] = world->pair_depth_m[i];
        world->pair_flags[kept] = world->pair_flags[i] & FLAGS_OF_FIRST_RELEASE;
        kept += world->pair_flags[kept] != 0;
    }
    world->pair_count = kept;
}

bool world_forget_readings(struct world *world) {
    bool had_any = world->seen_flags & ~FLAGS_OF_FIRST_RELEASE || hold_list_count(world->holds) ||
                   world->warned_checks != world_least_warned_checks(world);
    forget_newer_flags(world);
    hold_list_set(world->holds, NULL, 0);
    hold_list_set(world->worst, NULL, 0);
    if (!(world->seen_flags & FLAGS_INVALID)) {
        failure_free(world->failure);
        world->failure = NULL;
    }
    world->warned_checks = world_least_warned_checks(world);
    return had_any;
}
