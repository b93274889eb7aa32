/* Convex geoms that overlap much further than their contacts say, by our own measure of them. */
#include "inspect/findings/lookout_parts.h"

#include "geometry/convex/convex.h"
#include "inspect/distance.h"
#include "inspect/words.h"

#include <stdio.h>

/* The true depth must be this many times the contacts'. For two boxes, older releases give half. */
#define TIMES_DEEPER 2.5
/* It must also be deeper by this share of the thinner geom's half-width, or by this length. */
#define LEAST_SHARE 0.2
#define LEAST_EXCESS_M 0.002
/* A collider that is wrong once, and right at the next step, does little harm. */
#define SIGHTINGS_TO_BE_SURE 3
/* At one look, since each takes a pass over both hulls. */
#define PAIRS_MEASURED 4
/* A collider that is given less than this may find no contact at all. MuJoCo's defaults are more.
 */
#define ENOUGH_ITERATIONS 20
#define FINE_TOLERANCE_M 1e-4
/* Then so many pairs of geoms are tried at one look, whether or not they have a contact. */
#define PAIRS_TRIED 1024

static bool is_convex(enum shape_kind kind) {
    return kind != SHAPE_PLANE && kind != SHAPE_HEIGHTFIELD && kind != SHAPE_SDF;
}

/* MuJoCo has exact formulas for the other pairs. */
static bool is_found_by_search(enum shape_kind a, enum shape_kind b) {
    if (!is_convex(a) || !is_convex(b)) {
        return false;
    }
    if (a == SHAPE_MESH || b == SHAPE_MESH || a == SHAPE_ELLIPSOID || b == SHAPE_ELLIPSOID) {
        return true;
    }
    return a != SHAPE_SPHERE && b != SHAPE_SPHERE && (a != SHAPE_CAPSULE || b != SHAPE_CAPSULE);
}

/* A depth that the overlap surely has, if that is far more than the contacts say; or else 0. */
static double hidden_depth_m(const struct look *look, const struct touch *touch) {
    const struct data_arrays *data = &look->scene->data;
    struct shape shapes[] = {look_shape(look, touch->a), look_shape(look, touch->b)};
    if (!is_convex(shapes[0].kind) || !is_convex(shapes[1].kind)) {
        return 0;
    }
    struct pose poses[] = {geom_pose(data, touch->a), geom_pose(data, touch->b)};
    struct convex a = convex_of_shape(&shapes[0], &poses[0], 0);
    struct convex b = convex_of_shape(&shapes[1], &poses[1], 0);
    double said_m = larger(-touch->dist_m, 0);
    double excess_m =
        smaller(LEAST_EXCESS_M, LEAST_SHARE * smaller(shapes[0].inner_m, shapes[1].inner_m));
    double enough_m = larger(TIMES_DEEPER * said_m, said_m + excess_m);
    /* No overlap is deeper than it is along one direction, and a sound contact's is the best. */
    struct vec normal = vec_axis(0);
    if (touch->count > 0) {
        normal = vector_at(&data->contact.frame, touch->first);
    }
    if (!(-convex_distance_along_m(&b, &a, normal) > enough_m)) {
        return 0;
    }
    struct separation apart = {0};
    double tolerance_m = excess_m / 100;
    double depth_m = 0;
    if (convex_distance(&a, &b, tolerance_m, &apart)) {
        depth_m = -apart.distance_m;
    } else {
        convex_penetration(&a, &b, tolerance_m, &depth_m);
    }
    return depth_m > enough_m ? depth_m : 0;
}

struct filter_question {
    const struct scene *scene;
    const struct touch *touch;
    bool refused;
};

static void ask_filter(void *context) {
    struct filter_question *question = context;
    const struct scene *scene = question->scene;
    question->refused = scene->engine->refuses(scene->engine_model, scene->engine_data,
                                               question->touch->a, question->touch->b, false);
}

/* Whether something other than the collider accounts for a pair that has no contact. */
static bool has_another_cause(const struct look *look, const struct touch *touch) {
    const struct scene *scene = look->scene;
    if (look_has_reported(look, FINDING_STALE_BOUNDS, touch->a) ||
        look_has_reported(look, FINDING_STALE_BOUNDS, touch->b) ||
        scene_warnings(scene, scene->engine->warn_contact_full) > 0) {
        return true;
    }
    struct filter_question question = {scene, touch, false};
    struct error ignored;
    if (scene->engine->refuses && !engine_guard(ask_filter, &question, &ignored)) {
        return true;
    }
    return question.refused;
}

static bool is_box_or_capsule(enum shape_kind kind) {
    return kind == SHAPE_BOX || kind == SHAPE_CAPSULE;
}

static void put_fix(struct buf *out, const struct scene *scene, int a, int b) {
    if (is_box_or_capsule(geom_kind(scene, a)) && is_box_or_capsule(geom_kind(scene, b))) {
        buf_puts(out, "These shapes have a collider of their own, so try a newer MuJoCo");
    } else if (scene_disables(scene, scene->engine->disable_native_ccd)) {
        buf_puts(out, "Remove nativeccd=\"disable\" from <option><flag>");
    } else {
        buf_printf(out, "Raise <option ccd_iterations> from %d, or lower ccd_tolerance from %g",
                   int_at(&scene->details.ccd_iterations, 0),
                   real_at(&scene->details.ccd_tolerance, 0));
    }
}

static void report(const struct look *look, const struct touch *touch, double depth_m) {
    const struct scene *scene = look->scene;
    int a = touch->a;
    int b = touch->b;
    geoms_static_last(scene, &a, &b);
    if (touch->count == 0 && has_another_cause(look, touch)) {
        return;
    }
    if (!look_is_news(look, FINDING_DEPTH_UNDERSTATED, a)) {
        return;
    }
    char said[64] = "they had no contact";
    if (touch->count > 0) {
        snprintf(said, sizeof said, "their contacts said %s mm", millimetres(-touch->dist_m).text);
    }
    struct buf fix = {0};
    put_fix(&fix, scene, a, b);
    finding_groups_add(look->groups, FINDING_DEPTH_UNDERSTATED, 0, a, b,
                       "%s was %s mm deep in %s while %s. The collider "
                       "stopped short of the answer, so the push is too weak and the depth rules "
                       "see too little. %s. If that does not help, use simpler collision shapes.",
                       geom_name(scene, a), millimetres(depth_m).text, geom_name(scene, b), said,
                       buf_text(&fix));
    buf_free(&fix);
}

/* True if the pair looks wrong, and that is not yet sure. */
static bool measure(struct understated_depths *depths, const struct look *look,
                    const struct touch *touch) {
    uint64_t pair = unordered_key(touch->a, touch->b);
    uint32_t sightings = table_get(&depths->sightings, pair);
    if (sightings == SIGHTINGS_TO_BE_SURE) {
        return false;
    }
    double depth_m = hidden_depth_m(look, touch);
    if (depth_m == 0) {
        if (sightings != TABLE_NONE) {
            table_put(&depths->sightings, pair, 0);
        }
        return false;
    }
    sightings = sightings == TABLE_NONE ? 1 : sightings + 1;
    table_put(&depths->sightings, pair, sightings);
    if (sightings < SIGHTINGS_TO_BE_SURE) {
        return true;
    }
    report(look, touch, depth_m);
    return false;
}

static bool look_at_contacts(struct understated_depths *depths, const struct look *look) {
    const struct scene *scene = look->scene;
    const struct contact_arrays *contacts = &scene->data.contact;
    int end = int_at(&scene->data.ncon, 0);
    int measured = 0;
    bool in_doubt = false;
    /* From the start, since only there is a pair's first contact known. */
    int row = 0;
    while (row < end && measured < PAIRS_MEASURED) {
        struct touch touch = touch_read(contacts, row, end);
        row += touch.count;
        if (row > depths->next_row && touch.a >= 0 && touch.b >= 0 &&
            is_found_by_search(geom_kind(scene, touch.a), geom_kind(scene, touch.b))) {
            in_doubt |= measure(depths, look, &touch);
            measured++;
        }
    }
    if (!in_doubt) {
        depths->next_row = row < end ? row : 0;
    }
    return in_doubt;
}

static bool has_contact(const struct scene *scene, int a, int b) {
    const struct array *geoms = &scene->data.contact.geom;
    for (int row = 0; row < int_at(&scene->data.ncon, 0); row++) {
        if (unordered_key(int_at(geoms, row), array_integer(geoms, 0, row, 1)) ==
            unordered_key(a, b)) {
            return true;
        }
    }
    return false;
}

static bool may_lack_a_contact(const struct scene *scene, int a, int b) {
    if (!is_found_by_search(geom_kind(scene, a), geom_kind(scene, b)) ||
        !collision_allowed(&scene->filter, &scene->switches, a, b)) {
        return false;
    }
    if (geom_is_asleep(scene, &scene->data, a) || geom_is_asleep(scene, &scene->data, b)) {
        return false;
    }
    return distance_bounds_within(scene, &scene->data, a, b, 0) && !has_contact(scene, a, b);
}

static bool look_for_lost_contacts(struct understated_depths *depths, const struct look *look) {
    const struct scene *scene = look->scene;
    int64_t pairs = (int64_t)scene->geom_count * (scene->geom_count - 1) / 2;
    int measured = 0;
    struct touch *next = &depths->next_pair;
    for (int i = 0; i < smaller(pairs, PAIRS_TRIED) && measured < PAIRS_MEASURED; i++) {
        if (next->a < next->b && may_lack_a_contact(scene, next->a, next->b)) {
            if (measure(depths, look, next)) {
                return true;
            }
            measured++;
        }
        if (++next->a >= next->b) {
            next->a = 0;
            next->b = next->b % (scene->geom_count - 1) + 1;
        }
    }
    return false;
}

bool understated_depths_look(struct understated_depths *depths, const struct look *look) {
    const struct detail_arrays *details = &look->scene->details;
    bool in_doubt = look_at_contacts(depths, look);
    if (int_at(&details->ccd_iterations, 0) < ENOUGH_ITERATIONS ||
        real_at(&details->ccd_tolerance, 0) > FINE_TOLERANCE_M) {
        in_doubt |= look_for_lost_contacts(depths, look);
    }
    return in_doubt;
}
