/* The rules that follow a pair from one check to the next: dwell, hard depth, reversed normal. */
#include "health/judge/check.h"

#define REVERSED_DOT (-0.9)

static uint32_t count_on(uint32_t run, bool continues) {
    return continues ? run + (run < UINT32_MAX) : 0;
}

static void flag_deep_pair(struct check *check, const struct deep_pair *deep, enum flag flag) {
    struct flagged_pair *list = check->judge->scratch.flagged;
    struct pair pair = deep->deepest.pair;
    list[check->flagged_count++] =
        (struct flagged_pair){pair.a, pair.b, FLAG_BIT(flag), deep->deepest.depth_m};
}

/* A peg in a one-piece bore touches opposite walls, and either may be the deeper. */
static void drop_opposed_normals(struct check *check) {
    struct scratch *scratch = &check->judge->scratch;
    for (size_t i = 0; i < check->normal_count; i++) {
        struct deep_pair *deep = &scratch->deep_pairs[scratch->normals[i].deep_pair];
        if (dot(deep->normal, scratch->normals[i].normal) < 0) {
            memset(deep->normal, 0, sizeof deep->normal);
        }
    }
}

static void check_normal(struct check *check, const struct deep_pair *deep,
                         const struct clock *before) {
    double normal_before[3] = {before->normal[0], before->normal[1], before->normal[2]};
    if (check->met & FLAG_BIT(FLAG_DATA_GAP) || dot(normal_before, deep->normal) >= REVERSED_DOT) {
        return;
    }
    flag_deep_pair(check, deep, FLAG_TUNNEL);
    if (check_hit(check, FLAG_TUNNEL, deep->deepest.pair, deep->deepest.depth_m)) {
        check->hits[FLAG_TUNNEL].overlap = deep->deepest;
        check->hits[FLAG_TUNNEL].rule = RULE_REVERSED_NORMAL;
    }
}

static void advance_clocks(struct check *check) {
    struct scratch *scratch = &check->judge->scratch;
    for (size_t i = 0; i < check->deep_pair_count; i++) {
        struct deep_pair *deep = &scratch->deep_pairs[i];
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
        uint32_t index = table_get(&scratch->deep_pair_by_key, pair_key(before->pair));
        if (index != TABLE_NONE) {
            struct deep_pair *deep = &scratch->deep_pairs[index];
            deep->clock.since_ns = before->since_ns;
            deep->clock.hard_run = count_on(before->hard_run, deep->clock.hard_run);
            check_normal(check, deep, before);
        }
    }
}

/* `hard` is the pair to name if the count has run out, and `deep` if the clock has. */
static void check_dwell(struct check *check, struct dwell dwell, int64_t dwell_ns,
                        const struct deep_pair *deep, const struct deep_pair *hard) {
    uint32_t hard_checks = check->judge->policy->hard_checks;
    bool too_deep = hard_checks && dwell.hard_run >= hard_checks;
    if (!too_deep && check->t_ns - dwell.since_ns < dwell_ns) {
        return;
    }
    const struct deep_pair *named = too_deep ? hard : deep;
    struct hit hit = {.overlap = too_deep ? hard->deepest_past_hard : deep->deepest,
                      .rule = too_deep ? RULE_HARD_DEPTH : RULE_DWELL,
                      .dwell = dwell};
    flag_deep_pair(check, named, FLAG_PEN_FAIL);

    struct hit *best = &check->hits[FLAG_PEN_FAIL];
    bool first = !(check->met & FLAG_BIT(FLAG_PEN_FAIL));
    check->met |= FLAG_BIT(FLAG_PEN_FAIL);
    if (first ||
        (hit.rule == best->rule ? hit.overlap.depth_m > best->overlap.depth_m : too_deep)) {
        *best = hit;
    }
    if (first || named->deepest.depth_m > check->deepest_pen_fail.depth_m) {
        check->deepest_pen_fail = named->deepest;
    }
}

static void check_shared_clock(struct check *check) {
    const struct deep_pair *pairs = check->judge->scratch.deep_pairs;
    const struct deep_pair *deepest = pairs;
    const struct deep_pair *hardest = pairs;
    int64_t dwell_ns = pairs->dwell_ns;
    for (const struct deep_pair *deep = pairs; deep < pairs + check->deep_pair_count; deep++) {
        deepest = deep->deepest.depth_m > deepest->deepest.depth_m ? deep : deepest;
        hardest =
            deep->deepest_past_hard.depth_m > hardest->deepest_past_hard.depth_m ? deep : hardest;
        dwell_ns = deep->dwell_ns < dwell_ns ? deep->dwell_ns : dwell_ns;
    }
    bool running = check->before && check->before->clock_count > 0;
    struct dwell dwell = running ? check->before->shared_dwell : (struct dwell){check->t_ns, 0};
    dwell.hard_run = count_on(dwell.hard_run, hardest->deepest_past_hard.depth_m > 0);
    check->shared_dwell = dwell;
    check_dwell(check, dwell, dwell_ns, deepest, hardest);
}

void check_clocks(struct check *check) {
    drop_opposed_normals(check);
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
