#include "inspect/explain/predict.h"

#include "inspect/distance.h"

#include <assert.h>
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

static bool is_awake(const struct scene *scene, int geom) {
    return int_at(&scene->data.body_awake, geom_body(scene, geom)) == ENGINE_AWAKE;
}

static bool sleep_blocks(const struct scene *scene, int a, int b, bool is_explicit) {
    if (is_explicit) {
        return scene_enables(scene, scene->engine->enable_sleep) && !is_awake(scene, a) &&
               !is_awake(scene, b);
    }
    bool a_sleeps = geom_is_asleep(scene, &scene->data, a);
    bool b_sleeps = geom_is_asleep(scene, &scene->data, b);
    return (a_sleeps && (b_sleeps || scene->filter.geoms[b].weld == 0)) ||
           (b_sleeps && scene->filter.geoms[a].weld == 0);
}

static enum check_result apart_if(bool condition) {
    return condition ? RESULT_APART : RESULT_PASS;
}

static enum check_result blocks_if(bool condition) {
    return condition ? RESULT_BLOCKS : RESULT_PASS;
}

/* The checks that an explicit pair does not face. */
static void check_dynamic_filters(const struct scene *scene, struct prediction *p) {
    const struct collision_filter *filter = &scene->filter;
    int type_a = int_at(&scene->model.body_contype, geom_body(scene, p->a));
    int type_b = int_at(&scene->model.body_contype, geom_body(scene, p->b));
    int affinity_a = int_at(&scene->model.body_conaffinity, geom_body(scene, p->a));
    int affinity_b = int_at(&scene->model.body_conaffinity, geom_body(scene, p->b));
    p->checks[CHECK_ZERO_MASKS] = blocks_if(!(type_a | affinity_a) || !(type_b | affinity_b));
    p->checks[CHECK_SAME_WELD] = blocks_if(collision_same_weld(filter, p->a, p->b));
    p->checks[CHECK_NO_DOF] = blocks_if(collision_no_dofs(filter, p->a, p->b));
    p->checks[CHECK_PARENT_CHILD] =
        blocks_if(collision_parent_child(filter, &scene->switches, p->a, p->b));
    p->checks[CHECK_BODY_MASKS] =
        blocks_if(!collision_masks_match(type_a, affinity_a, type_b, affinity_b));
    p->checks[CHECK_EXCLUDE] = blocks_if(collision_excluded(filter, p->a, p->b));
    p->checks[CHECK_GEOM_MASKS] =
        blocks_if(!collision_geom_masks_match(&scene->switches, p->a, p->b));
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
    check_dynamic_filters(scene, p);
    for (enum check check = 0; is_explicit && check < CHECK_COUNT; check++) {
        if (p->checks[check] == RESULT_BLOCKS) {
            p->checks[check] = RESULT_BYPASSED;
        }
    }
    p->checks[CHECK_DISABLED] = blocks_if(scene->switches.contacts_off);
    p->checks[CHECK_SLEEP] = blocks_if(sleep_blocks(scene, p->a, p->b, is_explicit));
    p->checks[CHECK_COLLIDER] = blocks_if(!distance_has_collider(scene, p->a, p->b));
    p->blocked_by = first_that_blocks(p);
}

/* ---- What their distance makes of it ---- */

/* The convex collider works only to a tolerance, so near a band's edge it may go either way. */
static bool is_close_call(const struct scene *scene, const struct prediction *p) {
    double doubt_m = 10 * real_at(&scene->details.ccd_tolerance, 0);
    return fabs(p->distance_m - p->bands.activation_m) < doubt_m ||
           fabs(p->distance_m - p->bands.detection_m) < doubt_m;
}

static enum outcome outcome_by_collider(const struct prediction *p) {
    if (isinf(p->collider_m)) {
        return OUTCOME_NONE;
    }
    if (p->collider_m < p->bands.activation_m || p->bands.adhesion_n != 0) {
        return OUTCOME_ACTIVE;
    }
    return OUTCOME_RECORD;
}

static void expect_by_distance(const struct scene *scene, struct prediction *p) {
    static const enum outcome by_band[] = {
        [BAND_ACTIVE] = OUTCOME_ACTIVE,
        [BAND_INACTIVE] = OUTCOME_RECORD,
        [BAND_OUTSIDE] = OUTCOME_NONE,
        [BAND_BOUNDARY] = OUTCOME_ACTIVE,
    };
    p->expected = by_band[p->band];
    p->certain = p->band != BAND_BOUNDARY;
    if (!p->certain || p->checks[CHECK_BOUNDS] == RESULT_APART ||
        !(distance_collider_is_rough(scene, p->a, p->b) || is_close_call(scene, p))) {
        return;
    }
    p->collider_m = distance_by_collider_m(scene, p->a, p->b, p->bands.detection_m);
    enum outcome found = outcome_by_collider(p);
    if (found != p->expected) {
        p->expected = found;
        p->caveat = CAVEAT_COLLIDER;
    }
}

/*
 * The broad and mid phases should drop only what is beyond the detection distance. Some releases
 * drop more, depending on how their boxes happen to lie. There the engine's answer is accepted.
 */
static bool may_prune_early(const struct prediction *p) {
    const struct bands *bands = &p->bands;
    int mended_in = bands->overridden ? RELEASE_OVERRIDE_KEEPS_GAP : RELEASE_HAS_ADHESION;
    bool leaves_out_gap_band =
        bands->release >= RELEASE_GAP_BEYOND_MARGIN && bands->release < mended_in;
    return p->caveat == CAVEAT_COLLIDER || (leaves_out_gap_band && p->distance_m > bands->margin_m);
}

/* Whether a point of the geom may move further in one step than its smallest half-extent. */
static bool is_speculative(const struct scene *scene, int geom) {
    if (!scene_enables(scene, scene->engine->enable_speculative)) {
        return false;
    }
    double velocity[6];
    scene->engine->geom_velocity(scene->engine_model, scene->engine_data, geom, velocity);
    double speed_m_s = vec_length(vec_of(velocity + 3)) +
                       vec_length(vec_of(velocity)) * geom_radius_m(scene, geom);
    return speed_m_s * real_at(&scene->model.timestep, 0) > geom_inner_m(scene, geom);
}

static bool finds_islands(const struct scene *scene) {
    if (scene->engine->enable_island) {
        return scene_enables(scene, scene->engine->enable_island);
    }
    return !scene_disables(scene, scene->engine->disable_island);
}

/* An explicit pair may join geoms that cannot move against each other. */
static enum outcome outcome_if_rigid(const struct scene *scene, const struct prediction *p) {
    bool are_static = collision_no_dofs(&scene->filter, p->a, p->b);
    if (!are_static && !collision_same_weld(&scene->filter, p->a, p->b)) {
        return OUTCOME_ACTIVE;
    }
    int release = p->bands.release;
    if (scene->data.qvel.rows == 0 || release >= RELEASE_DROPS_RIGID_PAIRS) {
        return OUTCOME_RECORD;
    }
    if (scene->engine->is_sparse(scene->engine_model) &&
        (are_static || release >= RELEASE_SKIPS_SHARED_DOFS)) {
        return OUTCOME_RECORD;
    }
    if (are_static && finds_islands(scene)) {
        return OUTCOME_FATAL;
    }
    return OUTCOME_ACTIVE;
}

static void expect_from_solver(const struct scene *scene, struct prediction *p) {
    if (p->expected == OUTCOME_ACTIVE) {
        p->expected = outcome_if_rigid(scene, p);
        if (p->expected != OUTCOME_ACTIVE) {
            p->caveat = CAVEAT_RIGID;
        }
    }
    /* Older releases let an explicit pair with a mocap body touch a sleeper without waking it. */
    if (p->expected == OUTCOME_ACTIVE &&
        (geom_is_asleep(scene, &scene->data, p->a) || geom_is_asleep(scene, &scene->data, p->b))) {
        p->expected = OUTCOME_FATAL;
    }
    if (p->expected == OUTCOME_ACTIVE && scene->constraints_full) {
        p->expected = OUTCOME_RECORD;
        p->caveat = CAVEAT_NO_ROOM;
    }
    if (p->expected != OUTCOME_NONE && scene->contacts_full && p->contacts == 0) {
        p->expected = OUTCOME_NONE;
        p->checks[CHECK_ARENA] = RESULT_BLOCKS;
        p->blocked_by = CHECK_ARENA;
    }
}

/* For a pair that the engine has dropped though it is near enough. */
static void blame_stale_bounds(const struct scene *scene, struct prediction *p) {
    struct stale_bound *stale = stale_find(scene, NULL);
    for (int side = 0; stale && side < 2 && p->caveat != CAVEAT_STALE; side++) {
        int geom = side ? p->b : p->a;
        if (stale_has_a_say(scene, stale[geom].bound, geom, side ? p->a : p->b)) {
            p->expected = OUTCOME_NONE;
            p->caveat = CAVEAT_STALE;
            p->stale_geom = geom;
            p->stale = stale[geom];
        }
    }
    free(stale);
}

/* A body's masks should hold all the bits of its geoms'. */
static bool only_body_masks_block(const struct prediction *p) {
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        if (p->checks[check] == RESULT_BLOCKS && check != CHECK_ZERO_MASKS &&
            check != CHECK_BODY_MASKS) {
            return false;
        }
    }
    return true;
}

static void check_distances(const struct scene *scene, struct prediction *p) {
    bool in_bounds = distance_bounds_within(scene, &scene->data, p->a, p->b, p->bands.detection_m);
    p->checks[CHECK_BOUNDS] = apart_if(!in_bounds);
    p->checks[CHECK_DISTANCE] = apart_if(p->band == BAND_OUTSIDE);
    p->checks[CHECK_BROAD_PHASE] = RESULT_SKIPPED;
    if (p->blocked_by != CHECK_COUNT) {
        if (only_body_masks_block(p)) {
            blame_stale_bounds(scene, p);
        }
        return;
    }
    expect_by_distance(scene, p);
    if (p->bands.pair < 0 && !scene->fatal.code) {
        bool pruned = table_get(&scene->candidates, unordered_key(p->a, p->b)) == TABLE_NONE;
        p->checks[CHECK_BROAD_PHASE] = apart_if(pruned);
        if (pruned && p->expected != OUTCOME_NONE && may_prune_early(p)) {
            p->expected = OUTCOME_NONE;
            p->caveat = p->band == BAND_OUTSIDE ? CAVEAT_NONE : CAVEAT_PRUNED;
        }
    }
    bool dropped = !in_bounds || p->checks[CHECK_BROAD_PHASE] == RESULT_APART;
    if (dropped && p->expected != OUTCOME_NONE) {
        blame_stale_bounds(scene, p);
    }
    if (p->expected != OUTCOME_ACTIVE && p->caveat != CAVEAT_STALE &&
        (is_speculative(scene, p->a) || is_speculative(scene, p->b))) {
        p->certain = false;
        p->caveat = CAVEAT_SPECULATIVE;
    }
    expect_from_solver(scene, p);
}

/* ---- What the engine did ---- */

/* The contact that the engine's fatal error names, or -1. */
static long blamed_contact(const struct scene *scene) {
    static const char word[] = "contact ";
    const char *found = strstr(scene->fatal.message, word);
    if (!found || !isdigit((unsigned char)found[strlen(word)])) {
        return -1;
    }
    return strtol(found + strlen(word), NULL, 10);
}

static void read_engine(const struct scene *scene, struct prediction *p) {
    const struct contact_arrays *contacts = &scene->data.contact;
    long blamed = blamed_contact(scene);
    for (int i = 0; i < int_at(&scene->data.ncon, 0); i++) {
        if (unordered_key(int_at(&contacts->geom, i), array_integer(&contacts->geom, 0, i, 1)) !=
            unordered_key(p->a, p->b)) {
            continue;
        }
        bool is_active = int_at(&contacts->efc_address, i) >= 0;
        p->contacts++;
        p->active_contacts += is_active;
        p->actual = larger(p->actual, is_active ? OUTCOME_ACTIVE : OUTCOME_RECORD);
        if (i == blamed) {
            p->actual = OUTCOME_FATAL;
        }
        if (is_active && !scene->fatal.code) {
            double force[6];
            scene->engine->contact_force(scene->engine_model, scene->engine_data, i, force);
            p->force_n += force[0];
        }
    }
    if (scene->fatal.code) {
        p->force_n = NAN;
    }
}

/* Completes `p`, which has only the distance and what the engine did. `pair` is as in bands_of. */
static struct prediction predict_through(const struct scene *scene, struct prediction p, int pair) {
    p.bands = bands_of(scene, p.a, p.b, pair, scene->engine->release);
    p.band = bands_place(&p.bands, p.distance_m);
    check_filters(scene, &p);
    check_distances(scene, &p);
    /* An error over some other contact cut this one's evaluation short. */
    p.certain &= !scene->fatal.code || p.actual == OUTCOME_FATAL;
    return p;
}

struct prediction predict(const struct scene *scene, int a, int b) {
    assert(a != b && a < scene->geom_count && b < scene->geom_count);
    struct prediction facts = {.a = a, .b = b, .certain = true, .expected = OUTCOME_NONE};
    /* In one order, so that the figure does not depend on which is named first. */
    facts.distance_m = distance_surface_m(scene, smaller(a, b), larger(a, b));
    read_engine(scene, &facts);
    int pair = scene_find_pair(scene, a, b, 0);
    struct prediction best = predict_through(scene, facts, pair);
    /* Several explicit pairs may name the same two geoms. The one that does most decides. */
    while (pair >= 0 && (pair = scene_find_pair(scene, a, b, pair + 1)) >= 0) {
        struct prediction other = predict_through(scene, facts, pair);
        if (other.expected > best.expected) {
            best = other;
        }
    }
    return best;
}
