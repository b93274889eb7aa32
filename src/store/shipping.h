/*
 * What a shipper needs of the store that store_open made, beyond reader.h: its rows in the order in
 * which they came, and a way to tell it from its copies. Reads follow reader.h's rules.
 *
 * Once a store has been shipped, each start of a daemon on it begins an epoch, with a random
 * number. Two copies of a store share the epochs from before they parted, and no later one.
 */
#pragma once

#include "store/reader.h"

/* A place in each of the store's orders: everything up to these numbers. */
struct store_mark {
    int64_t run;
    int64_t episode;
    int64_t event;
    int64_t attachment; /* each change of an attachment takes the next number */
};

/* How far the store has come. Every commit that stores something raises one of the two. */
struct store_moment {
    int64_t event;
    int64_t seq; /* the sum over the live runs, which stay the same ones until the next event */
};

/* What retention has removed before it was shipped, in the store's whole life. */
struct store_losses {
    int64_t episodes;
    int64_t events;
    int64_t runs;
};

/* How shipping goes, for /metrics and /healthz. */
struct shipping_status {
    int64_t lag_ns;       /* since the fleet last had all that the store had */
    struct error failure; /* of the last try, or ERROR_NONE; ERROR_IN_USE is for good */
    struct store_losses lost;
};

struct store_head {
    int64_t epoch;
    struct store_moment moment;
    struct store_mark last;
    struct store_mark shipped; /* as last saved, which may be some seconds behind */
    struct store_losses lost;
};

/* An episode's row, with its state still encoded. */
struct shipping_episode {
    int64_t run;
    int64_t ended_us;
    int64_t kind;
    int64_t ticket;
    enum ended_by ended_by;
    struct world_summary summary; /* only its numbers, worst status, seen flags, peak and failure */
    struct cursor state;
};

struct shipping_attachment {
    int64_t run;
    int64_t world;
    int64_t episode;
    struct attachment_row row;
    bool is_first_of_change; /* several may share a number, and must be taken together */
};

void shipping_head(struct snapshot *snapshot, struct store_head *out);
/* Whether this very store was ever at that moment of that epoch, or went past it. */
bool shipping_has_passed(struct snapshot *snapshot, int64_t epoch, struct store_moment moment);

/*
 * Each of these three visits the rows after `*after` and up to `last`, and moves `*after` along. A
 * visitor returns false to stop before its row. Rows that damage hides are passed over, a bounded
 * number at a time, and the damage is noted.
 */
void shipping_episodes(struct snapshot *snapshot, int64_t *after, int64_t last, void *context,
                       bool (*visit)(void *, const struct shipping_episode *));
/* `run` is 0 for the event of a delete, and the row's own `run` is always NULL. */
void shipping_events(struct snapshot *snapshot, int64_t *after, int64_t last, void *context,
                     bool (*visit)(void *, int64_t run, const struct event_row *));
void shipping_attachments(struct snapshot *snapshot, int64_t *after, int64_t last, void *context,
                          bool (*visit)(void *, const struct shipping_attachment *));

/* The next key of a run that is not deleted, or 0. */
int64_t shipping_next_run(struct snapshot *snapshot, int64_t after);
/* The same among those in that stored state. */
int64_t shipping_next_run_in(struct snapshot *snapshot, enum run_state state, int64_t after);
/* False if it has been deleted. */
bool shipping_run(struct snapshot *snapshot, int64_t key, struct run_row *out);
/* That of its group, or NULL. */
const char *shipping_launch(struct snapshot *snapshot, const struct run_row *run);
/* From that number on, in order. `body` may be NULL. */
void shipping_parts(struct snapshot *snapshot, const struct run_row *run, int64_t first,
                    void *context,
                    void (*visit)(void *, int64_t number, const char *name, const char *body));
/* The block's states in order, still encoded, up to its last. One that has none is empty. */
void shipping_worlds(struct snapshot *snapshot, const struct run_row *run,
                     const struct tally_block *block, void *context,
                     void (*visit)(void *, struct cursor state));
void shipping_samples(struct snapshot *snapshot, const struct run_row *run, void *context,
                      void (*visit)(void *, int64_t kind, int64_t share, int64_t reasons));

/*
 * Tells retention what the fleet has for sure. Any thread may call these two, and neither blocks.
 * `is_behind` says that the rest will not follow soon.
 */
void store_note_shipped(struct store *interface, struct store_mark mark);
void store_note_behind(struct store *interface, bool is_behind);
/*
 * A snapshot of a running machine has its original's epoch. This has the writer give that epoch
 * another number, within about a second, so that the two stay apart for good. It does not block.
 */
void store_leave_epoch(struct store *interface, int64_t epoch);
