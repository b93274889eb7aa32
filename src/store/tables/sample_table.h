/*
 * The table `samples`: which of a run's episodes of each kind are kept. Every episode has a fixed
 * ticket, and is in its kind's sample while that is below the kind's share. A share only falls, so
 * old and new episodes have the same chance, and what is not in the sample is never written.
 * docs/operating/retention.md describes this for operators. For the writer thread.
 */
#pragma once

#include "store/store.h"
#include "store/tables/episode_table.h"

/* The share that keeps every episode. */
#define SHARE_WHOLE (INT64_C(1) << 32)

struct sample {
    int64_t kind;
    int64_t share;
    int64_t kept;     /* its rows in `episodes` */
    int64_t old;      /* those of them up to the id `old_through` */
    int64_t bytes;    /* about what they take, with their attachments */
    int64_t first_id; /* these two stay whatever the share; 0 until there is one */
    int64_t last_id;
    uint32_t reasons; /* a bit for each enum loss_reason that has cost it rows */
    bool due;         /* it may have rows that are outside its share */

    bool changed;   /* not stored: samples_save writes only these */
    int64_t coming; /* not stored: for a commit to count its episodes */
};

/* Those of one run that have been read. Start it with the first two members. */
struct samples {
    struct db *db;
    int64_t run;
    struct table row_at; /* by kind */
    struct buf rows;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare */
#define SAMPLES_FOREACH(sample, samples)                                                           \
    for (struct sample *sample = (struct sample *)(samples)->rows.data;                            \
         (uintptr_t)sample - (uintptr_t)(samples)->rows.data < (samples)->rows.size; sample++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The kind's, which is made if need be. It goes stale at the next call. NULL after an error. */
struct sample *samples_get(struct samples *samples, int64_t kind);
/* Reads the rest of the run's. */
void samples_load_all(struct samples *samples);
/* Writes those that changed, and frees the memory. It can be used again. */
void samples_save(struct samples *samples);

/* Below SHARE_WHOLE. A fleet samples by the same tickets. Any thread may call it. */
int64_t sample_ticket(int64_t run, uint32_t world, uint64_t episode);
/* Whether the episode's ticket is within the share. It can be asked before the episode ends. */
bool sample_includes(const struct sample *sample, int64_t run, uint32_t world, uint64_t episode);
/* Counts a row that has been stored, after all its others. */
void sample_add(struct sample *sample, int64_t id, int64_t bytes);
/* Keeps about `fraction` of what it keeps now, and at most three quarters. */
void sample_shrink(struct sample *sample, double fraction, enum loss_reason reason);
/* About how much shrinking it to nothing would free. */
int64_t sample_removable_bytes(const struct sample *sample, const struct store_options *options);

/* Whether a run with these totals could be past a count. */
bool samples_may_be_full(const struct run_row *run, const struct store_options *options);
/* Shrinks those that are past their count, unless an earlier shrinking is still due. */
void samples_hold_to_counts(struct samples *samples, const struct store_options *options);
