/* The rules that look at one contact or fault at a time. */
#include "health/judge/check.h"

#include "base/text.h"

#include <stdlib.h>

bool check_hit(struct check *check, enum flag flag, struct pair pair, double depth_m) {
    struct hit *hit = &check->hits[flag];
    if (!(check->met & FLAG_BIT(flag))) {
        check->met |= FLAG_BIT(flag);
        hit->fault = NULL;
    } else if (!(depth_m > larger(hit->overlap.depth_m, -1))) {
        return false;
    }
    hit->overlap = (struct overlap){pair, depth_m, NAN, NAN, NAN};
    return true;
}

static bool refuse_contacts(const struct check *check, struct error *error) {
    const struct frame *frame = check->frame;
    uint32_t part_count = check->judge->parts.count;
    for (uint32_t i = 0; i < frame->contact_count; i++) {
        const uint8_t *record = frame->records + (size_t)i * CONTACT_RECORD_BYTES;
        bool bad_a = record_a(record) >= part_count;
        if (bad_a || record_b(record) >= part_count) {
            return error_set(
                error, ERROR_BAD_FIELD, "contacts[%u]: %s is part %u, but the run has %u", i,
                bad_a ? "a" : "b", bad_a ? record_a(record) : record_b(record), part_count);
        }
        if (record_fields(record) & ~CONTACT_ALL_FIELDS) {
            return error_set(error, ERROR_BAD_FIELD, "contacts[%u]: unknown bits in fields", i);
        }
    }
    return error_set(error, ERROR_BAD_MESSAGE,
                     "the contacts' fields do not match the frame's length");
}

static bool reserve_scratch(struct scratch *scratch, size_t contacts) {
    if (contacts <= scratch->capacity) {
        return true;
    }
    size_t capacity = contacts + contacts / 4 + 8;
    free(scratch->flagged);
    free(scratch->deep_pairs);
    free(scratch->normals);
    /* A pair can be listed for its contact, its normal and its clock. */
    scratch->flagged = malloc(3 * capacity * sizeof *scratch->flagged);
    scratch->deep_pairs = malloc(capacity * sizeof *scratch->deep_pairs);
    scratch->normals = malloc(capacity * sizeof *scratch->normals);
    bool reserved = scratch->flagged && scratch->deep_pairs && scratch->normals &&
                    table_reserve(&scratch->deep_pair_by_key, capacity);
    scratch->capacity = reserved ? capacity : 0;
    return reserved;
}

static struct overlap overlap_of(const struct parts *parts, const struct contact *contact,
                                 const struct pair_rule *rule) {
    double thickness_m =
        rule_thickness_m(rule, contact->fields & CONTACT_THICKNESS ? contact->thickness_m : NAN);
    return (struct overlap){
        .pair = pair_named(parts, contact->a, contact->b),
        .depth_m = -contact->dist_m,
        .thickness_m = thickness_m,
        .limit_m = rule_limit_m(rule, thickness_m),
        .hard_depth_m = rule->flex ? INFINITY
                                   : parts_hard_depth_m(parts, contact->a, contact->b,
                                                        rule->limit_m, thickness_m),
    };
}

struct overlap check_overlap_at(const struct check *check, uint32_t index) {
    const uint8_t *record = check->frame->records;
    const uint8_t *details = check->frame->details;
    for (; index > 0; index--, record += CONTACT_RECORD_BYTES) {
        details += contact_detail_bytes(record_fields(record));
    }
    struct contact contact;
    contact_unpack(record, details, &contact);
    struct pair_rule rule = parts_rule(&check->judge->parts, contact.a, contact.b);
    return overlap_of(&check->judge->parts, &contact, &rule);
}

static void note_normal(struct check *check, uint32_t index, const struct contact *contact) {
    struct scratch *scratch = &check->judge->scratch;
    struct deep_pair *deep = &scratch->deep_pairs[index];
    struct deep_normal *noted = &scratch->normals[check->normal_count];
    if (!direction_of(contact->normal, contact->a < contact->b ? 1 : -1, noted->normal)) {
        return;
    }
    noted->deep_pair = index;
    check->normal_count++;
    if (-contact->dist_m > deep->normal_depth_m) {
        deep->normal_depth_m = -contact->dist_m;
        memcpy(deep->normal, noted->normal, sizeof deep->normal);
    }
}

static void note_past_limit(struct check *check, const uint8_t *record, const uint8_t *details) {
    struct judge *judge = check->judge;
    struct contact contact;
    contact_unpack(record, details, &contact);
    struct pair_rule rule = parts_resolve(&judge->parts, contact.a, contact.b);
    if (rule.flex && !judge->policy->flex_fails) {
        return;
    }
    struct overlap overlap = overlap_of(&judge->parts, &contact, &rule);
    struct scratch *scratch = &judge->scratch;
    if (check->deep_pair_count == 0) {
        table_clear(&scratch->deep_pair_by_key);
    }
    uint32_t index = table_get(&scratch->deep_pair_by_key, pair_key(overlap.pair));
    if (index == TABLE_NONE) {
        index = (uint32_t)check->deep_pair_count++;
        table_put(&scratch->deep_pair_by_key, pair_key(overlap.pair), index);
        scratch->deep_pairs[index] = (struct deep_pair){.dwell_ns = nanoseconds_of(rule.dwell_s)};
    }
    struct deep_pair *deep = &scratch->deep_pairs[index];
    if (overlap.depth_m > deep->deepest.depth_m) {
        deep->deepest = overlap;
    }
    if (overlap.depth_m > larger(overlap.hard_depth_m, deep->deepest_past_hard.depth_m)) {
        deep->deepest_past_hard = overlap;
    }
    if (contact.fields & CONTACT_NORMAL && !rule.flex && contact.a != contact.b) {
        note_normal(check, index, &contact);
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
    double thickness_m =
        rule_thickness_m(&rule, fields & CONTACT_THICKNESS ? load_f64(details) : NAN);
    uint32_t flags = depth_m > rule.warn_m ? FLAG_BIT(FLAG_PEN_WARN) : 0;
    if (depth_m > rule_limit_m(&rule, thickness_m)) {
        flags = FLAG_BIT(FLAG_PEN_WARN);
        note_past_limit(check, record, details);
    }
    if (fields & CONTACT_CLOSING) {
        double closing_m_s = load_f64(details + (fields & CONTACT_THICKNESS ? sizeof(double) : 0));
        flags |=
            closing_m_s * check->judge->dt_s > thickness_m / 2 ? FLAG_BIT(FLAG_FAST_CONTACT) : 0;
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
        } else if (depth_m > (fields ? 0 : parts->quiet_m) && depth_m < INFINITY) {
            flags = check_overlapping(check, record, details);
        }
        details += fields ? contact_detail_bytes(fields) : 0;
        if (flags & FLAG_BIT(FLAG_PEN_WARN) && depth_m > deepest_warning_m) {
            deepest_warning = record;
            deepest_warning_m = depth_m;
        }
        if (flags && !(flags == FLAG_BIT(FLAG_PEN_WARN) && before &&
                       world_has_warned(before, record, depth_m))) {
            flag_contact(check, record, flags);
        }
    }
    if (deepest_warning) {
        note_warning(check, deepest_warning);
    }
}

static bool check_details(const struct check *check, struct error *error) {
    const struct frame *frame = check->frame;
    size_t at = 0;
    for (uint32_t i = 0; i < frame->contact_count; i++) {
        uint32_t fields = record_fields(frame->records + (size_t)i * CONTACT_RECORD_BYTES);
        size_t size = fields ? contact_detail_bytes(fields) : 0;
        if (size > frame->details_size - at) {
            return refuse_contacts(check, error);
        }
        if (fields & CONTACT_THICKNESS && load_f64(frame->details + at) < 0) {
            return error_set(error, ERROR_BAD_FIELD,
                             "contacts[%u]: thickness_m must not be negative", i);
        }
        at += size;
    }
    return at == frame->details_size || refuse_contacts(check, error);
}

/* Raises DIVERGED, and returns the depth of the deepest contact that is finite. */
static double skip_not_finite(struct check *check) {
    double depth_m = 0;
    for (uint32_t i = 0; i < check->frame->contact_count; i++) {
        const uint8_t *record = check->frame->records + (size_t)i * CONTACT_RECORD_BYTES;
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
    struct scratch *scratch = &check->judge->scratch;
    if (!scan.parts_exist || scan.fields & ~CONTACT_ALL_FIELDS) {
        return refuse_contacts(check, error);
    }
    if ((scan.fields || check->frame->details_size) && !check_details(check, error)) {
        return false;
    }
    check->depth_m = scan.all_finite ? scan.depth_m : skip_not_finite(check);
    if (check->depth_m <= (scan.fields ? 0 : check->judge->parts.quiet_m)) {
        return true;
    }
    if (!reserve_scratch(scratch, check->frame->contact_count)) {
        return error_no_memory(error);
    }
    check_each_contact(check);
    return true;
}

static bool check_fault(const struct fault *fault, uint32_t part_count, struct error *error) {
    if (!flag_is_reportable(fault->flag)) {
        return flag_refuse_report(NULL, error);
    }
    bool bad_a = fault->a >= part_count && fault->a != PART_NONE;
    if (bad_a || (fault->b >= part_count && fault->b != PART_NONE)) {
        return error_set(error, ERROR_BAD_FIELD, "%s is part %u, but the run has %u",
                         bad_a ? "a" : "b", bad_a ? fault->a : fault->b, part_count);
    }
    return (fault->detail_size <= NAME_MAX_BYTES &&
            text_valid_prefix(fault->detail, fault->detail_size) == fault->detail_size) ||
           error_set(error, ERROR_BAD_FIELD, "detail must be at most %d bytes of UTF-8",
                     NAME_MAX_BYTES);
}

bool check_faults(struct check *check, struct error *error) {
    const struct parts *parts = &check->judge->parts;
    for (uint32_t i = 0; i < check->frame->fault_count; i++) {
        const struct fault *fault = &check->frame->faults[i];
        if (!check_fault(fault, parts->count, error)) {
            return error_context(error, "faults[%u]", i);
        }
        struct hit *hit = &check->hits[fault->flag];
        struct pair pair = pair_named(parts, fault->a, fault->b);
        if (check_hit(check, fault->flag, pair, NAN) || (!hit->fault && fault->detail_size)) {
            hit->overlap.pair = pair;
            hit->rule = RULE_REPORTED;
            hit->fault = fault->detail_size ? fault : NULL;
        }
    }
    return true;
}
