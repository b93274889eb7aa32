/*
 * Bitmap indexes over the ids of a run's events and episodes. A commit's ids are consecutive, so
 * it writes one row for 64 of them where an ordinary index would write 64.
 */
#pragma once

#include "health/flag.h"
#include "store/db.h"

/* The numbers are stored. */
enum mark_kind {
    MARK_EVENT,
    MARK_EPISODE,
    MARK_STATUS,                            /* plus the episode's worst status */
    MARK_FLAG = MARK_STATUS + STATUS_COUNT, /* plus each flag that it saw */
    MARK_KIND_COUNT = MARK_FLAG + FLAG_COUNT,
};

#define MARK_WORD_IDS 64

/* Gathers bits to set, or to clear, until marker_flush. */
struct marker {
    struct db *db;
    bool clearing;
    struct mark_word {
        int64_t run;
        int64_t word;
        uint64_t bits;
    } words[MARK_KIND_COUNT];
};

void marker_put_event(struct marker *marker, int64_t run, int64_t id);
void marker_put_episode(struct marker *marker, int64_t run, int64_t id, uint32_t seen_flags);
void marker_flush(struct marker *marker);

struct mark_scan {
    struct rows rows;
    bool newest_first;
    int64_t cursor;
    int64_t word;
    uint64_t bits;
};

/* The ids beyond `cursor` that have both marks. The rarer one goes first; they may be the same. */
struct mark_scan marks_scan(struct db *db, int64_t run, int rarer, int other, bool newest_first,
                            int64_t cursor);
bool marks_next(struct mark_scan *scan, int64_t *id);
