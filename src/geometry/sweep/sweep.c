/*
 * Runs one step of the sweep. Only a few pairs are examined: those that were sunk at the step
 * before, those that the caller says are deep now, and those near any of these or near a fast or
 * unseen geom.
 */
#include "geometry/sweep/search.h"

#include <assert.h>
#include <stdlib.h>

static void place_geoms(struct sweep *sweep, const struct sweep_geom *geoms) {
    for (uint32_t geom = 0; geom < sweep->geom_count; geom++) {
        sweep->geoms[geom] = geoms[geom];
        sweep->slots[geom] = SLOT_NONE;
        if (!geoms[geom].collides) {
            continue;
        }
        if (geoms[geom].moves) {
            sweep->slots[geom] = sweep->mover_count;
            sweep->movers[sweep->mover_count++] = geom;
        } else {
            struct box_tree_item item = {BOX_EMPTY, geom};
            buf_put(&sweep->fixed.items, &item, sizeof item);
        }
    }
}

/* Each track then lies in one line of the cache. */
static struct track *new_tracks(const struct sweep *sweep) {
    size_t size = ((size_t)sweep->mover_count + 1) * sizeof(struct track);
    struct track *tracks = aligned_alloc(sizeof(struct track), size);
    if (tracks != NULL) {
        memset(tracks, 0, size);
    }
    return tracks;
}

struct sweep *sweep_new(const struct sweep_geom *geoms, uint32_t count) {
    struct sweep *sweep = calloc(1, sizeof *sweep);
    if (sweep == NULL) {
        return NULL;
    }
    size_t room = (size_t)count + 1;
    sweep->geom_count = count;
    sweep->geoms = calloc(room, sizeof *sweep->geoms);
    sweep->slots = calloc(room, sizeof *sweep->slots);
    sweep->movers = calloc(room, sizeof *sweep->movers);
    sweep->fast = calloc(room, sizeof *sweep->fast);
    if (sweep->geoms && sweep->slots && sweep->movers && sweep->fast) {
        place_geoms(sweep, geoms);
        sweep->before = new_tracks(sweep);
        sweep->found = calloc((size_t)sweep->mover_count + 1, sizeof *sweep->found);
    }
    if (sweep->before == NULL || sweep->found == NULL || sweep->fixed.items.failed) {
        sweep_free(sweep);
        return NULL;
    }
    return sweep;
}

void sweep_free(struct sweep *sweep) {
    if (sweep == NULL) {
        return;
    }
    free(sweep->geoms);
    box_tree_free(&sweep->fixed);
    box_tree_free(&sweep->moving);
    table_free(&sweep->examined);
    buf_free(&sweep->sunk_pairs);
    buf_free(&sweep->crossings);
    free(sweep->slots);
    free(sweep->movers);
    free(sweep->before);
    free(sweep->fast);
    free(sweep->found);
    free(sweep);
}

struct sweep_world *sweep_world_new(const struct sweep *sweep) {
    struct sweep_world *world = calloc(1, sizeof *world);
    if (world == NULL) {
        return NULL;
    }
    world->tracks = new_tracks(sweep);
    if (world->tracks == NULL) {
        free(world);
        return NULL;
    }
    return world;
}

void sweep_world_free(struct sweep_world *world) {
    if (world != NULL) {
        buf_free(&world->ongoing_pairs);
        cloth_tracks_free(&world->cloths);
        free(world->tracks);
        free(world);
    }
}

void sweep_world_restart(struct sweep_world *world) {
    world->started = false;
    world->fixed_tree_is_current = false;
    buf_clear(&world->ongoing_pairs);
}

void sweep_world_reshape(struct sweep_world *world) {
    world->fixed_tree_is_current = false;
}

/* Returns how many geoms are fast. */
static uint32_t advance(struct sweep *sweep, struct sweep_world *world,
                        const struct sweep_step *step) {
    struct track *spare = sweep->before;
    sweep->before = world->tracks;
    world->tracks = spare;
    return tracks_advance(world->tracks, sweep->before, sweep->movers, sweep->mover_count, step,
                          sweep->fast);
}

void sweep_world_recall(struct sweep *sweep, struct sweep_world *world, const struct shape *shapes,
                        struct poses poses) {
    world->started = true;
    advance(sweep, world, &(struct sweep_step){.shapes = shapes, .poses = poses});
}

static bool find_motion(const struct search *search, uint32_t geom, double slack_m,
                        struct motion *out) {
    uint32_t slot = search->sweep->slots[geom];
    if (slot == SLOT_NONE) {
        *out = motion_at_rest(search->step, geom);
        return true;
    }
    return motion_since(&search->sweep->before[slot], search->step, geom, slack_m, out);
}

/* False if either was teleported. A jump that is small beside the other's true travel is let by. */
static bool find_motions(const struct search *search, struct geom_pair pair, struct motion *a,
                         struct motion *b) {
    const struct shape *shapes = search->step->shapes;
    double slack_m = smaller(shapes[pair.a].inner_m, shapes[pair.b].inner_m);
    bool a_moved = find_motion(search, pair.a, slack_m, a);
    bool b_moved = find_motion(search, pair.b, slack_m, b);
    if (a_moved == b_moved) {
        return a_moved;
    }
    if (a_moved) {
        return find_motion(search, pair.b, slack_m + MOTION_MISMATCH * vec_length(a->travel_m), b);
    }
    return find_motion(search, pair.a, slack_m + MOTION_MISMATCH * vec_length(b->travel_m), a);
}

static bool can_cross(const struct search *search, uint32_t geom) {
    return geom < search->sweep->geom_count && search->sweep->geoms[geom].collides &&
           search->step->shapes[geom].kind != SHAPE_PLANE;
}

/* True only the first time in a step that it is given these two, in either order. */
static bool claim(struct search *search, uint32_t a, uint32_t b) {
    struct table *examined = &search->sweep->examined;
    if (table_get(examined, unordered_key(a, b)) != TABLE_NONE) {
        return false;
    }
    if (!table_put(examined, unordered_key(a, b), 0)) {
        search->failed = true;
    }
    return true;
}

static double surface_travel_m(const struct motion *motion) {
    return vec_length(motion->travel_m) + motion_sway_m(motion);
}

static struct body_overlap begin_overlap(const struct sunk_pair *pair, const struct motion *a,
                                         const struct motion *b, double dt_s) {
    struct geom_pair swapped = {pair->geoms.b, pair->geoms.a};
    double travel_m = larger(vec_length(pair->travel_m), motion_sway_m(a) + motion_sway_m(b));
    return (struct body_overlap){
        .normal_in = pair->overlap.normal_in,
        .faces = {pair->overlap.normal_in, pair->overlap.normal_in},
        .travel_m = pair->travel_m,
        .speed_m_s = travel_m / dt_s,
        .named = surface_travel_m(a) >= surface_travel_m(b) ? pair->geoms : swapped,
    };
}

static void sweep_geoms(struct search *search, struct geom_pair geoms,
                        const struct body_overlap *so_far) {
    uint32_t body_a = search->sweep->geoms[geoms.a].body;
    uint32_t body_b = search->sweep->geoms[geoms.b].body;
    struct sunk_pair pair = {.body_key = unordered_key(body_a, body_b), .geoms = geoms};
    if (body_a <= body_b) {
        pair.geoms = (struct geom_pair){geoms.b, geoms.a};
    }
    struct motion a;
    struct motion b;
    if (!find_motions(search, pair.geoms, &a, &b) ||
        !pair_sweep(&a, &b, so_far != NULL, &pair.overlap)) {
        return;
    }
    /* The smaller geom's origin is the better guess at where the two meet. */
    struct vec place = vec_of(a.shape->outer_m < b.shape->outer_m ? a.end.pos : b.end.pos);
    pair.travel_m = vec_sub(motion_travel_at_m(&a, place), motion_travel_at_m(&b, place));
    pair.turns_rad[0] = a.turn_rad;
    pair.turns_rad[1] = b.turn_rad;
    pair.sticks_out[0] = a.shape->outer_m > b.shape->inner_m;
    pair.sticks_out[1] = b.shape->outer_m > a.shape->inner_m;
    pair.long_chord_m = a.shape->inner_m + b.shape->inner_m;
    if (so_far != NULL) {
        assert(so_far->steps > 0);
        pair.bodies = *so_far;
    } else {
        pair.bodies = begin_overlap(&pair, &a, &b, search->step->dt_s);
    }
    buf_put(&search->sweep->sunk_pairs, &pair, sizeof pair);
}

void search_examine(struct search *search, struct geom_pair geoms,
                    const struct body_overlap *so_far) {
    if (!can_cross(search, geoms.a) || !can_cross(search, geoms.b) ||
        !search->step->may_collide(search->step->context, geoms.a, geoms.b)) {
        return;
    }
    if (claim(search, geoms.a, geoms.b)) {
        sweep_geoms(search, geoms, so_far);
    }
}

/* Not inlined, so that a step with nothing to search does not pay for this stack frame. */
static __attribute__((noinline)) bool find_crossings(struct search *search) {
    struct sweep *sweep = search->sweep;
    struct buf *ongoing_pairs = &search->world->ongoing_pairs;
    assert(search->step->dt_s > 0);
    assert(search->fast_count <= sweep->mover_count);
    table_clear(&sweep->examined);
    buf_clear(&sweep->sunk_pairs);
    buf_clear(&sweep->crossings);
    const struct ongoing_pair *ongoing = (const struct ongoing_pair *)ongoing_pairs->data;
    for (size_t i = 0; i < ongoing_pairs->size / sizeof *ongoing; i++) {
        search_examine(search, ongoing[i].geoms, &ongoing[i].bodies);
    }
    buf_clear(ongoing_pairs);
    for (uint32_t i = 0; i < search->step->deep_count; i++) {
        search_examine(search, search->step->deep[i], NULL);
    }
    search_neighbours(search);
    body_crossings_find((struct sunk_pair *)sweep->sunk_pairs.data,
                        sweep->sunk_pairs.size / sizeof(struct sunk_pair), ongoing_pairs,
                        &sweep->crossings);
    if (search->step->cloth_count > 0) {
        cloth_tracks_advance(&search->world->cloths, sweep->geoms, search->step, &sweep->crossings);
    }
    return !search->failed && !sweep->sunk_pairs.failed && !ongoing_pairs->failed &&
           !sweep->crossings.failed;
}

int sweep_step(struct sweep *sweep, struct sweep_world *world, const struct sweep_step *step,
               const struct sweep_crossing **crossings) {
    *crossings = NULL;
    uint32_t fast_count = advance(sweep, world, step);
    if (!world->started) {
        assert(world->ongoing_pairs.size == 0);
        tracks_start(world->tracks, sweep->movers, sweep->mover_count, step);
        world->started = cloth_tracks_start(&world->cloths, sweep->geoms, sweep->geom_count, step);
        return world->started ? 0 : -1;
    }
    if ((fast_count | step->deep_count | step->unseen_count | step->cloth_count) == 0 &&
        !step->all_are_unseen && world->ongoing_pairs.size == 0) {
        return 0;
    }
    if (step->cloth_count == 0 && step->any_may_collide && !step->any_may_collide(step->context)) {
        buf_clear(&world->ongoing_pairs);
        return 0;
    }
    struct search search = {.sweep = sweep, .world = world, .step = step, .fast_count = fast_count};
    if (!find_crossings(&search)) {
        return -1;
    }
    *crossings = (const struct sweep_crossing *)sweep->crossings.data;
    return (int)(sweep->crossings.size / sizeof **crossings);
}
