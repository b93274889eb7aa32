/* Convex geoms that overlap much further than their contacts say, by our own measure of them. */
#include "inspect/findings/lookout_parts.h"

#include "geometry/convex/convex.h"
#include "inspect/words.h"

/* The true depth must be this many times the contacts', and deeper by this share of the thinner
 * geom's half-width or by this length. */
#define TIMES_DEEPER 2.0
#define LEAST_SHARE 0.2
#define LEAST_EXCESS_M 0.002
/* A collider that is wrong once, and right at the next step, does little harm. */
#define SIGHTINGS_TO_BE_SURE 3
/* At one look, since each takes a pass over both hulls. */
#define PAIRS_MEASURED 4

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
    struct vec normal = vector_at(&data->contact.frame, touch->first);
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

static void report(const struct look *look, const struct touch *touch, double depth_m) {
    const struct scene *scene = look->scene;
    int a = touch->a;
    int b = touch->b;
    geoms_static_last(scene, &a, &b);
    if (!look_is_news(look, FINDING_DEPTH_UNDERSTATED, a)) {
        return;
    }
    struct buf fix = {0};
    if (scene_disables(scene, scene->engine->disable_native_ccd)) {
        buf_puts(&fix, "Remove nativeccd=\"disable\" from <option><flag>");
    } else {
        buf_printf(&fix, "Raise <option ccd_iterations> from %d, or lower ccd_tolerance from %g",
                   int_at(&scene->details.ccd_iterations, 0),
                   real_at(&scene->details.ccd_tolerance, 0));
    }
    finding_groups_add(look->groups, FINDING_DEPTH_UNDERSTATED, 0, a, b,
                       "%s was %s mm deep in %s while their contacts said %s mm. The collider "
                       "stopped short of the answer, so the push is too weak and the depth rules "
                       "see too little. %s. If that does not help, use simpler collision shapes.",
                       geom_name(scene, a), millimetres(depth_m).text, geom_name(scene, b),
                       millimetres(-touch->dist_m).text, buf_text(&fix));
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

bool understated_depths_look(struct understated_depths *depths, const struct look *look) {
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
