/* The trend of a run or a group: all its runs' buckets in order of time, merged to fit. */
#include "api/views/views.h"

#include <stdlib.h>

struct piece {
    struct trend_bucket bucket;
    int64_t order_us; /* never less than that of its run's bucket before, whatever the clock did */
    size_t index;
};

static int earliest_first(const void *left, const void *right) {
    const struct piece *a = left;
    const struct piece *b = right;
    if (a->order_us != b->order_us) {
        return compare_numbers(a->order_us, b->order_us);
    }
    return compare_numbers(a->index, b->index);
}

/* Appends every run's buckets as pieces, and returns the number of episodes in them. */
static uint64_t gather(struct view *view, struct buf *pieces) {
    uint64_t episodes = 0;
    for (size_t at = 0; at < view->runs.count; at++) {
        struct trend trend;
        view->ops->trend(view->snapshot, &view->runs.rows[at], &trend);
        int64_t order_us = INT64_MIN;
        for (uint32_t i = 0; i < trend.count; i++) {
            order_us = larger(order_us, trend.buckets[i].ended_us);
            struct piece piece = {trend.buckets[i], order_us, pieces->size};
            buf_put(pieces, &piece, sizeof piece);
            episodes += piece.bucket.episodes;
        }
    }
    return episodes;
}

static void put_bucket(struct buf *out, uint64_t first, const struct trend_bucket *bucket) {
    json_begin_object(out, NULL);
    json_put_integer(out, "first", (int64_t)first);
    json_put_integer(out, "episodes", (int64_t)bucket->episodes);
    json_put_integer(out, "flagged", (int64_t)bucket->flagged);
    json_put_integer(out, "failed", (int64_t)bucket->failed);
    put_time(out, "ended_at", bucket->ended_us);
    json_end_object(out);
}

void view_trend(struct view *view) {
    if (!view_find_runs(view)) {
        return;
    }
    struct buf array = {0};
    uint64_t episodes = gather(view, &array);
    struct piece *pieces = (struct piece *)array.data;
    size_t count = array.size / sizeof *pieces;
    if (count > 0) {
        qsort(pieces, count, sizeof *pieces, earliest_first);
    }
    /* The size that one run with as many episodes has, so a single run's buckets stay as they are.
     */
    uint64_t size = 1;
    while (episodes > 0 && size <= (episodes - 1) / TREND_BUCKETS) {
        size *= 2;
    }
    json_begin_array(view->out, "buckets");
    uint64_t first = 0;
    struct trend_bucket bucket = {0};
    for (size_t i = 0; i < count; i++) {
        trend_bucket_merge(&bucket, &pieces[i].bucket);
        if (bucket.episodes >= size || i + 1 == count) {
            put_bucket(view->out, first, &bucket);
            first += bucket.episodes;
            bucket = (struct trend_bucket){0};
        }
    }
    json_end_array(view->out);
    view->out->failed |= array.failed;
    buf_free(&array);
}
