#include "stage.h"

#include "geometry/heightfield.h"
#include "support/random.h"

#include <criterion/criterion.h>

#define POINTS 21
#define REACH_M 0.05

static float heights[POINTS][POINTS];
static const struct heightfield field = {heights[0], POINTS, POINTS, {0.2, 0.2, 0.2, 0.01}};

static void shape_terrain(double (*height)(double x)) {
    for (int row = 0; row < POINTS; row++) {
        for (int column = 0; column < POINTS; column++) {
            heights[row][column] = (float)height(2.0 * column / (POINTS - 1) - 1);
        }
    }
}

/* These rise 1 in 2, and 1 in 1 to a ridge at x = 0. */
static double slope(double x) {
    return (x + 1) / 2;
}

static double ridge(double x) {
    return 1 - fabs(x);
}

static double distance_m(struct shape shape, struct vec pos) {
    struct shape terrain = shape_heightfield(&field);
    struct pose pose = pose_of(pos, vec_axis(0), vec_axis(1), vec_axis(2));
    return heightfield_distance_m(&terrain, &POSE_IDENTITY, &shape, &pose, REACH_M);
}

Test(heightfield, any_shape_on_a_tilted_slope) {
    shape_terrain(slope);
    const struct shape terrain = shape_heightfield(&field);
    const struct shape shapes[] = {
        sphere(0.03), box(0.03, 0.02, 0.002), primitive(SHAPE_CAPSULE, 0.004, 0.04, 0),
        primitive(SHAPE_CYLINDER, 0.03, 0.01, 0), primitive(SHAPE_ELLIPSOID, 0.01, 0.02, 0.04)};
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        const struct shape *shape = &shapes[round % COUNT_OF(shapes)];
        struct pose ground = random_pose(&seed, VEC(1, 2, 3));
        struct vec up = mat_to_world(ground.mat, vec_unit(VEC(-0.5, 0, 1)));
        struct pose pose = random_pose(&seed, VEC(0, 0, 0));
        double gap_m = random_between(&seed, -0.03, 0.01);
        double half_m = shape_width_m(shape, pose.mat, (double[]){up.x, up.y, up.z}) / 2;
        struct vec pos = vec_add_scaled(pose_to_world(&ground, VEC(0, 0, 0.1)), up, half_m + gap_m);
        memcpy(pose.pos, &pos, sizeof pose.pos);
        cr_assert_float_eq(heightfield_distance_m(&terrain, &ground, shape, &pose, REACH_M), gap_m,
                           2e-6, "round %d", round);
    }
}

Test(heightfield, on_a_ridge) {
    shape_terrain(ridge);
    for (int mm = -5; mm <= 5; mm++) {
        double gap_m = mm * 0.001;
        cr_assert_float_eq(distance_m(sphere(0.03), VEC(0, 0.013, 0.23 + gap_m)), gap_m, 2e-6);
        cr_assert_float_eq(distance_m(box(0.05, 0.05, 0.01), VEC(0.01, 0, 0.21 + gap_m)), gap_m,
                           2e-6);
    }
}

Test(heightfield, out_of_reach) {
    shape_terrain(ridge);
    cr_assert_eq(distance_m(sphere(0.01), VEC(0, 0, 1)), REACH_M);
    cr_assert_eq(distance_m(sphere(0.01), VEC(1, 0, -0.5)), REACH_M);
    cr_assert_eq(distance_m(sphere(0.01), VEC(0, 1, 0.1)), REACH_M);
    cr_assert_eq(distance_m(sphere(0.01), VEC(0, 0, -1)), REACH_M);
    cr_assert_eq(distance_m(sphere(0.01), VEC(NAN, 0, NAN)), REACH_M);
}

static int shoot(struct vec from, struct vec travel_m, int steps) {
    struct stage stage = {0};
    stage_add_fixed(&stage, shape_heightfield(&field), VEC(0, 0, 0));
    stage_add_free(&stage, sphere(0.005), from, travel_m);
    return stage_finish(&stage, steps);
}

Test(heightfield, is_crossed_from_any_side_at_any_speed) {
    shape_terrain(ridge);
    cr_assert_eq(shoot(VEC(0, 0, 0.25), VEC(0, 0, -0.5), 2), 1);
    cr_assert_eq(shoot(VEC(0.1, 0.1, 0.25), VEC(0, 0, -0.001), 300), 1);
    cr_assert_eq(shoot(VEC(0.11, 0.03, -0.05), VEC(0, 0, 0.1), 4), 1);
    cr_assert_eq(shoot(VEC(0.03, -0.3, 0.05), VEC(0, 0.07, 0), 10), 1);
}

Test(heightfield, is_not_crossed_over_or_beside_it) {
    shape_terrain(ridge);
    cr_assert_eq(shoot(VEC(-0.3, 0, 0.206), VEC(0.07, 0, 0), 10), 0);
    cr_assert_eq(shoot(VEC(0.21, 0, 0.3), VEC(0, 0, -0.1), 5), 0);
    cr_assert_eq(shoot(VEC(0.15, -0.3, 0.06), VEC(0, 0.07, 0), 10), 0);
}

Test(heightfield, a_deep_dip_comes_back) {
    shape_terrain(slope);
    struct stage stage = {0};
    stage_add_fixed(&stage, shape_heightfield(&field), VEC(0, 0, 0));
    struct actor *ball = stage_add_free(&stage, sphere(0.005), VEC(0, 0, 0.15), VEC(0, 0, -0.05));
    cr_assert_eq(stage_run(&stage, 3), 0);
    ball->travel_m = VEC(0.001, 0, 0.01);
    cr_assert_eq(stage_finish(&stage, 20), 0);
}

Test(heightfield, what_still_pokes_into_the_base_has_not_crossed) {
    shape_terrain(slope);
    struct stage stage = {0};
    stage_add_fixed(&stage, shape_heightfield(&field), VEC(0, 0, 0));
    struct actor *ball = stage_add_free(&stage, sphere(0.05), VEC(0, 0, 0.2), VEC(0, 0, -0.05));
    cr_assert_eq(stage_run(&stage, 5), 0);
    ball->travel_m.z *= -1;
    cr_assert_eq(stage_finish(&stage, 5), 0);
}

Test(heightfield, moves_through_what_is_at_rest) {
    shape_terrain(slope);
    struct stage stage = {0};
    stage_add_free(&stage, shape_heightfield(&field), VEC(0, 0, -0.3), VEC(0, 0, 0.4));
    stage_add_free(&stage, sphere(0.005), VEC(0, 0, 0), VEC(0, 0, 0));
    cr_assert_eq(stage_finish(&stage, 1), 1);
}
