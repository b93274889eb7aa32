/* All of a run's worlds as they are now: as a list of Worlds, and as a grid of letters. */
#include "api/views/views.h"

#include <assert.h>

static bool passes(const struct query *query, const struct tally *tally) {
    return (query->status == STORE_ANY || query->status == tally->status) &&
           (query->flag == STORE_ANY || tally->seen_flags & FLAG_BIT(query->flag));
}

static bool any_can_pass(const struct query *query, const struct run_row *run) {
    /* The counts have a world that was just reset under the status of its last episode. */
    return (query->status == STORE_ANY || query->status == STATUS_UNKNOWN ||
            run->world_counts[query->status]) &&
           (query->flag == STORE_ANY || run->seen_flags & FLAG_BIT(query->flag));
}

/* A cursor is the next world to look at. */
static void put_worlds(struct view *view) {
    struct tally_block block = {0};
    for (int64_t index = scan_start(&view->page); index < view->run.worlds; index++) {
        if (index >= block.first + block.count) {
            view->ops->tallies(view->snapshot, &view->run, (uint32_t)index, &block);
            assert(index >= block.first && index < block.first + block.count);
        }
        if (!passes(view->query, &block.tallies[index - block.first])) {
            continue;
        }
        if (!scan_take(&view->page, index + 1)) {
            return;
        }
        struct world *world = view->ops->world(view->snapshot, &view->run, (uint32_t)index);
        json_begin_object(view->out, NULL);
        world_put_json(view->out, (uint32_t)index, world, &view->names);
        view_end_row(view);
        world_free(world);
    }
}

void view_worlds(struct view *view) {
    if (!view_open_run(view)) {
        return;
    }
    json_begin_array(view->out, "worlds");
    if (any_can_pass(view->query, &view->run)) {
        put_worlds(view);
    }
    view_end_page(view);
}

void view_grid(struct view *view) {
    static const char *const keys[] = {"status", "worst_status", "ever_status"};
    if (!view_find_run(view)) {
        return;
    }
    struct buf letters[COUNT_OF(keys)] = {0};
    struct buf seen = {0};
    int64_t flag = view->query->flag;
    struct tally_block block;
    for (uint32_t first = 0; first < view->run.worlds; first += block.count) {
        view->ops->tallies(view->snapshot, &view->run, first, &block);
        char row[COUNT_OF(keys)][TALLY_BLOCK_WORLDS];
        for (uint32_t i = 0; i < block.count; i++) {
            const struct tally *tally = &block.tallies[i];
            row[0][i] = status_names[tally->shown_status][0];
            row[1][i] = status_names[tally->shown_worst_status][0];
            row[2][i] = status_names[tally->ever_status][0];
            if (flag != STORE_ANY) {
                buf_put_u8(&seen, tally->seen_flags & FLAG_BIT(flag) ? '1' : '0');
            }
        }
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            buf_put(&letters[i], row[i], block.count);
        }
    }
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        json_put_string(view->out, keys[i], buf_text(&letters[i]));
        view->out->failed |= letters[i].failed;
        buf_free(&letters[i]);
    }
    if (flag != STORE_ANY) {
        json_put_string(view->out, "seen", buf_text(&seen));
    }
    view->out->failed |= seen.failed;
    buf_free(&seen);
}
