/*
 * One world's contacts at one step. Contacts stay packed as the binary encoding has them, so the
 * daemon judges straight from its read buffer and the client from the bytes it is about to send.
 * Nothing here allocates, fails or keeps a pointer.
 */
#pragma once

#include "base/buf.h"
#include "health/measure.h"

/* A contact's optional fields. Those that hold doubles are packed in this order. */
enum contact_field {
    CONTACT_THICKNESS = 1 << 0,
    CONTACT_CLOSING = 1 << 1,
    CONTACT_NORMAL = 1 << 2,
    CONTACT_POS = 1 << 3,
    CONTACT_FORCE = 1 << 4,
    CONTACT_ACTIVE = 1 << 5,
    CONTACT_INACTIVE = 1 << 6,
};

#define CONTACT_ALL_FIELDS 0x7fU
/* f64 dist_m, u24 a, u24 b, u16 fields. */
#define CONTACT_RECORD_BYTES 16
/* The nine doubles of a contact that has every field. */
#define CONTACT_MAX_DETAIL_BYTES 72

/* A contact, unpacked. The members are those of simhealth_contact, which describes them. */
struct contact {
    uint32_t a;
    uint32_t b;
    uint32_t fields;
    double dist_m;
    double thickness_m;
    double closing_m_s;
    double normal[3];
    double pos_m[3];
    double force_n;
};

/* A flag that the sender reports, since only the simulator can know it. */
struct fault {
    enum flag flag;
    uint32_t a; /* or PART_NONE */
    uint32_t b;
    const char *detail; /* not NUL-terminated */
    uint32_t detail_size;
};

/* How far a peg leans in its bore. What is not given is NaN. */
struct fit_reading {
    uint32_t fit; /* its index in the policy */
    double lean_rad;
    double direction_rad;
    double axis[3];
    double engagement_m;
};

/* A view: it owns nothing. The judge checks every index and size in it. */
struct frame {
    uint32_t world;
    uint32_t contact_count;
    double t_s;
    const uint8_t *records; /* CONTACT_RECORD_BYTES for each contact */
    const uint8_t *details; /* the contacts' optional doubles, one contact after another */
    size_t details_size;
    const struct fault *faults;
    uint32_t fault_count;
    uint32_t fit_count;
    const struct fit_reading *fits;
    const struct reading *readings;
    uint32_t reading_count;
};

/* A subject's clock stops at a frame that comes more than this long after its last reading. */
#define READING_LAPSE_S 0.05

/* Whether it holds anything but contacts. */
static inline bool frame_has_extras(const struct frame *frame) {
    return frame->fault_count | frame->fit_count | frame->reading_count;
}

/* Writes the record, and the details at `details`. Returns the end of those. */
uint8_t *contact_pack(const struct contact *contact, uint8_t *record, uint8_t *details);
/* The reverse; fields that are absent are left unset. */
const uint8_t *contact_unpack(const uint8_t *record, const uint8_t *details, struct contact *out);

static inline const uint8_t *frame_record(const struct frame *frame, size_t index) {
    return frame->records + index * CONTACT_RECORD_BYTES;
}

/* `a` and `b` must be below 2^24, and `fields` below 2^16. */
static inline void record_put(uint8_t *record, double dist_m, uint32_t a, uint32_t b,
                              uint32_t fields) {
    uint64_t ids = a | (uint64_t)b << 24 | (uint64_t)fields << 48;
    memcpy(record, &dist_m, 8);
    memcpy(record + 8, &ids, 8);
}

static inline uint32_t record_a(const uint8_t *record) {
    return load_u32(record + 8) & 0xffffff;
}

static inline uint32_t record_b(const uint8_t *record) {
    return load_u32(record + 11) & 0xffffff;
}

static inline uint32_t record_fields(const uint8_t *record) {
    return load_u32(record + 12) >> 16;
}

/* The size of the details of a contact with these fields. */
static inline size_t contact_detail_bytes(uint32_t fields) {
    /* For each set of the first five fields, which hold 1, 1, 3, 3 and 1 doubles. */
    static const uint8_t doubles[32] = {0, 1, 1, 2, 3, 4, 4, 5, 3, 4, 4, 5, 6, 7, 7, 8,
                                        1, 2, 2, 3, 4, 5, 5, 6, 4, 5, 5, 6, 7, 8, 8, 9};
    return doubles[fields % 32] * sizeof(double);
}
