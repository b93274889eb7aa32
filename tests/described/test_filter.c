#include "engines/described/filter.h"

#include <criterion/criterion.h>

#define INTEGERS(values, count)                                                                    \
    (struct array) {                                                                               \
        .data = (values), .type = ARRAY_I32, .columns = 1, .rows = (count), .row_stride = 4        \
    }

/* Two geoms, each on a free body of its own. */
enum {
    WALL,
    BALL
};
enum {
    WORLD,
    WALL_BODY,
    BALL_BODY
};

static const struct engine engine = {
    .disable_constraint = 1, .disable_contact = 2, .disable_filterparent = 4};
static int32_t geom_body[] = {WALL_BODY, BALL_BODY};
static int32_t contype[] = {1, 1};
static int32_t conaffinity[] = {1, 1};
static int32_t weld[] = {WORLD, WALL_BODY, BALL_BODY};
static int32_t parent[] = {WORLD, WORLD, WORLD};
static int32_t mocap[] = {-1, -1, -1};
static int32_t disabled;
static struct model_arrays model;
static struct collision_filter filter;
static struct collision_switches switches;

static void describe(void) {
    model = (struct model_arrays){
        .geom_type = INTEGERS(geom_body, 2),
        .geom_bodyid = INTEGERS(geom_body, 2),
        .geom_contype = INTEGERS(contype, 2),
        .geom_conaffinity = INTEGERS(conaffinity, 2),
        .body_weldid = INTEGERS(weld, 3),
        .body_parentid = INTEGERS(parent, 3),
        .body_mocapid = INTEGERS(mocap, 3),
        .disableflags = INTEGERS(&disabled, 1),
    };
}

static void exclude_them(void) {
    static const int32_t signature = WALL_BODY << 16 | BALL_BODY;
    model.exclude_signature = INTEGERS(&signature, 1);
}

/* The first pair names a geom that is not there, and the others both name ours. */
static void pair_them(void) {
    static const int32_t first[] = {7, BALL, WALL};
    static const int32_t second[] = {WALL, WALL, BALL};
    model.pair_geom1 = INTEGERS(first, 3);
    model.pair_geom2 = INTEGERS(second, 3);
}

static bool allowed_now(void) {
    bool allowed = collision_allowed(&filter, &switches, WALL, BALL);
    cr_assert_eq(collision_allowed(&filter, &switches, BALL, WALL), allowed);
    return allowed;
}

static bool allowed(void) {
    cr_assert(collision_filter_init(&filter, &model));
    switches = collision_switches_read(&filter, &model, &engine, 0);
    return allowed_now();
}

static void clean_up(void) {
    collision_filter_free(&filter);
}

TestSuite(filter, .init = describe, .fini = clean_up);

Test(filter, masks_need_match_one_way_only) {
    conaffinity[WALL] = contype[BALL] = 0;
    cr_assert(allowed());
}

Test(filter, masks_that_do_not_match) {
    contype[BALL] = conaffinity[BALL] = 2;
    cr_assert_not(allowed());
}

Test(filter, masks_changed_in_flight) {
    cr_assert(allowed());
    contype[BALL] = conaffinity[BALL] = 0;
    cr_assert_not(allowed_now());
    cr_assert_not(collision_takes_part(&filter, &switches, BALL));
}

Test(filter, a_model_without_masks) {
    model.geom_contype = model.geom_conaffinity = (struct array){0};
    cr_assert(allowed());
}

Test(filter, one_weld_group) {
    weld[BALL_BODY] = WALL_BODY;
    cr_assert_not(allowed());
}

Test(filter, parent_and_child) {
    parent[BALL_BODY] = WALL_BODY;
    cr_assert_not(allowed());
}

Test(filter, parent_filter_off) {
    parent[BALL_BODY] = WALL_BODY;
    disabled = engine.disable_filterparent;
    cr_assert(allowed());
}

Test(filter, the_world_is_no_parent) {
    geom_body[WALL] = WORLD;
    cr_assert(allowed());
}

Test(filter, mocap_through_the_world) {
    geom_body[WALL] = WORLD;
    mocap[BALL_BODY] = 0;
    cr_assert_not(allowed());
    cr_assert(filter.geoms[BALL].moves);
    cr_assert_not(filter.geoms[WALL].moves);
}

Test(filter, excluded_bodies) {
    exclude_them();
    cr_assert_not(allowed());
}

Test(filter, an_explicit_pair_beats_the_rest) {
    exclude_them();
    pair_them();
    contype[BALL] = conaffinity[BALL] = 0;
    parent[BALL_BODY] = WALL_BODY;
    cr_assert(allowed());
    cr_assert_eq(collision_explicit_pair(&filter, WALL, BALL), 1);
    cr_assert(collision_takes_part(&filter, &switches, BALL));
}

Test(filter, contacts_off_beats_an_explicit_pair) {
    pair_them();
    disabled = engine.disable_contact;
    cr_assert_not(allowed());
}

static bool refuse(void *context, uint32_t a, uint32_t b, bool otherwise) {
    (void)context;
    (void)otherwise;
    return a + b == 1;
}

Test(filter, the_callers_own_filter) {
    cr_assert(allowed());
    switches.refuses = refuse;
    cr_assert_not(allowed_now());
}

static bool allow(void *context, uint32_t a, uint32_t b, bool otherwise) {
    return !refuse(context, a, b, otherwise);
}

Test(filter, the_callers_filter_replaces_the_geoms_masks_but_not_the_bodies) {
    int32_t body_masks[] = {0, 1, 2};
    model.body_contype = model.body_conaffinity = INTEGERS(body_masks, 3);
    contype[BALL] = conaffinity[BALL] = 2;
    cr_assert_not(allowed());
    switches.refuses = allow;
    cr_assert_not(allowed_now());
    body_masks[BALL_BODY] = 3;
    cr_assert(allowed_now());
}
