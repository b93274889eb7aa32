/*
 * The reversed-normal rule, which raises TUNNEL. Once two parts have passed each other's middle,
 * the engine pushes them out on the far side, so their normal turns round between two checks.
 */
#include "health/judge/check.h"

/* Two unit normals whose dot product is below this are reversed: over 154 degrees apart. */
#define REVERSED_DOT (-0.9)

/* Keeps the deeper one's normal in the pair, and lists the other. */
static void note_further_normal(struct check *check, struct deep_pair *deep, const double unit[3],
                                double depth_m) {
    struct deep_normal *other = &check->judge->scratch.normals[check->normal_count++];
    bool is_deeper = depth_m > deep->normal_depth_m;
    other->deep = deep;
    memcpy(other->normal, is_deeper ? deep->normal : unit, sizeof other->normal);
    if (is_deeper) {
        memcpy(deep->normal, unit, sizeof deep->normal);
        deep->normal_depth_m = depth_m;
    }
}

void check_note_normal(struct check *check, struct deep_pair *deep, struct pair pair,
                       const uint8_t *normal, double depth_m) {
    double given[3] = {load_f64(normal), load_f64(normal + 8), load_f64(normal + 16)};
    double unit[3];
    if (pair.a == pair.b || !direction_of(given, pair.a < pair.b ? 1 : -1, unit)) {
        return;
    }
    if (deep->normal_depth_m > 0) {
        note_further_normal(check, deep, unit, depth_m);
        return;
    }
    memcpy(deep->normal, unit, sizeof deep->normal);
    deep->normal_depth_m = depth_m;
}

void check_drop_opposed_normals(struct check *check) {
    for (size_t i = 0; i < check->normal_count; i++) {
        const struct deep_normal *other = &check->judge->scratch.normals[i];
        if (dot(other->deep->normal, other->normal) < 0) {
            memset(other->deep->normal, 0, sizeof other->deep->normal);
        }
    }
}

void check_reversed_normal(struct check *check, const struct deep_pair *deep,
                           const struct clock *before) {
    double normal_before[3] = {before->normal[0], before->normal[1], before->normal[2]};
    /* Over missing frames the parts may have gone round each other. */
    if (check->met & FLAG_BIT(FLAG_DATA_GAP) || dot(normal_before, deep->normal) >= REVERSED_DOT) {
        return;
    }
    check_flag_deep_pair(check, deep, FLAG_TUNNEL);
    if (check_hit(check, FLAG_TUNNEL, deep->deepest.pair, deep->deepest.depth_m)) {
        check->hits[FLAG_TUNNEL].overlap = deep->deepest;
        check->hits[FLAG_TUNNEL].rule = RULE_REVERSED_NORMAL;
    }
}
