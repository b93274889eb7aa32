/* The trend of a run or a group: all its runs' buckets in order of time, merged to fit. */
#include "api/views/views.h"

#include <math.h>
#include <stdlib.h>

struct piece {
    struct trend_bucket bucket;
    struct trend_bucket cut_short; /* those of its episodes that a close ended early */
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

/*
 * A closed run's worlds are the episodes that its close ended. If it had no others, they are the
 * whole simulation, and none was cut short.
 */
static struct trend_bucket count_cut_short(struct view *view, const struct run_row *run) {
    struct trend_bucket cut = {0};
    struct tally_block block;
    for (uint32_t first = 0; run->state == RUN_CLOSED && first < run->worlds;
         first += block.count) {
        view->ops->tallies(view->snapshot, run, first, &block);
        for (const struct tally *tally = block.tallies; tally < block.tallies + block.count;
             tally++) {
            cut.episodes += tally->status != STATUS_UNKNOWN;
            cut.flagged += tally->worst_status >= STATUS_DEGRADED;
            cut.failed += tally->worst_status == STATUS_INVALID;
        }
    }
    if (cut.episodes >= run_ended_episodes(run)) {
        return (struct trend_bucket){0};
    }
    return cut;
}

static uint64_t take_up_to(uint64_t *left, uint64_t most) {
    uint64_t taken = smaller(*left, most);
    *left -= taken;
    return taken;
}

/* The episodes that were cut short are a run's last, so they fill its buckets from the end. */
static void add_run(struct view *view, const struct run_row *run, struct buf *array) {
    struct trend trend;
    view->ops->trend(view->snapshot, run, &trend);
    struct piece pieces[TREND_BUCKETS];
    int64_t order_us = INT64_MIN;
    for (uint32_t i = 0; i < trend.count; i++) {
        order_us = larger(order_us, trend.buckets[i].ended_us);
        pieces[i] = (struct piece){.bucket = trend.buckets[i],
                                   .order_us = order_us,
                                   .index = array->size / sizeof *pieces + i};
    }
    struct trend_bucket left = count_cut_short(view, run);
    for (uint32_t i = trend.count; i-- > 0;) {
        pieces[i].cut_short.episodes = take_up_to(&left.episodes, pieces[i].bucket.episodes);
        pieces[i].cut_short.flagged = take_up_to(&left.flagged, pieces[i].bucket.flagged);
        pieces[i].cut_short.failed = take_up_to(&left.failed, pieces[i].bucket.failed);
    }
    buf_put(array, pieces, trend.count * sizeof *pieces);
}

struct pieces {
    struct piece *items; /* in order of time, for the caller to free */
    size_t count;
    uint64_t episodes;
    uint64_t cut_short;
};

static struct pieces gather(struct view *view) {
    struct buf array = {0};
    for (size_t at = 0; at < view->runs.count; at++) {
        add_run(view, &view->runs.rows[at], &array);
    }
    view->out->failed |= array.failed;
    struct pieces all = {.items = (struct piece *)array.data};
    all.count = array.size / sizeof *all.items;
    if (all.count > 0) {
        qsort(all.items, all.count, sizeof *all.items, earliest_first);
    }
    for (size_t i = 0; i < all.count; i++) {
        all.episodes += all.items[i].bucket.episodes;
        all.cut_short += all.items[i].cut_short.episodes;
    }
    return all;
}

void count_trend_halves(struct view *view, struct totals_count halves[2]) {
    struct pieces all = gather(view);
    for (size_t i = 0; i < all.count; i++) {
        const struct piece *piece = &all.items[i];
        bool is_later = 2 * halves[0].episodes >= (double)(all.episodes - all.cut_short);
        struct totals_count *half = &halves[is_later];
        half->episodes += (double)(piece->bucket.episodes - piece->cut_short.episodes);
        half->flagged[SPLIT_FLAGGED] += (double)(piece->bucket.flagged - piece->cut_short.flagged);
        half->flagged[SPLIT_FAILED] += (double)(piece->bucket.failed - piece->cut_short.failed);
    }
    free(all.items);
    /* Buckets count lost frames as flagged, and the report must not. */
    for (size_t i = 0; i < view->runs.count; i++) {
        if (view->runs.rows[i].seen_flags & FLAG_BIT(FLAG_DATA_GAP)) {
            halves[0].flagged[SPLIT_FLAGGED] = halves[1].flagged[SPLIT_FLAGGED] = NAN;
        }
    }
}

static void put_counts(struct buf *out, const struct trend_bucket *bucket) {
    json_put_integer(out, "episodes", (int64_t)bucket->episodes);
    json_put_integer(out, "flagged", (int64_t)bucket->flagged);
    json_put_integer(out, "failed", (int64_t)bucket->failed);
}

static void put_bucket(struct buf *out, uint64_t first, const struct piece *piece) {
    json_begin_object(out, NULL);
    json_put_integer(out, "first", (int64_t)first);
    put_counts(out, &piece->bucket);
    put_time(out, "ended_at", piece->bucket.ended_us);
    json_begin_object(out, "cut_short");
    put_counts(out, &piece->cut_short);
    json_end_object(out);
    json_end_object(out);
}

void view_trend(struct view *view) {
    if (!view_find_runs(view)) {
        return;
    }
    struct pieces all = gather(view);
    /* The size that one run with as many episodes has, so one run's buckets stay as they are. */
    uint64_t size = 1;
    while (all.episodes > 0 && size <= (all.episodes - 1) / TREND_BUCKETS) {
        size *= 2;
    }
    json_begin_array(view->out, "buckets");
    uint64_t first = 0;
    struct piece merged = {0};
    for (size_t i = 0; i < all.count; i++) {
        trend_bucket_merge(&merged.bucket, &all.items[i].bucket);
        trend_bucket_merge(&merged.cut_short, &all.items[i].cut_short);
        if (merged.bucket.episodes >= size || i + 1 == all.count) {
            put_bucket(view->out, first, &merged);
            first += merged.bucket.episodes;
            merged = (struct piece){0};
        }
    }
    json_end_array(view->out);
    free(all.items);
}
