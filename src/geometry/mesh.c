#include "geometry/convex/convex.h"
#include "geometry/mesh_internal.h"

#include <stdlib.h>

/* False if there is no such vertex, or it is not finite. */
static bool read_vertex(const struct mesh_source *source, int64_t index, struct vec *out) {
    if (index < 0 || index >= source->vertex_count) {
        return false;
    }
    *out = vec_of_floats(&source->vertices[3 * index]);
    return isfinite(vec_dot(*out, *out));
}

static bool copy_hull(struct mesh *mesh, const struct mesh_source *source) {
    bool listed = source->hull_vertices != NULL && source->hull_vertex_count > 0;
    uint32_t count = listed ? source->hull_vertex_count : source->vertex_count;
    mesh->hull = calloc((size_t)count + 1, sizeof *mesh->hull);
    if (mesh->hull == NULL) {
        return false;
    }
    for (uint32_t i = 0; i < count; i++) {
        struct vec vertex;
        if (read_vertex(source, listed ? source->hull_vertices[i] : (int64_t)i, &vertex)) {
            mesh->hull[mesh->hull_count++] = vertex;
        }
    }
    mesh->hull_count = larger(mesh->hull_count, 1U); /* with no usable vertex it is a point */
    return true;
}

/* Averages the furthest points along 8 diagonals, so dense vertices at one end do not pull it. */
static struct vec find_middle(const struct convex *hull) {
    static const double signs[] = {-1, 1};
    struct vec sum = {0};
    for (int i = 0; i < 8; i++) {
        struct vec corner = {signs[i % 2], signs[i / 2 % 2], signs[i / 4]};
        sum = vec_add(sum, convex_skeleton_support(hull, corner));
    }
    return vec_scale(sum, 1.0 / 8);
}

static void measure_hull(struct mesh *mesh) {
    struct box box = BOX_EMPTY;
    for (uint32_t i = 0; i < mesh->hull_count; i++) {
        box = box_join(box, (struct box){mesh->hull[i], mesh->hull[i]});
        mesh->outer_m = larger(mesh->outer_m, vec_length(mesh->hull[i]));
    }
    mesh->half_m = vec_scale(vec_sub(box.high, box.low), 0.5);
    mesh->reach_m = vec_max(vec_abs(box.low), vec_abs(box.high));
    struct convex hull = convex_of_points(mesh->hull, mesh->hull_count);
    mesh->middle = find_middle(&hull);
    /* A solid's smallest width is how far it must move to clear a copy of itself. */
    double least_m = 0;
    struct separation out = convex_penetration(&hull, &hull, 1e-9 * mesh->outer_m, &least_m);
    double along_axes_m = 2 * smaller(mesh->half_m.x, smaller(mesh->half_m.y, mesh->half_m.z));
    mesh->smallest_width_m = smaller(fabs(out.distance_m), along_axes_m);
    /* The factor allows for a rotation matrix that is orthogonal only to a float's precision. */
    mesh->width_bound_m = larger(0, smaller(least_m, mesh->smallest_width_m) * (1 - 1e-6));
}

static bool read_face(const struct mesh_source *source, const int32_t face[3],
                      struct vec corners[3]) {
    for (int i = 0; i < 3; i++) {
        if (!read_vertex(source, face[i], &corners[i])) {
            return false;
        }
    }
    return true;
}

static bool copy_faces(struct mesh *mesh, const struct mesh_source *source) {
    if (source->faces == NULL || source->face_count == 0) {
        return true;
    }
    mesh->triangles = calloc(source->face_count, sizeof *mesh->triangles);
    if (mesh->triangles == NULL) {
        return false;
    }
    double six_volumes = 0;
    double two_areas = 0;
    for (uint32_t i = 0; i < source->face_count; i++) {
        const int32_t *face = &source->faces[3 * (size_t)i];
        struct vec *corners = mesh->triangles[i].corners;
        if (!read_face(source, face, corners)) {
            continue;
        }
        struct box_tree_item item = {
            box_join(box_between(corners[0], corners[1]), box_between(corners[0], corners[2])), i};
        buf_put(&mesh->tree.items, &item, sizeof item);
        struct vec normal = triangle_normal(&mesh->triangles[i]);
        six_volumes += vec_dot(normal, corners[0]);
        two_areas += vec_length(normal);
    }
    if (six_volumes != 0) {
        /* A sheet's volume is its thickness times half its area. */
        mesh->mean_thickness_m = 2 * (fabs(six_volumes) / 6) / (two_areas / 2);
    }
    return box_tree_build(&mesh->tree, SIZE_MAX);
}

struct mesh *mesh_new(const struct mesh_source *source) {
    struct mesh *mesh = calloc(1, sizeof *mesh);
    if (mesh == NULL) {
        return NULL;
    }
    mesh->mean_thickness_m = INFINITY;
    if (!copy_hull(mesh, source) || !copy_faces(mesh, source)) {
        mesh_free(mesh);
        return NULL;
    }
    measure_hull(mesh);
    return mesh;
}

void mesh_free(struct mesh *mesh) {
    if (mesh != NULL) {
        box_tree_free(&mesh->tree);
        free(mesh->triangles);
        free(mesh->hull);
        free(mesh);
    }
}
