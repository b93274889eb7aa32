/* Reading a run's worlds as its host last shipped them. */
#include "fleet/read/read.h"

#include "fleet/world_block.h"

#include <assert.h>

/* Tallies are fetched for this many worlds at a time. */
#define TALLIES_AT_A_TIME 4096
_Static_assert(TALLY_BLOCK_WORLDS == 64, "the queries spell out both");

struct world *fleet_decode_state(struct snapshot *snapshot, struct cursor state) {
    if (state.left == 0) {
        return NULL;
    }
    struct error error;
    struct world *world = world_decode(state.at, state.left, &error);
    if (!world) {
        error_set_first(snapshot->error, error.code, "%s", error.message);
    }
    return world;
}

void fleet_tallies(struct snapshot *snapshot, const struct run_row *run, uint32_t world,
                   struct tally_block *out) {
    assert(world < run->worlds);
    out->first = world - world % TALLY_BLOCK_WORLDS;
    out->count = smaller(run->worlds - out->first, TALLY_BLOCK_WORLDS);
    struct batch_rows rows = fleet_rows_of_run(
        snapshot, BATCH_TALLIES,
        "SELECT run, first_world, tallies FROM worlds WHERE run = ANY($1)"
        " AND first_world >= $2 * 4096 AND first_world < $2 * 4096 + 4096 ORDER BY 1, 2",
        run, world / TALLIES_AT_A_TIME);
    struct cursor bytes = {0};
    if (batch_find(&rows, out->first)) {
        bytes = pg_get_blob(&rows.row, 2);
    }
    if (!world_block_read_tallies(bytes, out)) {
        pg_fail(pg_of(snapshot), ERROR_CORRUPT, "the totals of run \"%s\" are corrupt", run->id);
    }
}

static struct world *world_in_block(struct snapshot *snapshot, struct cursor states,
                                    int64_t world) {
    return fleet_decode_state(snapshot,
                              world_block_find_state(states, (uint32_t)world % TALLY_BLOCK_WORLDS));
}

struct world *fleet_world(struct snapshot *snapshot, const struct run_row *run, uint32_t world) {
    struct batch_rows rows = fleet_rows_of_run(
        snapshot, BATCH_STATES,
        "SELECT run, states FROM worlds WHERE run = ANY($1) AND first_world = $2 * 64 ORDER BY 1",
        run, world / TALLY_BLOCK_WORLDS);
    if (!batch_next(&rows)) {
        return NULL;
    }
    return world_in_block(snapshot, pg_get_blob(&rows.row, 1), world);
}

struct world *fleet_first_failure(struct snapshot *snapshot, const struct run_row *run) {
    /* clang-format off */
    static const char sql[] =
        "SELECT key, ended.state, CASE WHEN ended.state IS NULL THEN (SELECT states FROM worlds"
        "  WHERE run = key AND first_world = failure_world / 64 * 64) END"
        " FROM runs LEFT JOIN LATERAL (SELECT state FROM episodes WHERE run = key"
        "  AND world = failure_world AND" ONE_BY("episode", "failure_episode") ") ended ON true"
        " WHERE key = ANY($1) AND failure_world >= 0 ORDER BY 1";
    /* clang-format on */
    struct batch_rows rows = fleet_rows_of_run(snapshot, BATCH_FIRST_FAILURE, sql, run, 0);
    if (!batch_next(&rows)) {
        return NULL;
    }
    if (!pg_is_null(&rows.row, 1)) {
        return fleet_decode_state(snapshot, pg_get_blob(&rows.row, 1));
    }
    /* It has not ended, unless it has been pruned and its world is in a later one. */
    struct world *world = world_in_block(snapshot, pg_get_blob(&rows.row, 2), run->failure_world);
    if (world && world_summarize(world).episode != (uint64_t)run->failure_episode) {
        world_free(world);
        return NULL;
    }
    return world;
}
