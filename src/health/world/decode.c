/* The reverse of encode.c. The bytes may come from a peer, so every range is checked. */
#include "health/judge.h"
#include "health/world/state.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>

/* Leaves room to count on without overflow, in SQLite's signed integers too. */
#define MAX_COUNT (UINT64_C(1) << 62)
/* Bounds the count of clocks by the bytes that are left, before any memory is taken for them. */
#define SMALLEST_CLOCK_BYTES 32

/* After a failure every value reads as 0, so one test at the end is enough. */
struct decoder {
    struct cursor in;
    struct world *world;
    uint8_t version;
    bool no_memory;
};

static void require(struct decoder *decoder, bool condition) {
    decoder->in.failed |= !condition;
}

static bool require_memory(struct decoder *decoder, bool allocated) {
    decoder->no_memory |= !allocated;
    require(decoder, allocated);
    return allocated;
}

static uint64_t take_up_to(struct decoder *decoder, uint64_t max) {
    uint64_t value = cursor_varint(&decoder->in);
    require(decoder, value <= max);
    return decoder->in.failed ? 0 : value;
}

static uint32_t take_u32(struct decoder *decoder) {
    return (uint32_t)take_up_to(decoder, UINT32_MAX);
}

static uint32_t take_flags(struct decoder *decoder) {
    return (uint32_t)take_up_to(decoder, FLAGS_ALL);
}

static void take_bytes(struct decoder *decoder, void *out, size_t size) {
    const uint8_t *bytes = cursor_bytes(&decoder->in, size);
    if (bytes) {
        memcpy(out, bytes, size);
    }
}

static struct pair take_pair(struct decoder *decoder) {
    uint32_t a = (uint32_t)take_up_to(decoder, PARTS_MAX) - 1;
    return (struct pair){a, (uint32_t)take_up_to(decoder, PARTS_MAX) - 1};
}

/* A time within the episode. */
static int64_t take_time(struct decoder *decoder) {
    const struct world *world = decoder->world;
    return world->start_ns +
           (int64_t)take_up_to(decoder, (uint64_t)(world->t_ns - world->start_ns));
}

static char *take_text(struct decoder *decoder) {
    size_t size = take_up_to(decoder, NAME_MAX_BYTES);
    const char *bytes = (const char *)cursor_bytes(&decoder->in, size);
    if (!bytes || size == 0) {
        return NULL;
    }
    require(decoder, text_valid_prefix(bytes, size) == size);
    char *text = strndup(bytes, size);
    require_memory(decoder, text != NULL);
    return text;
}

static void take_overlap(struct decoder *decoder, struct overlap *overlap) {
    overlap->pair = take_pair(decoder);
    overlap->depth_m = cursor_f64(&decoder->in);
    overlap->thickness_m = cursor_f64(&decoder->in);
    overlap->limit_m = cursor_f64(&decoder->in);
    overlap->hard_depth_m = cursor_f64(&decoder->in);
}

static void take_seen(struct decoder *decoder, uint32_t seen_flags) {
    struct world *world = decoder->world;
    if (!require_memory(decoder, world_reserve(world, (size_t)__builtin_popcount(seen_flags), 0))) {
        return;
    }
    for (uint32_t left = seen_flags; left; left &= left - 1) {
        struct seen *seen = world_see(world, flags_lowest(left), take_time(decoder));
        seen->last_ns = take_time(decoder);
        seen->checks = take_up_to(decoder, MAX_COUNT);
        seen->pair = take_pair(decoder);
        seen->depth_m = cursor_f64(&decoder->in);
        seen->detail = take_text(decoder);
    }
    world->pair_count = (uint8_t)take_up_to(decoder, WORLD_FLAGGED_PAIRS);
    for (int i = 0; i < world->pair_count; i++) {
        world->pairs[i] = take_pair(decoder);
        world->pair_flags[i] = take_flags(decoder);
        world->pair_depth_m[i] = cursor_f64(&decoder->in);
        require(decoder, world->pair_depth_m[i] >= 0);
    }
}

static void take_clocks(struct decoder *decoder) {
    struct world *world = decoder->world;
    size_t count = take_up_to(decoder, decoder->in.left / SMALLEST_CLOCK_BYTES);
    if (count == 0 || !require_memory(decoder, world_reserve(world, 0, count))) {
        return;
    }
    world->shared_dwell.since_ns = take_time(decoder);
    world->shared_dwell.hard_run = take_u32(decoder);
    for (; world->clock_count < count; world->clock_count++) {
        struct clock *clock = &world->clocks[world->clock_count];
        clock->pair = take_pair(decoder);
        clock->since_ns = take_time(decoder);
        clock->hard_run = take_u32(decoder);
        clock->depth_m = cursor_f64(&decoder->in);
        clock->limit_m = cursor_f64(&decoder->in);
        take_bytes(decoder, clock->normal, sizeof clock->normal);
        require(decoder, clock->depth_m > 0);
    }
}

static struct hold take_hold(struct decoder *decoder) {
    struct hold hold = {.measure = (enum measure)take_up_to(decoder, MEASURE_COUNT - 1)};
    hold.pair = take_pair(decoder);
    hold.since_ns = take_time(decoder);
    hold.last_ns = take_time(decoder);
    hold.amount = cursor_f64(&decoder->in);
    hold.threshold = cursor_f64(&decoder->in);
    require(decoder, hold.threshold > 0 && hold.amount > hold.threshold && isfinite(hold.amount));
    return hold;
}

static void take_holds(struct decoder *decoder, struct hold_list **list, uint32_t max) {
    uint32_t count = (uint32_t)take_up_to(decoder, max);
    if (!require_memory(decoder, hold_list_reserve(list, count))) {
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        (*list)->items[(*list)->count++] = take_hold(decoder);
    }
}

/* What only version 3 has. Returns whether a failure follows. */
static bool take_readings(struct decoder *decoder) {
    struct world *world = decoder->world;
    world->warned_checks = take_up_to(decoder, world->frames);
    take_holds(decoder, &world->holds, WORLD_MAX_HOLDS);
    take_holds(decoder, &world->worst, MEASURE_COUNT);
    uint32_t worst_count = hold_list_count(world->worst);
    require(decoder, (uint32_t)__builtin_popcount(world_raised_measures(world)) == worst_count);
    for (uint32_t i = 0; i < worst_count; i++) {
        require(decoder, world_seen(world, measure_info[world->worst->items[i].measure].flag));
    }
    return take_up_to(decoder, 1);
}

static void take_timeline(struct decoder *decoder) {
    struct world *world = decoder->world;
    struct timeline *timeline = &world->timeline;
    timeline->tick_ns = (int64_t)take_up_to(decoder, INT64_MAX);
    timeline->level = cursor_u8(&decoder->in);
    timeline->open_peak_ns = take_time(decoder) - world->start_ns;
    timeline->open_depth_m = cursor_f64(&decoder->in);
    timeline->count = (uint8_t)take_up_to(decoder, TIMELINE_BUCKETS - 1);
    take_bytes(decoder, timeline->depth_m, timeline->count * sizeof *timeline->depth_m);
    if (timeline->level > 0) {
        take_bytes(decoder, timeline->offset, timeline->count);
    }
    require(decoder, timeline_resume(timeline, world->t_ns - world->start_ns));
}

static void take_fit(struct decoder *decoder, struct fit_state *fit) {
    take_bytes(decoder, fit, FIT_AMOUNT_BYTES);
    fit->row_switches = take_up_to(decoder, MAX_COUNT);
    fit->leaning = take_up_to(decoder, 1);
    if (fit->leaning) {
        fit->since_ns = take_time(decoder);
    }
    fit->opposed_rows = take_u32(decoder);
    fit->patch_count = (uint32_t)take_up_to(decoder, FIT_PATCHES_SHOWN);
    for (uint32_t i = 0; i < fit->patch_count; i++) {
        fit->patches[i].rows = take_u32(decoder);
        fit->patches[i].deepest_m = cursor_f64(&decoder->in);
        fit->patches[i].mean_m = cursor_f64(&decoder->in);
    }
}

static void take_kept_contacts(struct decoder *decoder, struct failure *failure) {
    failure->contact_count = take_u32(decoder);
    size_t count = take_up_to(decoder, INCIDENT_CONTACTS);
    failure->kept = calloc(count + 1, sizeof *failure->kept);
    require_memory(decoder, failure->kept != NULL);
    for (; failure->kept && failure->kept_count < count; failure->kept_count++) {
        const uint8_t *record = cursor_bytes(&decoder->in, CONTACT_RECORD_BYTES);
        if (!record) {
            return;
        }
        const uint8_t *details =
            cursor_bytes(&decoder->in, contact_detail_bytes(record_fields(record)));
        if (details) {
            contact_unpack(record, details, &failure->kept[failure->kept_count]);
        }
    }
}

static void take_failure(struct decoder *decoder) {
    struct failure *failure = calloc(1, sizeof *failure);
    require_memory(decoder, failure != NULL);
    if (!failure) {
        return;
    }
    decoder->world->failure = failure;
    failure->flag = (enum flag)take_up_to(decoder, FLAG_COUNT - 1);
    failure->rule = (enum rule)take_up_to(decoder, RULE_COUNT - 1);
    failure->t_ns = take_time(decoder);
    failure->frame = take_up_to(decoder, decoder->world->frames);
    take_overlap(decoder, &failure->overlap);
    failure->dwell.since_ns = take_time(decoder);
    failure->dwell.hard_run = take_u32(decoder);
    failure->reason_override = (int32_t)take_up_to(decoder, POLICY_MAX_OVERRIDES) - 1;
    failure->fit = (int32_t)take_up_to(decoder, POLICY_MAX_FITS) - 1;
    failure->lean_ratio = cursor_f64(&decoder->in);
    failure->detail = take_text(decoder);
    failure->heavy_on_light = take_pair(decoder);
    failure->mass_ratio = cursor_f64(&decoder->in);
    take_kept_contacts(decoder, failure);
    if (failure->rule == RULE_READING) {
        failure->hold = take_hold(decoder);
    }
    require(decoder, decoder->world->flags & FLAG_BIT(failure->flag));
}

static void take_episode(struct decoder *decoder) {
    struct world *world = decoder->world;
    int64_t start_ns = (int64_t)cursor_u64(&decoder->in);
    require(decoder, start_ns >= -MAX_TIME_NS && start_ns <= MAX_TIME_NS);
    world->start_ns = decoder->in.failed ? 0 : start_ns;
    /* take_time allows up to t_ns, which is itself the next time to be read. */
    world->t_ns = MAX_TIME_NS;
    world->t_ns = take_time(decoder);
    world->flags = take_flags(decoder);
    uint32_t seen_flags = take_flags(decoder);
    /* The current flags are those seen, less some that last one check. */
    require(decoder, (world->flags | (seen_flags & FLAGS_FOR_ONE_CHECK)) == seen_flags);
    world->max_depth_m = cursor_f64(&decoder->in);
    take_overlap(decoder, &world->peak);
    require(decoder, world->peak.depth_m >= 0);
    world->peak_ns = take_time(decoder);
    world->peak_warn_m = cursor_f64(&decoder->in);
    take_seen(decoder, seen_flags);
    take_clocks(decoder);
    take_timeline(decoder);
    for (uint32_t i = 0; i < world->fit_count; i++) {
        take_fit(decoder, &world->fits[i]);
    }
    bool has_failed = seen_flags & FLAGS_INVALID;
    if (decoder->version == STATE_VERSION_READINGS) {
        has_failed = take_readings(decoder);
        require(decoder, has_failed || !(seen_flags & FLAGS_INVALID));
    } else if (!decoder->in.failed) {
        world->warned_checks = world_least_warned_checks(world);
    }
    if (has_failed) {
        take_failure(decoder);
    }
}

struct world *world_decode(const uint8_t *bytes, size_t size, struct error *error) {
    struct decoder decoder = {.in = {.at = bytes, .left = size}};
    uint8_t version = decoder.version = cursor_u8(&decoder.in);
    struct outcome_value values[OUTCOME_MAX_VALUES];
    size_t value_count = 0;
    if (version == STATE_VERSION_OUTCOME || version == STATE_VERSION_READINGS) {
        value_count = outcome_decode(&decoder.in, values);
    } else if (version != STATE_VERSION_PLAIN) {
        error_set(error, ERROR_BAD_STATE,
                  "a world's state has version %u; this release reads %u to %u", version,
                  STATE_VERSION_PLAIN, STATE_VERSION_READINGS);
        return NULL;
    }
    uint32_t index = (uint32_t)take_up_to(&decoder, JUDGE_MAX_WORLDS - 1);
    uint64_t episode = take_up_to(&decoder, MAX_COUNT);
    struct world *world = world_new(index, (uint32_t)take_up_to(&decoder, POLICY_MAX_FITS));
    if (!world) {
        error_no_memory(error);
        return NULL;
    }
    decoder.world = world;
    world->episode = episode;
    world->frames = take_up_to(&decoder, MAX_COUNT);
    if (world->frames > 0) {
        take_episode(&decoder);
    }
    if (value_count > 0 && !outcome_merge(NULL, values, value_count, &world->outcome, error)) {
        decoder.no_memory |= error->code == ERROR_NO_MEMORY;
        decoder.in.failed = true;
    }
    if (!decoder.in.failed && decoder.in.left == 0) {
        return world;
    }
    world_free(world);
    if (decoder.no_memory) {
        error_no_memory(error);
    } else {
        error_set(error, ERROR_BAD_STATE, "a world's state is damaged");
    }
    return NULL;
}
