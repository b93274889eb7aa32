/* What counts as motion, and what it costs. */
#include "stage.h"

#include <criterion/criterion.h>

static struct stage stage;

static struct actor *add_pane(void) {
    return stage_add_fixed(&stage, box(0.001, 0.1, 0.1), VEC(0, 0, 0));
}

Test(motion, teleports_at_rest_and_in_flight) {
    add_pane();
    struct actor *ball = stage_add_free(&stage, sphere(0.005), VEC(-0.05, 0, 0), VEC(0, 0, 0));
    for (int i = 0; i < 6; i++) {
        cr_assert_eq(stage_run(&stage, 1), 0);
        ball->pose.pos[0] *= -1;
    }
    ball->travel_m = VEC(0.02, 0, 0);
    cr_assert_eq(stage_run(&stage, 1), 0);
    ball->pose.pos[0] += 0.06;
    cr_assert_eq(stage_run(&stage, 1), 0);
    ball->pose.pos[0] = -0.1;
    cr_assert_eq(stage_run(&stage, 1), 0);
    cr_assert_eq(stage_finish(&stage, 8), 1);
}

Test(motion, a_teleport_by_turning) {
    stage_add_fixed(&stage, sphere(0.005), VEC(0.07, 0.07, 0));
    struct actor *bar = stage_add_free(&stage, box(0.2, 0.002, 0.02), VEC(0, 0, 0), VEC(0, 0, 0));
    stage_run(&stage, 2);
    bar->pose = turned(bar->pose, VEC(0, 0, M_PI / 2));
    cr_assert_eq(stage_finish(&stage, 2), 0);
}

Test(motion, a_teleport_out_of_an_overlap) {
    stage_add_fixed(&stage, box(0.05, 0.1, 0.1), VEC(0, 0, 0));
    struct actor *ball = stage_add_free(&stage, sphere(0.005), VEC(-0.06, 0, 0), VEC(0.002, 0, 0));
    stage_run(&stage, 15);
    ball->pose.pos[0] = 0.1;
    cr_assert_eq(stage_finish(&stage, 2), 0);
}

/* As under RK4, where the velocity at a step's end is not the one that made the step. */
Test(motion, a_blow_within_the_step_is_no_teleport) {
    add_pane();
    struct actor *ball = stage_add_free(&stage, sphere(0.005), VEC(-0.03, 0, 0), VEC(0.1, 0, 0));
    stage_check(&stage);
    ball->pose.pos[0] += 0.06;
    ball->travel_m = VEC(0.01, 0, 0);
    cr_assert_eq(stage_check(&stage), 1);
    cr_assert_eq(stage_finish(&stage, 2), 0);
}

Test(motion, a_restart_forgets_the_past_and_finds_moved_scenery) {
    struct actor *pane = add_pane();
    struct actor *ball = stage_add_free(&stage, sphere(0.005), VEC(-0.15, 0, 0), VEC(0.1, 0, 0));
    stage_run(&stage, 1);
    sweep_world_restart(stage.world);
    cr_assert_eq(stage_run(&stage, 1), 0);
    cr_assert_gt(ball->pose.pos[0], 0);
    sweep_world_restart(stage.world);
    pane->pose.pos[0] = 0.5;
    cr_assert_eq(stage_finish(&stage, 6), 1);
}

Test(motion, a_mocap_wall_moves_steadily_or_teleports) {
    stage_add_free(&stage, sphere(0.005), VEC(0, 0, 0), VEC(0, 0, 0));
    struct actor *wall =
        stage_add_free(&stage, box(0.001, 0.1, 0.1), VEC(0.05, 0, 0), VEC(0, 0, 0));
    wall->has_velocity = false;
    stage_run(&stage, 2);
    wall->pose.pos[0] = -0.15;
    cr_assert_eq(stage_run(&stage, 2), 0);
    wall->travel_m = VEC(0.1, 0, 0);
    cr_assert_eq(stage_finish(&stage, 3), 1);
    cr_assert_eq(stage.latest.a, 1);
}

Test(motion, a_blade_cuts_only_what_is_in_reach) {
    for (int reached = 0; reached < 2; reached++) {
        stage = (struct stage){0};
        stage_add_free(&stage, sphere(0.005), VEC(0, reached ? 0.19 : 0.206, 0), VEC(0, 0, 0));
        stage_add_free(&stage, box(0.2, 0.001, 0.02), VEC(0, 0, 0), VEC(0, 0, 0))->turn_rad =
            VEC(0, 0, 0.7);
        cr_assert_eq(stage_finish(&stage, 4), reached);
    }
}

/* The chord of this step passes 22 mm inside the arc. */
Test(motion, a_geom_on_a_hinge_follows_its_arc) {
    const struct vec hinge = {0};
    for (int on_arc = 0; on_arc < 2; on_arc++) {
        stage = (struct stage){0};
        double radius_m = on_arc ? 0.5 : 0.5 * cos(0.3);
        stage_add_fixed(&stage, sphere(0.005), vec_scale(VEC(cos(0.3), sin(0.3), 0), radius_m));
        struct actor *bob = stage_add_free(&stage, sphere(0.005), VEC(0.5, 0, 0), VEC(0, 0, 0));
        bob->pivot = &hinge;
        bob->turn_rad = VEC(0, 0, 0.6);
        cr_assert_eq(stage_finish(&stage, 2), on_arc);
    }
}

Test(motion, poses_that_are_not_finite_hide_nothing_else) {
    add_pane();
    stage_add_fixed(&stage, sphere(0.01), VEC(NAN, 0, 0));
    const double broken[] = {NAN, INFINITY, -INFINITY, 1e300};
    for (int i = 0; i < 40; i++) {
        stage_add_free(&stage, box(0.01, 0.01, 0.01), VEC(0, 1 + i, 0), VEC(0, broken[i % 4], 0));
    }
    stage_add_free(&stage, sphere(0.005), VEC(-0.15, 0, 0), VEC(0.1, 0, 0));
    cr_assert_eq(stage_finish(&stage, 3), 1);
}

Test(motion, slow_geoms_and_spinning_wheels_pass_the_gate) {
    stage_add_fixed(&stage, box(1, 1, 0.1), VEC(0, 0, -0.1));
    stage_add_free(&stage, box(0.02, 0.02, 0.02), VEC(0, 0, 0.02), VEC(0.005, 0, 0));
    stage_add_free(&stage, sphere(0.02), VEC(0, 0.2, 0.02), VEC(0, 0, 0))->turn_rad = VEC(2, 0, 0);
    stage_add_free(&stage, primitive(SHAPE_CYLINDER, 0.1, 0.002, 0), VEC(0, 0.5, 0.002),
                   VEC(0, 0, 0))
        ->turn_rad = VEC(0, 0, 1);
    cr_assert_eq(stage_finish(&stage, 10), 0);
    cr_assert_eq(stage.pairs_considered, 0);
}

/* Each ball covers the whole swarm's length in a step. */
Test(motion, a_fast_swarm_is_not_tried_pair_by_pair) {
    for (int i = 0; i < 4000; i++) {
        const int row = i / 400;
        stage_add_free(&stage, sphere(0.001), VEC(i % 400 * 0.0025, row * 0.0025, 0), VEC(1, 0, 0));
    }
    stage_add_fixed(&stage, box(0.001, 0.1, 0.1), VEC(3.5001, 0, 0));
    cr_assert_eq(stage_run(&stage, 2), 0);
    cr_assert_eq(stage.pairs_considered, 0);
    cr_assert_eq(stage_finish(&stage, 3), 4000);
    cr_assert_leq(stage.pairs_considered, 2 * 4000);
}
