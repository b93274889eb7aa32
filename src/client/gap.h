/*
 * Riding out an outage that outlasts the buffer. Frames are then judged but not kept, which is a
 * gap. Once the daemon has all that came before it, a catch-up sends what those frames led to: the
 * parts, the episodes that ended, and each changed world as it stood when the gap was closed.
 *
 * Everything here belongs to a run, and needs its lock unless a comment says otherwise.
 */
#pragma once

#include "client/private_api.h"
#include "client/spool.h"

/* In place of a world's index, for a message that changes the parts. */
#define GAP_PARTS UINT32_MAX

/* Kept until it is acknowledged, in case a gap drops it. The outbox borrows its bytes. */
struct unacked_item {
    struct unacked_item *next;
    uint64_t seq;       /* of its last message */
    uint64_t first_seq; /* the same, as it was before any gap had the item sent again */
    uint32_t count;
    size_t size;
    uint8_t bytes[]; /* ready for the wire */
};

struct gap {
    bool open;          /* messages are being dropped */
    uint64_t after_seq; /* the last message before those */
    bool parts_changed;
    uint64_t *changed; /* a bit for each world */

    /* These are kept whether or not a gap is open, in order of seq. */
    struct spool episodes;
    uint64_t lost_seq; /* the end of the latest episode that is neither kept nor stored */
    struct unacked_item *first;
    struct unacked_item *last;
    size_t kept_bytes;
};

/*
 * The sender thread encodes this a little at a time, so that the simulator never waits for long.
 * Before the simulator changes something that is still owed, it encodes that itself.
 */
struct catch_up {
    bool sending;
    uint64_t seq; /* the last message that it stands for */
    struct judge_totals totals;
    bool whole; /* no episode was lost */
    uint32_t next_part;
    uint32_t part_count;
    struct buf parts;
    const struct spool_block *next_block;
    uint64_t *owed; /* a bit for each world */
    uint32_t next_world;
    struct buf states;
};

/* ---- gap.c ---- */

/* For a run that has its judge and will have a sender. False if memory is short. */
bool gap_init(simhealth_run *run);
/* No other thread may still use the run. */
void gap_free(simhealth_run *run);
/* Starts dropping messages, unless it already has. `all` is for changes that were not announced. */
void gap_open(simhealth_run *run, bool all);
/* Before a message changes a world, or GAP_PARTS. The world need not exist. */
void gap_announce(simhealth_run *run, uint32_t world);
/* Ends the gap and begins its catch-up, if the daemon has all that came before it. */
void gap_close_if_due(simhealth_run *run);
/* Whether another item may be kept. */
bool gap_has_room(const simhealth_run *run);
/* Puts `count` messages that no gap may lose into the stream. False if memory is short. */
bool gap_put_kept(simhealth_run *run, const struct buf *bytes, uint32_t count);
/* Whether an item that was put in by `seq` is still unacknowledged. A gap renumbers its items. */
bool gap_keeps_item_from(const struct gap *gap, uint64_t seq);
/* The judge's `episode_ended` effect; `context` is the run. */
void gap_keep_episode(void *context, const struct world *world, enum ended_by ended_by);
/* Frees the episodes and items up to `durable_seq`. */
void gap_release(struct gap *gap, uint64_t durable_seq);

/* ---- catch_up.c ---- */

/* Takes over the gap's changes, as of now. The spool must be sealed. */
void catch_up_begin(simhealth_run *run);
/* Encodes a world, or the rest of GAP_PARTS, if that is still owed. */
void catch_up_preserve(simhealth_run *run, uint32_t world);
/*
 * On the sender thread, without the lock, while it is `sending`: fills the empty `out` with its
 * next messages, if any are ready. Returns whether they are the last. Lack of memory shows in
 * `out`.
 */
bool catch_up_take_next(simhealth_run *run, struct buf *out);
