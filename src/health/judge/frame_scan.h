/*
 * One pass over a frame's contact records, without a branch. For most frames it shows that no rule
 * can apply, and is the only pass. For src/health alone.
 *
 * A record is one 128-bit vector, which every x86-64 and 64-bit Arm processor has. AVX2 would have
 * to be chosen at run time, and on a frame of ten contacts it is no faster.
 */
#pragma once

#include "base/minmax.h"
#include "health/frame.h"

struct frame_scan {
    double depth_m;  /* of the deepest contact; not to be used unless all are finite */
    uint32_t fields; /* of all the contacts together */
    bool all_finite;
    bool parts_exist;
};

/* Its parts and its fields. */
static inline uint64_t record_ids(const uint8_t *record) {
    return load_u64(record + 8);
}

/* Passes over the record and those with the same ids that follow it, before `end`. Gives the depth
 * of the deepest, or 0 if none overlaps. */
static inline const uint8_t *records_of_pair(const uint8_t *record, const uint8_t *end,
                                             double *depth_m) {
    uint64_t ids = record_ids(record);
    double lowest_m = 0;
    do {
        lowest_m = smaller(lowest_m, load_f64(record));
        record += CONTACT_RECORD_BYTES;
    } while (record < end && record_ids(record) == ids);
    *depth_m = -lowest_m;
    return record;
}

/* The bits of dist_m, and then the parts and fields. */
typedef uint64_t record_vector __attribute__((vector_size(CONTACT_RECORD_BYTES)));

static inline struct frame_scan frame_scan(const struct frame *frame, uint32_t part_count) {
    /*
     * One addition stands in for three comparisons. A double that is not finite has an exponent of
     * all ones, so adding one to that carries into the sign bit, which is cleared first. Adding
     * 2^23 - part_count to a 24-bit part index sets bit 23 if the index is too large.
     */
    const uint64_t exponent_one = UINT64_C(1) << 52;
    const uint64_t both_parts = 1 | UINT64_C(1) << 24;
    const record_vector headroom = {exponent_one, ((UINT64_C(1) << 23) - part_count) * both_parts};
    record_vector carries = {0};
    record_vector all = {0};
    double lowest_m = 0;
    const uint8_t *record = frame->records;
#pragma GCC unroll 2
    for (uint32_t left = frame->contact_count; left > 0; left--, record += CONTACT_RECORD_BYTES) {
        record_vector bits;
        memcpy(&bits, record, sizeof bits);
        carries |= (bits & INT64_MAX) + headroom;
        all |= bits;
        lowest_m = smaller(lowest_m, load_f64(record));
    }
    return (struct frame_scan){.depth_m = 0 - lowest_m,
                               .fields = (uint32_t)(all[1] >> 48),
                               .all_finite = !(carries[0] >> 63),
                               .parts_exist = !((carries[1] | all[1]) & both_parts << 23)};
}
