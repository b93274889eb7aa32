#include "geometry/shape.h"

#include "geometry/convex/convex.h"
#include "geometry/mesh_internal.h"

#include <assert.h>

static struct shape solid(enum shape_kind kind, struct vec half_m, double outer_m) {
    double inner_m = smaller(half_m.x, smaller(half_m.y, half_m.z));
    return (struct shape){.kind = kind,
                          .inner_m = inner_m,
                          .swing_m = sqrt(larger(0, outer_m * outer_m - inner_m * inner_m)),
                          .outer_m = outer_m,
                          .size = {half_m.x, half_m.y, half_m.z}};
}

struct shape shape_primitive(enum shape_kind kind, const double size[3]) {
    double radius_m = size[0];
    switch (kind) {
    case SHAPE_SPHERE:
        return solid(kind, vec_all(radius_m), radius_m);
    case SHAPE_CAPSULE: {
        double outer_m = radius_m + size[1];
        struct shape capsule = solid(kind, (struct vec){radius_m, radius_m, outer_m}, outer_m);
        capsule.swing_m = size[1];
        return capsule;
    }
    case SHAPE_ELLIPSOID:
        return solid(kind, vec_of(size), larger(size[0], larger(size[1], size[2])));
    case SHAPE_CYLINDER:
        return solid(kind, (struct vec){radius_m, radius_m, size[1]}, hypot(radius_m, size[1]));
    case SHAPE_BOX:
        return solid(kind, vec_of(size), vec_length(vec_of(size)));
    default:
        return (struct shape){.kind = SHAPE_PLANE, .inner_m = INFINITY, .outer_m = INFINITY};
    }
}

struct shape shape_mesh(enum shape_kind kind, const struct mesh *mesh) {
    assert(kind == SHAPE_MESH || kind == SHAPE_SDF);
    struct shape shape = solid(kind, mesh->reach_m, mesh->outer_m);
    shape.mesh = mesh;
    shape.swing_m = mesh->outer_m;
    shape.inner_m = mesh->smallest_width_m / 2;
    if (kind == SHAPE_SDF) {
        shape.inner_m = smaller(shape.inner_m, mesh->mean_thickness_m / 2);
    }
    return shape;
}

struct shape shape_heightfield(const struct heightfield *heightfield) {
    const double *size = heightfield->size;
    struct vec half_m = {size[0], size[1], larger(size[2], size[3])};
    struct shape shape = solid(SHAPE_HEIGHTFIELD, half_m, vec_length(half_m));
    shape.heightfield = heightfield;
    shape.inner_m = size[3] / 2;
    return shape;
}

static double hull_width_m(const struct mesh *mesh, struct vec direction) {
    double low = INFINITY;
    double high = -INFINITY;
    for (uint32_t i = 0; i < mesh->hull_count; i++) {
        double reach = vec_dot(mesh->hull[i], direction);
        low = smaller(low, reach);
        high = larger(high, reach);
    }
    return high - low;
}

double shape_width_m(const struct shape *shape, const double mat[9], const double direction[3]) {
    struct vec along = mat_to_local(mat, vec_of(direction));
    struct vec size = vec_of(shape->size);
    switch (shape->kind) {
    case SHAPE_SPHERE:
        return 2 * size.x;
    case SHAPE_CAPSULE:
        return 2 * (size.x + (size.z - size.x) * fabs(along.z));
    case SHAPE_ELLIPSOID:
        return 2 * vec_length(vec_times(size, along));
    case SHAPE_CYLINDER:
        return 2 * (size.x * sqrt(along.x * along.x + along.y * along.y) + size.z * fabs(along.z));
    case SHAPE_BOX:
        return 2 * vec_dot(size, vec_abs(along));
    case SHAPE_MESH:
    case SHAPE_SDF:
        return hull_width_m(shape->mesh, along);
    default:
        return INFINITY;
    }
}

double shape_smallest_width_m(const struct shape *shape) {
    if (shape->mesh != NULL) {
        return shape->mesh->smallest_width_m;
    }
    return shape->kind == SHAPE_HEIGHTFIELD ? INFINITY : 2 * shape->inner_m;
}

double shape_width_bound_m(const struct shape *shape) {
    return shape->mesh != NULL ? shape->mesh->width_bound_m : shape_smallest_width_m(shape);
}

void shape_extend_box(const struct shape *shape, const struct pose *pose, double low[3],
                      double high[3]) {
    if (shape->kind == SHAPE_PLANE) {
        return;
    }
    struct convex convex = convex_of_shape(shape, pose, 0);
    if (shape->kind == SHAPE_HEIGHTFIELD) {
        const double *size = shape->heightfield->size;
        convex.size.z = (size[2] + size[3]) / 2;
        convex.centre.z = (size[2] - size[3]) / 2;
    }
    for (int axis = 0; axis < 3; axis++) {
        struct vec up = vec_axis(axis);
        low[axis] = smaller(low[axis], vec_at(convex_support(&convex, vec_scale(up, -1)), axis));
        high[axis] = larger(high[axis], vec_at(convex_support(&convex, up), axis));
    }
}
