/*
 * The table `marks`: bitmap indexes over the ids of a run's events and episodes. A commit's ids are
 * consecutive, so it writes one row for 64 of them where an ordinary index would write 64;
 * docs/storage.md has the measurements. These structs own nothing, and go stale at db_end.
 */
#pragma once

#include "store/sqlite/db.h"

/* A run has one bitmap of each kind. The numbers are stored. */
enum mark_kind {
    MARK_EVENT,
    MARK_EPISODE,
    MARK_STATUS,                            /* plus the episode's worst status */
    MARK_FLAG = MARK_STATUS + STATUS_COUNT, /* plus each flag that it saw */
    MARK_KIND_COUNT = MARK_FLAG + FLAG_CAPACITY,
};

/* Ids to a row: the bits of one SQLite integer. */
#define MARK_WORD_IDS 64

/* Gathers bits to set, or to clear, until marker_flush. Start it with only the first two members.
 */
struct marker {
    struct db *db;
    bool clearing;
    struct mark_word {
        int64_t run;
        int64_t word;
        uint64_t bits;
    } words[MARK_KIND_COUNT];
};

/* Marks the id among the run's events. */
void marker_put_event(struct marker *marker, int64_t run, int64_t id);
/* Marks the id among all the run's episodes, those of its status, and those of each of its flags.
 */
void marker_put_episode(struct marker *marker, int64_t run, int64_t id, enum status status,
                        uint32_t seen_flags);
/* Writes the bits that are waiting. */
void marker_flush(struct marker *marker);

struct mark_scan {
    struct rows rows;
    bool newest_first;
    int64_t start;
    int64_t word;
    uint64_t bits; /* those of `word` that have not been given yet */
};

/*
 * The ids beyond `start` that have both marks, which may be the same. It ends any other scan in the
 * same order on the connection.
 */
struct mark_scan marks_scan(struct db *db, int64_t run, int rarer, int other, bool newest_first,
                            int64_t start);
/* False at the end. */
bool marks_next(struct mark_scan *scan, int64_t *id);
/* The lowest id that has the mark, or 0. It ends no scan. */
int64_t marks_first(struct db *db, int64_t run, int kind);
