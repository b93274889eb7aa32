/* The second stage of a check: writing what the rules found into the world. */
#include "health/judge/check.h"

#include <assert.h>
#include <stdlib.h>

/* The rules for these list their pairs in scratch.flagged. Any other has one pair, in its hit. */
#define FLAGS_OF_CONTACTS                                                                          \
    (FLAG_BIT(FLAG_PEN_WARN) | FLAG_BIT(FLAG_PEN_FAIL) | FLAG_BIT(FLAG_START_PEN) |                \
     FLAG_BIT(FLAG_FAST_CONTACT) | FLAG_BIT(FLAG_TUNNEL))

/* What a check needs from the heap. Most need nothing. */
struct allocated {
    struct failure *failure;
    char *details[FLAG_COUNT];
};

static bool reserve_holds(const struct check *check, const struct world *before,
                          struct world *world) {
    uint32_t measures = check->met_measures | world_raised_measures(before);
    return hold_list_reserve(&world->holds, check->hold_count) &&
           hold_list_reserve(&world->worst, (uint32_t)__builtin_popcount(measures));
}

/* On failure the caller frees whatever is in `out`. */
static bool allocate(const struct check *check, uint32_t raised, struct world *world,
                     struct allocated *out) {
    /* A frame that begins an episode finds nothing seen. */
    static const struct world fresh;
    const struct world *before = check->before ? check->before : &fresh;
    size_t seen_count = (size_t)__builtin_popcount(raised | before->seen_flags);
    if (!world_reserve(world, seen_count, check->deep_pair_count)) {
        return false;
    }
    if (check->frame->reading_count && !reserve_holds(check, before, world)) {
        return false;
    }
    if (raised & check->judge->failing_flags && !before->failure) {
        out->failure = failure_new(check, raised);
        if (!out->failure) {
            return false;
        }
    }
    for (uint32_t left = raised & FLAGS_REPORTABLE; left; left &= left - 1) {
        enum flag flag = flags_lowest(left);
        const struct fault *fault = check->hits[flag].fault;
        const struct seen *seen = world_seen(before, flag);
        if (fault && !(seen && seen->detail)) {
            out->details[flag] = strndup(fault->detail, fault->detail_size);
            if (!out->details[flag]) {
                return false;
            }
        }
    }
    return true;
}

static void begin_episode(struct check *check, struct world *world) {
    if (world->frames > 0) {
        judge_end_episode(check->judge, world, ENDED_BY_REWIND);
    }
    world->start_ns = world->peak_ns = check->t_ns;
    timeline_start(&world->timeline, check->judge->dt_ns);
}

static void note_peak(const struct check *check, struct world *world) {
    uint32_t deepest = 0;
    while (load_f64(frame_record(check->frame, deepest)) != -check->depth_m) {
        deepest++;
    }
    world->peak = check_overlap_at(check, deepest);
    world->peak_ns = check->t_ns;
    world->peak_warn_m =
        parts_rule(&check->judge->parts, world->peak.pair.a, world->peak.pair.b).warn_m;
}

static void note_flag(const struct check *check, struct world *world, enum flag flag) {
    const struct overlap *overlap =
        flag == FLAG_PEN_FAIL ? &check->deepest_pen_fail : &check->hits[flag].overlap;
    struct seen *seen = world_seen_slot(world, flag);
    seen->last_ns = check->t_ns;
    seen->checks++;
    bool unnamed = seen->pair.a == PART_NONE && seen->pair.b == PART_NONE;
    if (unnamed || overlap->depth_m > larger(seen->depth_m, -1)) {
        seen->pair = overlap->pair;
        seen->depth_m = overlap->depth_m;
    }
}

static void note_named_pair(struct world *world, struct pair pair, uint32_t flags, double depth_m) {
    if (flags && pair_is_whole(pair)) {
        world_flag_pair(world, &(struct flagged_pair){pair.a, pair.b, flags, depth_m});
    }
}

static void note_pairs(const struct check *check, struct world *world, uint32_t raised) {
    struct flagged_pair *flagged = check->judge->scratch.flagged;
    for (size_t i = 0; i < check->flagged_count; i++) {
        flagged[i].flags &= raised;
        if (flagged[i].flags) {
            world_flag_pair(world, &flagged[i]);
        }
    }
    /* A fault or a hit may name a pair that has no contact. A depth that is NaN counts as 0. */
    for (uint32_t i = 0; i < check->frame->fault_count; i++) {
        const struct fault *fault = &check->frame->faults[i];
        struct pair pair = pair_named(&check->judge->parts, fault->a, fault->b);
        note_named_pair(world, pair, raised & FLAG_BIT(fault->flag), 0);
    }
    for (uint32_t left = raised & ~FLAGS_OF_CONTACTS; left; left &= left - 1) {
        const struct overlap *named = &check->hits[flags_lowest(left)].overlap;
        note_named_pair(world, named->pair, FLAG_BIT(flags_lowest(left)),
                        larger(named->depth_m, 0));
    }
}

/* The world must have seen every raised flag, and have room for the clocks. */
static void write_check(struct check *check, struct world *world, uint32_t raised) {
    struct judge *judge = check->judge;
    judge_count_check(judge, world, check->frame, check->t_ns, check->depth_m, raised);
    if (check->depth_m > world->peak.depth_m) {
        note_peak(check, world);
    }
    for (uint32_t left = raised; left; left &= left - 1) {
        note_flag(check, world, flags_lowest(left));
    }
    if (raised) {
        note_pairs(check, world, raised);
    }
    world->clock_count = (uint32_t)check->deep_pair_count;
    for (size_t i = 0; i < check->deep_pair_count; i++) {
        world->clocks[i] = judge->scratch.deep_pairs[i].clock;
        world->shared_dwell = check->shared_dwell;
    }
    if (judge->policy->fit_count) {
        memcpy(world->fits, judge->scratch.fits, world->fit_count * sizeof *world->fits);
    }
}

static void write_holds(const struct check *check, struct world *world) {
    const struct scratch *scratch = &check->judge->scratch;
    hold_list_set(world->holds, scratch->holds, check->hold_count);
    for (uint32_t left = check->met_measures; left; left &= left - 1) {
        world_note_worst(world, &scratch->worst[__builtin_ctz(left)]);
    }
}

/* Not inlined, so that a check that allocates nothing does not pay for this stack frame. */
static __attribute__((noinline)) bool apply_allocating(struct check *check, struct world *world,
                                                       uint32_t raised, struct error *error) {
    struct judge *judge = check->judge;
    struct allocated allocated = {0};
    judge->world_bytes -= world_memory_bytes(world);
    bool is_ready = allocate(check, raised, world, &allocated);
    judge->world_bytes += world_memory_bytes(world);
    if (!is_ready) {
        failure_free(allocated.failure);
        for (int flag = 0; flag < FLAG_COUNT; flag++) {
            free(allocated.details[flag]);
        }
        return error_no_memory(error);
    }
    if (!check->before) {
        begin_episode(check, world);
    }
    uint32_t seen_before = world->seen_flags;
    judge->world_bytes -= world_memory_bytes(world);
    for (uint32_t left = raised; left; left &= left - 1) {
        enum flag flag = flags_lowest(left);
        struct seen *seen = world_see(world, flag, check->t_ns);
        if (allocated.details[flag]) {
            assert(!seen->detail);
            seen->detail = allocated.details[flag];
        }
    }
    if (allocated.failure) {
        assert(!world->failure);
        world->failure = allocated.failure;
    }
    assert(check->deep_pair_count <= world->clock_capacity);
    write_check(check, world, raised);
    if (check->frame->reading_count) {
        write_holds(check, world);
    }
    judge->world_bytes += world_memory_bytes(world);
    judge_announce(judge, world, seen_before);
    return true;
}

bool check_apply(struct check *check, struct world *world, struct error *error) {
    uint32_t raised = check->met & ~check->judge->policy->ignore;
    /* A new episode or flag, a fault's detail, readings and more clocks may each need memory. */
    if (!check->before || raised & (~world->seen_flags | FLAGS_REPORTABLE) ||
        check->frame->reading_count ||
        (check->deep_pair_count && check->deep_pair_count > world->clock_capacity)) {
        return apply_allocating(check, world, raised, error);
    }
    write_check(check, world, raised);
    return true;
}
