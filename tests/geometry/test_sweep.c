/* What counts as a crossing. */
#include "stage.h"

#include "geometry/sweep/pair_sweep.h"
#include "support/random.h"

#include <criterion/criterion.h>

static struct stage stage;

static struct shape random_shape(uint64_t *seed, const struct mesh *mesh) {
    enum shape_kind kind = SHAPE_SPHERE + random_below(seed, 6);
    double size[3];
    for (int i = 0; i < 3; i++) {
        size[i] = 0.001 * pow(50, random_between(seed, 0, 1));
    }
    return kind == SHAPE_MESH ? shape_mesh(kind, mesh) : shape_primitive(kind, size);
}

static struct mesh *wedge(void) {
    const float vertices[] = {-0.02F, -0.01F, -0.004F, 0.02F, -0.01F, -0.004F, 0, 0.02F, -0.004F,
                              -0.02F, -0.01F, 0.004F,  0.02F, -0.01F, 0.004F,  0, 0.02F, 0};
    return mesh_new(&(struct mesh_source){.vertices = vertices, .vertex_count = 6});
}

/* Two random shapes that drift together, and whose origins pass each other at `offset`. */
static int fly_past(uint64_t *seed, const struct mesh *mesh, bool hit) {
    stage = (struct stage){.use_floats = random_below(seed, 2)};
    struct vec drift = vec_scale(random_direction(seed), random_between(seed, 0, 0.1));
    struct actor *a = stage_add_free(&stage, random_shape(seed, mesh), VEC(0, 0, 0), drift);
    struct actor *b = stage_add_free(&stage, random_shape(seed, mesh), VEC(0, 0, 0), drift);
    a->pose = random_pose(seed, VEC(0, 0, 0));
    b->pose = random_pose(seed, VEC(0, 0, 0));
    struct vec heading = random_direction(seed);
    struct vec aside = vec_unit(vec_cross(heading, random_direction(seed)));
    const double along[3] = {aside.x, aside.y, aside.z};
    double clear_m =
        shape_width_m(&a->shape, a->pose.mat, along) + shape_width_m(&b->shape, b->pose.mat, along);
    /* A mesh need not have its origin half way across. */
    clear_m *= a->shape.mesh != NULL || b->shape.mesh != NULL ? 0.7 : 0.5001;
    double start_m = 1.1 * (a->shape.outer_m + b->shape.outer_m);
    double step_m = start_m * 0.05 * pow(100, random_between(seed, 0, 1));
    struct vec pos = vec_add_scaled(vec_scale(heading, -start_m), aside, hit ? 0 : clear_m);
    memcpy(a->pose.pos, &pos, sizeof a->pose.pos);
    a->travel_m = vec_add_scaled(drift, heading, step_m);
    return stage_finish(&stage, 1 + (int)(2 * start_m / step_m));
}

Test(sweep, any_shape_through_the_middle_of_any_other) {
    uint64_t seed = 1;
    struct mesh *mesh = wedge();
    for (int round = 0; round < 2000; round++) {
        cr_expect_eq(fly_past(&seed, mesh, true), 1, "round %d", round);
    }
    mesh_free(mesh);
}

Test(sweep, any_shape_just_past_any_other) {
    uint64_t seed = 2;
    struct mesh *mesh = wedge();
    for (int round = 0; round < 2000; round++) {
        cr_assert_eq(fly_past(&seed, mesh, false), 0, "round %d", round);
    }
    mesh_free(mesh);
}

/* Gives a geom a random, bowed path that ends near the origin, and returns its track. */
static struct track move_at_random(uint64_t *seed, struct motion *motion) {
    double outer_m = motion->shape->outer_m;
    motion->end = random_pose(seed, vec_scale(random_direction(seed), outer_m));
    motion->travel_m = vec_scale(random_direction(seed), random_between(seed, 0, outer_m));
    motion->turn_rad = vec_scale(random_direction(seed), pow(10, random_between(seed, -3, 0.3)));
    /* As far as motion_since lets a path bow. A sphere's or a rod's own spin counts too. */
    double most_bow_m = vec_length(motion->travel_m) * vec_length(motion->turn_rad) / 2;
    motion->bow_m = vec_scale(random_direction(seed), most_bow_m);
    struct track tracks[3] = {0};
    for (int t = 0; t <= 1; t++) {
        struct pose pose = motion_pose(motion, t);
        struct sweep_step step = {.shapes = motion->shape, .poses = {pose.pos, pose.mat, false}};
        tracks_advance(&tracks[t + 1], &tracks[t], &(uint32_t){0}, 1, &step, &(uint32_t){0});
    }
    return tracks[2];
}

Test(sweep, a_pair_that_is_ruled_out_by_its_gap_never_sank) {
    uint64_t seed = 3;
    struct mesh *mesh = wedge();
    int ruled_out = 0;
    int sunk = 0;
    for (int round = 0; round < 20000; round++) {
        struct shape shapes[] = {random_shape(&seed, mesh), random_shape(&seed, mesh)};
        struct motion a = {.shape = &shapes[0]};
        struct motion b = {.shape = &shapes[1]};
        struct track first = move_at_random(&seed, &a);
        struct track second = move_at_random(&seed, &b);
        bool is_clear =
            tracks_least_gap_m(&first, a.shape, &second, b.shape) >
            track_reach(&first, a.shape).stray_m + track_reach(&second, b.shape).stray_m;
        struct pair_overlap overlap;
        bool has_sunk = pair_sweep(&a, &b, false, &overlap);
        if (is_clear && has_sunk) {
            cr_assert_fail("round %d", round);
        }
        ruled_out += is_clear;
        sunk += has_sunk;
    }
    cr_assert(ruled_out > 2000 && sunk > 2000, "%d were ruled out, and %d sank", ruled_out, sunk);
    mesh_free(mesh);
}

static int shoot(struct shape shape, struct vec from, struct vec travel_m, int steps) {
    stage_add_free(&stage, shape, from, travel_m);
    return stage_finish(&stage, steps);
}

Test(sweep, names_the_pair_its_speed_and_its_steps) {
    stage_add_fixed(&stage, box(0.001, 0.1, 0.1), VEC(0, 0, 0));
    cr_assert_eq(shoot(sphere(0.005), VEC(-0.15, 0, 0), VEC(0.1, 0, 0), 3), 1);
    cr_assert(stage.latest.a == 1 && stage.latest.b == 0 && stage.latest.steps == 1);
    cr_assert_float_eq(stage.latest.speed_m_s, 50, 1e-9);
}

Test(sweep, at_a_glancing_angle) {
    stage_add_fixed(&stage, box(0.001, 2, 2), VEC(0, 0, 0));
    cr_assert_eq(shoot(sphere(0.005), VEC(-0.01, -1, 0), VEC(0.001, 0.1, 0), 20), 1);
    cr_assert_gt(stage.latest.steps, 1);
}

Test(sweep, two_rods_whose_middles_never_meet) {
    struct shape rod = primitive(SHAPE_CAPSULE, 0.002, 0.2, 0);
    struct actor *bar = stage_add_fixed(&stage, rod, VEC(0, 0.15, 0));
    bar->pose = turned(bar->pose, VEC(M_PI / 2, 0, 0));
    cr_assert_eq(shoot(rod, VEC(-0.05, 0, 0.15), VEC(0.1, 0, 0), 1), 1);
}

Test(sweep, a_ball_between_bars_that_are_too_close) {
    stage_add_fixed(&stage, box(0.001, 0.001, 0.1), VEC(0, -0.006, 0));
    stage_add_fixed(&stage, box(0.001, 0.001, 0.1), VEC(0, 0.006, 0));
    cr_assert_eq(shoot(sphere(0.02), VEC(-0.05, 0, 0), VEC(0.1, 0, 0), 1), 1);
}

Test(sweep, a_pellet_through_the_corner_of_a_block) {
    stage_add_fixed(&stage, box(0.1, 0.1, 0.1), VEC(0, 0, 0));
    cr_assert_eq(shoot(sphere(0.002), VEC(0.06, 0, 0.11), VEC(0.06, 0, -0.06), 1), 1);
}

Test(sweep, grazing_an_edge_is_contact) {
    stage_add_fixed(&stage, box(0.001, 0.1, 0.1), VEC(0, 0, 0));
    cr_assert_eq(shoot(box(0.02, 0.02, 0.02), VEC(-0.1, 0.117, 0), VEC(0.03, 0, 0), 8), 0);
}

Test(sweep, sinking_off_a_ledge_is_contact) {
    stage_add_fixed(&stage, box(0.1, 0.1, 0.1), VEC(0, 0, 0));
    cr_assert_eq(shoot(sphere(0.005), VEC(0.05, 0, 0.11), VEC(0.002, 0, -0.001), 40), 0);
}

Test(sweep, a_dip_past_the_middle_that_comes_back) {
    stage_add_fixed(&stage, box(0.02, 0.1, 0.1), VEC(0, 0, 0));
    struct actor *ball = stage_add_free(&stage, sphere(0.005), VEC(-0.04, 0, 0), VEC(0.05, 0, 0));
    cr_assert_eq(stage_run(&stage, 1), 0);
    ball->travel_m = VEC(-0.003, 0.001, 0);
    cr_assert_eq(stage_finish(&stage, 20), 0);
}

Test(sweep, what_starts_in_the_middle_may_leave_by_either_side) {
    for (int side = -1; side <= 1; side += 2) {
        stage = (struct stage){0};
        stage_add_fixed(&stage, box(0.01, 0.1, 0.1), VEC(0, 0, 0));
        cr_assert_eq(shoot(sphere(0.005), VEC(0.0001, 0, 0), VEC(side * 0.002, 0, 0), 20), 0);
    }
}

Test(sweep, a_plane_has_no_other_side) {
    stage_add_fixed(&stage, primitive(SHAPE_PLANE, 0, 0, 0), VEC(0, 0, 0));
    cr_assert_eq(shoot(sphere(0.005), VEC(0, 0, 0.05), VEC(0, 0, -0.1), 3), 0);
}

static void lay_tiles(void) {
    for (int i = -10; i <= 10; i++) {
        stage_add_fixed(&stage, box(0.01, 0.1, 0.03), VEC(i * 0.02, 0, -0.03));
    }
}

Test(sweep, ploughing_through_tiles_and_back_out) {
    for (int steps = 1; steps <= 64; steps *= 2) {
        stage = (struct stage){0};
        lay_tiles();
        struct actor *ball = stage_add_free(&stage, sphere(0.005), VEC(-0.1, 0, 0.01),
                                            vec_scale(VEC(0.1, 0, -0.03), 1.0 / steps));
        cr_assert_eq(stage_run(&stage, steps), 0);
        ball->travel_m.z *= -1;
        cr_assert_eq(stage_finish(&stage, steps), 0, "%d steps", steps);
    }
}

Test(sweep, in_by_one_tile_and_out_by_another) {
    for (int steps = 1; steps <= 64; steps *= 2) {
        stage = (struct stage){0};
        lay_tiles();
        struct vec travel_m = vec_scale(VEC(0.2, 0, -0.08), 1.0 / steps);
        cr_assert_eq(shoot(sphere(0.005), VEC(-0.1, 0, 0.01), travel_m, steps), 1);
    }
}

Test(sweep, through_a_pane_while_on_the_floor_and_into_a_backstop) {
    stage_add_fixed(&stage, box(1, 1, 0.1), VEC(0, 0, -0.1));
    stage_add_fixed(&stage, box(0.001, 0.1, 0.1), VEC(0, 0, 0.1));
    stage_add_fixed(&stage, box(0.1, 0.1, 0.1), VEC(0.13, 0, 0.1));
    cr_assert_eq(shoot(sphere(0.005), VEC(-0.05, 0, 0.0046), VEC(0.1, 0, 0), 1), 1);
    cr_assert_eq(stage.latest.b, 1);
}

Test(sweep, a_body_of_several_geoms_crosses_once) {
    stage_add_fixed(&stage, box(0.001, 0.1, 0.1), VEC(0, 0, 0));
    for (int i = 0; i < 3; i++) {
        struct vec pos = {-0.05 - 0.008 * i, 0, 0};
        stage_add_free(&stage, sphere(0.005), pos, VEC(0.03, 0, 0))->geom.body = 1;
    }
    cr_assert_eq(stage_finish(&stage, 5), 1);
}

/* A ring about z: 50 mm to the middle of its tube, whose radius is 10 mm. */
static struct mesh *ring(void) {
    enum {
        STEPS = 16
    };
    float vertices[STEPS * STEPS][3];
    int32_t faces[STEPS * STEPS][6];
    for (int i = 0; i < STEPS * STEPS; i++) {
        const int round = i / STEPS;
        double about = 2 * M_PI * round / STEPS;
        double tube = 2 * M_PI * (i % STEPS) / STEPS;
        vertices[i][0] = (float)((0.05 + 0.01 * cos(tube)) * cos(about));
        vertices[i][1] = (float)((0.05 + 0.01 * cos(tube)) * sin(about));
        vertices[i][2] = (float)(0.01 * sin(tube));
        int up = round * STEPS + (i + 1) % STEPS;
        int on = (i + STEPS) % (STEPS * STEPS);
        int far = (up + STEPS) % (STEPS * STEPS);
        memcpy(faces[i], (int32_t[]){i, on, far, i, far, up}, sizeof faces[i]);
    }
    return mesh_new(
        &(struct mesh_source){vertices[0], NULL, faces[0], STEPS * STEPS, 0, 2 * STEPS * STEPS});
}

Test(sweep, an_sdf_keeps_its_holes) {
    struct mesh *mesh = ring();
    const struct {
        struct shape other;
        double x_m;
        int crossings;
    } cases[] = {
        {sphere(0.005), 0, 0},
        {sphere(0.005), 0.05, 1},
        {primitive(SHAPE_CAPSULE, 0.01, 0.1, 0), 0, 0},
        {box(0.2, 0.2, 0.001), 0, 1},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        stage = (struct stage){0};
        struct vec travel_m = {0, 0, i % 2 ? 0.1 : 0.002};
        stage_add_fixed(&stage, cases[i / 2].other, VEC(cases[i / 2].x_m, 0, 0));
        cr_assert_eq(shoot(shape_mesh(SHAPE_SDF, mesh), VEC(0, 0, -0.15), travel_m, 150),
                     cases[i / 2].crossings, "case %zu", i);
    }
    mesh_free(mesh);
}

static struct actor *aim_at_thin_wall(struct stage *shot) {
    stage_add_fixed(shot, box(0.001, 0.1, 0.1), VEC(0, 0, 0));
    return stage_add_free(shot, sphere(0.005), VEC(-0.15, 0, 0), VEC(0.1, 0, 0));
}

Test(sweep, the_caller_is_asked_at_each_step_which_pairs_may_collide) {
    for (int refuses = 0; refuses < 2; refuses++) {
        struct stage shot = {0};
        aim_at_thin_wall(&shot);
        cr_assert_eq(stage_run(&shot, 1), 0);
        shot.refuses_all = refuses;
        cr_assert_eq(stage_finish(&shot, 2), !refuses);
    }
}

Test(sweep, a_geom_that_never_collides_is_not_asked_about) {
    struct stage shot = {0};
    aim_at_thin_wall(&shot)->geom.collides = false;
    cr_assert_eq(stage_finish(&shot, 3), 0);
    cr_assert_eq(shot.pairs_considered, 0);
}
