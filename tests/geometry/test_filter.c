#include "stage.h"

#include <criterion/criterion.h>

static struct stage stage;
static struct actor *wall;
static struct actor *ball;
static const uint32_t both_geoms[1][2] = {{1, 0}};
static const uint32_t both_bodies[1][2] = {{2, 1}};

static void aim(void) {
    wall = stage_add_free(&stage, box(0.001, 0.1, 0.1), VEC(0, 0, 0), VEC(0, 0, 0));
    ball = stage_add_free(&stage, sphere(0.005), VEC(-0.15, 0, 0), VEC(0.1, 0, 0));
}

static int shoot(void) {
    return stage_finish(&stage, 3);
}

TestSuite(filter, .init = aim);

Test(filter, masks_need_match_one_way_only) {
    wall->conaffinity = 0;
    ball->contype = 0;
    cr_assert_eq(shoot(), 1);
}

Test(filter, masks_that_do_not_match) {
    ball->contype = ball->conaffinity = 2;
    cr_assert_eq(shoot(), 0);
}

Test(filter, masks_changed_in_flight) {
    stage_run(&stage, 1);
    ball->contype = ball->conaffinity = 0;
    cr_assert_eq(shoot(), 0);
}

Test(filter, one_weld_group) {
    ball->filter.weld = wall->filter.weld;
    cr_assert_eq(shoot(), 0);
}

Test(filter, parent_and_child) {
    ball->filter.parent_weld = wall->filter.weld;
    cr_assert_eq(shoot(), 0);
}

Test(filter, parent_filter_off) {
    ball->filter.parent_weld = wall->filter.weld;
    stage.switches.parent_filter_off = true;
    cr_assert_eq(shoot(), 1);
}

Test(filter, the_world_is_no_parent) {
    wall->filter = (struct filter_geom){0};
    cr_assert_eq(shoot(), 1);
}

Test(filter, mocap_through_the_world) {
    wall->filter = (struct filter_geom){0};
    ball->filter.has_dofs = false;
    cr_assert_eq(shoot(), 0);
}

Test(filter, excluded_bodies) {
    stage.source = (struct filter_source){.excluded_bodies = both_bodies, .excluded_count = 1};
    cr_assert_eq(shoot(), 0);
}

Test(filter, an_explicit_pair_beats_the_rest) {
    stage.source = (struct filter_source){NULL, 0, both_bodies, 1, both_geoms, 1};
    ball->contype = ball->conaffinity = 0;
    ball->filter.parent_weld = wall->filter.weld;
    cr_assert_eq(shoot(), 1);
}

Test(filter, contacts_off_beats_an_explicit_pair) {
    stage.source = (struct filter_source){.explicit_geoms = both_geoms, .explicit_count = 1};
    stage.switches.contacts_off = true;
    cr_assert_eq(shoot(), 0);
}

static bool refuse(void *context, uint32_t a, uint32_t b) {
    (void)context;
    return a + b == 1;
}

Test(filter, the_callers_own_filter) {
    stage.switches.refuses = refuse;
    cr_assert_eq(shoot(), 0);
}
