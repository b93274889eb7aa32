#include "store/pairs.h"

#include "store/page.h"
#include "store/view.h"

#include <math.h>
#include <stdlib.h>

struct pair_total {
    struct flagged_pair pair;
    uint64_t episodes;
    uint64_t failed;
    uint32_t world; /* with `episode`: the first that it failed, or else where it was deepest */
    uint64_t episode;
};

#define SELECT_PAIRS "SELECT a, b, flags, depth_m, episodes, failed, world, episode FROM pairs"

static struct pair_total read_total(struct rows row) {
    return (struct pair_total){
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

static double depth_or_zero(const struct pair_total *total) {
    return fmax(total->pair.depth_m, 0);
}

static void merge(struct pair_total *into, const struct pair_total *later) {
    if (!into->failed && (later->failed || depth_or_zero(later) > depth_or_zero(into))) {
        into->world = later->world;
        into->episode = later->episode;
    }
    into->pair.flags |= later->pair.flags;
    into->pair.depth_m = fmax(into->pair.depth_m, later->pair.depth_m);
    into->episodes += later->episodes;
    into->failed += later->failed;
}

static void add(struct pair_totals *totals, const struct pair_total *total) {
    uint64_t key = unordered_key(total->pair.a, total->pair.b);
    uint32_t at = table_get(&totals->total_at, key);
    struct pair_total *known = (struct pair_total *)totals->totals.data;
    if (known && at != TABLE_NONE) {
        merge(&known[at], total);
        return;
    }
    buf_put(&totals->totals, total, sizeof *total);
    if (!totals->totals.failed && !table_put(&totals->total_at, key, totals->total_at.count)) {
        totals->totals.failed = true;
    }
}

void pairs_add_episode(struct pair_totals *totals, const struct world_summary *episode,
                       const struct flagged_pair *pairs, size_t count) {
    uint64_t failing = unordered_key(episode->failure_a, episode->failure_b);
    bool failing_is_missing = episode->failure_a != PART_NONE && episode->failure_b != PART_NONE;
    struct pair_total total = {.episodes = 1, .world = episode->world, .episode = episode->episode};
    for (size_t i = 0; i < count; i++) {
        total.pair = pairs[i];
        total.failed = unordered_key(pairs[i].a, pairs[i].b) == failing;
        failing_is_missing &= !total.failed;
        add(totals, &total);
    }
    if (failing_is_missing) {
        total.pair = (struct flagged_pair){episode->failure_a, episode->failure_b,
                                           episode->seen_flags & FLAGS_INVALID, NAN};
        total.failed = 1;
        add(totals, &total);
    }
}

void pairs_save(struct db *db, int64_t run, struct pair_totals *totals) {
    if (totals->totals.failed) {
        db_no_memory(db);
    }
    for (uint32_t at = 0; at < totals->total_at.count; at++) {
        struct pair_total total = ((struct pair_total *)totals->totals.data)[at];
        uint64_t key = unordered_key(total.pair.a, total.pair.b);
        struct rows row =
            db_query(db, SELECT_PAIRS " WHERE run = ? AND pair = ?", DB_INT(run), DB_INT(key));
        if (rows_next(row)) {
            struct pair_total stored = read_total(row);
            merge(&stored, &total);
            total = stored;
        }
        db_run(db, "REPLACE INTO pairs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", DB_INT(run),
               DB_INT(key), DB_INT(total.pair.a), DB_INT(total.pair.b), DB_INT(total.pair.flags),
               DB_REAL(total.pair.depth_m), DB_INT(total.episodes), DB_INT(total.failed),
               DB_INT(total.world), DB_INT(total.episode));
    }
    table_clear(&totals->total_at);
    buf_clear(&totals->totals);
}

void pairs_free(struct pair_totals *totals) {
    table_free(&totals->total_at);
    buf_free(&totals->totals);
}

/* Returns the number of episodes that are still going. */
static uint64_t add_current_episodes(struct view *view, struct pair_totals *totals) {
    const struct run *run = &view->run;
    if (run->state == RUN_CLOSED) {
        return 0;
    }
    struct rows rows =
        db_query(view->db, "SELECT state FROM worlds WHERE key >= ? AND key < ?",
                 DB_INT(world_key(run->key, 0)), DB_INT(world_key(run->key, run->worlds)));
    struct world *world;
    while (rows_next(rows) && (world = view_decode(view, rows_blob(rows, 0)))) {
        struct flagged_pair pairs[WORLD_FLAGGED_PAIRS];
        struct world_summary summary = world_summarize(world);
        pairs_add_episode(totals, &summary, pairs, world_flagged_pairs(world, pairs));
        world_free(world);
    }
    return run->worlds - run->world_counts[STATUS_UNKNOWN];
}

static int worst_first(const void *left, const void *right) {
    const struct pair_total *a = left;
    const struct pair_total *b = right;
    if (a->failed != b->failed) {
        return a->failed > b->failed ? -1 : 1;
    }
    if (depth_or_zero(a) != depth_or_zero(b)) {
        return depth_or_zero(a) > depth_or_zero(b) ? -1 : 1;
    }
    return unordered_key(a->pair.a, a->pair.b) < unordered_key(b->pair.a, b->pair.b) ? -1 : 1;
}

static void put_pair(struct buf *out, struct view *view, const struct pair_total *total,
                     uint64_t episodes) {
    json_begin_object(out, NULL);
    json_put_string(out, "a", view->names.part_name(view, total->pair.a));
    json_put_string(out, "b", view->names.part_name(view, total->pair.b));
    flags_put_json(out, "flags", total->pair.flags);
    json_put_number(out, "depth_m", total->pair.depth_m);
    json_put_integer(out, "episodes", (int64_t)total->episodes);
    json_put_integer(out, "failed_episodes", (int64_t)total->failed);
    json_put_number(out, "share", (double)total->episodes / (double)episodes);
    json_put_integer(out, "world", total->world);
    json_put_integer(out, "episode", (int64_t)total->episode);
    json_end_object(out);
}

void ask_pairs(struct db *db, const struct query *query, struct buf *out) {
    struct view view;
    if (!view_open(&view, db, query->run)) {
        return;
    }
    struct pair_totals totals = {0};
    struct rows rows = db_query(db, SELECT_PAIRS " WHERE run = ?", DB_INT(view.run.key));
    while (rows_next(rows)) {
        struct pair_total total = read_total(rows);
        add(&totals, &total);
    }
    uint64_t episodes = run_ended_episodes(&view.run) + add_current_episodes(&view, &totals);
    if (totals.totals.failed) {
        db_no_memory(db);
    }
    struct pair_total *sorted = (struct pair_total *)totals.totals.data;
    if (sorted) {
        qsort(sorted, totals.total_at.count, sizeof *sorted, worst_first);
    }
    struct page page = page_begin(out, "pairs", query);
    for (int64_t at = page.cursor; sorted && at < totals.total_at.count && page_take(&page, at + 1);
         at++) {
        put_pair(out, &view, &sorted[at], episodes);
    }
    page_end(&page);
    pairs_free(&totals);
    view_close(&view);
}
