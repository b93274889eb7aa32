/*
 * The dwell rule and the hard-depth rule, which raise PEN_FAIL. A pair that is past its limit has a
 * clock, and a count of checks in a row past its hard depth. It fails when either runs out.
 * Within its grasp depth the clock stays at 0, but is kept, since it carries the pair's normal.
 */
#include "health/judge/check.h"

#include <assert.h>

/* The next value of a count of checks in a row, which stops at its largest. */
static uint32_t count_on(uint32_t run, bool continues) {
    return continues ? run + (run < UINT32_MAX) : 0;
}

static bool is_grasped(const struct deep_pair *deep) {
    return deep->deepest.depth_m <= deep->grasp_m;
}

/* Pairs mostly come in the order of the check before, so the clock's own `index` is tried first. */
static struct deep_pair *find_again(const struct check *check, const struct clock *clock,
                                    size_t index) {
    struct deep_pair *pairs = check->judge->scratch.deep_pairs;
    uint64_t key = pair_key(clock->pair);
    if (index < check->deep_pair_count && pairs[index].key == key) {
        return &pairs[index];
    }
    return check_find_deep_pair(check, key);
}

/* Starts a clock for each deep pair, then carries over those that were already running. */
static void advance_clocks(struct check *check) {
    struct scratch *scratch = &check->judge->scratch;
    for (size_t i = 0; i < check->deep_pair_count; i++) {
        struct deep_pair *deep = &scratch->deep_pairs[i];
        deep->deepest.limit_m = larger(deep->deepest.limit_m, deep->grasp_m);
        deep->clock = (struct clock){
            .pair = deep->deepest.pair,
            .since_ns = check->t_ns,
            .depth_m = deep->deepest.depth_m,
            .limit_m = deep->deepest.limit_m,
            .hard_run = deep->deepest_past_hard.depth_m > 0,
            .normal = {(float)deep->normal[0], (float)deep->normal[1], (float)deep->normal[2]},
        };
    }
    for (uint32_t i = 0; check->before && i < check->before->clock_count; i++) {
        const struct clock *before = &check->before->clocks[i];
        struct deep_pair *deep = find_again(check, before, i);
        if (deep) {
            if (!is_grasped(deep)) {
                deep->clock.since_ns = before->since_ns;
            }
            deep->clock.hard_run = count_on(before->hard_run, deep->clock.hard_run);
            check_reversed_normal(check, deep, before);
        }
    }
}

/* A failure names `hard` if the hard-depth count has run out, and `deep` if the clock has. */
static void raise_pen_fail(struct check *check, struct dwell dwell, const struct deep_pair *deep,
                           const struct deep_pair *hard, bool too_deep) {
    const struct deep_pair *named = too_deep ? hard : deep;
    const struct overlap *overlap = too_deep ? &hard->deepest_past_hard : &deep->deepest;
    enum rule rule = too_deep ? RULE_HARD_DEPTH : RULE_DWELL;
    check_flag_deep_pair(check, named, FLAG_PEN_FAIL);

    struct hit *best = &check->hits[FLAG_PEN_FAIL];
    bool first = !(check->met & FLAG_BIT(FLAG_PEN_FAIL));
    check->met |= FLAG_BIT(FLAG_PEN_FAIL);
    /* Hard depth comes before dwell, and within a rule the deepest pair comes first. */
    if (first || (too_deep && best->rule == RULE_DWELL) ||
        (rule == best->rule && overlap->depth_m > best->overlap.depth_m)) {
        *best = (struct hit){.overlap = *overlap, .rule = rule, .dwell = dwell};
    }
    if (first || named->deepest.depth_m > check->deepest_pen_fail.depth_m) {
        check->deepest_pen_fail = named->deepest;
    }
}

static inline void check_dwell(struct check *check, struct dwell dwell, int64_t dwell_ns,
                               const struct deep_pair *deep, const struct deep_pair *hard) {
    uint32_t hard_checks = check->judge->policy->hard_checks;
    bool too_deep = hard_checks && dwell.hard_run >= hard_checks;
    if (too_deep || (!is_grasped(deep) && check->t_ns - dwell.since_ns >= dwell_ns)) {
        raise_pen_fail(check, dwell, deep, hard, too_deep);
    }
}

/* For `clock: "world"`: one clock, which runs while any pair is past its limit. */
static void check_shared_clock(struct check *check) {
    const struct deep_pair *pairs = check->judge->scratch.deep_pairs;
    const struct deep_pair *deepest = pairs;
    const struct deep_pair *hardest = pairs;
    int64_t dwell_ns = pairs->dwell_ns;
    for (const struct deep_pair *deep = pairs; deep < pairs + check->deep_pair_count; deep++) {
        if (!is_grasped(deep) &&
            (is_grasped(deepest) || deep->deepest.depth_m > deepest->deepest.depth_m)) {
            deepest = deep;
        }
        if (deep->deepest_past_hard.depth_m > hardest->deepest_past_hard.depth_m) {
            hardest = deep;
        }
        dwell_ns = smaller(deep->dwell_ns, dwell_ns);
    }
    struct dwell dwell = {check->t_ns, 0};
    if (check->before && check->before->clock_count > 0) {
        dwell = check->before->shared_dwell;
    }
    if (is_grasped(deepest)) {
        dwell.since_ns = check->t_ns;
    }
    dwell.hard_run = count_on(dwell.hard_run, hardest->deepest_past_hard.depth_m > 0);
    check->shared_dwell = dwell;
    check_dwell(check, dwell, dwell_ns, deepest, hardest);
}

void check_clocks(struct check *check) {
    assert(check->deep_pair_count > 0);
    if (check->normal_count) {
        check_drop_opposed_normals(check);
    }
    if (check->judge->policy->grasp_m > 0) {
        check_grasps(check);
    }
    advance_clocks(check);
    if (check->judge->policy->world_clock) {
        check_shared_clock(check);
        return;
    }
    check->shared_dwell = (struct dwell){check->t_ns, 0};
    for (size_t i = 0; i < check->deep_pair_count; i++) {
        const struct deep_pair *deep = &check->judge->scratch.deep_pairs[i];
        struct dwell dwell = {deep->clock.since_ns, deep->clock.hard_run};
        check_dwell(check, dwell, deep->dwell_ns, deep, deep);
    }
}
