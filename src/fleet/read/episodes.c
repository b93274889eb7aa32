/* Reading ended episodes: one by its number, or a list through the index that suits it. */
#include "fleet/read/read.h"

#include <assert.h>
#include <stdlib.h>

/* clang-format off */
/*
 * A page takes the first ids that each of its runs has, and then the rows of the first of those.
 * Its parameters are the runs' keys, the cursor, the limit, and the filter's world, status and
 * flag. `beyond` and `order` go together: > with ASC, and < with DESC.
 */
#define PAGE(ids, order)                                                                           \
    "SELECT e.id, e.state, e.ended_us, e.ended_by, page.place FROM"                                \
    " (SELECT key, place, id FROM unnest($1) WITH ORDINALITY wanted(key, place),"                  \
    "  LATERAL (" ids ") own ORDER BY id " order " LIMIT $3) page,"                                \
    " LATERAL (SELECT * FROM episodes WHERE run = key AND" ONE_BY("id", "page.id") ") e"           \
    " ORDER BY page.id " order

#define ALL_IDS(beyond, order)                                                                     \
    "SELECT id FROM episodes WHERE run = key AND id " beyond " $2 ORDER BY id " order " LIMIT $3"

#define PASSES "$5 IN (-1, status) AND ($6 < 0 OR seen_flags >> $6::int & 1 = 1)"

/* A world's episodes are numbered in the order of their ids. "+ 0" rules out the index of ids. */
#define IDS_BY_WORLD(beyond, order)                                                                \
    "SELECT id FROM episodes WHERE run = key AND world = $4 AND id + 0 " beyond " $2 AND " PASSES  \
    " ORDER BY episode " order " LIMIT $3"

/*
 * A run's episodes have few different verdicts, which are a status with a set of flags. This skips
 * from each to the next in their index, and takes the first ids of those that pass.
 */
#define FIRST_VERDICT(where)                                                                       \
    "(SELECT status, seen_flags FROM episodes WHERE run = key" where                               \
    " ORDER BY status, seen_flags LIMIT 1)"
#define IDS_BY_VERDICT(beyond, order, also)                                                        \
    "WITH RECURSIVE verdict AS (" FIRST_VERDICT("")                                                \
    " UNION ALL SELECT later.* FROM verdict v,"                                                    \
    "  LATERAL " FIRST_VERDICT(" AND (status, seen_flags) > (v.status, v.seen_flags)") " later)"   \
    " SELECT id FROM (SELECT * FROM verdict WHERE " PASSES ") v,"                                  \
    " LATERAL (SELECT id FROM episodes WHERE run = key AND status = v.status"                      \
    "  AND" EQUALS_IN_ORDER("seen_flags", "v.seen_flags") "AND id " beyond " $2" also              \
    "  ORDER BY seen_flags " order ", id " order " LIMIT $3) its"
/* clang-format on */
#define IDS_BY_VERDICT_IN_ANY_WORLD(beyond, order) IDS_BY_VERDICT(beyond, order, "")
#define IDS_BY_VERDICT_IN_WORLD(beyond, order) IDS_BY_VERDICT(beyond, order, " AND world + 0 = $4")

#define BOTH_ORDERS(ids)                                                                           \
    { PAGE(ids(">", "ASC"), "ASC"), PAGE(ids("<", "DESC"), "DESC") }

/* By whether the newest come first. */
static const char *const page_of_all[] = BOTH_ORDERS(ALL_IDS);
static const char *const page_by_world[] = BOTH_ORDERS(IDS_BY_WORLD);
static const char *const page_by_verdict[] = BOTH_ORDERS(IDS_BY_VERDICT_IN_ANY_WORLD);
static const char *const page_by_verdict_in_world[] = BOTH_ORDERS(IDS_BY_VERDICT_IN_WORLD);

/* The row begins with id, state, ended_us and ended_by. */
static bool episode_of(struct snapshot *snapshot, const struct pg_rows *row,
                       struct episode_row *out) {
    *out = (struct episode_row){.id = pg_get_integer(row, 0),
                                .world = fleet_decode_state(snapshot, pg_get_blob(row, 1)),
                                .ended_us = pg_get_integer(row, 2),
                                .ended_by = (uint64_t)pg_get_integer(row, 3) % ENDED_BY_COUNT};
    return out->world != NULL;
}

bool fleet_find_episode(struct snapshot *snapshot, const struct run_row *run, uint32_t world,
                        int64_t number, struct episode_row *out) {
    struct pg_rows row = pg_query(pg_of(snapshot),
                                  "SELECT id, state, ended_us, ended_by FROM episodes"
                                  " WHERE run = $1 AND world = $2 AND" ONE_BY("episode", "$3"),
                                  PG_INT(run->key), PG_INT(world), PG_INT(number));
    return pg_next(&row) && episode_of(snapshot, &row, out);
}

/* At most how many of the run's episodes have the filter's status and flag. */
static uint64_t most_with_verdict(const struct run_row *run, const struct episode_filter *filter) {
    uint64_t count = run_ended_episodes(run);
    if (filter->worst_status != STORE_ANY) {
        count = run->episode_counts[filter->worst_status];
    }
    if (filter->flag != STORE_ANY) {
        count = smaller(count, run->flag_counts[filter->flag]);
    }
    return count;
}

/* Whichever has the fewest episodes to look at. */
static const char *const *choose_query(struct run_list runs, const struct episode_filter *filter) {
    uint64_t with_verdict = 0;
    uint64_t in_world = 0;
    uint32_t most_worlds = 0;
    for (const struct run_row *run = runs.rows; run < runs.rows + runs.count; run++) {
        with_verdict += most_with_verdict(run, filter);
        in_world += run_ended_episodes(run) / larger(run->worlds, 1U);
        most_worlds = larger(most_worlds, run->worlds);
    }
    bool has_verdict = filter->worst_status != STORE_ANY || filter->flag != STORE_ANY;
    if (filter->world == STORE_ANY || (filter->world == 0 && most_worlds == 1)) {
        return has_verdict ? page_by_verdict : page_of_all;
    }
    return has_verdict && with_verdict < in_world ? page_by_verdict_in_world : page_by_world;
}

void fleet_episodes(struct snapshot *snapshot, struct run_list runs,
                    const struct episode_filter *filter, struct scan *scan,
                    void (*visit)(void *, const struct episode_row *)) {
    assert(filter->flag < FLAG_CAPACITY && filter->worst_status < STATUS_COUNT);
    struct pg *pg = pg_of(snapshot);
    int64_t *keys = malloc(runs.count * sizeof *keys);
    if (!keys) {
        pg_fail(pg, ERROR_NO_MEMORY, "out of memory");
        return;
    }
    for (size_t i = 0; i < runs.count; i++) {
        keys[i] = runs.rows[i].key;
    }
    struct pg_rows rows =
        pg_query(pg, choose_query(runs, filter)[scan->newest_first], PG_INTS(keys, runs.count),
                 PG_INT(scan_start(scan)), PG_INT(fleet_rows_wanted(scan)), PG_INT(filter->world),
                 PG_INT(filter->worst_status), PG_INT(filter->flag));
    free(keys);
    while (pg_next(&rows) && scan_take(scan, pg_get_integer(&rows, 0))) {
        struct episode_row episode;
        if (episode_of(snapshot, &rows, &episode)) {
            episode.run = &runs.rows[pg_get_integer(&rows, 4) - 1];
            visit(scan->context, &episode);
            world_free(episode.world);
        }
    }
}

struct kept_row fleet_kept(struct snapshot *snapshot, const struct run_row *run) {
    struct batch_rows rows =
        fleet_rows_of_run(snapshot, BATCH_KEPT,
                          "SELECT key, episodes, failed, reasons FROM unnest($1) key,"
                          " LATERAL (SELECT * FROM kept WHERE run = key OFFSET 0) its ORDER BY 1",
                          run, 0);
    if (!batch_next(&rows)) {
        return (struct kept_row){0};
    }
    return (struct kept_row){.episodes = (uint64_t)pg_get_integer(&rows.row, 1),
                             .failed = (uint64_t)pg_get_integer(&rows.row, 2),
                             .reasons = (uint32_t)pg_get_integer(&rows.row, 3)};
}
