/* What makes the judge refuse a frame's contact, fault or reading. */
#include "health/judge/check.h"

#include "base/text.h"

static bool refuse_part(const char *side, uint32_t part, uint32_t part_count, struct error *error) {
    return error_set(error, ERROR_BAD_FIELD, "%s is part %u, but the run has %u", side, part,
                     part_count);
}

static bool validate_record(const uint8_t *record, uint32_t part_count, struct error *error) {
    if (record_a(record) >= part_count) {
        return refuse_part("a", record_a(record), part_count, error);
    }
    if (record_b(record) >= part_count) {
        return refuse_part("b", record_b(record), part_count, error);
    }
    if (record_fields(record) & ~CONTACT_ALL_FIELDS) {
        return error_set(error, ERROR_BAD_FIELD, "unknown bits in fields");
    }
    return true;
}

static bool refuse_length(struct error *error) {
    return error_set(error, ERROR_BAD_MESSAGE,
                     "the contacts' fields do not match the frame's length");
}

bool validate_contacts(const struct frame *frame, struct frame_scan scan, uint32_t part_count,
                       struct error *error) {
    bool has_bad_record = !scan.parts_exist || scan.fields & ~CONTACT_ALL_FIELDS;
    for (uint32_t i = 0; has_bad_record && i < frame->contact_count; i++) {
        if (!validate_record(frame_record(frame, i), part_count, error)) {
            return error_context(error, "contacts[%u]", i);
        }
    }
    size_t at = 0;
    for (size_t i = 0; i < frame->contact_count; i++) {
        uint32_t fields = record_fields(frame_record(frame, i));
        size_t start = at;
        at += contact_detail_bytes(fields);
        if (at > frame->details_size) {
            return refuse_length(error);
        }
        if (fields & CONTACT_THICKNESS && load_f64(frame->details + start) < 0) {
            return error_set(error, ERROR_BAD_FIELD,
                             "contacts[%zu]: thickness_m must not be negative", i);
        }
    }
    if (at != frame->details_size) {
        return refuse_length(error);
    }
    return true;
}

static bool validate_optional_parts(uint32_t a, uint32_t b, uint32_t part_count,
                                    struct error *error) {
    if (a >= part_count && a != PART_NONE) {
        return refuse_part("a", a, part_count, error);
    }
    if (b >= part_count && b != PART_NONE) {
        return refuse_part("b", b, part_count, error);
    }
    return true;
}

bool validate_reading(const struct reading *reading, uint32_t part_count, struct error *error) {
    if ((unsigned)reading->measure >= MEASURE_COUNT) {
        return error_set(error, ERROR_BAD_FIELD, "there is no measure number %u", reading->measure);
    }
    if (reading->amount < 0 || reading->size_m < 0) {
        return error_set(error, ERROR_BAD_FIELD, "amount and size_m must not be negative");
    }
    return validate_optional_parts(reading->a, reading->b, part_count, error);
}

bool validate_fault(const struct fault *fault, uint32_t part_count, struct error *error) {
    if (!flag_is_reportable(fault->flag)) {
        return flag_refuse_report(NULL, error);
    }
    if (!validate_optional_parts(fault->a, fault->b, part_count, error)) {
        return false;
    }
    if (fault->detail_size > NAME_MAX_BYTES ||
        text_valid_prefix(fault->detail, fault->detail_size) != fault->detail_size) {
        return error_set(error, ERROR_BAD_FIELD, "detail must be at most %d bytes of UTF-8",
                         NAME_MAX_BYTES);
    }
    return true;
}

_Static_assert(POLICY_MAX_FITS <= 64, "read_fits has a bit for each");

bool validate_fit_reading(const struct policy *policy, const struct fit_reading *reading,
                          uint64_t *read_fits, struct error *error) {
    if (reading->fit >= policy->fit_count) {
        return error_set(error, ERROR_UNKNOWN_FIT, "the policy has no fit number %u", reading->fit);
    }
    if (*read_fits >> reading->fit & 1) {
        return error_set(error, ERROR_BAD_FIELD, "a second reading for \"%.100s\"",
                         policy->fits[reading->fit].name);
    }
    *read_fits |= UINT64_C(1) << reading->fit;
    if (reading->lean_rad < 0) {
        return error_set(error, ERROR_BAD_FIELD, "lean_rad must not be negative");
    }
    if (reading->engagement_m < 0) {
        return error_set(error, ERROR_BAD_FIELD, "engagement_m must not be negative");
    }
    return true;
}
