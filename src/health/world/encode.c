/* A world as bytes. decode.c mirrors this file, and proto/wire.md lists the fields. */
#include "health/world/state.h"

#include <assert.h>

/* Shifted by one, so that "none" is a single zero byte. */
static void put_index(struct buf *out, uint32_t index) {
    buf_put_varint(out, (uint32_t)(index + 1));
}

static void put_pair(struct buf *out, struct pair pair) {
    put_index(out, pair.a);
    put_index(out, pair.b);
}

static void put_time(struct buf *out, const struct world *world, int64_t t_ns) {
    buf_put_varint(out, (uint64_t)(t_ns - world->start_ns));
}

static void put_text(struct buf *out, const char *text) {
    size_t size = text ? strlen(text) : 0;
    buf_put_varint(out, size);
    buf_put(out, text, size);
}

static void put_overlap(struct buf *out, const struct overlap *overlap) {
    put_pair(out, overlap->pair);
    double amounts[] = {overlap->depth_m, overlap->thickness_m, overlap->limit_m,
                        overlap->hard_depth_m};
    buf_put(out, amounts, sizeof amounts);
}

static void put_seen(struct buf *out, const struct world *world) {
    for (int i = 0; i < world->seen_count; i++) {
        const struct seen *seen = &world->seen[i];
        put_time(out, world, seen->first_ns);
        put_time(out, world, seen->last_ns);
        buf_put_varint(out, seen->checks);
        put_pair(out, seen->pair);
        buf_put_f64(out, seen->depth_m);
        put_text(out, seen->detail);
    }
    buf_put_varint(out, world->pair_count);
    for (int i = 0; i < world->pair_count; i++) {
        put_pair(out, world->pairs[i]);
        buf_put_varint(out, world->pair_flags[i]);
        buf_put_f64(out, world->pair_depth_m[i]);
    }
}

static void put_clocks(struct buf *out, const struct world *world) {
    buf_put_varint(out, world->clock_count);
    if (world->clock_count) {
        put_time(out, world, world->shared_dwell.since_ns);
        buf_put_varint(out, world->shared_dwell.hard_run);
    }
    for (uint32_t i = 0; i < world->clock_count; i++) {
        const struct clock *clock = &world->clocks[i];
        put_pair(out, clock->pair);
        put_time(out, world, clock->since_ns);
        buf_put_varint(out, clock->hard_run);
        buf_put_f64(out, clock->depth_m);
        buf_put_f64(out, clock->limit_m);
        buf_put(out, clock->normal, sizeof clock->normal);
    }
}

static void put_hold(struct buf *out, const struct world *world, const struct hold *hold) {
    buf_put_u8(out, (uint8_t)hold->measure);
    put_pair(out, hold->pair);
    put_time(out, world, hold->since_ns);
    put_time(out, world, hold->last_ns);
    buf_put_f64(out, hold->amount);
    buf_put_f64(out, hold->threshold);
}

static uint32_t count_running_holds(const struct world *world) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < hold_list_count(world->holds); i++) {
        count += world_still_holds(world, &world->holds->items[i]);
    }
    return count;
}

/* What only version 3 has. */
static void put_readings(struct buf *out, const struct world *world) {
    buf_put_varint(out, world->warned_checks);
    buf_put_varint(out, count_running_holds(world));
    for (uint32_t i = 0; i < hold_list_count(world->holds); i++) {
        if (world_still_holds(world, &world->holds->items[i])) {
            put_hold(out, world, &world->holds->items[i]);
        }
    }
    buf_put_varint(out, hold_list_count(world->worst));
    for (uint32_t i = 0; i < hold_list_count(world->worst); i++) {
        put_hold(out, world, &world->worst->items[i]);
    }
    buf_put_u8(out, world->failure != NULL);
}

static void put_timeline(struct buf *out, const struct timeline *timeline) {
    buf_put_varint(out, (uint64_t)timeline->tick_ns);
    buf_put_u8(out, timeline->level);
    buf_put_varint(out, (uint64_t)timeline->open_peak_ns);
    buf_put_f64(out, timeline->open_depth_m);
    buf_put_varint(out, timeline->count);
    buf_put(out, timeline->depth_m, timeline->count * sizeof *timeline->depth_m);
    if (timeline->level > 0) {
        buf_put(out, timeline->offset, timeline->count);
    }
}

static void put_fit(struct buf *out, const struct world *world, const struct fit_state *fit) {
    buf_put(out, fit, FIT_AMOUNT_BYTES);
    buf_put_varint(out, fit->row_switches);
    buf_put_u8(out, fit->leaning);
    if (fit->leaning) {
        put_time(out, world, fit->since_ns);
    }
    buf_put_varint(out, fit->opposed_rows);
    buf_put_varint(out, fit->patch_count);
    for (uint32_t i = 0; i < fit->patch_count; i++) {
        buf_put_varint(out, fit->patches[i].rows);
        buf_put_f64(out, fit->patches[i].deepest_m);
        buf_put_f64(out, fit->patches[i].mean_m);
    }
}

static void put_failure(struct buf *out, const struct world *world) {
    const struct failure *failure = world->failure;
    buf_put_u8(out, (uint8_t)failure->flag);
    buf_put_u8(out, (uint8_t)failure->rule);
    put_time(out, world, failure->t_ns);
    buf_put_varint(out, failure->frame);
    put_overlap(out, &failure->overlap);
    put_time(out, world, failure->dwell.since_ns);
    buf_put_varint(out, failure->dwell.hard_run);
    put_index(out, (uint32_t)failure->reason_override);
    put_index(out, (uint32_t)failure->fit);
    buf_put_f64(out, failure->lean_ratio);
    put_text(out, failure->detail);
    put_pair(out, failure->heavy_on_light);
    buf_put_f64(out, failure->mass_ratio);
    buf_put_varint(out, failure->contact_count);
    buf_put_varint(out, failure->kept_count);
    for (uint32_t i = 0; i < failure->kept_count; i++) {
        uint8_t packed[CONTACT_RECORD_BYTES + CONTACT_MAX_DETAIL_BYTES];
        uint8_t *end = contact_pack(&failure->kept[i], packed, packed + CONTACT_RECORD_BYTES);
        buf_put(out, packed, (size_t)(end - packed));
    }
    if (failure->rule == RULE_READING) {
        put_hold(out, world, &failure->hold);
    }
}

static uint8_t oldest_version(const struct world *world) {
    bool escalated = world->failure && !(FLAG_BIT(world->failure->flag) & FLAGS_INVALID);
    if (escalated || hold_list_count(world->worst) || count_running_holds(world) ||
        world->warned_checks != world_least_warned_checks(world)) {
        return STATE_VERSION_READINGS;
    }
    return world->outcome ? STATE_VERSION_OUTCOME : STATE_VERSION_PLAIN;
}

void world_encode(const struct world *world, struct buf *out) {
    uint8_t version = oldest_version(world);
    buf_put_u8(out, version);
    if (world->outcome) {
        buf_put(out, world->outcome->bytes, world->outcome->size);
    } else if (version != STATE_VERSION_PLAIN) {
        outcome_encode(NULL, 0, out);
    }
    buf_put_varint(out, world->index);
    buf_put_varint(out, world->episode);
    buf_put_varint(out, world->fit_count);
    buf_put_varint(out, world->frames);
    if (world->frames == 0) {
        return;
    }
    buf_put_u64(out, (uint64_t)world->start_ns);
    put_time(out, world, world->t_ns);
    /* A reader learns from seen_flags how many entries follow. */
    assert(world->seen_count == __builtin_popcount(world->seen_flags));
    buf_put_varint(out, world->flags);
    buf_put_varint(out, world->seen_flags);
    buf_put_f64(out, world->max_depth_m);
    put_overlap(out, &world->peak);
    put_time(out, world, world->peak_ns);
    buf_put_f64(out, world->peak_warn_m);
    put_seen(out, world);
    put_clocks(out, world);
    put_timeline(out, &world->timeline);
    for (uint32_t i = 0; i < world->fit_count; i++) {
        put_fit(out, world, &world->fits[i]);
    }
    if (version == STATE_VERSION_READINGS) {
        put_readings(out, world);
    }
    if (world->failure) {
        put_failure(out, world);
    }
}
