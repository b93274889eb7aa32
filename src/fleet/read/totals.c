/* A run's totals. Its host has counted the episodes that are still going into its pairs and causes.
 */
#include "fleet/read/read.h"

#include "store/read/pair_merge.h"

/* Names are fetched for this many parts at a time. The query spells it out. */
#define BLOCK_PARTS 128

/* Its texts last through the next call. */
static struct cause_part find_part(struct snapshot *snapshot, const struct run_row *run,
                                   uint32_t number) {
    struct cause_part part = {.number = number};
    if (number == PART_NONE || number == CAUSE_OTHER_PARTS) {
        return part;
    }
    struct batch_rows rows =
        fleet_rows_of_run(snapshot, BATCH_PARTS,
                          "SELECT run, number, name, body FROM parts WHERE run = ANY($1)"
                          " AND number >= $2 * 128 AND number < $2 * 128 + 128 ORDER BY 1, 2",
                          run, number / BLOCK_PARTS);
    if (batch_find(&rows, number)) {
        part.name = pg_get_text(&rows.row, 2);
        part.body = pg_get_text(&rows.row, 3);
    }
    return part;
}

const char *fleet_part_name(struct snapshot *snapshot, const struct run_row *run, uint32_t part) {
    return find_part(snapshot, run, part).name;
}

static uint64_t own_pairs(struct snapshot *snapshot, const struct run_row *run,
                          struct pair_totals *out) {
    struct batch_rows rows = fleet_rows_of_run(
        snapshot, BATCH_PAIRS,
        "SELECT key, pair_episodes, a, b, flags, depth_m, episodes, failed, world, episode"
        " FROM runs LEFT JOIN pairs ON run = key AND run = ANY($1) WHERE key = ANY($1) ORDER BY 1",
        run, 0);
    const struct pg_rows *row = &rows.row;
    uint64_t episodes = 0;
    while (batch_next(&rows)) {
        episodes = (uint64_t)pg_get_integer(row, 1);
        if (pg_is_null(row, 2)) {
            break;
        }
        struct pair_row total = {.pair = {.a = (uint32_t)pg_get_integer(row, 2),
                                          .b = (uint32_t)pg_get_integer(row, 3),
                                          .flags = (uint32_t)pg_get_integer(row, 4),
                                          .depth_m = pg_get_real(row, 5)},
                                 .episodes = (uint64_t)pg_get_integer(row, 6),
                                 .failed = (uint64_t)pg_get_integer(row, 7),
                                 .world = (uint32_t)pg_get_integer(row, 8),
                                 .episode = (uint64_t)pg_get_integer(row, 9)};
        pairs_add(out, unordered_key(total.pair.a, total.pair.b), &total);
    }
    return episodes;
}

struct buf fleet_pairs(struct snapshot *snapshot, struct run_list runs, uint64_t *episodes) {
    return pairs_merge(&(struct pair_reads){own_pairs, fleet_part_name}, snapshot, runs, episodes);
}

static struct episode_place place_at(const struct pg_rows *row, int column) {
    return (struct episode_place){pg_get_integer(row, column),
                                  (uint32_t)pg_get_integer(row, column + 1),
                                  (uint64_t)pg_get_integer(row, column + 2)};
}

void fleet_causes(struct snapshot *snapshot, const struct run_row *run, void *context,
                  void (*visit)(void *, const struct cause_row *)) {
    /* Ties between examples go by this order, which must be the same in every view. */
    struct batch_rows rows = fleet_rows_of_run(
        snapshot, BATCH_CAUSES,
        "SELECT run, flag, coalesce(a, -1), coalesce(b, -1), failed, episodes, depth_m,"
        " first_us, first_world, first_episode, last_us, last_world, last_episode"
        " FROM causes WHERE run = ANY($1) ORDER BY run, first_us, flag, a, b, failed",
        run, 0);
    const struct pg_rows *row = &rows.row;
    while (batch_next(&rows)) {
        /* A host of a later release may know more flags. */
        if ((uint64_t)pg_get_integer(row, 1) >= FLAG_COUNT) {
            continue;
        }
        struct cause_row cause = {.flag = (enum flag)pg_get_integer(row, 1),
                                  .failed = pg_get_integer(row, 4),
                                  .episodes = (uint64_t)pg_get_integer(row, 5),
                                  .depth_m = pg_get_real(row, 6),
                                  .first = place_at(row, 7),
                                  .last = place_at(row, 10)};
        for (int side = 0; side < 2; side++) {
            cause.parts[side] = find_part(snapshot, run, (uint32_t)pg_get_integer(row, 2 + side));
        }
        visit(context, &cause);
    }
}

struct findings fleet_findings(struct snapshot *snapshot, const struct run_row *run) {
    struct findings findings = {0};
    struct batch_rows rows = fleet_rows_of_run(snapshot, BATCH_FINDINGS,
                                               "SELECT run, code, a, b, message, count FROM "
                                               "findings WHERE run = ANY($1) ORDER BY run, number",
                                               run, 0);
    while (batch_next(&rows)) {
        struct finding finding = {.code = pg_get_text(&rows.row, 1),
                                  .a = pg_get_text(&rows.row, 2),
                                  .b = pg_get_text(&rows.row, 3),
                                  .message = pg_get_text(&rows.row, 4),
                                  .count = (uint32_t)pg_get_integer(&rows.row, 5)};
        if (!findings_add(&findings, &finding)) {
            pg_fail(pg_of(snapshot), ERROR_NO_MEMORY, "out of memory");
        }
    }
    return findings;
}

void fleet_trend(struct snapshot *snapshot, const struct run_row *run, struct trend *out) {
    enum {
        NUMBERS_PER_BUCKET = 4
    };
    uint64_t numbers[TREND_BUCKETS * NUMBERS_PER_BUCKET];
    size_t count = 0;
    struct batch_rows rows =
        fleet_rows_of_run(snapshot, BATCH_TREND,
                          "SELECT run, buckets FROM trends WHERE run = ANY($1) ORDER BY 1", run, 0);
    if (batch_next(&rows)) {
        count = pg_get_integers(&rows.row, 1, numbers, COUNT_OF(numbers));
    }
    out->count = (uint32_t)(count / NUMBERS_PER_BUCKET);
    for (size_t i = 0; i < out->count; i++) {
        const uint64_t *own = numbers + i * NUMBERS_PER_BUCKET;
        out->buckets[i] = (struct trend_bucket){own[0], own[1], own[2], (int64_t)own[3]};
    }
}

void fleet_series(struct snapshot *snapshot, const struct run_row *run, void *context,
                  void (*visit)(void *, const struct series_row *)) {
    struct batch_rows rows = fleet_rows_of_run(snapshot, BATCH_SERIES,
                                               "SELECT run, period, name, ended_us, totals FROM "
                                               "series WHERE run = ANY($1) ORDER BY 1, 2, 3",
                                               run, 0);
    while (batch_next(&rows)) {
        visit(context, &(struct series_row){.run = run->key,
                                            .period = (int)pg_get_integer(&rows.row, 1),
                                            .name = pg_get_text(&rows.row, 2),
                                            .ended_us = pg_get_integer(&rows.row, 3),
                                            .totals = pg_get_blob(&rows.row, 4)});
    }
}
