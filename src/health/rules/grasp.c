/*
 * Finds the pairs that are a grasp, and gives them the depth that `grasp_m` allows. A part is held
 * while thinner moving parts of two bodies press on it. One thin part alone is being crushed.
 */
#include "health/judge/check.h"

#include <string.h>

/* In scratch.pad_by_part, for a part that is held. */
#define SEVERAL_PADS (TABLE_NONE - 1)

/* The thinner part as `a`. Of two that are equally thick, neither is a pad. */
static bool find_pad(const struct parts *parts, struct pair pair, struct pair *ordered) {
    double a_m = parts->limits[pair.a].thickness_m;
    double b_m = parts->limits[pair.b].thickness_m;
    *ordered = a_m < b_m ? pair : (struct pair){pair.b, pair.a};
    return a_m != b_m && !parts->limits[ordered->a].is_static;
}

static bool share_a_body(const struct parts *parts, uint32_t a, uint32_t b) {
    const char *first = parts->entries[a].part.body;
    const char *second = parts->entries[b].part.body;
    return a == b || (first && second && strcmp(first, second) == 0);
}

static void find_held_parts(struct check *check) {
    const struct parts *parts = &check->judge->parts;
    struct table *pads = &check->judge->scratch.pad_by_part;
    table_clear(pads);
    for (uint32_t i = 0; i < check->frame->contact_count; i++) {
        const uint8_t *record = frame_record(check->frame, i);
        double dist_m = load_f64(record);
        struct pair pair = {record_a(record), record_b(record)};
        if (!(dist_m < 0 && isfinite(dist_m)) || !find_pad(parts, pair, &pair)) {
            continue;
        }
        uint32_t other = table_get(pads, pair.b);
        if (other == TABLE_NONE) {
            table_put(pads, pair.b, pair.a);
        } else if (other != SEVERAL_PADS && !share_a_body(parts, other, pair.a)) {
            table_put(pads, pair.b, SEVERAL_PADS);
        }
    }
}

void check_grasps(struct check *check) {
    struct judge *judge = check->judge;
    bool searched = false;
    for (size_t i = 0; i < check->deep_pair_count; i++) {
        struct deep_pair *deep = &judge->scratch.deep_pairs[i];
        struct pair pair = deep->deepest.pair;
        double grasp_m = parts_grasp_depth_m(&judge->parts, pair.a, pair.b, judge->policy->grasp_m);
        if (grasp_m == 0 || !find_pad(&judge->parts, pair, &pair)) {
            continue;
        }
        if (!searched) {
            find_held_parts(check);
            searched = true;
        }
        if (table_get(&judge->scratch.pad_by_part, pair.b) == SEVERAL_PADS) {
            deep->grasp_m = smaller(grasp_m, parts_rule(&judge->parts, pair.a, pair.b).limit_m);
        }
    }
}
