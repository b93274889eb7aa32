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

/* Contacts in a row that the rules can tell apart only by their depths. */
struct alike {
    const uint8_t *record; /* the first one's */
    const uint8_t *details;
    const uint8_t *next_record; /* that of the contact after the last */
    const uint8_t *next_details;
    double depth_m; /* the deepest one's, or 0 if none overlaps */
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

static inline struct overlap overlap_of(const struct parts *parts, const uint8_t *record,
                                        double depth_m, double limit_m, double thickness_m) {
    uint32_t a = record_a(record);
    uint32_t b = record_b(record);
    return (struct overlap){
        .pair = pair_named(parts, a, b),
        .depth_m = depth_m,
        .thickness_m = thickness_m,
        .limit_m = contact_limit_m(limit_m, thickness_m),
        .hard_depth_m = parts_hard_depth_m(parts, a, b, limit_m, thickness_m),
    };
}

/* Where these are among a contact's details, if it has them. */
static inline size_t closing_offset(uint32_t fields) {
    return fields & CONTACT_THICKNESS ? sizeof(double) : 0;
}

static inline size_t normal_offset(uint32_t fields) {
    return closing_offset(fields) + (fields & CONTACT_CLOSING ? sizeof(double) : 0);
}

/* Its parts and its fields. */
static inline uint64_t record_ids(const uint8_t *record) {
    return load_u64(record + 8);
}

/* The thickness that a contact brings, or NaN. It comes first among the details. */
static inline double given_thickness_m(const uint8_t *record, const uint8_t *details) {
    return record_fields(record) & CONTACT_THICKNESS ? load_f64(details) : NAN;
}

struct overlap check_overlap_at(const struct check *check, uint32_t index) {
    assert(index < check->frame->contact_count);
    const uint8_t *record = check->frame->records;
    const uint8_t *details = check->frame->details;
    for (; index > 0; index--, record += CONTACT_RECORD_BYTES) {
        details += contact_detail_bytes(record_fields(record));
    }
    struct pair_rule rule = parts_rule(&check->judge->parts, record_a(record), record_b(record));
    return overlap_of(&check->judge->parts, record, -load_f64(record), rule.limit_m,
                      rule_thickness_m(&rule, given_thickness_m(record, details)));
}

static struct deep_pair *add_deep_pair(struct check *check, uint64_t key, double dwell_s) {
    struct scratch *scratch = &check->judge->scratch;
    uint32_t index = (uint32_t)check->deep_pair_count++;
    if (index == UNHASHED_DEEP_PAIRS) {
        table_clear(&scratch->deep_pair_by_key);
    }
    if (index >= UNHASHED_DEEP_PAIRS) {
        table_put(&scratch->deep_pair_by_key, key, index);
    }
    /* Only what is read before it is written: zeroing the whole would take longer than the rules.
     */
    struct deep_pair *deep = &scratch->deep_pairs[index];
    deep->key = key;
    deep->dwell_ns = nanoseconds_of(dwell_s);
    deep->deepest.depth_m = deep->deepest_past_hard.depth_m = 0;
    deep->grasp_m = deep->normal_depth_m = 0;
    memset(deep->normal, 0, sizeof deep->normal);
    return deep;
}

static inline void note_past_limit(struct check *check, const struct alike *alike,
                                   const struct pair_rule *rule, double thickness_m) {
    struct judge *judge = check->judge;
    const uint8_t *record = alike->record;
    bool flex = parts_either_flex(&judge->parts, record_a(record), record_b(record));
    if (flex && !judge->policy->flex_fails) {
        return;
    }
    uint64_t key = unordered_key(record_a(record), record_b(record));
    struct deep_pair *deep = check_find_deep_pair(check, key);
    if (!deep) {
        deep = add_deep_pair(check, key, rule->dwell_s);
    }
    struct overlap overlap =
        overlap_of(&judge->parts, record, alike->depth_m, rule->limit_m, thickness_m);
    if (overlap.depth_m > deep->deepest.depth_m) {
        deep->deepest = overlap;
    }
    if (overlap.depth_m > larger(overlap.hard_depth_m, deep->deepest_past_hard.depth_m)) {
        deep->deepest_past_hard = overlap;
    }
    uint32_t fields = record_fields(record);
    if (fields & CONTACT_NORMAL && !flex) {
        check_note_normal(check, deep, record, alike->details + normal_offset(fields),
                          alike->depth_m);
    }
}

static inline bool closes_fast(const uint8_t *details, uint32_t fields, double dt_s,
                               double thickness_m) {
    return fields & CONTACT_CLOSING &&
           load_f64(details + closing_offset(fields)) * dt_s > thickness_m / 2;
}

/* The flags that the deepest of them meets. It must overlap. */
static inline uint32_t check_overlapping(struct check *check, const struct alike *alike) {
    const uint8_t *record = alike->record;
    struct pair_rule rule = parts_resolve(&check->judge->parts, record_a(record), record_b(record));
    double thickness_m = rule_thickness_m(&rule, given_thickness_m(record, alike->details));
    uint32_t flags = 0;
    if (closes_fast(alike->details, record_fields(record), check->judge->dt_s, thickness_m)) {
        flags = FLAG_BIT(FLAG_FAST_CONTACT);
    }
    if (alike->depth_m > contact_limit_m(rule.limit_m, thickness_m)) {
        flags |= FLAG_BIT(FLAG_PEN_WARN);
        note_past_limit(check, alike, &rule, thickness_m);
    } else if (alike->depth_m > rule.warn_m) {
        flags |= FLAG_BIT(FLAG_PEN_WARN);
    }
    return flags;
}

/* The contact at `record`, which has no details, and those like it that follow, before `end`. */
static inline struct alike gather_plain(const uint8_t *record, const uint8_t *details,
                                        const uint8_t *end) {
    double lowest_m = 0;
    const uint8_t *next = record;
    do {
        lowest_m = smaller(load_f64(next), lowest_m);
        next += CONTACT_RECORD_BYTES;
    } while (next < end && record_ids(next) == record_ids(record));
    return (struct alike){record, details, next, details, -lowest_m};
}

static inline bool same_thickness_and_normal(const uint8_t *details, const uint8_t *other,
                                             uint32_t fields) {
    if (fields & CONTACT_THICKNESS && load_u64(details) != load_u64(other)) {
        return false;
    }
    size_t at = normal_offset(fields);
    return !(fields & CONTACT_NORMAL) || memcmp(details + at, other + at, 3 * sizeof(double)) == 0;
}

/* The same for one with details. One that any policy might find fast is like no other. */
static inline struct alike gather_detailed(const struct judge *judge, const uint8_t *record,
                                           const uint8_t *details, const uint8_t *end) {
    uint32_t fields = record_fields(record);
    size_t size = contact_detail_bytes(fields);
    double lowest_m = smaller(load_f64(record), 0.0);
    const uint8_t *next = record + CONTACT_RECORD_BYTES;
    const uint8_t *next_details = details + size;
    if (next < end && record_ids(next) == record_ids(record)) {
        const struct part_limits *limits = judge->parts.limits;
        double thinnest_m = smaller(
            given_thickness_m(record, details),
            smaller(limits[record_a(record)].thickness_m, limits[record_b(record)].thickness_m));
        if (closes_fast(details, fields, judge->dt_s, thinnest_m)) {
            end = next;
        }
        while (next < end && record_ids(next) == record_ids(record) &&
               same_thickness_and_normal(details, next_details, fields) &&
               !closes_fast(next_details, fields, judge->dt_s, thinnest_m)) {
            lowest_m = smaller(load_f64(next), lowest_m);
            next += CONTACT_RECORD_BYTES;
            next_details += size;
        }
    }
    return (struct alike){record, details, next, next_details, -lowest_m};
}

static inline void flag_contact(struct check *check, const uint8_t *record, double depth_m,
                                uint32_t flags) {
    if (flags == FLAG_BIT(FLAG_PEN_WARN) && check->before &&
        world_has_warned(check->before, record, depth_m)) {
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
    const struct parts *parts = &check->judge->parts;
    const uint8_t *end = frame_record(check->frame, check->frame->contact_count);
    const uint8_t *deepest_warning = NULL;
    double deepest_warning_m = 0;
    struct alike alike = {.next_record = check->frame->records,
                          .next_details = check->frame->details};
    while (alike.next_record < end) {
        const uint8_t *record = alike.next_record;
        /* An infinite depth is passed over, so it must not stand for others. */
        const uint8_t *until = all_finite ? end : record + CONTACT_RECORD_BYTES;
        uint32_t fields = record_fields(record);
        alike = fields ? gather_detailed(check->judge, record, alike.next_details, until)
                       : gather_plain(record, alike.next_details, until);
        double depth_m = alike.depth_m;
        uint32_t flags = 0;
        if (!fields && depth_m > parts->warning_from_m && depth_m <= parts->within_limit_m) {
            flags = FLAG_BIT(FLAG_PEN_WARN);
        } else if (depth_m > quiet_depth_m(parts, fields) && depth_m < INFINITY) {
            flags = check_overlapping(check, &alike);
        }
        if (flags & FLAG_BIT(FLAG_PEN_WARN) && depth_m > deepest_warning_m) {
            deepest_warning = record;
            deepest_warning_m = depth_m;
        }
        if (flags) {
            flag_contact(check, record, depth_m, flags);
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

bool check_contacts(struct check *check, struct frame_scan scan, struct error *error) {
    struct judge *judge = check->judge;
    const struct frame *frame = check->frame;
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
