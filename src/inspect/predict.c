#include "inspect/predict.h"

#include "inspect/distance.h"
#include "inspect/filters.h"
#include "engines/described/release.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const check_names[CHECK_COUNT] = {
    "disabled",   "zero_masks",   "broad_phase", "same_weld", "no_dof",
    "sleep",      "parent_child", "body_masks",  "exclude",   "explicit_pair",
    "geom_masks", "bounds",       "collider",    "distance",  "arena",
};
const char *const check_result_names[] = {"pass", "blocks", "apart", "bypassed", "skipped"};
const char *const outcome_names[] = {"none", "record", "active", "fatal"};

/* ---- The checks that hold at any distance ---- */

static bool is_parent(const mjModel *model, int weld, int child_weld) {
    return weld != 0 && child_weld != 0 &&
           weld == model->body_weldid[model->body_parentid[child_weld]];
}

static bool sleep_blocks(const struct scene *scene, int a, int b, bool is_explicit) {
    const mjModel *model = scene->model;
    if (is_explicit) {
        const int *awake = scene->data->body_awake;
        return (model->opt.enableflags & mjENBL_SLEEP) &&
               awake[model->geom_bodyid[a]] != mjS_AWAKE &&
               awake[model->geom_bodyid[b]] != mjS_AWAKE;
    }
    bool a_sleeps = filters_asleep(model, scene->data, a);
    bool b_sleeps = filters_asleep(model, scene->data, b);
    return (a_sleeps && (b_sleeps || filters_weld(model, b) == 0)) ||
           (b_sleeps && filters_weld(model, a) == 0);
}

static enum check_result blocks_if(bool condition) {
    return condition ? RESULT_BLOCKS : RESULT_PASS;
}

/* Those that only a dynamic pair faces. */
static void check_dynamic_filters(const mjModel *model, struct prediction *p) {
    int body_a = model->geom_bodyid[p->a];
    int body_b = model->geom_bodyid[p->b];
    int weld_a = model->body_weldid[body_a];
    int weld_b = model->body_weldid[body_b];
    const int *type = model->body_contype;
    const int *affinity = model->body_conaffinity;
    p->checks[CHECK_ZERO_MASKS] =
        blocks_if(!(type[body_a] | affinity[body_a]) || !(type[body_b] | affinity[body_b]));
    p->checks[CHECK_SAME_WELD] = blocks_if(weld_a == weld_b);
    p->checks[CHECK_NO_DOF] =
        blocks_if(!filters_has_dofs(model, p->a) && !filters_has_dofs(model, p->b));
    p->checks[CHECK_PARENT_CHILD] =
        blocks_if(!(model->opt.disableflags & mjDSBL_FILTERPARENT) &&
                  (is_parent(model, weld_a, weld_b) || is_parent(model, weld_b, weld_a)));
    p->checks[CHECK_BODY_MASKS] = blocks_if(
        !filters_masks_match(type[body_a], affinity[body_a], type[body_b], affinity[body_b]));
    p->checks[CHECK_EXCLUDE] = blocks_if(filters_excluded(model, body_a, body_b));
    p->checks[CHECK_GEOM_MASKS] =
        blocks_if(!filters_masks_match(model->geom_contype[p->a], model->geom_conaffinity[p->a],
                                       model->geom_contype[p->b], model->geom_conaffinity[p->b]));
}

static enum check first_that_blocks(const struct prediction *p) {
    enum check check = 0;
    while (check < CHECK_COUNT && p->checks[check] != RESULT_BLOCKS) {
        check++;
    }
    return check;
}

static void check_filters(const struct scene *scene, struct prediction *p) {
    bool is_explicit = p->bands.pair >= 0;
    check_dynamic_filters(scene->model, p);
    for (enum check check = 0; is_explicit && check < CHECK_COUNT; check++) {
        if (p->checks[check] == RESULT_BLOCKS) {
            p->checks[check] = RESULT_BYPASSED;
        }
    }
    p->checks[CHECK_DISABLED] = blocks_if(filters_contacts_off(scene->model));
    p->checks[CHECK_SLEEP] = blocks_if(sleep_blocks(scene, p->a, p->b, is_explicit));
    p->checks[CHECK_COLLIDER] = blocks_if(!distance_has_collider(scene->model, p->a, p->b));
    p->blocked_by = first_that_blocks(p);
}

/* ---- What their distance makes of it ---- */

/* The convex collider works only to a tolerance. */
static bool is_close_call(const mjModel *model, const struct prediction *p) {
    double clear_m = fmin(fabs(p->distance_m - p->bands.activation_m),
                          fabs(p->distance_m - p->bands.detection_m));
    return clear_m < 10 * model->opt.ccd_tolerance;
}

static void expect_by_distance(const struct scene *scene, struct prediction *p) {
    p->expected = p->band == BAND_OUTSIDE    ? OUTCOME_NONE
                  : p->band == BAND_INACTIVE ? OUTCOME_RECORD
                                             : OUTCOME_ACTIVE;
    p->certain = p->band != BAND_BOUNDARY;
    if (!p->certain || p->checks[CHECK_BOUNDS] == RESULT_APART ||
        !(distance_collider_is_rough(scene->model, p->a, p->b) || is_close_call(scene->model, p))) {
        return;
    }
    p->collider_m =
        distance_by_collider_m(scene->model, scene->data, p->a, p->b, p->bands.detection_m);
    bool is_active = p->collider_m < p->bands.activation_m || p->bands.adhesion_n != 0;
    enum outcome found = isinf(p->collider_m) ? OUTCOME_NONE
                         : is_active          ? OUTCOME_ACTIVE
                                              : OUTCOME_RECORD;
    if (found != p->expected) {
        p->expected = found;
        p->twist = TWIST_COLLIDER;
    }
}

/*
 * The broad and mid phases should drop only what is beyond the detection distance. Where a release
 * is known to drop more, which depends on how its boxes happen to lie, its own word is taken.
 */
static bool may_prune_early(const struct prediction *p) {
    const struct bands *bands = &p->bands;
    bool leaves_out_gap = bands->release >= RELEASE_GAP_BEYOND_MARGIN &&
                          (bands->overridden ? bands->release < RELEASE_OVERRIDE_KEEPS_GAP
                                             : bands->release < RELEASE_HAS_ADHESION);
    return p->twist == TWIST_COLLIDER || (leaves_out_gap && p->distance_m > bands->margin_m);
}

/* Whether a point of the geom may move further in one step than its smallest half-extent. */
static bool is_speculative(const struct scene *scene, int geom) {
#if mjVERSION_HEADER >= 4000000
    const mjModel *model = scene->model;
    if (!(model->opt.enableflags & mjENBL_SPECULATIVE)) {
        return false;
    }
    mjtNum velocity[6];
    mj_objectVelocity(model, scene->data, mjOBJ_GEOM, geom, velocity, 0);
    double speed_m_s = mju_norm3(velocity + 3) + mju_norm3(velocity) * model->geom_rbound[geom];
    const mjtNum *half = model->geom_aabb + 6 * geom + 3;
    return speed_m_s * model->opt.timestep > fmin(half[0], fmin(half[1], half[2]));
#else
    (void)scene, (void)geom;
    return false;
#endif
}

/* An explicit pair may join geoms that cannot move against each other. */
static enum outcome outcome_if_rigid(const mjModel *model, const struct prediction *p) {
    bool are_static = !filters_has_dofs(model, p->a) && !filters_has_dofs(model, p->b);
    if (!are_static && filters_weld(model, p->a) != filters_weld(model, p->b)) {
        return OUTCOME_ACTIVE;
    }
    int release = p->bands.release;
    if (model->nv == 0 || release >= RELEASE_DROPS_RIGID_PAIRS ||
        (mj_isSparse(model) && (are_static || release >= RELEASE_SKIPS_SHARED_DOFS))) {
        return OUTCOME_RECORD;
    }
    return are_static && !(model->opt.disableflags & mjDSBL_ISLAND) ? OUTCOME_FATAL
                                                                    : OUTCOME_ACTIVE;
}

static void expect_from_solver(const struct scene *scene, struct prediction *p) {
    if (p->expected == OUTCOME_ACTIVE) {
        p->expected = outcome_if_rigid(scene->model, p);
        p->twist = p->expected == OUTCOME_ACTIVE ? p->twist : TWIST_RIGID;
    }
    /* Older releases let an explicit pair with a mocap body touch a sleeper without waking it. */
    if (p->expected == OUTCOME_ACTIVE && (filters_asleep(scene->model, scene->data, p->a) ||
                                          filters_asleep(scene->model, scene->data, p->b))) {
        p->expected = OUTCOME_FATAL;
    }
    if (p->expected == OUTCOME_ACTIVE && scene->constraints_full) {
        p->expected = OUTCOME_RECORD;
        p->twist = TWIST_NO_ROOM;
    }
    if (p->expected != OUTCOME_NONE && scene->contacts_full && p->contacts == 0) {
        p->expected = OUTCOME_NONE;
        p->checks[CHECK_ARENA] = RESULT_BLOCKS;
        p->blocked_by = CHECK_ARENA;
    }
}

static void check_distances(const struct scene *scene, struct prediction *p) {
    bool in_bounds =
        distance_bounds_within(scene->model, scene->data, p->a, p->b, p->bands.detection_m);
    p->checks[CHECK_BOUNDS] = in_bounds ? RESULT_PASS : RESULT_APART;
    p->checks[CHECK_DISTANCE] = p->band == BAND_OUTSIDE ? RESULT_APART : RESULT_PASS;
    p->checks[CHECK_BROAD_PHASE] = RESULT_SKIPPED;
    if (p->blocked_by != CHECK_COUNT) {
        return;
    }
    expect_by_distance(scene, p);
    if (p->bands.pair < 0 && !scene->fatal.code) {
        bool pruned = !scene_has_candidate(scene, p->a, p->b);
        p->checks[CHECK_BROAD_PHASE] = pruned ? RESULT_APART : RESULT_PASS;
        if (pruned && p->expected != OUTCOME_NONE && may_prune_early(p)) {
            p->expected = OUTCOME_NONE;
            p->twist = p->band == BAND_OUTSIDE ? TWIST_NONE : TWIST_PRUNED;
        }
    }
    if (p->expected != OUTCOME_ACTIVE &&
        (is_speculative(scene, p->a) || is_speculative(scene, p->b))) {
        p->certain = false;
        p->twist = TWIST_SPECULATIVE;
    }
    expect_from_solver(scene, p);
}

/* ---- What the engine did ---- */

static void read_engine(const struct scene *scene, struct prediction *p) {
    const mjData *data = scene->data;
    const char *blame = scene->fatal.code ? strstr(scene->fatal.message, "contact ") : NULL;
    long blamed = blame && isdigit((unsigned char)blame[8]) ? strtol(blame + 8, NULL, 10) : -1;
    bool is_blamed = false;
    for (int i = 0; i < data->ncon; i++) {
        const int *geom = data->contact[i].geom;
        if (!(geom[0] == p->a && geom[1] == p->b) && !(geom[0] == p->b && geom[1] == p->a)) {
            continue;
        }
        is_blamed |= i == blamed;
        p->contacts++;
        p->active_contacts += data->contact[i].efc_address >= 0;
        if (data->contact[i].efc_address >= 0 && !scene->fatal.code) {
            mjtNum force[6];
            mj_contactForce(scene->model, data, i, force);
            p->force_n += force[0];
        }
    }
    p->actual = p->active_contacts ? OUTCOME_ACTIVE : p->contacts ? OUTCOME_RECORD : OUTCOME_NONE;
    if (scene->fatal.code) {
        p->force_n = NAN;
        p->actual = is_blamed ? OUTCOME_FATAL : p->actual;
    }
}

/* `p` has only the distance and what the engine did. */
static struct prediction predict_through(const struct scene *scene, struct prediction p, int pair) {
    p.bands = bands_of(scene->model, p.a, p.b, pair, release_from_version(mj_version()));
    p.band = bands_place(&p.bands, p.distance_m);
    check_filters(scene, &p);
    check_distances(scene, &p);
    /* An error over some other contact cut this one's evaluation short. */
    p.certain &= !scene->fatal.code || p.actual == OUTCOME_FATAL;
    return p;
}

struct prediction predict(const struct scene *scene, int a, int b) {
    struct prediction facts = {.a = a, .b = b, .certain = true, .expected = OUTCOME_NONE};
    /* In one order, so that the figure does not depend on which is named first. */
    facts.distance_m = distance_surface_m(scene->model, scene->data, mjMIN(a, b), mjMAX(a, b));
    read_engine(scene, &facts);
    int pair = filters_find_pair(scene->model, a, b, 0);
    struct prediction best = predict_through(scene, facts, pair);
    /* Several explicit pairs may name the same two geoms. The one that does most decides. */
    while (pair >= 0 && (pair = filters_find_pair(scene->model, a, b, pair + 1)) >= 0) {
        struct prediction other = predict_through(scene, facts, pair);
        best = other.expected > best.expected ? other : best;
    }
    return best;
}
