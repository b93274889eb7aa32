/*
 * A commit's part in retention: it says which of a run's episodes and events are worth writing, and
 * afterwards removes what they have replaced. It lives for one run within one commit.
 */
#pragma once

#include "store/upkeep/pruner.h"
#include "store/write/record.h"

/* Starts as {0}. */
struct keeper {
    struct pruner pruner;
    bool is_pinned;
    bool has_looked_ahead;
    bool has_attachments;
    bool sample_grew;
    uint32_t kept_flags;     /* some episode with each of these is known to have a row */
    struct buf replaced_ids; /* of episodes that were the latest of their kind */
    struct table place_at;
    struct buf places; /* episodes whose attachments may have to go */
};

/* `run` is the commit's own, and must last until keeper_end. */
void keeper_begin(struct keeper *keeper, struct db *db, const struct store_options *options,
                  const struct run_row *run);
/* Whether to write the event. Ask before the run's totals count it. */
bool keeper_takes_flag(struct keeper *keeper, const struct flag_record *flag);
/*
 * Counts the episode, and says whether to write it. Its id is the one that it would get. `later` is
 * the rest of the batch.
 */
bool keeper_takes_episode(struct keeper *keeper, const struct stored_episode *episode,
                          struct cursor later);
/* After a piece has been stored. */
void keeper_note_piece(struct keeper *keeper, const struct store_piece *piece);
/* Whether keeper_end will read episodes, their indexes or worlds, so that no row may be waiting. */
bool keeper_reads_rows(const struct keeper *keeper);
/* Call it after the run's totals are saved. It leaves `keeper` as {0}. */
void keeper_end(struct keeper *keeper);

/* Undoes the counting of an ended episode. Call it before removing its row, if it has one. */
void keeper_take_back(struct db *db, int64_t run, const struct world_summary *episode);
