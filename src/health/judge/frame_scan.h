/*
 * One pass over a frame's contact records, without a branch. For most frames it shows that no rule
 * can apply, and is the only pass. For src/health alone.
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

static inline struct frame_scan frame_scan(const struct frame *frame, uint32_t part_count) {
    /*
     * Additions stand in for comparisons. A double that is not finite has an exponent of all ones,
     * so adding one to the exponent flips its sign bit. Adding 2^23 - part_count to a 24-bit part
     * index sets bit 23 if the index is too large; a and b are tested in one addition.
     */
    const uint64_t exponent_one = UINT64_C(1) << 52;
    const uint64_t both_parts = 1 | UINT64_C(1) << 24;
    const uint64_t part_headroom = ((UINT64_C(1) << 23) - part_count) * both_parts;
    uint64_t exponent_carries = 0;
    uint64_t part_carries = 0;
    uint64_t all_ids = 0;
    double lowest_m = 0;
    const uint8_t *record = frame->records;
    for (uint32_t left = frame->contact_count; left > 0; left--, record += CONTACT_RECORD_BYTES) {
        uint64_t dist_bits = load_u64(record);
        uint64_t ids = load_u64(record + 8);
        exponent_carries |= (dist_bits + exponent_one) ^ dist_bits;
        part_carries |= ids + part_headroom;
        all_ids |= ids;
        lowest_m = smaller(lowest_m, load_f64(record));
    }
    return (struct frame_scan){.depth_m = 0 - lowest_m,
                               .fields = (uint32_t)(all_ids >> 48),
                               .all_finite = !(exponent_carries >> 63),
                               .parts_exist = !((part_carries | all_ids) & both_parts << 23)};
}
