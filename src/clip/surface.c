#include "clip/surface.h"

#include <math.h>

/* Sides round the z axis. With the first, a 10 mm peg is drawn to 3 micrometres. */
#define FINE_SIDES 128
#define COARSE_SIDES 32

static void put_vector(struct buf *out, double x, double y, double z) {
    float vector[] = {(float)x, (float)y, (float)z};
    buf_put(out, vector, sizeof vector);
}

static uint32_t vertex_count(const struct surface *surface) {
    return (uint32_t)(surface->positions.size / (3 * sizeof(float)));
}

static void put_triangle(struct surface *out, uint32_t a, uint32_t b, uint32_t c) {
    uint32_t corners[] = {a, b, c};
    buf_put(&out->corners, corners, sizeof corners);
}

/* It is split from `a` to `c`. */
static void put_quad(struct surface *out, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    put_triangle(out, a, b, c);
    put_triangle(out, a, c, d);
}

/* A circle round the z axis, whose normals are `tilt_rad` above the level. */
struct circle {
    double radius_m;
    double z_m;
    double tilt_rad;
};

static void put_circle(struct surface *out, uint32_t sides, struct circle circle) {
    for (uint32_t i = 0; i < sides; i++) {
        double x = cos(2 * M_PI * i / sides);
        double y = sin(2 * M_PI * i / sides);
        double level = cos(circle.tilt_rad);
        put_vector(&out->positions, circle.radius_m * x, circle.radius_m * y, circle.z_m);
        put_vector(&out->normals, level * x, level * y, sin(circle.tilt_rad));
    }
}

/* Adds a circle, and the band between it and the one before. */
static void put_band(struct surface *out, uint32_t sides, struct circle circle) {
    uint32_t upper = vertex_count(out);
    uint32_t lower = upper - sides;
    put_circle(out, sides, circle);
    for (uint32_t i = 0; i < sides; i++) {
        uint32_t next = (i + 1) % sides;
        put_quad(out, lower + i, lower + next, upper + next, upper + i);
    }
}

void surface_capsule(struct surface *out, double radius_m, double half_length_m, bool fine) {
    uint32_t sides = fine ? FINE_SIDES : COARSE_SIDES;
    int quarter = (int)sides / 4;
    put_circle(out, sides, (struct circle){0, -half_length_m - radius_m, -M_PI_2});
    for (int i = 1 - quarter; i <= quarter; i++) {
        double tilt_rad = M_PI_2 * i / quarter;
        double centre_m = i > 0 ? half_length_m : -half_length_m;
        put_band(out, sides,
                 (struct circle){radius_m * cos(tilt_rad), centre_m + radius_m * sin(tilt_rad),
                                 tilt_rad});
        if (i == 0 && half_length_m > 0) {
            put_band(out, sides, (struct circle){radius_m, half_length_m, 0});
        }
    }
}

void surface_cylinder(struct surface *out, bool fine) {
    static const struct circle bands[][2] = {
        {{0, -1, -M_PI_2}, {1, -1, -M_PI_2}},
        {{1, -1, 0}, {1, 1, 0}},
        {{1, 1, M_PI_2}, {0, 1, M_PI_2}},
    };
    uint32_t sides = fine ? FINE_SIDES : COARSE_SIDES;
    for (size_t i = 0; i < COUNT_OF(bands); i++) {
        put_circle(out, sides, bands[i][0]);
        put_band(out, sides, bands[i][1]);
    }
}

void surface_box(struct surface *out) {
    /* A corner's bits say on which side of x, y and z it lies. */
    static const uint32_t faces[][4] = {{0, 2, 3, 1}, {4, 5, 7, 6}, {0, 1, 5, 4},
                                        {2, 6, 7, 3}, {0, 4, 6, 2}, {1, 3, 7, 5}};
    static const double signs[] = {-1, 1};
    for (int i = 0; i < 8; i++) {
        put_vector(&out->positions, signs[i % 2], signs[i / 2 % 2], signs[i / 4]);
    }
    for (size_t i = 0; i < COUNT_OF(faces); i++) {
        put_quad(out, faces[i][0], faces[i][1], faces[i][2], faces[i][3]);
    }
}

void surface_square(struct surface *out, double x_m, double y_m, double half_side_m) {
    put_vector(&out->positions, x_m - half_side_m, y_m - half_side_m, 0);
    put_vector(&out->positions, x_m + half_side_m, y_m - half_side_m, 0);
    put_vector(&out->positions, x_m + half_side_m, y_m + half_side_m, 0);
    put_vector(&out->positions, x_m - half_side_m, y_m + half_side_m, 0);
    put_quad(out, 0, 1, 2, 3);
}

static void put_grid_point(struct surface *out, const struct clip_mesh *grid,
                           const double size_m[4], uint32_t point, double z_m) {
    uint32_t row = point / grid->columns;
    double x = 2.0 * (point % grid->columns) / (grid->columns - 1) - 1;
    double y = 2.0 * row / (grid->rows - 1) - 1;
    put_vector(&out->positions, x * size_m[0], y * size_m[1], z_m);
}

/* A wall under each edge of the grid, going round it anticlockwise, and then the bottom. */
static void put_base(struct surface *out, const struct clip_mesh *grid, const double size_m[4]) {
    const struct {
        int64_t stride;
        uint32_t cells;
    } edges[] = {{1, grid->columns - 1},
                 {grid->columns, grid->rows - 1},
                 {-1, grid->columns - 1},
                 {-(int64_t)grid->columns, grid->rows - 1}};
    uint32_t bottom[COUNT_OF(edges)];
    uint32_t point = 0;
    uint32_t under = grid->rows * grid->columns;
    put_grid_point(out, grid, size_m, point, -size_m[3]);
    for (size_t edge = 0; edge < COUNT_OF(edges); edge++) {
        bottom[edge] = under;
        for (uint32_t i = 0; i < edges[edge].cells; i++, under++) {
            uint32_t next = (uint32_t)(point + edges[edge].stride);
            put_grid_point(out, grid, size_m, next, -size_m[3]);
            put_quad(out, under, under + 1, next, point);
            point = next;
        }
    }
    put_quad(out, bottom[3], bottom[2], bottom[1], bottom[0]);
}

void surface_heightfield(struct surface *out, const struct clip_mesh *heights,
                         const double size_m[4]) {
    uint32_t columns = heights->columns;
    for (uint32_t point = 0; point < heights->rows * columns; point++) {
        put_grid_point(out, heights, size_m, point, heights->numbers[point] * size_m[2]);
        if (point >= columns && point % columns > 0) {
            put_quad(out, point - columns - 1, point - columns, point, point - 1);
        }
    }
    put_base(out, heights, size_m);
}

void surface_free(struct surface *surface) {
    buf_free(&surface->positions);
    buf_free(&surface->normals);
    buf_free(&surface->corners);
}
