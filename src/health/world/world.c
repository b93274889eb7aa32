/* A world's memory, its seen flags and flagged pairs, and its summary. */
#include "health/world/state.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

const char *const ended_by_names[ENDED_BY_COUNT] = {"reset", "rewind", "close"};

struct world *world_new(uint32_t index, uint32_t fit_count) {
    struct world *world = calloc(1, sizeof *world);
    if (!world) {
        return NULL;
    }
    if (fit_count) {
        world->fits = calloc(fit_count, sizeof *world->fits);
        if (!world->fits) {
            free(world);
            return NULL;
        }
    }
    world->index = index;
    world->fit_count = fit_count;
    world_clear(world);
    return world;
}

void world_clear(struct world *world) {
    for (int i = 0; i < world->seen_count; i++) {
        free(world->seen[i].detail);
    }
    failure_free(world->failure);
    world->failure = NULL;
    world_forget_outcome(world);
    world->frames = world->warned_checks = 0;
    world->flags = world->seen_flags = 0;
    world->seen_count = world->pair_count = 0;
    world->clock_count = 0;
    hold_list_set(world->holds, NULL, 0);
    hold_list_set(world->worst, NULL, 0);
    world->t_ns = world->start_ns = world->peak_ns = 0;
    world->timeline.tick_ns = 0;
    world->max_depth_m = 0;
    world->peak = (struct overlap){NO_PAIR, 0, NAN, NAN, NAN};
    world->peak_warn_m = NAN;
    for (uint32_t i = 0; i < world->fit_count; i++) {
        fit_state_clear(&world->fits[i]);
    }
}

void world_free(struct world *world) {
    if (world) {
        world_clear(world);
        free(world->seen);
        free(world->clocks);
        free(world->holds);
        free(world->worst);
        free(world->fits);
        free(world);
    }
}

bool world_reserve(struct world *world, size_t seen_count, size_t clock_count) {
    assert(seen_count <= FLAG_COUNT);
    if (seen_count > world->seen_capacity) {
        struct seen *seen = realloc(world->seen, seen_count * sizeof *seen);
        if (!seen) {
            return false;
        }
        world->seen = seen;
        world->seen_capacity = (uint8_t)seen_count;
    }
    if (clock_count > world->clock_capacity) {
        size_t capacity = (clock_count + 3) / 4 * 4;
        struct clock *clocks = realloc(world->clocks, capacity * sizeof *clocks);
        if (!clocks) {
            return false;
        }
        world->clocks = clocks;
        world->clock_capacity = (uint32_t)capacity;
    }
    return true;
}

struct seen *world_see(struct world *world, enum flag flag, int64_t t_ns) {
    struct seen *seen = world_seen_slot(world, flag);
    if (!(world->seen_flags & FLAG_BIT(flag))) {
        assert(world->seen_count < world->seen_capacity);
        memmove(seen + 1, seen, (size_t)(world->seen + world->seen_count - seen) * sizeof *seen);
        *seen = (struct seen){.first_ns = t_ns, .pair = NO_PAIR, .depth_m = NAN};
        world->seen_flags |= FLAG_BIT(flag);
        world->seen_count++;
    }
    return seen;
}

/* The pair's place in the list, or pair_count. */
static int find_flagged_pair(struct world *world, struct pair pair) {
    uint32_t hint = pair_hint_index(pair.a, pair.b);
    uint32_t hinted = world_pair_hint(world, hint);
    if (world_lists_pair_at(world, hinted, pair)) {
        return (int)hinted;
    }
    for (uint32_t at = 0; at < world->pair_count; at++) {
        if (world_lists_pair_at(world, at, pair)) {
            world->pair_hints[hint / 8] ^= (hinted ^ at) << hint % 8 * 4;
            return (int)at;
        }
    }
    return world->pair_count;
}

void world_flag_pair(struct world *world, const struct flagged_pair *flagged) {
    struct pair pair = {flagged->a, flagged->b};
    uint32_t flags = flagged->flags;
    int at = find_flagged_pair(world, pair);
    if (at < world->pair_count) {
        flags |= world->pair_flags[at];
        world->pair_flags[at] = flags;
    } else if (at < WORLD_FLAGGED_PAIRS) {
        world->pair_depth_m[world->pair_count++] = -1;
    } else {
        /* The list is full, so the pair competes for the last place. */
        at--;
    }
    if (flagged->depth_m <= world->pair_depth_m[at]) {
        return;
    }
    for (; at > 0 && flagged->depth_m > world->pair_depth_m[at - 1]; at--) {
        world->pairs[at] = world->pairs[at - 1];
        world->pair_depth_m[at] = world->pair_depth_m[at - 1];
        world->pair_flags[at] = world->pair_flags[at - 1];
    }
    world->pairs[at] = pair;
    world->pair_depth_m[at] = flagged->depth_m;
    world->pair_flags[at] = flags;
}

size_t world_flagged_pairs(const struct world *world,
                           struct flagged_pair out[WORLD_FLAGGED_PAIRS]) {
    for (int i = 0; i < world->pair_count; i++) {
        out[i] = (struct flagged_pair){world->pairs[i].a, world->pairs[i].b, world->pair_flags[i],
                                       world->pair_depth_m[i]};
    }
    return world->pair_count;
}

struct flagged_pair world_seen_pair(const struct world *world, enum flag flag) {
    const struct seen *seen = world_seen(world, flag);
    assert(seen != NULL);
    return (struct flagged_pair){seen->pair.a, seen->pair.b, FLAG_BIT(flag), seen->depth_m};
}

double world_first_seen_s(const struct world *world, enum flag flag) {
    const struct seen *seen = world_seen(world, flag);
    return seen ? seconds_of(seen->first_ns) : NAN;
}

uint64_t world_first_seen_frame(const struct world *world, enum flag flag) {
    const struct seen *seen = world_seen(world, flag);
    if (!seen) {
        return 0;
    }
    if (seen->first_ns == world->start_ns) {
        return 1;
    }
    double share =
        (double)(seen->first_ns - world->start_ns) / (double)(world->t_ns - world->start_ns);
    return 1 + (uint64_t)llround(share * (double)(world->frames - 1));
}

uint64_t world_least_warned_checks(const struct world *world) {
    uint64_t least = 0;
    for (uint32_t left = world->seen_flags; left; left &= left - 1) {
        enum flag flag = flags_lowest(left);
        uint64_t checks = world_seen_slot(world, flag)->checks;
        if (!(FLAG_BIT(flag) & FLAGS_FOR_ONE_CHECK)) {
            checks = world->frames + 1 - world_first_seen_frame(world, flag);
        }
        least = larger(least, checks);
    }
    return smaller(least, world->frames);
}

/* With its current flags, or with those seen. An escalated flag shows only in the failure. */
static enum status status_with(const struct world *world, uint32_t flags) {
    if (world->frames == 0) {
        return STATUS_UNKNOWN;
    }
    if (!flags) {
        return STATUS_OK;
    }
    return world->failure ? STATUS_INVALID : STATUS_DEGRADED;
}

struct world_verdict world_get_verdict(const struct world *world) {
    enum status status = status_with(world, world->flags);
    return (struct world_verdict){
        .episode = world->episode,
        .frames = world->frames,
        .status = status,
        .flags = world->flags,
        .seen_flags = world->seen_flags,
        .failed_at_latest_frame =
            status == STATUS_INVALID && world->failure->frame == world->frames,
    };
}

struct world_summary world_summarize(const struct world *world) {
    assert(world->failure || !(world->seen_flags & FLAGS_INVALID));
    struct world_verdict verdict = world_get_verdict(world);
    struct world_summary summary = {
        .world = world->index,
        .episode = world->episode,
        .frames = world->frames,
        .t_s = NAN,
        .status = verdict.status,
        .worst_status = status_with(world, world->seen_flags),
        .flags = world->flags,
        .seen_flags = world->seen_flags,
        .failed_at_latest_frame = verdict.failed_at_latest_frame,
        .failure_flag = FLAG_COUNT,
        .failure_a = PART_NONE,
        .failure_b = PART_NONE,
        .peak_penetration_m = NAN,
        .peak_limit_m = world->peak.limit_m,
        .peak_lean_ratio = NAN,
        .peak_wall_penetration_m = NAN,
    };
    if (world->frames > 0) {
        summary.t_s = seconds_of(world->t_ns);
        summary.peak_penetration_m = world->peak.depth_m;
    }
    if (world->failure) {
        summary.failure_flag = world->failure->flag;
        summary.failure_a = world->failure->overlap.pair.a;
        summary.failure_b = world->failure->overlap.pair.b;
    }
    /* fmax skips the NaN of a fit that has had no reading. */
    for (uint32_t i = 0; i < world->fit_count; i++) {
        summary.peak_lean_ratio = fmax(summary.peak_lean_ratio, world->fits[i].peak_lean_ratio);
        summary.peak_wall_penetration_m =
            fmax(summary.peak_wall_penetration_m, world->fits[i].peak_wall_penetration_m);
    }
    return summary;
}

static size_t text_bytes(const char *text) {
    return text ? strlen(text) + 1 : 0;
}

size_t world_memory_bytes(const struct world *world) {
    size_t bytes = sizeof *world + world->seen_capacity * sizeof *world->seen +
                   world->clock_capacity * sizeof *world->clocks +
                   world->fit_count * sizeof *world->fits + hold_list_memory_bytes(world->holds) +
                   hold_list_memory_bytes(world->worst);
    for (int i = 0; i < world->seen_count; i++) {
        bytes += text_bytes(world->seen[i].detail);
    }
    if (world->outcome) {
        bytes += sizeof *world->outcome + world->outcome->size;
    }
    const struct failure *failure = world->failure;
    if (failure) {
        bytes += sizeof *failure + failure->kept_count * sizeof *failure->kept +
                 text_bytes(failure->detail);
    }
    return bytes;
}

static bool may_name(struct pair pair, uint32_t part_count) {
    return (pair.a < part_count || pair.a == PART_NONE) &&
           (pair.b < part_count || pair.b == PART_NONE);
}

static bool names_parts(uint32_t a, uint32_t b, uint32_t part_count) {
    return a < part_count && b < part_count;
}

static bool holds_match_run(const struct hold_list *list, uint32_t part_count) {
    bool matches = true;
    for (uint32_t i = 0; i < hold_list_count(list); i++) {
        matches &= may_name(list->items[i].pair, part_count);
    }
    return matches;
}

static bool failure_matches_run(const struct failure *failure, const struct policy *policy,
                                uint32_t part_count) {
    bool matches = may_name(failure->overlap.pair, part_count) &&
                   may_name(failure->heavy_on_light, part_count) &&
                   (failure->rule != RULE_READING || may_name(failure->hold.pair, part_count)) &&
                   failure->reason_override < (int32_t)policy->override_count &&
                   failure->fit < (int32_t)policy->fit_count;
    for (uint32_t i = 0; i < failure->kept_count; i++) {
        matches &= names_parts(failure->kept[i].a, failure->kept[i].b, part_count);
    }
    return matches;
}

bool world_matches_run(const struct world *world, const struct policy *policy,
                       uint32_t part_count) {
    bool matches = world->fit_count == policy->fit_count && may_name(world->peak.pair, part_count);
    for (int i = 0; i < world->seen_count; i++) {
        matches &= may_name(world->seen[i].pair, part_count);
    }
    for (int i = 0; i < world->pair_count; i++) {
        matches &= names_parts(world->pairs[i].a, world->pairs[i].b, part_count);
    }
    for (uint32_t i = 0; i < world->clock_count; i++) {
        matches &= names_parts(world->clocks[i].pair.a, world->clocks[i].pair.b, part_count);
    }
    matches &= holds_match_run(world->holds, part_count);
    matches &= holds_match_run(world->worst, part_count);
    matches &= !world->failure == !(world->seen_flags & (FLAGS_INVALID | policy->escalate));
    matches &= !(world->seen_flags & policy->escalate & ~world->flags);
    return matches && (!world->failure || failure_matches_run(world->failure, policy, part_count));
}
