/*
 * Riding out an outage that outlasts the buffer. Frames are then judged but not kept. What they
 * led to is sent instead: the episodes that ended, and each changed world as it now stands.
 */
#include "client/run.h"

#include <assert.h>

/* Room for unacked items, in addition to `buffer_bytes`. The second half is only for failures. */
#define KEPT_BYTES ((size_t)64 << 20)

void gap_open(simhealth_run *run, bool every_world) {
    assert(run->has_sender);
    run->gap.every_world |= every_world;
    if (!run->gap.open) {
        run->gap.open = true;
        run->gap.after_seq = run->seq;
        /* From here on, the judge's list of changed worlds is what the daemon has missed. */
        judge_take_changes(run->judge, NULL);
    }
}

bool gap_has_room(const simhealth_run *run, bool for_a_failure) {
    return run->gap.kept_bytes < (for_a_failure ? KEPT_BYTES : KEPT_BYTES / 2);
}

static void append(struct gap *gap, struct unacked_item *item) {
    item->next = NULL;
    if (gap->first) {
        gap->last->next = item;
    } else {
        gap->first = item;
    }
    gap->last = item;
}

bool gap_keep(simhealth_run *run, const struct buf *bytes, uint64_t seq,
              uint32_t attachment_pieces) {
    assert(seq > run->durable_seq);
    if (bytes->failed) {
        return false;
    }
    struct unacked_item *item = malloc(sizeof *item + bytes->size);
    if (!item) {
        return false;
    }
    *item = (struct unacked_item){NULL, seq, attachment_pieces, bytes->size};
    memcpy(item->bytes, bytes->data, bytes->size);
    run->gap.kept_bytes += sizeof *item + item->size;
    append(&run->gap, item);
    return true;
}

void gap_keep_episode(void *context, const struct world *world, enum ended_by ended_by) {
    simhealth_run *run = context;
    if (run->has_sender && stream_is_live(run) &&
        gap_has_room(run, world_summarize(world).status == STATUS_INVALID)) {
        struct buf piece = {0};
        wire_put_gap_state(&piece, world,
                           (struct wire_gap){.piece = WIRE_GAP_EPISODE, .ended_by = ended_by});
        gap_keep(run, &piece, run->seq + 1, 0);
        buf_free(&piece);
    }
}

void gap_release(struct gap *gap, uint64_t durable_seq) {
    while (gap->first && gap->first->seq <= durable_seq) {
        struct unacked_item *item = gap->first;
        gap->first = item->next;
        gap->kept_bytes -= sizeof *item + item->size;
        free(item);
    }
    assert(gap->first || gap->kept_bytes == 0);
}

static void put_all_parts(struct buf *out, const struct parts *parts) {
    struct buf list = {0};
    for (uint32_t i = 0; i < parts_count(parts); i++) {
        buf_put(&list, parts_at(parts, i), sizeof(struct part));
    }
    struct wire_parts all = {(const struct part *)list.data, list.size / sizeof(struct part)};
    wire_put_gap(out, &(struct wire_gap){.piece = WIRE_GAP_PARTS, .parts = all});
    out->failed |= list.failed;
    buf_free(&list);
}

static void list_world(void *context, const struct world *world) {
    buf_put_u32(context, world_summarize(world).world);
}

static void put_worlds(struct buf *out, simhealth_run *run) {
    struct buf list = {0};
    if (run->gap.every_world) {
        for (uint32_t index = 0; index < judge_world_count(run->judge); index++) {
            if (judge_world(run->judge, index)) {
                buf_put_u32(&list, index);
            }
        }
    } else {
        judge_take_changes(run->judge,
                           &(struct judge_visitor){.context = &list, .world = list_world});
    }
    for (size_t at = 0; at < list.size; at += sizeof(uint32_t)) {
        uint32_t index = load_u32(list.data + at);
        judge_mark_gap(run->judge, index);
        wire_put_gap_state(out, judge_world(run->judge, index),
                           (struct wire_gap){.piece = WIRE_GAP_WORLD});
    }
    out->failed |= list.failed;
    buf_free(&list);
}

/* Attachments that the gap dropped go out again, as new messages after it. */
static void requeue_attachments(simhealth_run *run, uint64_t after_seq) {
    struct gap dropped = {0};
    struct unacked_item *next = run->gap.first;
    run->gap.first = NULL;
    for (struct unacked_item *item = next; item; item = next) {
        next = item->next;
        if (item->attachment_pieces && item->seq > after_seq) {
            append(&dropped, item);
        } else {
            append(&run->gap, item);
        }
    }
    for (struct unacked_item *item = dropped.first; item; item = next) {
        next = item->next;
        struct buf bytes = {.data = item->bytes, .size = item->size};
        stream_put(run, CHUNK_ATTACHMENT, &bytes, item->attachment_pieces);
        item->seq = run->seq;
        append(&run->gap, item);
    }
}

void gap_close(simhealth_run *run) {
    struct gap *gap = &run->gap;
    assert(gap->open && gap->after_seq <= run->seq);
    struct buf out = {0};
    put_all_parts(&out, judge_parts(run->judge));
    for (const struct unacked_item *item = gap->first; item; item = item->next) {
        if (!item->attachment_pieces && item->seq > gap->after_seq) {
            buf_put(&out, item->bytes, item->size);
        }
    }
    put_worlds(&out, run);
    wire_put_gap(&out, &(struct wire_gap){.piece = WIRE_GAP_END,
                                          .seq = run->seq,
                                          .totals = judge_totals(run->judge)});
    bool queued = !out.failed &&
                  outbox_add(&run->outbox, CHUNK_GAP, out.data, out.size, gap->after_seq, run->seq);
    buf_free(&out);
    /* The list of changed worlds has been used up, so a second try must send every world. */
    gap->open = gap->every_world = !queued;
    if (queued) {
        requeue_attachments(run, gap->after_seq);
    }
}
