#include "store/tables/tally_table.h"

#include "store/tables/run_table.h"

#include <assert.h>
#include <math.h>

/*
 * A tally's first byte holds three statuses of two bits each, whether fit peaks follow, and whether
 * a second byte has the shown statuses. Without that byte they are the current ones.
 */
#define EVER_STATUS_SHIFT 2
#define HAS_FITS_SHIFT 4
#define WORST_STATUS_SHIFT 5
#define HAS_SHOWN_SHIFT 7
#define SHOWN_WORST_SHIFT 2
_Static_assert(STATUS_COUNT == 4, "a status is stored in two bits");

static void encode(struct buf *out, const struct tally *tally) {
    bool has_fits = !isnan(tally->peak_lean_ratio) || !isnan(tally->peak_wall_penetration_m);
    bool has_shown = tally->shown_status != tally->status;
    buf_put_u8(out, (uint8_t)(tally->status | tally->ever_status << EVER_STATUS_SHIFT |
                              (unsigned)has_fits << HAS_FITS_SHIFT |
                              tally->worst_status << WORST_STATUS_SHIFT |
                              (unsigned)has_shown << HAS_SHOWN_SHIFT));
    if (has_shown) {
        buf_put_u8(out,
                   (uint8_t)(tally->shown_status | tally->shown_worst_status << SHOWN_WORST_SHIFT));
    }
    buf_put_varint(out, tally->seen_flags);
    buf_put_varint(out, tally->ended_episodes);
    buf_put_varint(out, tally->failed_episodes);
    buf_put_varint(out, tally->after_last_failure);
    buf_put_varint(out, (uint64_t)tally->last_event);
    buf_put_f64(out, tally->peak_penetration_m);
    buf_put_f64(out, tally->peak_limit_m);
    if (has_fits) {
        buf_put_f64(out, tally->peak_lean_ratio);
        buf_put_f64(out, tally->peak_wall_penetration_m);
    }
}

static void decode(struct cursor *in, struct tally *tally) {
    uint8_t head = cursor_u8(in);
    bool has_shown = head >> HAS_SHOWN_SHIFT;
    uint8_t shown = has_shown ? cursor_u8(in) : head;
    tally->status = head & 3;
    tally->ever_status = head >> EVER_STATUS_SHIFT & 3;
    tally->worst_status = head >> WORST_STATUS_SHIFT & 3;
    tally->seen_flags = (uint32_t)cursor_varint(in);
    /* 0.1.0 did not store it, but took it from the flags. */
    if (tally->worst_status < tally->status) {
        tally->worst_status = flags_status(tally->seen_flags);
    }
    tally->shown_status = shown & 3;
    tally->shown_worst_status = has_shown ? shown >> SHOWN_WORST_SHIFT & 3 : tally->worst_status;
    tally->ended_episodes = cursor_varint(in);
    tally->failed_episodes = cursor_varint(in);
    tally->after_last_failure = cursor_varint(in);
    tally->last_event = (int64_t)cursor_varint(in);
    tally->peak_penetration_m = cursor_f64(in);
    tally->peak_limit_m = cursor_f64(in);
    tally->peak_lean_ratio = tally->peak_wall_penetration_m = NAN;
    if (head >> HAS_FITS_SHIFT & 1) {
        tally->peak_lean_ratio = cursor_f64(in);
        tally->peak_wall_penetration_m = cursor_f64(in);
    }
}

uint32_t tally_block_count(struct cursor in) {
    uint32_t count = 0;
    for (; in.left && !in.failed; count++) {
        decode(&in, &(struct tally){0});
    }
    return in.failed || count > TALLY_BLOCK_WORLDS ? 0 : count;
}

void tally_block_load(struct db *db, const struct run_row *run, uint32_t world,
                      struct tally_block *out) {
    assert(world < run->worlds);
    out->first = world - world % TALLY_BLOCK_WORLDS;
    out->count = smaller(run->worlds - out->first, TALLY_BLOCK_WORLDS);
    struct cursor in = db_blob(db, "SELECT tallies FROM tallies WHERE key = ?",
                               DB_INT(world_key(run->key, out->first)));
    for (uint32_t i = 0; i < out->count; i++) {
        if (in.left) {
            decode(&in, &out->tallies[i]);
            continue;
        }
        out->tallies[i] = (struct tally){.peak_penetration_m = NAN,
                                         .peak_limit_m = NAN,
                                         .peak_lean_ratio = NAN,
                                         .peak_wall_penetration_m = NAN};
    }
    if (in.failed || in.left) {
        db_fail(db, ERROR_CORRUPT, "the totals of run \"%s\" are corrupt", run->id);
    }
}

struct tally *tally_change(struct db *db, const struct run_row *run, struct tally_changes *changes,
                           uint32_t world) {
    uint32_t at = table_get(&changes->block_at, world / TALLY_BLOCK_WORLDS);
    if (at == TABLE_NONE) {
        at = changes->block_at.count;
        struct tally_block *block = buf_extend(&changes->blocks, sizeof *block);
        if (!block || !table_put(&changes->block_at, world / TALLY_BLOCK_WORLDS, at)) {
            db_no_memory(db);
            return NULL;
        }
        tally_block_load(db, run, world, block);
    }
    return &((struct tally_block *)changes->blocks.data)[at].tallies[world % TALLY_BLOCK_WORLDS];
}

void tally_show(struct run_row *run, struct tally *tally, const struct world_summary *episode) {
    run->world_counts[tally->shown_status]--;
    run->world_counts[episode->status]++;
    tally->shown_status = episode->status;
    tally->shown_worst_status = episode->worst_status;
}

void tally_note_worst(struct run_row *run, struct tally *tally,
                      const struct world_summary *episode) {
    if (episode->status == STATUS_UNKNOWN) {
        return;
    }
    tally_show(run, tally, episode);
    run->seen_flags |= episode->seen_flags;
    run->worst_status = larger(run->worst_status, episode->worst_status);
    tally->ever_status = larger(tally->ever_status, episode->worst_status);
    if (episode->worst_status == STATUS_INVALID) {
        tally->after_last_failure = episode->episode + 1;
    }
    /* A peak is NaN until there is one: this test then passes, and fmax skips it. */
    if (!(episode->peak_penetration_m <= tally->peak_penetration_m)) {
        tally->peak_penetration_m = episode->peak_penetration_m;
        tally->peak_limit_m = episode->peak_limit_m;
    }
    tally->peak_lean_ratio = fmax(tally->peak_lean_ratio, episode->peak_lean_ratio);
    tally->peak_wall_penetration_m =
        fmax(tally->peak_wall_penetration_m, episode->peak_wall_penetration_m);
}

void tally_save(struct db *db, const struct run_row *run, struct tally_changes *changes) {
    const struct tally_block *blocks = (const struct tally_block *)changes->blocks.data;
    struct buf bytes = {0};
    for (uint32_t at = 0; at < changes->block_at.count; at++) {
        buf_clear(&bytes);
        for (uint32_t i = 0; i < blocks[at].count; i++) {
            encode(&bytes, &blocks[at].tallies[i]);
        }
        if (bytes.failed) {
            db_no_memory(db);
        }
        db_run(db, "REPLACE INTO tallies VALUES (?, ?)",
               DB_INT(world_key(run->key, blocks[at].first)), DB_BLOB(bytes.data, bytes.size));
    }
    buf_free(&bytes);
    table_clear(&changes->block_at);
    buf_clear(&changes->blocks);
}

void tally_changes_free(struct tally_changes *changes) {
    table_free(&changes->block_at);
    buf_free(&changes->blocks);
}
