#include "store/tables/pair_table.h"

#include <assert.h>
#include <math.h>

#define SELECT_PAIRS "SELECT a, b, flags, depth_m, episodes, failed, world, episode FROM pairs"

static struct pair_row read_total(struct rows row) {
    return (struct pair_row){
        .pair = {.a = (uint32_t)rows_integer(row, 0),
                 .b = (uint32_t)rows_integer(row, 1),
                 .flags = (uint32_t)rows_integer(row, 2),
                 .depth_m = rows_real(row, 3)},
        .episodes = (uint64_t)rows_integer(row, 4),
        .failed = (uint64_t)rows_integer(row, 5),
        .world = (uint32_t)rows_integer(row, 6),
        .episode = (uint64_t)rows_integer(row, 7),
    };
}

static void merge(struct pair_row *into, const struct pair_row *later) {
    /* fmax skips the NaN of a pair that has no depth. */
    bool is_deeper = later->pair.depth_m > fmax(into->pair.depth_m, 0);
    if (!into->failed && (later->failed || is_deeper)) {
        if (into->run != later->run) {
            into->run = later->run;
            into->pair.a = later->pair.a;
            into->pair.b = later->pair.b;
        }
        into->world = later->world;
        into->episode = later->episode;
    }
    into->pair.flags |= later->pair.flags;
    into->pair.depth_m = fmax(into->pair.depth_m, later->pair.depth_m);
    into->episodes += later->episodes;
    into->failed += later->failed;
}

void pairs_add(struct pair_totals *totals, uint64_t key, const struct pair_row *total) {
    uint32_t at = table_get(&totals->row_at, key);
    struct pair_row *known = (struct pair_row *)totals->rows.data;
    if (known && at != TABLE_NONE) {
        merge(&known[at], total);
        return;
    }
    buf_put(&totals->rows, total, sizeof *total);
    if (!totals->rows.failed) {
        totals->rows.failed = !table_put(&totals->row_at, key, totals->row_at.count);
    }
}

static void add(struct pair_totals *totals, const struct pair_row *total) {
    pairs_add(totals, unordered_key(total->pair.a, total->pair.b), total);
}

void pairs_load(struct db *db, int64_t run, struct pair_totals *totals) {
    struct rows rows = db_query(db, SELECT_PAIRS " WHERE run = ?", DB_INT(run));
    while (rows_next(rows)) {
        struct pair_row total = read_total(rows);
        add(totals, &total);
    }
}

void pairs_add_episode(struct pair_totals *totals, const struct world_summary *episode,
                       const struct flagged_pair *pairs, size_t count) {
    assert(count <= WORLD_FLAGGED_PAIRS);
    uint64_t failing = unordered_key(episode->failure_a, episode->failure_b);
    bool failing_is_missing = episode->failure_a != PART_NONE && episode->failure_b != PART_NONE;
    struct pair_row total = {.episodes = 1, .world = episode->world, .episode = episode->episode};
    for (size_t i = 0; i < count; i++) {
        total.pair = pairs[i];
        total.failed = unordered_key(pairs[i].a, pairs[i].b) == failing;
        failing_is_missing &= !total.failed;
        add(totals, &total);
    }
    if (failing_is_missing) {
        /* The flag that failed it, and any others that would have done so under every policy. */
        uint32_t flags = FLAG_BIT(episode->failure_flag) | (episode->seen_flags & FLAGS_INVALID);
        total.pair = (struct flagged_pair){episode->failure_a, episode->failure_b, flags, NAN};
        total.failed = 1;
        add(totals, &total);
    }
}

/* Whether it may have a row. `rows` is the run's count of them, or -1 until that is needed. */
static bool take_room(struct db *db, int64_t run, const struct pair_row *total, int64_t *rows,
                      bool *has_filled) {
    if (*rows < 0) {
        *rows = db_integer(db, "SELECT count(*) FROM pairs WHERE run = ?", DB_INT(run));
    }
    if (*rows >= (total->failed ? PAIRS_PER_RUN_WITH_FAILURES : PAIRS_PER_RUN)) {
        return false;
    }
    *has_filled |= ++*rows == PAIRS_PER_RUN;
    return true;
}

bool pairs_save(struct db *db, int64_t run, struct pair_totals *totals) {
    if (totals->rows.failed) {
        db_no_memory(db);
    }
    int64_t rows = -1;
    bool has_filled = false;
    for (uint32_t at = 0; at < totals->row_at.count; at++) {
        struct pair_row total = ((struct pair_row *)totals->rows.data)[at];
        uint64_t key = unordered_key(total.pair.a, total.pair.b);
        struct rows row =
            db_query(db, SELECT_PAIRS " WHERE run = ? AND pair = ?", DB_INT(run), DB_INT(key));
        if (rows_next(row)) {
            struct pair_row stored = read_total(row);
            merge(&stored, &total);
            total = stored;
        } else if (!take_room(db, run, &total, &rows, &has_filled)) {
            continue;
        }
        db_run(db, "REPLACE INTO pairs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", DB_INT(run),
               DB_INT(key), DB_INT(total.pair.a), DB_INT(total.pair.b), DB_INT(total.pair.flags),
               DB_REAL(total.pair.depth_m), DB_INT(total.episodes), DB_INT(total.failed),
               DB_INT(total.world), DB_INT(total.episode));
    }
    table_clear(&totals->row_at);
    buf_clear(&totals->rows);
    return has_filled;
}

void pairs_take_back(struct db *db, int64_t run, const struct pair_totals *totals) {
    if (totals->rows.failed) {
        db_no_memory(db);
    }
    for (uint32_t at = 0; at < totals->row_at.count; at++) {
        const struct pair_row *total = (struct pair_row *)totals->rows.data + at;
        db_run(db,
               "UPDATE pairs SET episodes = episodes - ?, failed = max(failed - ?, 0)"
               " WHERE run = ? AND pair = ?",
               DB_INT(total->episodes), DB_INT(total->failed), DB_INT(run),
               DB_INT(unordered_key(total->pair.a, total->pair.b)));
    }
    db_run(db, "DELETE FROM pairs WHERE run = ? AND episodes <= 0", DB_INT(run));
}

void pairs_free(struct pair_totals *totals) {
    table_free(&totals->row_at);
    buf_free(&totals->rows);
}
