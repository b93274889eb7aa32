/*
 * Free bodies that go into solid parts because their masks do not match.
 *
 * A tree of bodies counts as one. If any of its geoms can touch a part, or an <exclude> parts them,
 * the author has chosen what collides, as with a robot whose feet alone meet the floor.
 */
#include "inspect/findings/detectors.h"

#include "inspect/distance.h"
#include "inspect/words.h"

#include <math.h>
#include <stdlib.h>

/* A mover is tested when it has gone half its inner radius, and this often in any case. */
#define REST_FRAMES 16
/* The most places to try along one frame's path. */
#define MAX_PLACES 256

/* A tree of bodies that can move, or one static geom. */
struct body_tree {
    int contype; /* of all its geoms together */
    int conaffinity;
    bool collides; /* by masks or by an explicit pair */
    int mover;     /* the first of its geoms that went into a solid, or -1 */
    int solid;
};

/* Trees are numbered by their root body, and static geoms follow. */
static int tree_index(const struct scene *scene, int geom) {
    if (!geom_has_dofs(scene, geom)) {
        return scene->body_count + geom;
    }
    return int_at(&scene->model.body_rootid, geom_body(scene, geom));
}

static struct body_tree *tree_of(const struct mask_misses *misses, const struct scene *scene,
                                 int geom) {
    return (struct body_tree *)misses->trees.data + tree_index(scene, geom);
}

static uint64_t trees_key(const struct scene *scene, int a, int b) {
    return unordered_key(tree_index(scene, a), tree_index(scene, b));
}

static bool is_free(const struct scene *scene, int geom) {
    int root = int_at(&scene->model.body_rootid, geom_body(scene, geom));
    return int_at(&scene->model.body_jntnum, root) > 0 &&
           int_at(&scene->model.jnt_type, int_at(&scene->model.body_jntadr, root)) ==
               ENGINE_JOINT_FREE;
}

/* A plane counts as infinitely thick. */
static double inner_m(const struct scene *scene, int geom) {
    return geom_kind(scene, geom) == SHAPE_PLANE ? INFINITY : geom_inner_m(scene, geom);
}

/* Whether only their masks keep the trees of the two geoms from colliding. */
static bool masks_part(const struct mask_misses *misses, const struct scene *scene, int a, int b) {
    const struct body_tree *tree_a = tree_of(misses, scene, a);
    const struct body_tree *tree_b = tree_of(misses, scene, b);
    return tree_a != tree_b &&
           !collision_masks_match(tree_a->contype, tree_a->conaffinity, tree_b->contype,
                                  tree_b->conaffinity) &&
           table_get(&misses->paired, trees_key(scene, a, b)) == TABLE_NONE;
}

/* ---- Choosing what to watch ---- */

static bool collides(const struct scene *scene, int geom) {
    return collision_takes_part(&scene->filter, &scene->switches, geom);
}

static bool gather_trees(struct mask_misses *misses, const struct scene *scene) {
    for (int i = 0; i < scene->body_count + scene->geom_count; i++) {
        buf_put(&misses->trees, &(struct body_tree){.mover = -1}, sizeof(struct body_tree));
    }
    for (int pair = 0; (size_t)pair < scene->model.pair_geom1.rows; pair++) {
        int a = int_at(&scene->model.pair_geom1, pair);
        int b = int_at(&scene->model.pair_geom2, pair);
        if (!table_put(&misses->paired, trees_key(scene, a, b), 0)) {
            return false;
        }
    }
    for (int geom = 0; !misses->trees.failed && geom < scene->geom_count; geom++) {
        struct body_tree *tree = tree_of(misses, scene, geom);
        tree->contype |= scene->switches.contype[geom];
        tree->conaffinity |= scene->switches.conaffinity[geom];
        tree->collides |= collides(scene, geom);
    }
    return !misses->trees.failed;
}

static bool has_solid_to_pass(const struct mask_misses *misses, const struct scene *scene,
                              int geom) {
    const int *solids = (const int *)misses->solids.data;
    for (size_t i = 0; i < misses->solids.size / sizeof *solids; i++) {
        if (masks_part(misses, scene, geom, solids[i])) {
            return true;
        }
    }
    return false;
}

static bool choose_geoms(struct mask_misses *misses, const struct scene *scene) {
    for (int geom = 0; geom < scene->geom_count; geom++) {
        if (collides(scene, geom)) {
            buf_put(&misses->solids, &geom, sizeof geom);
        }
    }
    for (int geom = 0; geom < scene->geom_count; geom++) {
        /* A tree's visual geoms stand for it only if it has no others. */
        bool stands_for_tree = collides(scene, geom) || !tree_of(misses, scene, geom)->collides;
        if (is_free(scene, geom) && stands_for_tree && has_solid_to_pass(misses, scene, geom)) {
            buf_put(&misses->movers, &geom, sizeof geom);
        }
    }
    return !misses->solids.failed && !misses->movers.failed;
}

void mask_misses_init(struct mask_misses *misses, struct inspection *inspection, uint32_t worlds) {
    const struct scene *scene = &inspection->scene;
    if (scene->switches.contacts_off) {
        return;
    }
    if (!gather_trees(misses, scene) || !choose_geoms(misses, scene)) {
        inspection->failed = true;
        return;
    }
    size_t movers = misses->movers.size / sizeof(int);
    if (movers > 0) {
        misses->tested_at = calloc(worlds * movers, sizeof *misses->tested_at);
        misses->times_s = calloc(worlds, sizeof *misses->times_s);
        inspection->failed |= !misses->tested_at || !misses->times_s;
    }
}

void mask_misses_free(struct mask_misses *misses) {
    buf_free(&misses->trees);
    buf_free(&misses->movers);
    buf_free(&misses->solids);
    table_free(&misses->paired);
    free(misses->tested_at);
    free(misses->times_s);
}

/* ---- Watching ---- */

/*
 * Whether the mover was inside the solid anywhere on its way from `from` to where `data` has it. A
 * shallow overlap does not count, as the mover may be resting on something beside the solid.
 */
static bool went_into(const struct inspection *inspection, const struct data_arrays *data,
                      int mover, struct vec from, int solid) {
    const struct scene *scene = &inspection->scene;
    struct vec to = vector_at(&data->geom_xpos, mover);
    struct vec back = vec_sub(from, to);
    double path_m = vec_length(back);
    if (!isfinite(path_m) || !distance_bounds_within(scene, data, mover, solid, path_m) ||
        collision_excluded(&scene->filter, mover, solid)) {
        return false;
    }
    double enough_m = larger(inspection_warn_m(inspection, mover, solid),
                             smaller(inner_m(scene, mover), inner_m(scene, solid)) / 2);
    /* fmin skips the NaN of a flat mover that has not moved. */
    int places = (int)fmin(MAX_PLACES, 1 + path_m / inner_m(scene, mover));
    inspection_place_pair(inspection, data, mover, solid);
    double *pos = writable_row(&scene->data.geom_xpos, mover);
    for (int place = 0; place < places; place++) {
        for (int i = 0; i < 3; i++) {
            pos[i] = vec_at(to, i) + vec_at(back, i) * place / places;
        }
        if (distance_overlap_m(scene, mover, solid) > enough_m) {
            return true;
        }
    }
    return false;
}

static void test_mover(struct mask_misses *misses, const struct inspection *inspection,
                       const struct data_arrays *data, int mover, struct vec from) {
    struct body_tree *tree = tree_of(misses, &inspection->scene, mover);
    const int *solids = (const int *)misses->solids.data;
    for (size_t i = 0; tree->mover < 0 && i < misses->solids.size / sizeof *solids; i++) {
        if (masks_part(misses, &inspection->scene, mover, solids[i]) &&
            went_into(inspection, data, mover, from, solids[i])) {
            tree->mover = mover;
            tree->solid = solids[i];
        }
    }
}

void mask_misses_observe(struct mask_misses *misses, const struct inspection *inspection,
                         const struct observation *frame) {
    const int *movers = (const int *)misses->movers.data;
    size_t count = misses->movers.size / sizeof *movers;
    if (count == 0) {
        return;
    }
    /* Time that did not advance means a reset, and the jump to the start is not a path. */
    double time_s = real_at(&frame->data->time, 0);
    bool starts = frame->number == 0 || time_s <= misses->times_s[frame->world];
    misses->times_s[frame->world] = time_s;
    for (size_t i = 0; i < count; i++) {
        struct vec *tested_at = &misses->tested_at[frame->world * count + i];
        struct vec pos = vector_at(&frame->data->geom_xpos, movers[i]);
        if (starts) {
            *tested_at = pos;
        }
        if (frame->number % REST_FRAMES == 0 ||
            vec_length(vec_sub(*tested_at, pos)) > inner_m(&inspection->scene, movers[i]) / 2) {
            test_mover(misses, inspection, frame->data, movers[i], *tested_at);
            *tested_at = pos;
        }
    }
}

static void report_miss(struct finding_groups *groups, int a, int b) {
    const struct scene *scene = groups->scene;
    int masks[] = {scene->switches.contype[a], scene->switches.conaffinity[a],
                   scene->switches.contype[b], scene->switches.conaffinity[b]};
    struct buf fix = {0};
    words_put_mask_fix(&fix, scene, a, b);
    finding_groups_add(
        groups, FINDING_CANNOT_COLLIDE, hash_bytes(masks, sizeof masks), a, b,
        "%s went into %s, which their masks keep it from touching: contype %d and "
        "conaffinity %d against %d and %d. To make them collide, %s; if it is meant, add an "
        "<exclude>.",
        geom_name(scene, a), geom_name(scene, b), masks[0], masks[1], masks[2], masks[3],
        buf_text(&fix));
    groups->failed |= fix.failed;
    buf_free(&fix);
}

void mask_misses_report(const struct mask_misses *misses, struct finding_groups *groups) {
    const struct body_tree *trees = (const struct body_tree *)misses->trees.data;
    for (size_t i = 0; i < misses->trees.size / sizeof *trees; i++) {
        if (trees[i].mover >= 0) {
            report_miss(groups, trees[i].mover, trees[i].solid);
        }
    }
}
