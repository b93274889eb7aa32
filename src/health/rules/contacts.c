/*
 * The rules that look at one contact at a time: PEN_WARN, START_PEN, FAST_CONTACT, and DIVERGED
 * for a distance that is not finite. Pairs that are past their limit are gathered for dwell.c.
 */
#include "health/judge/check.h"

#include <assert.h>
#include <stdlib.h>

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
                                        double limit_m, double thickness_m) {
    uint32_t a = record_a(record);
    uint32_t b = record_b(record);
    return (struct overlap){
        .pair = pair_named(parts, a, b),
        .depth_m = -load_f64(record),
        .thickness_m = thickness_m,
        .limit_m = contact_limit_m(limit_m, thickness_m),
        .hard_depth_m = parts_hard_depth_m(parts, a, b, limit_m, thickness_m),
    };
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
    return overlap_of(&check->judge->parts, record, rule.limit_m,
                      rule_thickness_m(&rule, given_thickness_m(record, details)));
}

/* Takes only what it needs of the pair's rule: passing it whole slows every shallower contact. */
static void note_past_limit(struct check *check, const uint8_t *record, const uint8_t *details,
                            double limit_m, double dwell_s, double thickness_m) {
    struct judge *judge = check->judge;
    bool flex = parts_either_flex(&judge->parts, record_a(record), record_b(record));
    if (flex && !judge->policy->flex_fails) {
        return;
    }
    struct overlap overlap = overlap_of(&judge->parts, record, limit_m, thickness_m);
    struct scratch *scratch = &judge->scratch;
    if (check->deep_pair_count == 0) {
        table_clear(&scratch->deep_pair_by_key);
    }
    uint32_t index = table_get(&scratch->deep_pair_by_key, pair_key(overlap.pair));
    if (index == TABLE_NONE) {
        index = (uint32_t)check->deep_pair_count++;
        table_put(&scratch->deep_pair_by_key, pair_key(overlap.pair), index);
        scratch->deep_pairs[index] = (struct deep_pair){.dwell_ns = nanoseconds_of(dwell_s)};
    }
    struct deep_pair *deep = &scratch->deep_pairs[index];
    if (overlap.depth_m > deep->deepest.depth_m) {
        deep->deepest = overlap;
    }
    if (overlap.depth_m > larger(overlap.hard_depth_m, deep->deepest_past_hard.depth_m)) {
        deep->deepest_past_hard = overlap;
    }
    if (record_fields(record) & CONTACT_NORMAL && !flex) {
        check_note_normal(check, index, record, details);
    }
}

static void flag_contact(struct check *check, const uint8_t *record, uint32_t flags) {
    struct pair pair = pair_named(&check->judge->parts, record_a(record), record_b(record));
    double depth_m = -load_f64(record);
    if (flags & FLAG_BIT(FLAG_PEN_WARN) && !check->before) {
        flags |= FLAG_BIT(FLAG_START_PEN);
    }
    if (flags & FLAG_BIT(FLAG_FAST_CONTACT)) {
        check_hit(check, FLAG_FAST_CONTACT, pair, depth_m);
    }
    check->judge->scratch.flagged[check->flagged_count++] =
        (struct flagged_pair){pair.a, pair.b, flags, depth_m};
}

/* The flags that one overlapping contact meets. */
static inline uint32_t check_overlapping(struct check *check, const uint8_t *record,
                                         const uint8_t *details) {
    double depth_m = -load_f64(record);
    uint32_t fields = record_fields(record);
    struct pair_rule rule = parts_resolve(&check->judge->parts, record_a(record), record_b(record));
    double thickness_m = rule_thickness_m(&rule, given_thickness_m(record, details));
    uint32_t flags = 0;
    if (depth_m > contact_limit_m(rule.limit_m, thickness_m)) {
        flags = FLAG_BIT(FLAG_PEN_WARN);
        note_past_limit(check, record, details, rule.limit_m, rule.dwell_s, thickness_m);
    } else if (depth_m > rule.warn_m) {
        flags = FLAG_BIT(FLAG_PEN_WARN);
    }
    if (fields & CONTACT_CLOSING) {
        double closing_m_s = load_f64(details + (fields & CONTACT_THICKNESS ? sizeof(double) : 0));
        if (closing_m_s * check->judge->dt_s > thickness_m / 2) {
            flags |= FLAG_BIT(FLAG_FAST_CONTACT);
        }
    }
    return flags;
}

static void note_warning(struct check *check, const uint8_t *record) {
    struct pair pair = pair_named(&check->judge->parts, record_a(record), record_b(record));
    check_hit(check, FLAG_PEN_WARN, pair, -load_f64(record));
    if (!check->before) {
        check_hit(check, FLAG_START_PEN, pair, -load_f64(record));
    }
}

/* The depth up to which a contact meets no flag. One with details may bring a small thickness. */
static inline double quiet_depth_m(const struct parts *parts, uint32_t fields) {
    return fields ? 0 : parts->quiet_m;
}

static void check_each_contact(struct check *check) {
    const struct parts *parts = &check->judge->parts;
    const struct world *before = check->before;
    const uint8_t *record = check->frame->records;
    const uint8_t *details = check->frame->details;
    const uint8_t *deepest_warning = NULL;
    double deepest_warning_m = 0;
    for (uint32_t left = check->frame->contact_count; left > 0;
         left--, record += CONTACT_RECORD_BYTES) {
        double depth_m = -load_f64(record);
        uint32_t fields = record_fields(record);
        uint32_t flags = 0;
        if (!fields && depth_m > parts->warning_from_m && depth_m <= parts->within_limit_m) {
            flags = FLAG_BIT(FLAG_PEN_WARN);
        } else if (depth_m > quiet_depth_m(parts, fields) && depth_m < INFINITY) {
            flags = check_overlapping(check, record, details);
        }
        if (fields) {
            details += contact_detail_bytes(fields);
        }
        if (flags & FLAG_BIT(FLAG_PEN_WARN) && depth_m > deepest_warning_m) {
            deepest_warning = record;
            deepest_warning_m = depth_m;
        }
        if (flags == FLAG_BIT(FLAG_PEN_WARN) && before &&
            world_has_warned(before, record, depth_m)) {
            continue;
        }
        if (flags) {
            flag_contact(check, record, flags);
        }
    }
    if (deepest_warning) {
        note_warning(check, deepest_warning);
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
    check_each_contact(check);
    return true;
}
