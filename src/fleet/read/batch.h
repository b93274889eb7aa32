/*
 * Reading ahead. A view asks about one run at a time, which would cost a round trip for each row of
 * a page. So runs that were listed together form a batch, and the first question of some kind about
 * one of them is asked for them all. The same goes for groups. It all belongs to one snapshot.
 */
#pragma once

#include "fleet/pg.h"

/* Each has one query, and answers of its own. */
enum batch_kind {
    BATCH_MEMBERS,
    BATCH_OPENING,
    BATCH_MARKS,
    BATCH_TAGS,
    BATCH_ONE_TAG,
    BATCH_PARTS,
    BATCH_PAIRS,
    BATCH_CAUSES,
    BATCH_FINDINGS,
    BATCH_TREND,
    BATCH_SERIES,
    BATCH_TALLIES,
    BATCH_STATES,
    BATCH_FIRST_FAILURE,
    BATCH_KEPT,
    BATCH_KIND_COUNT,
};

/* Starts as {0}. */
struct batches {
    struct buf lists; /* of keys, each with a count */
    struct table list_at;
    struct batch_answers {
        struct buf all; /* of struct pg_rows */
        struct table at;
        size_t bytes;
        uint32_t latest;
        struct pg_rows spared; /* the one that was latest when the others were dropped */
    } answers[BATCH_KIND_COUNT];
};

/* One key's share of an answer. */
struct batch_rows {
    struct pg_rows row;
    int64_t key;
    bool is_new; /* the answer has just come */
};

/* Puts the keys in that column into batches, unless they are in one already. */
void batches_add(struct batches *batches, struct pg_rows rows, int column);
/* Leaves it as {0}. */
void batches_free(struct batches *batches);

/*
 * `sql` is a literal. It takes an array of keys and, if it likes, the number of a block, and gives
 * rows in the order of their first column, which is one of those keys. Only block 0 is read ahead.
 * The rows last through the next call for that kind, and may go stale at the one after.
 */
struct batch_rows batch_rows(struct batches *batches, struct pg *pg, enum batch_kind kind,
                             const char *sql, int64_t key, int64_t block);
/* Moves `row` to the key's next, or to its first. False at the end, and after an error. */
bool batch_next(struct batch_rows *rows);
/* Moves to the key's row whose second column is `number`. The rows must be in that order too. */
bool batch_find(struct batch_rows *rows, int64_t number);
