#include "geometry/heightfield.h"

#include "geometry/convex/convex.h"
#include <assert.h>

/* Of a distance: far under any depth that a policy cares about. */
#define TOLERANCE_M 1e-6

uint32_t heightfield_cell(double at_m, double half_m, uint32_t points) {
    assert(points >= 2);
    double cell = (at_m + half_m) / (2 * half_m) * (points - 1);
    return (uint32_t)smaller(larger(cell, 0), points - 2);
}

static struct vec grid_point(const struct heightfield *field, uint32_t row, uint32_t column) {
    return (struct vec){field->size[0] * (2.0 * column / (field->columns - 1) - 1),
                        field->size[1] * (2.0 * row / (field->rows - 1) - 1),
                        field->size[2] * field->heights[(size_t)row * field->columns + column]};
}

struct triangle heightfield_triangle(const struct heightfield *field, uint32_t row, uint32_t column,
                                     int half) {
    struct vec near = grid_point(field, row, column);
    struct vec far = grid_point(field, row + 1, column + 1);
    if (half == 0) {
        return (struct triangle){{near, grid_point(field, row, column + 1), far}};
    }
    return (struct triangle){{near, far, grid_point(field, row + 1, column)}};
}

/* A solid in the terrain's frame, the cells that it may reach, and the least distance so far. */
struct search {
    const struct heightfield *field;
    struct convex solid;
    uint32_t rows[2];
    uint32_t columns[2];
    double distance_m;
};

/* The solid's lowest point against a triangle's plane, and its height above that. */
static double height_over_plane_m(const struct search *search, const struct triangle *triangle,
                                  struct vec *lowest) {
    struct vec normal = vec_unit(triangle_normal(triangle));
    *lowest = convex_support(&search->solid, vec_scale(normal, -1));
    return vec_dot(normal, vec_sub(*lowest, triangle->corners[0]));
}

/* The usual case, and a cheap one: the nearest point lies along the normal of a triangle's face. */
static void try_face(struct search *search, const struct triangle *triangle) {
    struct vec lowest;
    double height_m = height_over_plane_m(search, triangle, &lowest);
    if (height_m < search->distance_m &&
        triangle_meets_line(triangle, lowest, triangle_normal(triangle))) {
        search->distance_m = height_m;
    }
}

/* For ridges and peaks: measures to the prism of ground under a triangle, if that can be nearer. */
static void try_column(struct search *search, const struct triangle *triangle) {
    struct vec lowest;
    if (height_over_plane_m(search, triangle, &lowest) > search->distance_m - TOLERANCE_M) {
        return;
    }
    struct vec corners[6];
    for (int i = 0; i < 3; i++) {
        corners[i] = corners[i + 3] = triangle->corners[i];
        corners[i + 3].z = -search->field->size[3];
    }
    struct convex column = convex_of_points(corners, 6);
    struct separation separation = convex_signed_distance(&search->solid, &column, TOLERANCE_M);
    search->distance_m = smaller(separation.distance_m, search->distance_m);
}

static void visit_triangles(struct search *search,
                            void (*visit)(struct search *, const struct triangle *)) {
    for (uint32_t row = search->rows[0]; row <= search->rows[1]; row++) {
        for (uint32_t column = search->columns[0]; column <= search->columns[1]; column++) {
            for (int half = 0; half < 2; half++) {
                struct triangle triangle = heightfield_triangle(search->field, row, column, half);
                visit(search, &triangle);
            }
        }
    }
}

double heightfield_distance_m(const struct shape *terrain, const struct pose *terrain_pose,
                              const struct shape *shape, const struct pose *pose, double reach_m) {
    assert(terrain->kind == SHAPE_HEIGHTFIELD);
    const struct heightfield *field = terrain->heightfield;
    if (field->rows < 2 || field->columns < 2) {
        return reach_m;
    }
    struct pose local = pose_in_frame(terrain_pose, pose);
    double low[3] = {INFINITY, INFINITY, INFINITY};
    double high[3] = {-INFINITY, -INFINITY, -INFINITY};
    shape_extend_box(shape, &local, low, high);
    if (!(high[2] >= -field->size[3] - reach_m)) {
        return reach_m;
    }
    struct search search = {
        .field = field,
        .solid = convex_of_shape(shape, &local, 0),
        .rows = {heightfield_cell(low[1] - reach_m, field->size[1], field->rows),
                 heightfield_cell(high[1] + reach_m, field->size[1], field->rows)},
        .columns = {heightfield_cell(low[0] - reach_m, field->size[0], field->columns),
                    heightfield_cell(high[0] + reach_m, field->size[0], field->columns)},
        .distance_m = reach_m,
    };
    visit_triangles(&search, try_face);
    visit_triangles(&search, try_column);
    return search.distance_m;
}
