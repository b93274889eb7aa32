#include "fleet/world_block.h"

#include <math.h>

#define STATUS_BITS 2
#define PEAKS 4
_Static_assert(STATUS_COUNT == 1 << STATUS_BITS, "a status is stored in two bits");

/* A tally begins with its statuses, and a bit for each of its peaks that is not NaN. */
static void put_tally(struct buf *out, const struct tally *tally) {
    const enum status statuses[] = {tally->status, tally->worst_status, tally->shown_status,
                                    tally->shown_worst_status, tally->ever_status};
    const double peaks[PEAKS] = {tally->peak_penetration_m, tally->peak_limit_m,
                                 tally->peak_lean_ratio, tally->peak_wall_penetration_m};
    uint64_t head = 0;
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        head |= (uint64_t)statuses[i] << (PEAKS + STATUS_BITS * i);
    }
    for (int i = 0; i < PEAKS; i++) {
        head |= (uint64_t)!isnan(peaks[i]) << i;
    }
    buf_put_varint(out, head);
    buf_put_varint(out, tally->seen_flags);
    buf_put_varint(out, tally->ended_episodes);
    buf_put_varint(out, tally->failed_episodes);
    buf_put_varint(out, tally->after_last_failure);
    for (int i = 0; i < PEAKS; i++) {
        if (!isnan(peaks[i])) {
            buf_put_f64(out, peaks[i]);
        }
    }
}

static void read_tally(struct cursor *in, struct tally *tally) {
    enum status *statuses[] = {&tally->status, &tally->worst_status, &tally->shown_status,
                               &tally->shown_worst_status, &tally->ever_status};
    double *peaks[PEAKS] = {&tally->peak_penetration_m, &tally->peak_limit_m,
                            &tally->peak_lean_ratio, &tally->peak_wall_penetration_m};
    *tally = (struct tally){0};
    uint64_t head = 0;
    if (in->left) {
        head = cursor_varint(in);
        tally->seen_flags = (uint32_t)cursor_varint(in);
        tally->ended_episodes = cursor_varint(in);
        tally->failed_episodes = cursor_varint(in);
        tally->after_last_failure = cursor_varint(in);
    }
    for (size_t i = 0; i < COUNT_OF(statuses); i++) {
        *statuses[i] = (head >> (PEAKS + STATUS_BITS * i)) % STATUS_COUNT;
    }
    for (int i = 0; i < PEAKS; i++) {
        *peaks[i] = head >> i & 1 ? cursor_f64(in) : NAN;
    }
}

void world_block_put_tallies(struct buf *out, const struct tally_block *block) {
    for (uint32_t i = 0; i < block->count; i++) {
        put_tally(out, &block->tallies[i]);
    }
}

bool world_block_read_tallies(struct cursor in, struct tally_block *out) {
    for (uint32_t i = 0; i < out->count; i++) {
        read_tally(&in, &out->tallies[i]);
    }
    return !in.failed && in.left == 0;
}

/* Each state follows its size. */
void world_block_put_state(struct buf *out, struct cursor state) {
    buf_put_u32(out, (uint32_t)state.left);
    buf_put(out, state.at, state.left);
}

struct cursor world_block_find_state(struct cursor states, uint32_t place) {
    for (; place > 0; place--) {
        cursor_bytes(&states, cursor_u32(&states));
    }
    uint32_t size = cursor_u32(&states);
    const uint8_t *bytes = cursor_bytes(&states, size);
    if (states.failed) {
        return (struct cursor){0};
    }
    return (struct cursor){.at = bytes, .left = size};
}
