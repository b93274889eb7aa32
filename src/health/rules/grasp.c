/*
 * Finds the pairs that are a grasp, and gives them the depth that `grasp_m` allows. A pad grasps a
 * body while a pad of another body pushes back. With none to push back, it is being crushed.
 */
#include "health/judge/check.h"

#include <string.h>

/* What pushes back is at least this share as deep. Less is only lying there. */
#define LEAST_DEPTH_SHARE 0.1
/* Two unit pushes whose dot product is below this oppose each other: over 96 degrees apart. */
#define OPPOSED_DOT (-0.1)
/* This bounds the time that one frame can take. A grasp is found among far fewer. */
#define MOST_PRESSES_TRIED 256

/* The thinner part as `a`. Of two that are equally thick, neither is a pad. */
static bool find_pad(const struct parts *parts, struct pair pair, struct pair *ordered) {
    double a_m = parts->limits[pair.a].thickness_m;
    double b_m = parts->limits[pair.b].thickness_m;
    *ordered = a_m < b_m ? pair : (struct pair){pair.b, pair.a};
    return a_m != b_m && !parts->limits[ordered->a].is_static;
}

/* A part that names no body is one by itself. */
static uint64_t body_key(const struct parts *parts, uint32_t index) {
    const char *body = parts->entries[index].part.body;
    return body ? hash_bytes(body, strlen(body)) : index;
}

/* Chains the pads' contacts by the body that they press on. */
static void list_presses(struct check *check) {
    const struct parts *parts = &check->judge->parts;
    struct scratch *scratch = &check->judge->scratch;
    const uint8_t *details = check->frame->details;
    table_clear(&scratch->last_press_by_body);
    for (uint32_t i = 0; i < check->frame->contact_count; i++) {
        struct contact contact;
        details = contact_unpack(frame_record(check->frame, i), details, &contact);
        struct pair pair = {contact.a, contact.b};
        if (!(contact.dist_m < 0 && isfinite(contact.dist_m)) || !find_pad(parts, pair, &pair)) {
            continue;
        }
        uint64_t pressed = body_key(parts, pair.b);
        struct press *press = &scratch->presses[i];
        *press = (struct press){.pad_body = body_key(parts, pair.a),
                                .depth_m = -contact.dist_m,
                                .earlier = table_get(&scratch->last_press_by_body, pressed)};
        /* A sender may leave out a shallower contact's normal, so no verdict may rest on it. */
        if (contact.fields & CONTACT_NORMAL &&
            press->depth_m > parts->limits[pair.a].thickness_m / 2) {
            direction_of(contact.normal, pair.a == contact.a ? 1 : -1, press->push);
        }
        table_put(&scratch->last_press_by_body, pressed, i);
    }
}

/* A direction that is not known is all zeros, and may be any. */
static bool may_oppose(const double first[3], const double second[3]) {
    return dot(first, first) == 0 || dot(second, second) == 0 || dot(first, second) < OPPOSED_DOT;
}

/* `pair` is the deep pair with its pad first. */
static bool is_pushed_back(const struct judge *judge, const struct deep_pair *deep,
                           struct pair pair) {
    double push[3] = {0};
    direction_of(deep->normal, pair.a < pair.b ? 1 : -1, push);
    uint64_t pad_body = body_key(&judge->parts, pair.a);
    uint32_t index = table_get(&judge->scratch.last_press_by_body, body_key(&judge->parts, pair.b));
    for (int tried = 0; index != TABLE_NONE && tried < MOST_PRESSES_TRIED; tried++) {
        const struct press *other = &judge->scratch.presses[index];
        if (other->pad_body != pad_body &&
            other->depth_m >= LEAST_DEPTH_SHARE * deep->deepest.depth_m &&
            may_oppose(push, other->push)) {
            return true;
        }
        index = other->earlier;
    }
    return false;
}

void check_grasps(struct check *check) {
    struct judge *judge = check->judge;
    bool listed = false;
    for (size_t i = 0; i < check->deep_pair_count; i++) {
        struct deep_pair *deep = &judge->scratch.deep_pairs[i];
        struct pair pair = deep->deepest.pair;
        double grasp_m = parts_grasp_depth_m(&judge->parts, pair.a, pair.b, judge->policy->grasp_m);
        if (grasp_m == 0 || !find_pad(&judge->parts, pair, &pair)) {
            continue;
        }
        if (!listed) {
            list_presses(check);
            listed = true;
        }
        if (is_pushed_back(judge, deep, pair)) {
            deep->grasp_m = smaller(grasp_m, parts_rule(&judge->parts, pair.a, pair.b).limit_m);
        }
    }
}
