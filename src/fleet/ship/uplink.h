/*
 * What the shipper knows of the fleet while it is connected. All of it is read from the fleet when
 * the uplink begins, and is dropped after any failure. So a batch may change it before it is sent,
 * and nothing needs to be undone. For the shipper's thread.
 */
#pragma once

#include "fleet/pg_encode.h"
#include "fleet/ship/shipper.h"

/* The arrays of a run that are left out of a batch while their bytes are as they were. */
enum section {
    SECTION_PARTS,
    SECTION_SAMPLES,
    SECTION_FINDINGS,
    SECTION_PAIRS,
    SECTION_CAUSES,
    SECTION_TREND,
    SECTION_SERIES,
    SECTION_COUNT,
};

/* Enough of a run's row to tell whether its details may have changed. */
struct run_version {
    bool is_known;
    enum run_state state;
    uint64_t seq;
    int64_t closed_us;
    uint32_t seen_flags;
    int64_t failure_world;
};

/* A run that is not closed, or that something in a recent batch belonged to. */
struct followed_run {
    int64_t key;
    uint32_t place;   /* in the batch that is being written, from 1; or 0 */
    bool is_new;      /* the fleet has yet to hear of it */
    bool is_gone;     /* the host has deleted it */
    bool needs_look;  /* its row is read at the next batch */
    bool is_complete; /* no event has suggested that the fleet lacks its last details */

    struct run_version row; /* as last shipped */
    int64_t active_us;
    int64_t damage_us;
    int64_t parts;

    /* Its details: totals by pair, cause and period, findings, and worlds. */
    struct run_version details; /* as of which the fleet has them all */
    struct run_version round;   /* as of which those that are on their way began */
    uint32_t next_world;        /* of that round, or 0 between rounds */
    int64_t round_cost_ns;
    int64_t details_due_ns;
    uint64_t hashes[SECTION_COUNT];
};

/* As ship_1 lists them. */
struct wanted_content {
    uint64_t id;
    uint64_t local_id;
    uint64_t size;
    uint64_t received;
};

#define MAX_WANTED_CONTENTS 256

/* Start it with `options`, and `pg` as pg.h says. Members before `is_open` outlive a failure. */
struct uplink {
    const struct ship_options *options;
    struct pg pg;
    int64_t host;          /* the store's row in the fleet, or 0 */
    int64_t most_batches;  /* that row's count, if all that this process sent has arrived */
    int64_t rival_batches; /* that count when another daemon was first seen to hold it, or 0 */
    struct store_mark confirmed; /* the cursor, as this process last knew the fleet to have it */

    bool is_open;
    int64_t batches;
    struct store_mark cursor;
    struct store_losses lost; /* as of the last batch */
    int64_t sent_ns;          /* when the last batch was */
    bool is_settling;    /* the fleet lacks contents or details that belong before the cursor */
    bool is_cut_short;   /* the cursor did not reach the end when it last moved */
    struct buf runs;     /* of struct followed_run */
    struct table run_at; /* by key */
    struct wanted_content wanted[MAX_WANTED_CONTENTS];
    size_t wanted_count;
    struct buf bytes;
};

/*
 * Connects, migrates, and takes over the store's cursor. ERROR_IN_USE is final: the fleet holds
 * another copy's history.
 */
bool uplink_open(struct uplink *uplink, struct error *error);
/* It may be opened again. */
void uplink_close(struct uplink *uplink);
/* Adds the run if need be. The result goes stale at the next call, and is NULL without memory. */
struct followed_run *uplink_follow(struct uplink *uplink, int64_t key);
/* Drops the runs that need no more attention. */
void uplink_forget_finished(struct uplink *uplink);
void uplink_log(const struct uplink *uplink, bool is_warning, const char *format, ...)
    PRINTF_LIKE(3);

static inline size_t uplink_run_count(const struct uplink *uplink) {
    return uplink->runs.size / sizeof(struct followed_run);
}

static inline struct followed_run *uplink_run(const struct uplink *uplink, size_t at) {
    return (struct followed_run *)uplink->runs.data + at;
}
