/* Where a judged message goes: into the outbox, into a recording, or into a gap. */
#include "client/run.h"

#include "base/minmax.h"

#include <assert.h>

bool stream_is_live(const simhealth_run *run) {
    return run->link != SIMHEALTH_LOCAL && run->link != SIMHEALTH_REFUSED;
}

bool stream_is_turned_away(const simhealth_run *run) {
    return run->trouble.code == ERROR_REFUSED && !run->sender.was_accepted;
}

static bool is_full(const simhealth_run *run) {
    return run->outbox.buffered_bytes >= run->buffer_bytes;
}

bool stream_may_wait(const simhealth_run *run) {
    return run->block_when_full && stream_is_live(run) && !stream_is_turned_away(run);
}

static void make_room(simhealth_run *run) {
    sender_wake(run);
    while (is_full(run) && stream_may_wait(run)) {
        pthread_cond_wait(&run->progress, &run->lock);
    }
    if (is_full(run) && stream_is_live(run)) {
        gap_open(run, false);
    }
}

void stream_admit(simhealth_run *run, uint32_t world) {
    if (is_full(run) && !run->gap.open) {
        make_room(run);
    }
    if (run->gap.open || run->catch_up.sending) {
        gap_announce(run, world);
    }
}

void stream_put(simhealth_run *run, enum chunk_kind kind, const struct buf *bytes, uint32_t count) {
    if (!stream_is_live(run) || run->gap.open) {
        run->seq += count;
        return;
    }
    if (!run->has_sender) {
        run->seq += count;
        recorder_put(run, bytes);
        return;
    }
    const struct chunk *filling = run->outbox.tail;
    if (bytes->failed ||
        !outbox_add(&run->outbox, kind, bytes->data, bytes->size, run->seq, run->seq + count)) {
        gap_open(run, true);
    } else if (filling && filling != run->outbox.tail && run->link == SIMHEALTH_CONNECTED) {
        /* A batch has just been completed. */
        sender_wake(run);
    }
    run->seq += count;
}

void stream_hurry(simhealth_run *run) {
    if (run->link == SIMHEALTH_CONNECTED) {
        if (run->has_sender) {
            sender_wake(run);
        } else {
            recorder_flush(run);
        }
    }
}

void stream_put_parts(simhealth_run *run, struct wire_parts parts) {
    while (parts.count > 0) {
        buf_clear(&run->message);
        size_t count = parts.count;
        if (stream_is_live(run)) {
            count = wire_put_parts(&run->message, WIRE_BINARY, parts);
        }
        stream_put(run, CHUNK_BATCH, &run->message, 1);
        parts = (struct wire_parts){parts.items + count, parts.count - count};
    }
}

void stream_acknowledge(simhealth_run *run, uint64_t durable_seq) {
    assert(run->has_sender && durable_seq <= run->seq);
    run->durable_seq = durable_seq;
    outbox_release(&run->outbox, durable_seq);
    gap_release(&run->gap, durable_seq);
    pthread_cond_broadcast(&run->progress);
}

void stream_resume(simhealth_run *run, uint64_t durable_seq) {
    if (durable_seq < run->durable_seq) {
        /* The daemon has lost what it acknowledged. */
        table_clear(&run->sent_attachments);
        run->gap.lost_seq = larger(run->gap.lost_seq, run->durable_seq);
    }
    if (durable_seq < run->durable_seq || durable_seq < run->catch_up.seq) {
        /* The frames at hand do not follow on from what it has, so a new gap covers them too. */
        outbox_clear(&run->outbox);
        gap_open(run, true);
        run->gap.after_seq = durable_seq;
        run->catch_up.sending = false;
        run->catch_up.seq = 0;
    }
    run->sender.was_accepted = true;
    outbox_rewind(&run->outbox, durable_seq);
    stream_acknowledge(run, durable_seq);
}

void stream_give_up(simhealth_run *run, const struct error *why) {
    assert(why->code != ERROR_NONE);
    run->link = SIMHEALTH_REFUSED;
    run->trouble = *why;
    run->catch_up.sending = false;
    outbox_clear(&run->outbox);
    gap_release(&run->gap, UINT64_MAX);
    pthread_cond_broadcast(&run->progress);
}
