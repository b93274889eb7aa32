#include "geometry/convex/convex.h"

#include "geometry/mesh_internal.h"

#include <assert.h>

static double shrink_factor(double half_m, double shrink_m) {
    return half_m > shrink_m ? 1 - shrink_m / half_m : 0;
}

struct convex convex_of_points(const struct vec *points, uint32_t count) {
    assert(count > 0);
    return (struct convex){.kind = SHAPE_MESH,
                           .size = vec_all(1),
                           .points = points,
                           .point_count = count,
                           .pose = POSE_IDENTITY};
}

struct convex convex_of_shape(const struct shape *shape, const struct pose *pose, double shrink_m) {
    struct convex convex = {.kind = shape->kind, .pose = *pose};
    const struct mesh *mesh = shape->mesh;
    if (mesh != NULL) {
        convex.kind = SHAPE_MESH;
        convex.points = mesh->hull;
        convex.point_count = mesh->hull_count;
        convex.centre = mesh->middle;
        convex.size = (struct vec){shrink_factor(mesh->half_m.x, shrink_m),
                                   shrink_factor(mesh->half_m.y, shrink_m),
                                   shrink_factor(mesh->half_m.z, shrink_m)};
    } else if (shape->kind == SHAPE_SPHERE || shape->kind == SHAPE_CAPSULE) {
        convex.kind = SHAPE_BOX;
        convex.size.z = shape->size[2] - shape->size[0];
        convex.radius_m = larger(shape->size[0] - shrink_m, 0);
    } else {
        convex.size = vec_max(vec_sub(vec_of(shape->size), vec_all(shrink_m)), vec_all(0));
    }
    return convex;
}

struct convex convex_middle(const struct shape *shape, const struct pose *pose) {
    struct convex point = {.kind = SHAPE_BOX, .pose = *pose};
    if (shape->mesh != NULL) {
        point.centre = shape->mesh->middle;
    }
    return point;
}

static struct vec furthest_point(const struct convex *convex, struct vec direction) {
    uint32_t best = 0;
    double best_reach = -INFINITY;
    for (uint32_t i = 0; i < convex->point_count; i++) {
        double reach = vec_dot(convex->points[i], direction);
        if (reach > best_reach) {
            best_reach = reach;
            best = i;
        }
    }
    return vec_sub(convex->points[best], convex->centre);
}

/* Every skeleton is a unit one stretched by `size`, so this takes a stretched direction. */
static struct vec unit_support(const struct convex *convex, struct vec direction) {
    switch (convex->kind) {
    case SHAPE_MESH:
        return furthest_point(convex, direction);
    case SHAPE_ELLIPSOID:
        return vec_unit(direction);
    case SHAPE_CYLINDER: {
        struct vec rim = vec_unit((struct vec){direction.x, direction.y, 0});
        return (struct vec){rim.x, rim.y, copysign(1, direction.z)};
    }
    default:
        return (struct vec){copysign(1, direction.x), copysign(1, direction.y),
                            copysign(1, direction.z)};
    }
}

struct vec convex_skeleton_support(const struct convex *convex, struct vec direction) {
    struct vec stretched = vec_times(mat_to_local(convex->pose.mat, direction), convex->size);
    struct vec point = vec_times(unit_support(convex, stretched), convex->size);
    return pose_to_world(&convex->pose, vec_add(point, convex->centre));
}

struct vec convex_support(const struct convex *convex, struct vec direction) {
    return vec_add_scaled(convex_skeleton_support(convex, direction), direction, convex->radius_m);
}

double convex_distance_along_m(const struct convex *a, const struct convex *b, struct vec normal) {
    struct vec nearest = convex_support(a, vec_scale(normal, -1));
    return vec_dot(normal, vec_sub(nearest, convex_support(b, normal)));
}

struct separation convex_signed_distance(const struct convex *a, const struct convex *b,
                                         double tolerance_m) {
    struct separation separation = {0};
    if (convex_distance(a, b, tolerance_m, &separation)) {
        return separation;
    }
    double least_depth_m = 0;
    return convex_penetration(a, b, tolerance_m, &least_depth_m);
}
