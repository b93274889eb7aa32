#include "api/views/cause_example.h"

#include "base/table.h"
#include "health/sightings.h"

/* Once a cause's first and last episodes are gone, this many with its flag are looked at. */
#define MOST_SEARCHED 256

struct search {
    const struct cause_row *cause;
    struct scan scan;
    bool found;
    struct episode_place place;
};

static bool is_cause(const struct cause_row *cause, enum flag flag, uint32_t a, uint32_t b) {
    return flag == cause->flag &&
           unordered_key(a, b) == unordered_key(cause->parts[0].number, cause->parts[1].number);
}

static bool shows(const struct world *world, const struct cause_row *cause) {
    if (cause->failed) {
        struct world_summary summary = world_summarize(world);
        return is_cause(cause, summary.failure_flag, summary.failure_a, summary.failure_b);
    }
    struct sighting sightings[WORLD_MAX_SIGHTINGS];
    size_t count = world_sightings(world, sightings);
    for (size_t i = 0; i < count; i++) {
        if (is_cause(cause, sightings[i].flag, sightings[i].a, sightings[i].b)) {
            return true;
        }
    }
    return false;
}

static void look_at(struct search *search, const struct world *world) {
    if (!world || !shows(world, search->cause)) {
        return;
    }
    struct world_summary summary = world_summarize(world);
    search->place = (struct episode_place){.world = summary.world, .episode = summary.episode};
    search->found = true;
    search->scan.rows_left = 0;
}

static void look_at_row(void *search, const struct episode_row *episode) {
    look_at(search, episode->world);
}

/* If that episode is not stored, it may be the one that its world is still in. */
static void look_at_place(struct view *view, const struct run_row *run, struct episode_place place,
                          struct search *search) {
    if (search->found || place.world >= run->worlds) {
        return;
    }
    struct episode_row row;
    if (!view->ops->find_episode(view->snapshot, run, place.world, (int64_t)place.episode, &row)) {
        row.world = view->ops->world(view->snapshot, run, place.world);
    }
    look_at(search, row.world);
    world_free(row.world);
}

bool put_cause_example(struct view *view, const struct run_row *run,
                       const struct cause_row *cause) {
    struct search search = {
        .cause = cause,
        .scan = {.cursor = STORE_ANY, .rows_left = MOST_SEARCHED, .context = &search}};
    look_at_place(view, run, cause->first, &search);
    look_at_place(view, run, cause->last, &search);
    if (!search.found) {
        struct episode_filter filter = {
            .world = STORE_ANY, .flag = cause->flag, .worst_status = STORE_ANY};
        if (cause->failed) {
            filter.worst_status = STATUS_INVALID;
        }
        view->ops->episodes(view->snapshot, (struct run_list){run, 1}, &filter, &search.scan,
                            look_at_row);
    }
    if (!search.found) {
        return false;
    }
    json_begin_object(view->out, "example");
    json_put_string(view->out, "run", run->id);
    json_put_integer(view->out, "world", search.place.world);
    json_put_integer(view->out, "episode", (int64_t)search.place.episode);
    json_end_object(view->out);
    return true;
}
