#include "store/tables/trend_table.h"

#include <assert.h>

bool trend_decode(struct cursor in, struct trend *out) {
    for (out->count = 0; in.left && !in.failed && out->count < TREND_BUCKETS; out->count++) {
        struct trend_bucket *bucket = &out->buckets[out->count];
        bucket->episodes = cursor_varint(&in);
        bucket->flagged = cursor_varint(&in);
        bucket->failed = cursor_varint(&in);
        bucket->ended_us = (int64_t)cursor_u64(&in);
    }
    return !in.failed && in.left == 0;
}

void trend_load(struct db *db, int64_t run, struct trend *out) {
    if (!trend_decode(db_blob(db, "SELECT buckets FROM trends WHERE run = ?", DB_INT(run)), out)) {
        out->count = 0;
        db_fail(db, ERROR_CORRUPT, "a run's trend is corrupt");
    }
}

void trend_save(struct db *db, int64_t run, const struct trend *trend) {
    struct buf bytes = {0};
    for (uint32_t i = 0; i < trend->count; i++) {
        buf_put_varint(&bytes, trend->buckets[i].episodes);
        buf_put_varint(&bytes, trend->buckets[i].flagged);
        buf_put_varint(&bytes, trend->buckets[i].failed);
        buf_put_u64(&bytes, (uint64_t)trend->buckets[i].ended_us);
    }
    if (bytes.failed) {
        db_no_memory(db);
    }
    db_run(db, "REPLACE INTO trends VALUES (?, ?)", DB_INT(run), DB_BLOB(bytes.data, bytes.size));
    buf_free(&bytes);
}

static void merge_neighbours(struct trend *trend) {
    trend->count /= 2;
    for (size_t i = 0; i < trend->count; i++) {
        trend->buckets[i] = trend->buckets[2 * i];
        trend_bucket_merge(&trend->buckets[i], &trend->buckets[2 * i + 1]);
    }
}

void trend_add(struct trend *trend, enum status worst_status, int64_t ended_us) {
    /* The first bucket is always full, so its size is that of every full one. */
    if (!trend->count || trend->buckets[trend->count - 1].episodes == trend->buckets[0].episodes) {
        if (trend->count == TREND_BUCKETS) {
            merge_neighbours(trend);
        }
        assert(trend->count < TREND_BUCKETS);
        trend->buckets[trend->count++] = (struct trend_bucket){0};
    }
    struct trend_bucket *last = &trend->buckets[trend->count - 1];
    last->episodes++;
    last->flagged += worst_status >= STATUS_DEGRADED;
    last->failed += worst_status == STATUS_INVALID;
    last->ended_us = ended_us;
}
