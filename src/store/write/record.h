/*
 * What journals and batches hold: records, each a struct and some bytes after it. They never leave
 * the process. In a batch, each run's records follow its RECORD_RUN. The loop thread writes them,
 * and the writer thread reads them once the batch is submitted.
 */
#pragma once

#include "store/sqlite_store.h"

struct store_batch {
    struct buf records;
};

enum record_kind {
    RECORD_RUN,     /* then its id */
    RECORD_OPEN,    /* then owner, name, engine, stream, launch, policy, and the tags */
    RECORD_FLAG,    /* then nothing */
    RECORD_EPISODE, /* then its flagged pairs, sightings, outcome and state */
    RECORD_PIECE,   /* then its name, and its bytes */
    RECORD_FINDING, /* then its code, parts and message */
    RECORD_PART,    /* then its name and body */
    RECORD_WORLD,   /* then its state */
    RECORD_LENT,    /* a world that is still in its judge; then nothing */
};

struct run_record {
    struct store_progress progress;
    struct judge_totals totals;
    int64_t at_us;
    struct store_journal *journal;
    bool only_state; /* there was no judge, so only `progress.state` counts */
};

struct open_record {
    int64_t at_us;
    double dt_s;
    size_t tag_count;
    uint32_t worlds;
};

struct flag_record {
    int64_t at_us;
    uint64_t episode;
    double t_s;
    uint32_t world;
    enum flag flag;
    bool has_failed; /* the episode has, by this flag or another */
};

struct episode_record {
    struct world_summary summary;
    struct clean_spell spells[SPLIT_COUNT];
    int64_t at_us;
    size_t pair_count;
    size_t sighting_count;
    enum ended_by ended_by;
};

struct part_record {
    struct part part;
    uint32_t index;
};

/* Pointers in the structs mean nothing until they are set from `bytes`. */
struct record {
    enum record_kind kind;
    union {
        struct run_record run;
        struct open_record open;
        struct flag_record flag;
        struct episode_record episode;
        struct store_piece piece;
        struct finding finding;
        struct part_record part;
        struct world_summary world;
        const struct world *lent;
    };
    struct cursor bytes;
};

/* False at the end. The record points into the batch. */
bool record_next(struct cursor *records, struct record *out);
/* The next of its texts, which may be NULL. */
const char *record_text(struct record *record);
