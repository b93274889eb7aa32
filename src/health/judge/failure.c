/* The record of an episode's first failing flag, with the evidence from its frame. */
#include "health/judge/check.h"

#include <assert.h>
#include <stdlib.h>

void failure_free(struct failure *failure) {
    if (failure) {
        free(failure->detail);
        free(failure->kept);
        free(failure);
    }
}

/* A distance that is not finite is the best evidence of a blow-up, so it sorts as the deepest. */
static double sort_distance_m(const struct contact *contact) {
    return isfinite(contact->dist_m) ? contact->dist_m : -INFINITY;
}

static void name_static_second(struct contact *contact, const struct parts *parts) {
    struct pair named = pair_named(parts, contact->a, contact->b);
    for (int axis = 0; axis < 3 && named.a != contact->a; axis++) {
        contact->normal[axis] = 0 - contact->normal[axis];
    }
    contact->a = named.a;
    contact->b = named.b;
}

bool failure_keep_frame(struct failure *failure, const struct frame *frame,
                        const struct parts *parts) {
    uint32_t room = smaller(frame->contact_count, INCIDENT_CONTACTS);
    /* An insertion sort, with one spare place for the contact that it pushes out. */
    struct contact *kept = calloc(room + 1, sizeof *kept);
    if (!kept) {
        return false;
    }
    const uint8_t *details = frame->details;
    for (uint32_t i = 0; i < frame->contact_count; i++) {
        struct contact contact = {0};
        details = contact_unpack(frame_record(frame, i), details, &contact);
        name_static_second(&contact, parts);
        uint32_t at = smaller(i, room);
        for (; at > 0 && sort_distance_m(&contact) < sort_distance_m(&kept[at - 1]); at--) {
            kept[at] = kept[at - 1];
        }
        kept[at] = contact;
    }
    free(failure->kept);
    failure->kept = kept;
    failure->kept_count = room;
    failure->contact_count = frame->contact_count;
    return true;
}

static double moving_mass_kg(const struct parts *parts, uint32_t index) {
    return parts->limits[index].is_static ? 0 : parts_at(parts, index)->mass_kg;
}

/* Finds the largest ratio of masses with which something presses on a failing part. */
static void weigh_neighbours(struct failure *failure, const struct check *check) {
    const struct parts *parts = &check->judge->parts;
    struct pair failed = failure->overlap.pair;
    for (uint32_t i = 0; i < check->frame->contact_count; i++) {
        const uint8_t *record = frame_record(check->frame, i);
        struct pair pair = {record_a(record), record_b(record)};
        if (moving_mass_kg(parts, pair.a) < moving_mass_kg(parts, pair.b)) {
            pair = (struct pair){pair.b, pair.a};
        }
        double light_kg = moving_mass_kg(parts, pair.b);
        bool presses = load_f64(record) < 0 && (pair.b == failed.a || pair.b == failed.b);
        double ratio = moving_mass_kg(parts, pair.a) / light_kg;
        if (presses && light_kg > 0 && ratio > larger(failure->mass_ratio, 0)) {
            failure->mass_ratio = ratio;
            failure->heavy_on_light = pair;
        }
    }
}

static enum flag failing_flag(uint32_t invalid) {
    assert(invalid != 0);
    enum flag first = flags_lowest(invalid);
    for (uint32_t left = invalid; left; left &= left - 1) {
        if (flag_info[flags_lowest(left)].precedence > flag_info[first].precedence) {
            first = flags_lowest(left);
        }
    }
    return first;
}

struct failure *failure_new(const struct check *check, uint32_t raised) {
    const struct parts *parts = &check->judge->parts;
    enum flag flag = failing_flag(raised & check->judge->failing_flags);
    const struct hit *hit = &check->hits[flag];
    struct pair pair = hit->overlap.pair;
    struct failure *failure = malloc(sizeof *failure);
    if (!failure) {
        return NULL;
    }
    *failure = (struct failure){
        .flag = flag,
        .rule = hit->rule,
        .t_ns = check->t_ns,
        .frame = check->before ? check->before->frames + 1 : 1,
        .overlap = hit->overlap,
        .dwell = {check->t_ns, 0},
        .reason_override = -1,
        .fit = -1,
        .lean_ratio = NAN,
        .heavy_on_light = NO_PAIR,
        .mass_ratio = NAN,
    };
    if (pair_is_whole(pair)) {
        failure->reason_override = parts_rule(parts, pair.a, pair.b).reason_override;
    }
    if (hit->rule == RULE_DWELL || hit->rule == RULE_HARD_DEPTH || hit->rule == RULE_LEAN) {
        failure->dwell = hit->dwell;
    }
    if (hit->rule == RULE_READING) {
        failure->hold = *hit->hold;
    }
    if (hit->rule == RULE_LEAN) {
        failure->fit = hit->fit;
        failure->lean_ratio = hit->lean_ratio;
    }
    bool has_detail = hit->rule == RULE_REPORTED && hit->fault;
    if (has_detail) {
        failure->detail = strndup(hit->fault->detail, hit->fault->detail_size);
    }
    if ((has_detail && !failure->detail) || !failure_keep_frame(failure, check->frame, parts)) {
        failure_free(failure);
        return NULL;
    }
    weigh_neighbours(failure, check);
    return failure;
}
