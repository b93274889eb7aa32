/*
 * The rules that look at one contact at a time: PEN_WARN, START_PEN, FAST_CONTACT, and DIVERGED
 * for a distance that is not finite. Pairs that are past their limit are gathered for dwell.c.
 *
 * An engine lists a pair's contacts together, and those of a flat face differ only in depth. Every
 * rule here asks whether a depth is past some bound, so the deepest of them is judged for all.
 */
#include "health/judge/check.h"

#include <assert.h>
#include <stdlib.h>

/* What the rules find for contacts in a row that they can tell apart only by their depths. */
struct alike {
    const uint8_t *next_record; /* that of the contact after the last */
    const uint8_t *next_details;
    double depth_m; /* the deepest one's, or 0 if none overlaps */
    uint32_t flags; /* that the deepest meets */
};

bool check_hit(struct check *check, enum flag flag, struct pair pair, double depth_m) {
    struct hit *hit = &check->hits[flag];
    if (!(check->met & FLAG_BIT(flag))) {
        check->met |= FLAG_BIT(flag);
        hit->fault = NULL;
        hit->rule = RULE_ESCALATED; /* unless the caller has another */
    } else if (!(depth_m > larger(hit->overlap.depth_m, -1))) {
        return false;
    }
    hit->overlap = (struct overlap){pair, depth_m, NAN, NAN, NAN};
    return true;
}

static bool reserve_scratch(struct scratch *scratch, size_t contacts) {
    if (contacts <= scratch->capacity) {
        return true;
    }
    size_t capacity = contacts + contacts / 4 + 8;
    free(scratch->flagged);
    free(scratch->deep_pairs);
    free(scratch->normals);
    free(scratch->presses);
    scratch->flagged = malloc(FLAGGED_PER_CONTACT * capacity * sizeof *scratch->flagged);
    scratch->deep_pairs = malloc(capacity * sizeof *scratch->deep_pairs);
    scratch->normals = malloc(capacity * sizeof *scratch->normals);
    scratch->presses = malloc(capacity * sizeof *scratch->presses);
    scratch->capacity = 0;
    if (!scratch->flagged || !scratch->deep_pairs || !scratch->normals || !scratch->presses ||
        !table_reserve(&scratch->deep_pair_by_key, capacity) ||
        !table_reserve(&scratch->last_press_by_body, capacity)) {
        return false;
    }
    scratch->capacity = capacity;
    return true;
}

static void learn_pair(const struct parts *parts, struct pair pair, struct known_pair *known) {
    known->key = pair_key(pair);
    known->named = pair_named(parts, pair.a, pair.b);
    known->limits = parts_pair_limits(parts, pair.a, pair.b);
    known->dwell_ns = nanoseconds_of(known->limits.rule.dwell_s);
}

/* Stale at the next call, which may give its place to another pair. */
static inline const struct known_pair *know_pair(struct judge *judge, const uint8_t *record) {
    uint64_t tag = record_ids(record) % (UINT64_C(1) << 48) + 1;
    struct known_pair *known =
        &judge->known_pairs[tag * 0x9e3779b97f4a7c15U >> (64 - KNOWN_PAIR_BITS)];
    if (known->tag != tag) {
        known->tag = tag;
        learn_pair(&judge->parts, record_pair(record), known);
    }
    return known;
}

static inline struct overlap overlap_of(const struct known_pair *known, double depth_m,
                                        double thickness_m) {
    return (struct overlap){
        .pair = known->named,
        .depth_m = depth_m,
        .thickness_m = thickness_m,
        .limit_m = contact_limit_m(known->limits.rule.limit_m, thickness_m),
        .hard_depth_m = contact_hard_depth_m(&known->limits, thickness_m),
    };
}

/* Where these are among a contact's details, if it has them. */
static inline size_t closing_offset(uint32_t fields) {
    return fields & CONTACT_THICKNESS ? sizeof(double) : 0;
}

static inline size_t normal_offset(uint32_t fields) {
    return closing_offset(fields) + (fields & CONTACT_CLOSING ? sizeof(double) : 0);
}

/* What a contact is judged by. Its own, if it brings one, comes first among its details. */
static inline double judged_thickness_m(const struct known_pair *known, uint32_t fields,
                                        const uint8_t *details) {
    return rule_thickness_m(&known->limits.rule,
                            fields & CONTACT_THICKNESS ? load_f64(details) : NAN);
}

struct overlap check_overlap_at(const struct check *check, uint32_t index) {
    assert(index < check->frame->contact_count);
    const uint8_t *record = check->frame->records;
    const uint8_t *details = check->frame->details;
    for (; index > 0; index--, record += CONTACT_RECORD_BYTES) {
        details += contact_detail_bytes(record_fields(record));
    }
    const struct known_pair *known = know_pair(check->judge, record);
    return overlap_of(known, -load_f64(record),
                      judged_thickness_m(known, record_fields(record), details));
}

static struct deep_pair *add_deep_pair(struct check *check, const struct known_pair *known) {
    struct scratch *scratch = &check->judge->scratch;
    uint32_t index = (uint32_t)check->deep_pair_count++;
    if (index == UNHASHED_DEEP_PAIRS) {
        table_clear(&scratch->deep_pair_by_key);
    }
    if (index >= UNHASHED_DEEP_PAIRS) {
        table_put(&scratch->deep_pair_by_key, known->key, index);
    }
    /* Only what is read before it is written, since zeroing the whole is slow. */
    struct deep_pair *deep = &scratch->deep_pairs[index];
    deep->key = known->key;
    deep->dwell_ns = known->dwell_ns;
    deep->deepest.depth_m = deep->deepest_past_hard.depth_m = 0;
    deep->grasp_m = deep->normal_depth_m = 0;
    memset(deep->normal, 0, sizeof deep->normal);
    return deep;
}

static inline void note_past_limit(struct check *check, const struct known_pair *known,
                                   const uint8_t *record, const uint8_t *details,
                                   struct overlap overlap) {
    if (known->limits.flex && !check->judge->policy->flex_fails) {
        return;
    }
    struct deep_pair *deep = check_find_deep_pair(check, known->key);
    if (!deep) {
        deep = add_deep_pair(check, known);
    }
    if (overlap.depth_m > deep->deepest.depth_m) {
        deep->deepest = overlap;
    }
    if (overlap.depth_m > larger(overlap.hard_depth_m, deep->deepest_past_hard.depth_m)) {
        deep->deepest_past_hard = overlap;
    }
    uint32_t fields = record_fields(record);
    if (fields & CONTACT_NORMAL && !known->limits.flex) {
        check_note_normal(check, deep, record_pair(record), details + normal_offset(fields),
                          overlap.depth_m);
    }
}

static inline bool closes_fast(const uint8_t *details, uint32_t fields, double dt_s,
                               double thickness_m) {
    return fields & CONTACT_CLOSING &&
           load_f64(details + closing_offset(fields)) * dt_s > thickness_m / 2;
}

static inline bool same_thickness_and_normal(const uint8_t *details, const uint8_t *other,
                                             uint32_t fields) {
    if (fields & CONTACT_THICKNESS && load_u64(details) != load_u64(other)) {
        return false;
    }
    size_t at = normal_offset(fields);
    return !(fields & CONTACT_NORMAL) || memcmp(details + at, other + at, 3 * sizeof(double)) == 0;
}

/* Judges the contact at `record`, and those like it that follow, before `end`. */
static inline struct alike check_alike(struct check *check, const uint8_t *record,
                                       const uint8_t *details, const uint8_t *end) {
    uint32_t fields = record_fields(record);
    const struct known_pair *known = know_pair(check->judge, record);
    double thickness_m = judged_thickness_m(known, fields, details);
    double dt_s = check->judge->dt_s;
    bool is_fast = closes_fast(details, fields, dt_s, thickness_m);
    struct alike alike = {.next_record = record, .next_details = details};
    double lowest_m = 0;
    do {
        lowest_m = smaller(lowest_m, load_f64(alike.next_record));
        alike.next_record += CONTACT_RECORD_BYTES;
        alike.next_details += contact_detail_bytes(fields);
    } while (alike.next_record < end && record_ids(alike.next_record) == record_ids(record) &&
             !is_fast && same_thickness_and_normal(details, alike.next_details, fields) &&
             !closes_fast(alike.next_details, fields, dt_s, thickness_m));
    alike.depth_m = -lowest_m;
    if (!(alike.depth_m > 0 && alike.depth_m < INFINITY)) {
        return alike;
    }
    struct overlap overlap = overlap_of(known, alike.depth_m, thickness_m);
    if (alike.depth_m > overlap.limit_m) {
        alike.flags = FLAG_BIT(FLAG_PEN_WARN);
        note_past_limit(check, known, record, details, overlap);
    } else if (alike.depth_m > known->limits.rule.warn_m) {
        alike.flags = FLAG_BIT(FLAG_PEN_WARN);
    }
    if (is_fast) {
        alike.flags |= FLAG_BIT(FLAG_FAST_CONTACT);
    }
    return alike;
}

/* The same. The bounds over all pairs settle most contacts that have no details. */
static inline struct alike check_next(struct check *check, const uint8_t *record,
                                      const uint8_t *details, const uint8_t *end) {
    const struct parts *parts = &check->judge->parts;
    if (!record_fields(record)) {
        struct alike plain = {.next_details = details};
        plain.next_record = records_of_pair(record, end, &plain.depth_m);
        if (parts_all_only_warn_at(parts, plain.depth_m)) {
            plain.flags = FLAG_BIT(FLAG_PEN_WARN);
        }
        if (plain.flags || plain.depth_m <= parts->quiet_m) {
            return plain;
        }
    }
    return check_alike(check, record, details, end);
}

static inline void flag_contact(struct check *check, const uint8_t *record, double depth_m,
                                uint32_t flags) {
    if (flags == FLAG_BIT(FLAG_PEN_WARN) && check->before &&
        world_has_warned(check->before, record_pair(record), depth_m)) {
        return;
    }
    struct pair pair = pair_named(&check->judge->parts, record_a(record), record_b(record));
    if (flags & FLAG_BIT(FLAG_PEN_WARN) && !check->before) {
        flags |= FLAG_BIT(FLAG_START_PEN);
    }
    if (flags & FLAG_BIT(FLAG_FAST_CONTACT)) {
        check_hit(check, FLAG_FAST_CONTACT, pair, depth_m);
    }
    check->judge->scratch.flagged[check->flagged_count++] =
        (struct flagged_pair){pair.a, pair.b, flags, depth_m};
}

static void note_warning(struct check *check, const uint8_t *record, double depth_m) {
    struct pair pair = pair_named(&check->judge->parts, record_a(record), record_b(record));
    check_hit(check, FLAG_PEN_WARN, pair, depth_m);
    if (!check->before) {
        check_hit(check, FLAG_START_PEN, pair, depth_m);
    }
}

/* The depth up to which a contact meets no flag. One with details may bring a small thickness. */
static inline double quiet_depth_m(const struct parts *parts, uint32_t fields) {
    return fields ? 0 : parts->quiet_m;
}

static void check_each_contact(struct check *check, bool all_finite) {
    const uint8_t *end = frame_record(check->frame, check->frame->contact_count);
    const uint8_t *deepest_warning = NULL;
    double deepest_warning_m = 0;
    struct alike alike = {.next_record = check->frame->records,
                          .next_details = check->frame->details};
    while (alike.next_record < end) {
        const uint8_t *record = alike.next_record;
        /* An infinite depth is passed over, so it must not stand for others. */
        const uint8_t *until = all_finite ? end : record + CONTACT_RECORD_BYTES;
        alike = check_next(check, record, alike.next_details, until);
        if (alike.flags & FLAG_BIT(FLAG_PEN_WARN) && alike.depth_m > deepest_warning_m) {
            deepest_warning = record;
            deepest_warning_m = alike.depth_m;
        }
        if (alike.flags) {
            flag_contact(check, record, alike.depth_m, alike.flags);
        }
    }
    if (deepest_warning) {
        note_warning(check, deepest_warning, deepest_warning_m);
    }
}

/* Raises DIVERGED, and returns the depth of the deepest contact that is finite. */
static double skip_not_finite(struct check *check) {
    double depth_m = 0;
    for (uint32_t i = 0; i < check->frame->contact_count; i++) {
        const uint8_t *record = frame_record(check->frame, i);
        struct pair pair = pair_named(&check->judge->parts, record_a(record), record_b(record));
        if (isfinite(load_f64(record))) {
            depth_m = larger(-load_f64(record), depth_m);
        } else if (check_hit(check, FLAG_DIVERGED, pair, NAN)) {
            check->hits[FLAG_DIVERGED].rule = RULE_NOT_FINITE;
        }
    }
    return depth_m;
}

bool check_contacts(struct check *check, struct error *error) {
    struct judge *judge = check->judge;
    const struct frame *frame = check->frame;
    struct frame_scan scan = frame_scan(frame, judge->parts.count);
    if ((!scan.parts_exist || scan.fields || frame->details_size) &&
        !validate_contacts(frame, scan, judge->parts.count, error)) {
        return false;
    }
    check->depth_m = scan.depth_m;
    if (!scan.all_finite) {
        check->depth_m = skip_not_finite(check);
    }
    if (check->depth_m <= quiet_depth_m(&judge->parts, scan.fields)) {
        return true;
    }
    if (!reserve_scratch(&judge->scratch, frame->contact_count)) {
        return error_no_memory(error);
    }
    check_each_contact(check, scan.all_finite);
    return true;
}
