/*
 * Picks the few pairs that are worth a close look: those that were deep in each other at the step
 * before, those that the engine says are now, and those near any of these or near a fast geom's
 * path.
 */
#include "geometry/sweep.h"

#include "geometry/passage.h"

#include <stdlib.h>

/* In `sweep.places`, for the geoms that have no track. */
#define PLACE_FIXED UINT32_MAX
#define PLACE_LEFT_OUT (UINT32_MAX - 1)

struct sweep {
    struct filter filter;
    uint32_t *places; /* for each geom, its place among the movers */
    uint32_t *movers;
    uint32_t mover_count;
    /* Each box holds its fixed geom wherever any world has had it, so all worlds share one tree. */
    struct tree fixed;
    /* The rest is scratch for one step. */
    struct track *before;
    uint32_t *fast;
    struct tree moving;
    struct table examined;
    struct buf visits;
    struct buf crossings;
};

struct sweep_world {
    bool started;
    bool fixed_tree_fits;
    struct buf open_pairs;
    struct track tracks[];
};

struct search {
    struct sweep *sweep;
    struct sweep_world *world;
    const struct sweep_step *step;
    uint32_t geom; /* whose neighbours are being found */
    bool is_sunk;  /* it is in a meeting already, and even slow neighbours may be part of that */
    bool failed;
};

static void place_geoms(struct sweep *sweep, const struct filter_source *source,
                        const struct filter_switches *switches) {
    for (uint32_t geom = 0; geom < source->geom_count; geom++) {
        bool has_masks = switches->contype[geom] != 0 || switches->conaffinity[geom] != 0;
        sweep->places[geom] = has_masks ? PLACE_FIXED : PLACE_LEFT_OUT;
    }
    for (uint32_t i = 0; i < 2 * source->explicit_count; i++) {
        uint32_t geom = source->explicit_geoms[i / 2][i % 2];
        if (geom < source->geom_count) {
            sweep->places[geom] = PLACE_FIXED;
        }
    }
    for (uint32_t geom = 0; geom < source->geom_count; geom++) {
        if (sweep->places[geom] == PLACE_LEFT_OUT) {
            continue;
        }
        if (source->geoms[geom].moves) {
            sweep->places[geom] = sweep->mover_count;
            sweep->movers[sweep->mover_count++] = geom;
        } else {
            buf_put(&sweep->fixed.items, &(struct tree_item){BOX_EMPTY, geom},
                    sizeof(struct tree_item));
        }
    }
}

struct sweep *sweep_new(const struct filter_source *source,
                        const struct filter_switches *switches) {
    struct sweep *sweep = calloc(1, sizeof *sweep);
    if (sweep == NULL) {
        return NULL;
    }
    size_t room = (size_t)source->geom_count + 1;
    sweep->places = calloc(room, sizeof *sweep->places);
    sweep->movers = calloc(room, sizeof *sweep->movers);
    sweep->fast = calloc(room, sizeof *sweep->fast);
    if (sweep->places != NULL && sweep->movers != NULL && sweep->fast != NULL &&
        filter_init(&sweep->filter, source)) {
        place_geoms(sweep, source, switches);
        sweep->before = calloc((size_t)sweep->mover_count + 1, sizeof *sweep->before);
    }
    if (sweep->before == NULL || sweep->fixed.items.failed) {
        sweep_free(sweep);
        return NULL;
    }
    return sweep;
}

void sweep_free(struct sweep *sweep) {
    if (sweep == NULL) {
        return;
    }
    filter_free(&sweep->filter);
    tree_free(&sweep->fixed);
    tree_free(&sweep->moving);
    table_free(&sweep->examined);
    buf_free(&sweep->visits);
    buf_free(&sweep->crossings);
    free(sweep->places);
    free(sweep->movers);
    free(sweep->before);
    free(sweep->fast);
    free(sweep);
}

const struct filter *sweep_filter(const struct sweep *sweep) {
    return &sweep->filter;
}

struct sweep_world *sweep_world_new(const struct sweep *sweep) {
    return calloc(1, sizeof(struct sweep_world) + sweep->mover_count * sizeof(struct track));
}

void sweep_world_free(struct sweep_world *world) {
    if (world != NULL) {
        buf_free(&world->open_pairs);
        free(world);
    }
}

void sweep_world_restart(struct sweep_world *world) {
    world->started = false;
    world->fixed_tree_fits = false;
    buf_clear(&world->open_pairs);
}

static bool find_motion(const struct search *search, uint32_t geom, double slack_m,
                        struct motion *out) {
    uint32_t place = search->sweep->places[geom];
    if (place == PLACE_FIXED) {
        *out = motion_at_rest(search->step, geom);
        return true;
    }
    return motion_since(&search->sweep->before[place], search->step, geom, slack_m, out);
}

/* False if either was teleported. A small jolt beside the other's true travel does not count. */
static bool find_motions(const struct search *search, struct sweep_pair pair, struct motion *a,
                         struct motion *b) {
    const struct shape *shapes = search->step->shapes;
    double slack_m = smaller(shapes[pair.a].inner_m, shapes[pair.b].inner_m);
    bool a_moved = find_motion(search, pair.a, slack_m, a);
    bool b_moved = find_motion(search, pair.b, slack_m, b);
    if (a_moved == b_moved) {
        return a_moved;
    }
    slack_m += MOTION_MISMATCH * vec_length(a_moved ? a->travel_m : b->travel_m);
    return a_moved ? find_motion(search, pair.b, slack_m, b)
                   : find_motion(search, pair.a, slack_m, a);
}

static bool can_cross(const struct search *search, uint32_t geom) {
    return geom < search->sweep->filter.geom_count &&
           search->sweep->places[geom] != PLACE_LEFT_OUT &&
           search->step->shapes[geom].kind != SHAPE_PLANE;
}

/* True only the first time in a step. A geom paired with itself stands for its neighbours. */
static bool claim(struct search *search, uint32_t a, uint32_t b) {
    struct table *examined = &search->sweep->examined;
    if (table_get(examined, unordered_key(a, b)) != TABLE_NONE) {
        return false;
    }
    search->failed |= !table_put(examined, unordered_key(a, b), 0);
    return true;
}

static double surface_travel_m(const struct motion *motion) {
    return vec_length(motion->travel_m) + motion_sway_m(motion);
}

static struct passage begin_passage(const struct visit *visit, const struct motion *a,
                                    const struct motion *b, double dt_s) {
    struct sweep_pair swapped = {visit->geoms.b, visit->geoms.a};
    double travel_m = larger(vec_length(visit->travel_m), motion_sway_m(a) + motion_sway_m(b));
    return (struct passage){
        .way_in = visit->meeting.way_in,
        .faces = {visit->meeting.way_in, visit->meeting.way_in},
        .travel_m = visit->travel_m,
        .speed_m_s = dt_s > 0 ? travel_m / dt_s : 0,
        .named = surface_travel_m(a) >= surface_travel_m(b) ? visit->geoms : swapped,
    };
}

/* `so_far` is the passage that the pair is already part of, or NULL. */
static void examine(struct search *search, struct sweep_pair pair, const struct passage *so_far) {
    if (!can_cross(search, pair.a) || !can_cross(search, pair.b) ||
        !filter_allows(&search->sweep->filter, &search->step->switches, pair.a, pair.b) ||
        !claim(search, pair.a, pair.b)) {
        return;
    }
    const struct filter_geom *geoms = search->sweep->filter.geoms;
    struct visit visit = {
        .groups = unordered_key(geoms[pair.a].weld, geoms[pair.b].weld),
        .geoms =
            geoms[pair.a].weld > geoms[pair.b].weld ? pair : (struct sweep_pair){pair.b, pair.a},
    };
    struct motion a;
    struct motion b;
    if (!find_motions(search, visit.geoms, &a, &b) ||
        !meeting_find(&a, &b, so_far != NULL, &visit.meeting)) {
        return;
    }
    struct vec place = vec_of((a.shape->outer_m < b.shape->outer_m ? &a : &b)->end.pos);
    visit.travel_m = vec_sub(motion_travel_at_m(&a, place), motion_travel_at_m(&b, place));
    visit.turns_rad[0] = a.turn_rad;
    visit.turns_rad[1] = b.turn_rad;
    visit.sticks_out[0] = a.shape->outer_m > b.shape->inner_m;
    visit.sticks_out[1] = b.shape->outer_m > a.shape->inner_m;
    visit.long_chord_m = a.shape->inner_m + b.shape->inner_m;
    visit.passage = so_far != NULL ? *so_far : begin_passage(&visit, &a, &b, search->step->dt_s);
    buf_put(&search->sweep->visits, &visit, sizeof visit);
}

/* Two that move together cannot have gone from contact to the far side, however fast they are. */
static bool move_together(const struct search *search, uint32_t a, uint32_t b) {
    const uint32_t *places = search->sweep->places;
    if (places[b] == PLACE_FIXED) {
        return false;
    }
    const struct track *first = &search->world->tracks[places[a]];
    const struct track *second = &search->world->tracks[places[b]];
    const struct shape *shapes = search->step->shapes;
    double moved_m =
        vec_length(vec_sub(vec_of_floats(first->travel_m), vec_of_floats(second->travel_m))) +
        sqrtf(first->turn_squared) * shapes[a].swing_m +
        sqrtf(second->turn_squared) * shapes[b].swing_m;
    return moved_m < smaller(shapes[a].inner_m, shapes[b].inner_m);
}

static void examine_neighbour(void *context, uint32_t geom) {
    struct search *search = context;
    if (geom != search->geom && (search->is_sunk || !move_together(search, search->geom, geom))) {
        examine(search, (struct sweep_pair){search->geom, geom}, NULL);
    }
}

/* Once in an episode, and only if it is needed: resets may move or resize fixed geoms. */
static bool fit_fixed_tree(struct tree *tree, const struct sweep_step *step) {
    struct tree_item *items = (struct tree_item *)tree->items.data;
    bool grew = tree->nodes.size == 0;
    for (size_t i = 0; i < tree->items.size / sizeof *items; i++) {
        struct box *box = &items[i].box;
        double low[3] = {box->low.x, box->low.y, box->low.z};
        double high[3] = {box->high.x, box->high.y, box->high.z};
        struct pose pose = poses_get(&step->poses, items[i].id);
        shape_extend_box(&step->shapes[items[i].id], &pose, low, high);
        struct box fitted = {vec_of(low), vec_of(high)};
        if (!box_holds(*box, fitted) && box_is_finite(fitted)) {
            *box = fitted;
            grew = true;
        }
    }
    return !grew || tree_build(tree, SIZE_MAX);
}

/* Seen from a frame that moves with the fast geoms, a swarm's paths are short and do not overlap.
 */
static struct vec mean_travel_m(const struct search *search, uint32_t fast_count) {
    struct vec sum = {0};
    for (uint32_t i = 0; i < fast_count; i++) {
        sum = vec_add(sum, vec_of_floats(search->world->tracks[search->sweep->fast[i]].travel_m));
    }
    return fast_count > 0 && isfinite(vec_dot(sum, sum)) ? vec_scale(sum, 1.0 / fast_count)
                                                         : vec_all(0);
}

static struct box mover_box(const struct search *search, uint32_t geom, struct vec drift_m) {
    const struct track *track = &search->world->tracks[search->sweep->places[geom]];
    struct box box = track_box(track, &search->step->shapes[geom], drift_m);
    return box_is_finite(box) ? box : BOX_EMPTY;
}

static bool build_trees(struct search *search, struct vec drift_m, size_t queries) {
    struct sweep *sweep = search->sweep;
    buf_clear(&sweep->moving.items);
    for (uint32_t place = 0; place < sweep->mover_count; place++) {
        uint32_t geom = sweep->movers[place];
        struct tree_item item = {mover_box(search, geom, drift_m), geom};
        buf_put(&sweep->moving.items, &item, sizeof item);
    }
    if (!search->world->fixed_tree_fits) {
        search->world->fixed_tree_fits = fit_fixed_tree(&sweep->fixed, search->step);
    }
    return search->world->fixed_tree_fits && tree_build(&sweep->moving, queries);
}

static void examine_round(struct search *search, uint32_t geom, struct vec drift_m) {
    struct sweep *sweep = search->sweep;
    if (sweep->places[geom] != PLACE_FIXED && claim(search, geom, geom)) {
        search->geom = geom;
        tree_query(&sweep->fixed, mover_box(search, geom, vec_all(0)), examine_neighbour, search);
        tree_query(&sweep->moving, mover_box(search, geom, drift_m), examine_neighbour, search);
    }
}

static bool examine_neighbours(struct search *search, uint32_t fast_count) {
    struct sweep *sweep = search->sweep;
    size_t sunk_count = sweep->visits.size / sizeof(struct visit);
    if (fast_count + sunk_count == 0) {
        return true;
    }
    struct vec drift_m = mean_travel_m(search, fast_count);
    if (!build_trees(search, drift_m, fast_count + sunk_count)) {
        return false;
    }
    search->is_sunk = true;
    for (size_t i = 0; i < sunk_count; i++) {
        struct sweep_pair pair = ((const struct visit *)sweep->visits.data)[i].geoms;
        examine_round(search, pair.a, drift_m);
        examine_round(search, pair.b, drift_m);
    }
    search->is_sunk = false;
    for (uint32_t i = 0; i < fast_count; i++) {
        examine_round(search, sweep->movers[sweep->fast[i]], drift_m);
    }
    return true;
}

static bool find_crossings(struct search *search, uint32_t fast_count) {
    struct sweep *sweep = search->sweep;
    struct buf *open_pairs = &search->world->open_pairs;
    table_clear(&sweep->examined);
    buf_clear(&sweep->visits);
    buf_clear(&sweep->crossings);
    const struct open_pair *open = (const struct open_pair *)open_pairs->data;
    for (size_t i = 0; i < open_pairs->size / sizeof *open; i++) {
        examine(search, open[i].geoms, &open[i].passage);
    }
    buf_clear(open_pairs);
    for (uint32_t i = 0; i < search->step->deep_count; i++) {
        examine(search, search->step->deep[i], NULL);
    }
    if (!examine_neighbours(search, fast_count)) {
        return false;
    }
    passages_judge((struct visit *)sweep->visits.data, sweep->visits.size / sizeof(struct visit),
                   open_pairs, &sweep->crossings);
    return !search->failed && !sweep->visits.failed && !open_pairs->failed &&
           !sweep->crossings.failed;
}

int sweep_step(struct sweep *sweep, struct sweep_world *world, const struct sweep_step *step,
               const struct sweep_crossing **crossings) {
    *crossings = NULL;
    uint32_t fast_count = tracks_advance(world->tracks, sweep->before, sweep->movers,
                                         sweep->mover_count, step, sweep->fast);
    if (!world->started) {
        world->started = true;
        tracks_start(world->tracks, sweep->movers, sweep->mover_count, step);
        return 0;
    }
    if (fast_count == 0 && step->deep_count == 0 && world->open_pairs.size == 0) {
        return 0;
    }
    if (!find_crossings(&(struct search){.sweep = sweep, .world = world, .step = step},
                        fast_count)) {
        return -1;
    }
    *crossings = (const struct sweep_crossing *)sweep->crossings.data;
    return (int)(sweep->crossings.size / sizeof **crossings);
}
