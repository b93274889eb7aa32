/* Opening and closing a gap, and keeping what its catch-up will need. */
#include "client/run.h"

#include <assert.h>

/* Room for unacked items, in addition to `buffer_bytes`. */
#define KEPT_BYTES ((size_t)64 << 20)

static size_t world_set_bytes(const simhealth_run *run) {
    return (judge_world_count(run->judge) / 64 + 1) * sizeof(uint64_t);
}

bool gap_init(simhealth_run *run) {
    run->gap.changed = calloc(1, world_set_bytes(run));
    run->catch_up.owed = calloc(1, world_set_bytes(run));
    return run->gap.changed && run->catch_up.owed;
}

void gap_free(simhealth_run *run) {
    gap_release(&run->gap, UINT64_MAX);
    spool_free(&run->gap.episodes);
    free(run->gap.changed);
    free(run->catch_up.owed);
    buf_free(&run->catch_up.parts);
    buf_free(&run->catch_up.states);
}

void gap_open(simhealth_run *run, bool all) {
    struct gap *gap = &run->gap;
    assert(run->has_sender);
    if (!gap->open) {
        gap->open = true;
        gap->after_seq = run->seq;
        gap->parts_changed = false;
        memset(gap->changed, 0, world_set_bytes(run));
    }
    if (all) {
        gap->parts_changed = true;
        memset(gap->changed, 0xff, world_set_bytes(run));
    }
}

void gap_announce(simhealth_run *run, uint32_t world) {
    if (world != GAP_PARTS && world >= judge_world_count(run->judge)) {
        return;
    }
    if (run->catch_up.sending) {
        catch_up_preserve(run, world);
    }
    if (run->gap.open && world == GAP_PARTS) {
        run->gap.parts_changed = true;
    } else if (run->gap.open) {
        run->gap.changed[world / 64] |= UINT64_C(1) << world % 64;
    }
}

bool gap_has_room(const simhealth_run *run) {
    return run->gap.kept_bytes < KEPT_BYTES;
}

static void queue(simhealth_run *run, struct unacked_item *item) {
    struct buf bytes = {.data = item->bytes, .size = item->size};
    stream_put(run, CHUNK_BORROWED, &bytes, item->count);
    item->seq = run->seq;
}

bool gap_put_kept(simhealth_run *run, const struct buf *bytes, uint32_t count) {
    if (bytes->failed) {
        return false;
    }
    if (!run->has_sender || !stream_is_live(run)) {
        stream_put(run, CHUNK_BORROWED, bytes, count);
        return true;
    }
    struct unacked_item *item = malloc(sizeof *item + bytes->size);
    if (!item) {
        return false;
    }
    *item = (struct unacked_item){.count = count, .size = bytes->size};
    memcpy(item->bytes, bytes->data, bytes->size);
    struct gap *gap = &run->gap;
    gap->kept_bytes += sizeof *item + item->size;
    if (gap->first) {
        gap->last->next = item;
    } else {
        gap->first = item;
    }
    gap->last = item;
    queue(run, item);
    item->first_seq = item->seq;
    return true;
}

bool gap_keeps_item_from(const struct gap *gap, uint64_t seq) {
    return gap->first && gap->first->first_seq <= seq;
}

void gap_keep_episode(void *context, const struct world *world, enum ended_by ended_by) {
    simhealth_run *run = context;
    if (!run->has_sender || !stream_is_live(run)) {
        return;
    }
    struct spool *spool = &run->gap.episodes;
    const struct spool_block *last = spool->last;
    struct buf piece = {0};
    wire_put_gap_state(
        &piece, world,
        (struct wire_gap){.piece = WIRE_GAP_EPISODE, .ended_by = ended_by, .whole = true});
    bool is_failure = world_get_verdict(world).status == STATUS_INVALID;
    if (!spool_add(spool, &piece, run->seq + 1, is_failure)) {
        run->gap.lost_seq = run->seq + 1;
    }
    buf_free(&piece);
    if (spool->last != last && spool_next_to_move(spool)) {
        sender_wake(run);
    }
}

void gap_release(struct gap *gap, uint64_t durable_seq) {
    spool_release(&gap->episodes, durable_seq);
    while (gap->first && gap->first->seq <= durable_seq) {
        struct unacked_item *item = gap->first;
        gap->first = item->next;
        gap->kept_bytes -= sizeof *item + item->size;
        free(item);
    }
    assert(gap->first || gap->kept_bytes == 0);
}

void gap_close_if_due(simhealth_run *run) {
    struct gap *gap = &run->gap;
    if (!gap->open || run->durable_seq < gap->after_seq || run->outbox.head) {
        return;
    }
    if (!spool_seal(&gap->episodes)) {
        return;
    }
    gap->open = false;
    if (run->seq > gap->after_seq) {
        catch_up_begin(run);
    }
    /* The gap dropped every item that is left. They go out again, as new messages after it. */
    for (struct unacked_item *item = gap->first; item; item = item->next) {
        queue(run, item);
    }
}
