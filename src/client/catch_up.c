/* Encodes what stands for a gap's messages: parts, then ended episodes, then worlds, then an end.
 */
#include "client/run.h"

#include "base/minmax.h"

#include <assert.h>

/* How many parts or worlds are encoded while the lock is held: a few tenths of a millisecond. */
#define SLICE 64

void catch_up_begin(simhealth_run *run) {
    struct catch_up *catch_up = &run->catch_up;
    struct gap *gap = &run->gap;
    assert(!catch_up->sending && gap->episodes.filling.size == 0);
    uint64_t *spare = catch_up->owed;
    buf_free(&catch_up->parts);
    buf_free(&catch_up->states);
    *catch_up = (struct catch_up){
        .sending = true,
        .seq = run->seq,
        .totals = judge_totals(run->judge),
        .whole = gap->lost_seq <= gap->after_seq,
        .part_count = gap->parts_changed ? parts_count(judge_parts(run->judge)) : 0,
        .next_block = gap->episodes.first,
        .owed = gap->changed,
    };
    gap->changed = spare;
}

static void encode_parts(simhealth_run *run) {
    struct catch_up *catch_up = &run->catch_up;
    struct part parts[SLICE];
    size_t count = 0;
    while (count < SLICE && catch_up->next_part < catch_up->part_count) {
        parts[count++] = *parts_at(judge_parts(run->judge), catch_up->next_part++);
    }
    if (count > 0) {
        wire_put_gap(&catch_up->parts,
                     &(struct wire_gap){.piece = WIRE_GAP_PARTS, .parts = {parts, count}});
    }
}

/* False if there was nothing to encode. */
static bool encode_world(simhealth_run *run, uint32_t index) {
    struct catch_up *catch_up = &run->catch_up;
    uint64_t bit = UINT64_C(1) << index % 64;
    if (!(catch_up->owed[index / 64] & bit)) {
        return false;
    }
    catch_up->owed[index / 64] &= ~bit;
    const struct world *world = judge_world(run->judge, index);
    if (world) {
        wire_put_gap_state(&catch_up->states, world,
                           (struct wire_gap){.piece = WIRE_GAP_WORLD, .whole = catch_up->whole});
    }
    return world != NULL;
}

void catch_up_preserve(simhealth_run *run, uint32_t world) {
    assert(run->catch_up.sending);
    if (world != GAP_PARTS) {
        encode_world(run, world);
        return;
    }
    while (run->catch_up.next_part < run->catch_up.part_count) {
        encode_parts(run);
    }
}

/* Returns whether it reached the end. */
static bool encode_worlds(simhealth_run *run) {
    struct catch_up *catch_up = &run->catch_up;
    uint32_t count = judge_world_count(run->judge);
    /* A world that is passed over costs about a hundredth of one that is encoded. */
    uint32_t end = smaller(count, catch_up->next_world + 100 * SLICE);
    for (uint32_t encoded = 0; encoded < SLICE && catch_up->next_world < end;) {
        encoded += encode_world(run, catch_up->next_world++);
    }
    if (catch_up->next_world < count) {
        return false;
    }
    wire_put_gap(&catch_up->states, &(struct wire_gap){.piece = WIRE_GAP_END,
                                                       .seq = catch_up->seq,
                                                       .totals = catch_up->totals});
    catch_up->sending = false;
    return true;
}

static void take(struct buf *from, struct buf *out) {
    buf_free(out);
    *out = *from;
    *from = (struct buf){0};
}

bool catch_up_take_next(simhealth_run *run, struct buf *out) {
    struct catch_up *catch_up = &run->catch_up;
    const struct spool_block *block = NULL;
    bool is_last = false;
    run_lock(run);
    assert(catch_up->sending);
    encode_parts(run);
    if (catch_up->parts.size > 0 || catch_up->parts.failed) {
        take(&catch_up->parts, out);
    } else if (catch_up->next_block && catch_up->next_block->last_seq <= catch_up->seq) {
        block = catch_up->next_block;
        catch_up->next_block = block->next;
    } else {
        is_last = encode_worlds(run);
        take(&catch_up->states, out);
    }
    run_unlock(run);
    if (block && !spool_read(&run->gap.episodes, block, out)) {
        /* The worlds that follow then say that something is missing. */
        run_lock(run);
        catch_up->whole = false;
        run_unlock(run);
    }
    return is_last;
}
