#include "stage.h"

#include "geometry/convex/convex.h"
#include "support/random.h"

#include <criterion/criterion.h>

static double width_m(const struct shape *shape, const struct pose *pose, struct vec along) {
    return shape_width_m(shape, pose->mat, (double[]){along.x, along.y, along.z});
}

static struct shape random_primitive(uint64_t *seed) {
    enum shape_kind kind = SHAPE_SPHERE + random_below(seed, 5);
    double size[3];
    for (int i = 0; i < 3; i++) {
        size[i] = 0.001 * pow(200, random_between(seed, 0, 1));
    }
    return shape_primitive(kind, size);
}

static struct mesh *mesh_of(const float *vertices, uint32_t count) {
    return mesh_new(&(struct mesh_source){.vertices = vertices, .vertex_count = count});
}

Test(shape, widths_of_primitives) {
    const struct {
        struct shape shape;
        double along_m; /* (0.6, 0, 0.8) */
        double smallest_m;
    } cases[] = {
        {sphere(0.01), 0.02, 0.02},
        {primitive(SHAPE_CAPSULE, 0.01, 0.05, 0), 0.1, 0.02},
        {primitive(SHAPE_CYLINDER, 0.05, 0.002, 0), 0.0632, 0.004},
        {primitive(SHAPE_ELLIPSOID, 0.05, 0.01, 0.05), 0.1, 0.02},
        {box(0.1, 0.2, 0.003), 0.1248, 0.006},
    };
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct pose pose = random_pose(&seed, VEC(1, 2, 3));
        struct vec along = mat_to_world(pose.mat, VEC(0.6, 0, 0.8));
        cr_assert_float_eq(width_m(&cases[i].shape, &pose, along), cases[i].along_m, 1e-15);
        cr_assert_eq(shape_smallest_width_m(&cases[i].shape), cases[i].smallest_m);
        cr_assert_eq(shape_width_bound_m(&cases[i].shape), cases[i].smallest_m);
    }
}

Test(shape, ground_has_no_width) {
    const struct heightfield field = {(float[]){0, 0, 0, 1}, 2, 2, {1, 2, 0.3, 0.1}};
    const struct shape shapes[] = {primitive(SHAPE_PLANE, 1, 1, 1), shape_heightfield(&field)};
    double low[3] = {INFINITY, INFINITY, INFINITY};
    double high[3] = {-INFINITY, -INFINITY, -INFINITY};
    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        cr_assert(isinf(width_m(&shapes[i], &POSE_IDENTITY, VEC(0, 0, 1))));
        cr_assert(isinf(shape_smallest_width_m(&shapes[i])));
        cr_assert(isinf(shape_width_bound_m(&shapes[i])));
        shape_extend_box(&shapes[i], &POSE_IDENTITY, low, high);
    }
    cr_assert(vec_length(vec_sub(vec_of(low), VEC(-1, -2, -0.1))) < 1e-15);
    cr_assert(vec_length(vec_sub(vec_of(high), VEC(1, 2, 0.3))) < 1e-15);
}

Test(shape, boxes_are_as_wide_as_their_shapes) {
    uint64_t seed = 2;
    for (int i = 0; i < 500; i++) {
        struct shape shape = random_primitive(&seed);
        struct pose pose = random_pose(&seed, VEC(1, -2, 3));
        double low[3] = {INFINITY, INFINITY, INFINITY};
        double high[3] = {-INFINITY, -INFINITY, -INFINITY};
        shape_extend_box(&shape, &pose, low, high);
        for (int axis = 0; axis < 3; axis++) {
            double half_m = width_m(&shape, &pose, vec_axis(axis)) / 2;
            cr_assert_float_eq(low[axis], pose.pos[axis] - half_m, 1e-14);
            cr_assert_float_eq(high[axis], pose.pos[axis] + half_m, 1e-14);
        }
    }
}

Test(shape, a_mesh_plate_is_thin_however_it_lies) {
    uint64_t seed = 3;
    for (int round = 0; round < 100; round++) {
        struct pose pose = round == 0 ? POSE_IDENTITY : random_pose(&seed, VEC(0.3, 0, 0.1));
        float vertices[8][3];
        for (int i = 0; i < 8; i++) {
            struct vec corner = {i & 1 ? 0.1 : 0, i & 2 ? 0.2 : 0, i & 4 ? 0.002 : 0};
            for (int axis = 0; axis < 3; axis++) {
                vertices[i][axis] = (float)vec_at(pose_to_world(&pose, corner), axis);
            }
        }
        struct mesh *mesh = mesh_of(vertices[0], 8);
        struct shape shape = shape_mesh(SHAPE_MESH, mesh);
        cr_assert_float_eq(shape_smallest_width_m(&shape), 0.002, 2e-7);
        cr_assert_float_eq(shape_width_bound_m(&shape), 0.002, 2e-7);
        cr_assert_float_eq(width_m(&shape, &POSE_IDENTITY, mat_column(pose.mat, 1)), 0.2, 2e-7);
        mesh_free(mesh);
    }
}

Test(shape, a_tetrahedron_is_narrowest_between_two_edges) {
    struct mesh *mesh = mesh_of((float[]){1, 1, 1, 1, -1, -1, -1, 1, -1, -1, -1, 1}, 4);
    struct shape shape = shape_mesh(SHAPE_MESH, mesh);
    cr_assert_float_eq(shape_smallest_width_m(&shape), 2, 1e-9);
    cr_assert_float_eq(shape_width_bound_m(&shape), 2, 1e-5);
    mesh_free(mesh);
}

Test(shape, no_width_of_a_mesh_is_under_its_bound) {
    uint64_t seed = 4;
    for (int round = 0; round < 40; round++) {
        float vertices[600][3];
        uint32_t count = 4 + random_below(&seed, 596);
        struct vec size = {1, 1, round % 2 ? 1 : random_between(&seed, 0.01, 1)};
        struct pose pose = random_pose(&seed, VEC(0, 0, 0));
        for (uint32_t i = 0; i < count; i++) {
            struct vec point = pose_to_world(&pose, vec_times(random_direction(&seed), size));
            for (int axis = 0; axis < 3; axis++) {
                vertices[i][axis] = (float)vec_at(point, axis);
            }
        }
        struct mesh *mesh = mesh_of(vertices[0], count);
        struct shape shape = shape_mesh(SHAPE_MESH, mesh);
        double least_m = width_m(&shape, &POSE_IDENTITY, mat_column(pose.mat, 2));
        for (int i = 0; i < 300; i++) {
            least_m = smaller(least_m, width_m(&shape, &POSE_IDENTITY, random_direction(&seed)));
        }
        cr_assert_leq(shape_width_bound_m(&shape), least_m);
        cr_assert_leq(shape_smallest_width_m(&shape), 1.01 * least_m);
        cr_assert_geq(shape_width_bound_m(&shape), 0.97 * shape_smallest_width_m(&shape));
        mesh_free(mesh);
    }
}

Test(shape, broken_meshes_have_no_thickness) {
    const float flat[] = {0, 0, 0, 1, 0, 1, 0, 1, 0, 1, 1, 1, NAN, 0, 0};
    const int32_t indices[] = {0, 1, 2, 3, 4, -1, 5, 0, 1};
    const struct mesh_source sources[] = {
        {0},
        {.vertices = flat, .vertex_count = 1},
        {.vertices = flat, .vertex_count = 5},
        {flat, indices, indices, 5, COUNT_OF(indices), COUNT_OF(indices) / 3},
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        struct mesh *mesh = mesh_new(&sources[i]);
        struct shape shape = shape_mesh(SHAPE_SDF, mesh);
        cr_assert_eq(shape_smallest_width_m(&shape), 0);
        cr_assert_eq(shape_width_bound_m(&shape), 0);
        mesh_free(mesh);
    }
}

/* The true signed distance is the largest along any direction, so a sample cannot exceed it. */
Test(shape, no_direction_beats_the_signed_distance) {
    uint64_t seed = 5;
    for (int round = 0; round < 3000; round++) {
        struct shape shapes[2] = {random_primitive(&seed), random_primitive(&seed)};
        struct vec apart = vec_scale(random_direction(&seed), 0.15 * pow(round % 10 / 9.0, 2));
        struct pose first = random_pose(&seed, apart);
        struct pose second = random_pose(&seed, VEC(0, 0, 0));
        struct convex a = convex_of_shape(&shapes[0], round % 3 ? &first : &POSE_IDENTITY, 0);
        struct convex b = convex_of_shape(&shapes[1], round % 3 ? &second : &POSE_IDENTITY, 0);
        struct separation separation = convex_signed_distance(&a, &b, 1e-6);
        cr_assert_float_eq(convex_distance_along_m(&a, &b, separation.normal),
                           separation.distance_m, 1e-12);
        double slack_m = 2e-6 + (separation.distance_m < 0 ? -0.01 * separation.distance_m : 0);
        for (int i = 0; i < 60; i++) {
            struct vec near =
                vec_add_scaled(separation.normal, random_direction(&seed), pow(0.8, i - 15));
            cr_assert_leq(convex_distance_along_m(&a, &b, vec_unit(near)),
                          separation.distance_m + slack_m, "round %d", round);
        }
    }
}
