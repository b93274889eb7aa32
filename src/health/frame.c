#include "health/frame.h"

static uint8_t *put_if(uint32_t present, uint8_t *details, const double *values, size_t count) {
    if (!present) {
        return details;
    }
    memcpy(details, values, count * sizeof *values);
    return details + count * sizeof *values;
}

static const uint8_t *get_if(uint32_t present, const uint8_t *details, double *values,
                             size_t count) {
    if (!present) {
        return details;
    }
    memcpy(values, details, count * sizeof *values);
    return details + count * sizeof *values;
}

uint8_t *contact_pack(const struct contact *contact, uint8_t *record, uint8_t *details) {
    uint32_t fields = contact->fields;
    record_put(record, contact->dist_m, contact->a, contact->b, fields);
    details = put_if(fields & CONTACT_THICKNESS, details, &contact->thickness_m, 1);
    details = put_if(fields & CONTACT_CLOSING, details, &contact->closing_m_s, 1);
    details = put_if(fields & CONTACT_NORMAL, details, contact->normal, 3);
    details = put_if(fields & CONTACT_POS, details, contact->pos_m, 3);
    return put_if(fields & CONTACT_FORCE, details, &contact->force_n, 1);
}

const uint8_t *contact_unpack(const uint8_t *record, const uint8_t *details, struct contact *out) {
    uint32_t fields = record_fields(record);
    out->dist_m = load_f64(record);
    out->a = record_a(record);
    out->b = record_b(record);
    out->fields = fields;
    details = get_if(fields & CONTACT_THICKNESS, details, &out->thickness_m, 1);
    details = get_if(fields & CONTACT_CLOSING, details, &out->closing_m_s, 1);
    details = get_if(fields & CONTACT_NORMAL, details, out->normal, 3);
    details = get_if(fields & CONTACT_POS, details, out->pos_m, 3);
    return get_if(fields & CONTACT_FORCE, details, &out->force_n, 1);
}
