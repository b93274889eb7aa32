/*
 * Free bodies that go into solid parts because their masks do not match.
 *
 * A tree of bodies counts as one. If any of its geoms can touch a part, or an <exclude> parts them,
 * the author has chosen what collides, as with a robot whose feet alone meet the floor.
 */
#include "inspect/watchers.h"

#include "inspect/distance.h"
#include "inspect/filters.h"
#include "inspect/words.h"

#include <math.h>
#include <stdlib.h>

/* A mover is tested when it has gone half its inner radius, and this often in any case. */
#define REST_FRAMES 16
/* The most places to try along one frame's path. */
#define MAX_PLACES 256

/* A tree of bodies that can move, or one static geom. */
struct tree {
    int contype; /* of all its geoms together */
    int conaffinity;
    bool collides; /* by masks or by an explicit pair */
    int mover;     /* the first of its geoms that went into a solid, or -1 */
    int solid;
};

/* Trees are numbered by their root body, and static geoms follow. */
static int tree_index(const mjModel *model, int geom) {
    return filters_has_dofs(model, geom) ? model->body_rootid[model->geom_bodyid[geom]]
                                         : (int)model->nbody + geom;
}

static struct tree *tree_of(const struct ghosts *ghosts, const mjModel *model, int geom) {
    return (struct tree *)ghosts->trees.data + tree_index(model, geom);
}

static uint64_t trees_key(const mjModel *model, int a, int b) {
    int tree_a = tree_index(model, a);
    int tree_b = tree_index(model, b);
    return (uint64_t)mjMIN(tree_a, tree_b) << 32 | (uint64_t)mjMAX(tree_a, tree_b);
}

static bool is_free(const mjModel *model, int geom) {
    int root = model->body_rootid[model->geom_bodyid[geom]];
    return model->body_jntnum[root] > 0 && model->jnt_type[model->body_jntadr[root]] == mjJNT_FREE;
}

/* Half the shortest side of its box. */
static double inner_m(const mjModel *model, int geom) {
    const mjtNum *half = model->geom_aabb + 6 * geom + 3;
    return model->geom_type[geom] == mjGEOM_PLANE ? INFINITY
                                                  : fmin(half[0], fmin(half[1], half[2]));
}

static bool masks_part(const struct ghosts *ghosts, const mjModel *model, int a, int b) {
    const struct tree *tree_a = tree_of(ghosts, model, a);
    const struct tree *tree_b = tree_of(ghosts, model, b);
    return tree_a != tree_b &&
           !filters_masks_match(tree_a->contype, tree_a->conaffinity, tree_b->contype,
                                tree_b->conaffinity) &&
           table_get(&ghosts->paired, trees_key(model, a, b)) == TABLE_NONE;
}

/* ---- Choosing what to watch ---- */

static bool gather_trees(struct ghosts *ghosts, const mjModel *model, bool *collides) {
    for (int i = 0; i < model->nbody + model->ngeom; i++) {
        buf_put(&ghosts->trees, &(struct tree){.mover = -1}, sizeof(struct tree));
    }
    for (int pair = 0; pair < model->npair; pair++) {
        int a = model->pair_geom1[pair];
        int b = model->pair_geom2[pair];
        collides[a] = collides[b] = true;
        if (!table_put(&ghosts->paired, trees_key(model, a, b), 0)) {
            return false;
        }
    }
    for (int geom = 0; !ghosts->trees.failed && geom < model->ngeom; geom++) {
        struct tree *tree = tree_of(ghosts, model, geom);
        collides[geom] |= filters_has_masks(model, geom);
        tree->contype |= model->geom_contype[geom];
        tree->conaffinity |= model->geom_conaffinity[geom];
        tree->collides |= collides[geom];
    }
    return !ghosts->trees.failed;
}

static bool has_solid_to_pass(const struct ghosts *ghosts, const mjModel *model, int geom) {
    const int *solids = (const int *)ghosts->solids.data;
    for (size_t i = 0; i < ghosts->solids.size / sizeof *solids; i++) {
        if (masks_part(ghosts, model, geom, solids[i])) {
            return true;
        }
    }
    return false;
}

static bool choose_geoms(struct ghosts *ghosts, const mjModel *model, const bool *collides) {
    for (int geom = 0; geom < model->ngeom; geom++) {
        if (collides[geom]) {
            buf_put(&ghosts->solids, &geom, sizeof geom);
        }
    }
    for (int geom = 0; geom < model->ngeom; geom++) {
        /* A tree's visual geoms stand for it only if it has no others. */
        bool stands_for_tree = collides[geom] || !tree_of(ghosts, model, geom)->collides;
        if (is_free(model, geom) && stands_for_tree && has_solid_to_pass(ghosts, model, geom)) {
            buf_put(&ghosts->movers, &geom, sizeof geom);
        }
    }
    return !ghosts->solids.failed && !ghosts->movers.failed;
}

void ghosts_init(struct ghosts *ghosts, struct setting *setting, uint32_t worlds) {
    const mjModel *model = setting->model;
    if (filters_contacts_off(model)) {
        return;
    }
    bool *collides = calloc((size_t)model->ngeom + 1, sizeof *collides);
    setting->failed |= !collides || !gather_trees(ghosts, model, collides) ||
                       !choose_geoms(ghosts, model, collides);
    free(collides);
    size_t movers = ghosts->movers.size / sizeof(int);
    if (movers > 0) {
        ghosts->trails = calloc(worlds * movers, 3 * sizeof *ghosts->trails);
        ghosts->times_s = calloc(worlds, sizeof *ghosts->times_s);
        setting->failed |= !ghosts->trails || !ghosts->times_s;
    }
}

void ghosts_free(struct ghosts *ghosts) {
    buf_free(&ghosts->trees);
    buf_free(&ghosts->movers);
    buf_free(&ghosts->solids);
    table_free(&ghosts->paired);
    free(ghosts->trails);
    free(ghosts->times_s);
}

/* ---- Watching ---- */

/* Anywhere on its way from `from`, and deeper than resting on something beside it would explain. */
static bool went_into(const struct setting *setting, const mjData *data, int mover,
                      const double from[3], int solid) {
    const mjModel *model = setting->model;
    const mjtNum *to = data->geom_xpos + 3 * mover;
    double path_m = mju_dist3(from, to);
    if (!isfinite(path_m) || !distance_bounds_within(model, data, mover, solid, path_m) ||
        filters_excluded(model, model->geom_bodyid[mover], model->geom_bodyid[solid])) {
        return false;
    }
    double enough_m = fmax(setting_warn_m(setting, mover, solid),
                           fmin(inner_m(model, mover), inner_m(model, solid)) / 2);
    int places = (int)fmin(MAX_PLACES, 1 + path_m / inner_m(model, mover));
    mjData *scratch = setting_pose_pair(setting, data, mover, solid);
    for (int place = 0; place < places; place++) {
        for (int i = 0; i < 3; i++) {
            scratch->geom_xpos[3 * mover + i] = to[i] + (from[i] - to[i]) * place / places;
        }
        if (distance_overlap_m(model, scratch, mover, solid) > enough_m) {
            return true;
        }
    }
    return false;
}

static void test_mover(struct ghosts *ghosts, const struct setting *setting, const mjData *data,
                       int mover, const double from[3]) {
    struct tree *tree = tree_of(ghosts, setting->model, mover);
    const int *solids = (const int *)ghosts->solids.data;
    for (size_t i = 0; tree->mover < 0 && i < ghosts->solids.size / sizeof *solids; i++) {
        if (masks_part(ghosts, setting->model, mover, solids[i]) &&
            went_into(setting, data, mover, from, solids[i])) {
            tree->mover = mover;
            tree->solid = solids[i];
        }
    }
}

void ghosts_observe(struct ghosts *ghosts, struct setting *setting, uint32_t world, uint64_t frame,
                    const mjData *data) {
    const int *movers = (const int *)ghosts->movers.data;
    size_t count = ghosts->movers.size / sizeof *movers;
    if (count == 0) {
        return;
    }
    /* A reset is not a path. */
    bool starts = frame == 0 || data->time <= ghosts->times_s[world];
    ghosts->times_s[world] = data->time;
    for (size_t i = 0; i < count; i++) {
        double *trail = ghosts->trails + 3 * (world * count + i);
        const mjtNum *pos = data->geom_xpos + 3 * movers[i];
        if (starts) {
            mju_copy3(trail, pos);
        }
        if (frame % REST_FRAMES == 0 ||
            mju_dist3(trail, pos) > inner_m(setting->model, movers[i]) / 2) {
            test_mover(ghosts, setting, data, movers[i], trail);
            mju_copy3(trail, pos);
        }
    }
}

static void report_ghost(struct ledger *ledger, int a, int b) {
    const mjModel *model = ledger->model;
    int masks[] = {model->geom_contype[a], model->geom_conaffinity[a], model->geom_contype[b],
                   model->geom_conaffinity[b]};
    struct buf fix = {0};
    words_put_mask_fix(&fix, model, ledger->names, a, b);
    ledger_add(ledger, FINDING_CANNOT_COLLIDE, hash_bytes(masks, sizeof masks), a, b,
               "%s went into %s, which their masks keep it from touching: contype %d and "
               "conaffinity %d against %d and %d. To make them collide, %s; if it is meant, add an "
               "<exclude>.",
               ledger->names->parts[a], ledger->names->parts[b], masks[0], masks[1], masks[2],
               masks[3], buf_text(&fix));
    ledger->failed |= fix.failed;
    buf_free(&fix);
}

void ghosts_report(const struct ghosts *ghosts, struct ledger *ledger) {
    const struct tree *trees = (const struct tree *)ghosts->trees.data;
    for (size_t i = 0; i < ghosts->trees.size / sizeof *trees; i++) {
        if (trees[i].mover >= 0) {
            report_ghost(ledger, trees[i].mover, trees[i].solid);
        }
    }
}
