/* The flagged pairs of a run or a group, worst first. A cursor is a position in that order. */
#include "api/views/views.h"

#include "base/table.h"
#include "store/pair_limit.h"

#include <math.h>
#include <stdlib.h>

static int worst_first(const void *left, const void *right) {
    const struct pair_row *a = left;
    const struct pair_row *b = right;
    if (a->failed != b->failed) {
        return compare_numbers(b->failed, a->failed);
    }
    /* fmax skips the NaN of a pair that has no depth. */
    double a_m = fmax(a->pair.depth_m, 0);
    double b_m = fmax(b->pair.depth_m, 0);
    if (a_m != b_m) {
        return compare_numbers(b_m, a_m);
    }
    if (a->run != b->run) {
        return compare_numbers(a->run->key, b->run->key);
    }
    uint64_t a_key = unordered_key(a->pair.a, a->pair.b);
    uint64_t b_key = unordered_key(b->pair.a, b->pair.b);
    return compare_numbers(a_key, b_key);
}

static void put_pair(struct view *view, const struct pair_row *row, uint64_t episodes) {
    struct buf *out = view->out;
    json_begin_object(out, NULL);
    json_put_string(out, "a", view->ops->part_name(view->snapshot, row->run, row->pair.a));
    json_put_string(out, "b", view->ops->part_name(view->snapshot, row->run, row->pair.b));
    flags_put_json(out, "flags", row->pair.flags);
    json_put_number(out, "depth_m", row->pair.depth_m);
    json_put_integer(out, "episodes", (int64_t)row->episodes);
    json_put_integer(out, "failed_episodes", (int64_t)row->failed);
    json_put_number(out, "share", (double)row->episodes / (double)episodes);
    json_put_string(out, "run", row->run->id);
    json_put_integer(out, "world", row->world);
    json_put_integer(out, "episode", (int64_t)row->episode);
    view_end_row(view);
}

/* The store does not count what it leaves out, so any list this long may lack some. */
static void put_warning(struct view *view, size_t count) {
    struct buf text = {0};
    if (count >= PAIRS_PER_RUN) {
        buf_printf(&text,
                   "Some pairs may be missing, or counted too low: once a run has %d, it adds only "
                   "those that fail an episode, up to %d. ",
                   PAIRS_PER_RUN, PAIRS_PER_RUN_WITH_FAILURES);
    }
    put_warning_text(view->out, &text);
}

void view_pairs(struct view *view) {
    if (!view_find_runs(view)) {
        return;
    }
    uint64_t episodes;
    struct buf array = view->ops->pairs(view->snapshot, view->runs, &episodes);
    struct pair_row *rows = (struct pair_row *)array.data;
    size_t count = array.size / sizeof *rows;
    if (count > 0) {
        qsort(rows, count, sizeof *rows, worst_first);
    }
    json_begin_array(view->out, "pairs");
    int64_t at = scan_start(&view->page);
    for (; (size_t)at < count && scan_take(&view->page, at + 1); at++) {
        put_pair(view, &rows[at], episodes);
    }
    view_end_page(view);
    put_warning(view, count);
    buf_free(&array);
}
