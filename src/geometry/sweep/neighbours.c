/* The sweep's broad phase: trees of boxes find what is near a fast, sunk or unseen geom. */
#include "geometry/sweep/search.h"

#include <assert.h>

/* Unseen geoms are looked at each time that some geom has moved this share of its inner radius. */
#define UNSEEN_LOOK_SHARE 0.25

/* Whether two moving geoms are worth the time that search_examine takes. */
static bool may_have_sunk(const struct search *search, uint32_t a, uint32_t b) {
    const struct sweep *sweep = search->sweep;
    const struct mover *first = &sweep->found[sweep->slots[a]];
    const struct mover *second = &sweep->found[sweep->slots[b]];
    if (second->is_searched || sweep->geoms[a].body == sweep->geoms[b].body) {
        return false;
    }
    const struct track *track_a = &search->world->tracks[sweep->slots[a]];
    const struct track *track_b = &search->world->tracks[sweep->slots[b]];
    const struct shape *shapes = search->step->shapes;
    /* Two geoms that move together cannot have crossed, however fast they both are. */
    double moved_m =
        vec_length(vec_sub(vec_of_floats(track_a->travel_m), vec_of_floats(track_b->travel_m))) +
        first->reach.swing_m + second->reach.swing_m;
    if (!search->is_sunk && moved_m < smaller(shapes[a].inner_m, shapes[b].inner_m)) {
        return false;
    }
    double gap_m = tracks_least_gap_m(track_a, &shapes[a], track_b, &shapes[b]);
    return !(gap_m > first->reach.stray_m + second->reach.stray_m);
}

static void examine_neighbour(void *context, uint32_t geom) {
    struct search *search = context;
    search_examine(search, (struct geom_pair){search->geom, geom}, NULL);
}

static void examine_moving_neighbour(void *context, uint32_t geom) {
    struct search *search = context;
    if (may_have_sunk(search, search->geom, geom)) {
        examine_neighbour(search, geom);
    }
}

/* Resets may move or resize fixed geoms, so this is done in each episode that needs the tree. */
static bool grow_fixed_tree(struct box_tree *tree, const struct sweep_step *step) {
    struct box_tree_item *items = (struct box_tree_item *)tree->items.data;
    bool grew = tree->nodes.size == 0;
    for (size_t i = 0; i < tree->items.size / sizeof *items; i++) {
        struct box *box = &items[i].box;
        double low[3] = {box->low.x, box->low.y, box->low.z};
        double high[3] = {box->high.x, box->high.y, box->high.z};
        struct pose pose = poses_get(&step->poses, items[i].id);
        shape_extend_box(&step->shapes[items[i].id], &pose, low, high);
        struct box grown = {vec_of(low), vec_of(high)};
        if (!box_holds(*box, grown) && box_is_finite(grown)) {
            *box = grown;
            grew = true;
        }
    }
    if (!grew) {
        return true;
    }
    return box_tree_build(tree, SIZE_MAX);
}

/*
 * The tree of moving geoms is built in a frame that drifts by this much. When many geoms fly the
 * same way, their paths in that frame are short, and their boxes do not all overlap.
 */
static struct vec mean_travel_m(const struct search *search) {
    struct vec sum = {0};
    for (uint32_t i = 0; i < search->fast_count; i++) {
        sum = vec_add(sum, vec_of_floats(search->world->tracks[search->sweep->fast[i]].travel_m));
    }
    if (search->fast_count == 0 || !isfinite(vec_dot(sum, sum))) {
        return vec_all(0);
    }
    return vec_scale(sum, 1.0 / search->fast_count);
}

static inline struct box mover_box(const struct search *search, uint32_t slot, struct vec drift_m) {
    struct vec half_m = search->sweep->found[slot].reach.half_m;
    struct box box = track_box(&search->world->tracks[slot], half_m, drift_m);
    return box_is_finite(box) ? box : BOX_EMPTY;
}

static bool build_trees(struct search *search, struct vec drift_m, size_t queries) {
    struct sweep *sweep = search->sweep;
    buf_clear(&sweep->moving.items);
    struct box_tree_item *items =
        buf_extend(&sweep->moving.items, sweep->mover_count * sizeof *items);
    if (items == NULL) {
        return false;
    }
    for (uint32_t slot = 0; slot < sweep->mover_count; slot++) {
        uint32_t geom = sweep->movers[slot];
        sweep->found[slot].reach =
            track_reach(&search->world->tracks[slot], &search->step->shapes[geom]);
        sweep->found[slot].is_searched = false;
        items[slot] = (struct box_tree_item){mover_box(search, slot, drift_m), geom};
    }
    if (!search->world->fixed_tree_is_current) {
        if (!grow_fixed_tree(&sweep->fixed, search->step)) {
            return false;
        }
        search->world->fixed_tree_is_current = true;
    }
    return box_tree_build(&sweep->moving, queries);
}

static void examine_near(struct search *search, uint32_t geom, struct vec drift_m) {
    struct sweep *sweep = search->sweep;
    assert(sweep->geoms[geom].collides);
    uint32_t slot = sweep->slots[geom];
    if (slot == SLOT_NONE || sweep->found[slot].is_searched) {
        return;
    }
    sweep->found[slot].is_searched = true;
    search->geom = geom;
    box_tree_query(&sweep->fixed, mover_box(search, slot, vec_all(0)), examine_neighbour, search);
    box_tree_query(&sweep->moving, mover_box(search, slot, drift_m), examine_moving_neighbour,
                   search);
}

/* An overlap is noticed in time if it is found before either geom's middle has gone in. */
static bool unseen_are_due(const struct search *search) {
    const struct sweep *sweep = search->sweep;
    struct sweep_world *world = search->world;
    double share = 0;
    for (uint32_t slot = 0; slot < sweep->mover_count; slot++) {
        const struct track *track = &world->tracks[slot];
        const struct shape *shape = &search->step->shapes[sweep->movers[slot]];
        double moved_m = vec_length(vec_of_floats(track->travel_m)) +
                         sqrtf(track->turn_squared) * shape->swing_m;
        share = fmax(moved_m / shape->inner_m, share);
    }
    world->unseen_share += share;
    if (world->unseen_share < UNSEEN_LOOK_SHARE) {
        return false;
    }
    world->unseen_share = 0;
    return true;
}

static void examine_near_unseen(struct search *search, uint32_t geom, struct vec drift_m) {
    struct sweep *sweep = search->sweep;
    assert(geom < sweep->geom_count);
    if (sweep->slots[geom] != SLOT_NONE) {
        examine_near(search, geom, drift_m);
        return;
    }
    double low[3] = {INFINITY, INFINITY, INFINITY};
    double high[3] = {-INFINITY, -INFINITY, -INFINITY};
    struct pose pose = poses_get(&search->step->poses, geom);
    shape_extend_box(&search->step->shapes[geom], &pose, low, high);
    search->geom = geom;
    box_tree_query(&sweep->moving, (struct box){vec_of(low), vec_of(high)}, examine_neighbour,
                   search);
}

void search_neighbours(struct search *search) {
    struct sweep *sweep = search->sweep;
    size_t sunk_count = sweep->sunk_pairs.size / sizeof(struct sunk_pair);
    const uint32_t *unseen = search->step->unseen;
    uint32_t unseen_count = search->step->unseen_count;
    if (search->step->all_are_unseen) {
        unseen = sweep->movers;
        unseen_count = sweep->mover_count;
    }
    if (unseen_count > 0 && !unseen_are_due(search)) {
        unseen_count = 0;
    }
    size_t queries = search->fast_count + sunk_count + unseen_count;
    if (queries == 0) {
        return;
    }
    struct vec drift_m = mean_travel_m(search);
    if (!build_trees(search, drift_m, queries)) {
        search->failed = true;
        return;
    }
    search->is_sunk = true;
    for (size_t i = 0; i < sunk_count; i++) {
        /* A copy, since examining adds to the buffer and may move it. */
        struct geom_pair pair = ((const struct sunk_pair *)sweep->sunk_pairs.data)[i].geoms;
        examine_near(search, pair.a, drift_m);
        examine_near(search, pair.b, drift_m);
    }
    for (uint32_t i = 0; i < unseen_count; i++) {
        examine_near_unseen(search, unseen[i], drift_m);
    }
    /* These come last, since a pair that they pass over is not looked at from its other geom. */
    search->is_sunk = false;
    for (uint32_t i = 0; i < search->fast_count; i++) {
        examine_near(search, sweep->movers[sweep->fast[i]], drift_m);
    }
}
