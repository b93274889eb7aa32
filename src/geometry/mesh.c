#include "geometry/convex.h"
#include "geometry/mesh_parts.h"

#include <stdlib.h>

bool triangle_meets_line(const struct triangle *triangle, struct vec point, struct vec direction) {
    double whole = vec_dot(triangle_normal(triangle), direction);
    for (int i = 0; i < 3; i++) {
        struct vec from = vec_sub(triangle->corners[i], point);
        struct vec to = vec_sub(triangle->corners[(i + 1) % 3], point);
        /* The slack keeps a line from slipping between two neighbours. */
        if (whole == 0 || vec_dot(vec_cross(from, to), direction) / whole < -1e-9) {
            return false;
        }
    }
    return true;
}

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
    if (mesh->hull_count == 0) {
        mesh->hull_count = 1;
    }
    return true;
}

/* The mean of the furthest points all round, which finer detail at one end does not pull aside. */
static struct vec find_middle(const struct convex *hull) {
    struct vec sum = {0};
    for (int i = 0; i < 8; i++) {
        struct vec corner = {i & 1 ? 1 : -1, i & 2 ? 1 : -1, i & 4 ? 1 : -1};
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
    struct gap out = convex_find_way_out(&hull, &hull, 1e-9 * mesh->outer_m, &least_m);
    double along_axes_m = 2 * smaller(mesh->half_m.x, smaller(mesh->half_m.y, mesh->half_m.z));
    mesh->smallest_width_m = smaller(fabs(out.distance_m), along_axes_m);
    /* The factor covers an engine's rotation matrix being square only to a float's precision. */
    mesh->width_bound_m = larger(0, smaller(least_m, mesh->smallest_width_m) * (1 - 1e-6));
}

static bool copy_faces(struct mesh *mesh, const struct mesh_source *source) {
    mesh->triangles = calloc(source->face_count, sizeof *mesh->triangles);
    if (mesh->triangles == NULL) {
        return false;
    }
    double six_volumes = 0;
    double two_areas = 0;
    for (uint32_t i = 0; i < source->face_count; i++) {
        const int32_t *face = &source->faces[3 * (size_t)i];
        struct vec *corners = mesh->triangles[i].corners;
        if (!read_vertex(source, face[0], &corners[0]) ||
            !read_vertex(source, face[1], &corners[1]) ||
            !read_vertex(source, face[2], &corners[2])) {
            continue;
        }
        struct tree_item item = {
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
    return tree_build(&mesh->tree, SIZE_MAX);
}

struct mesh *mesh_new(const struct mesh_source *source) {
    struct mesh *mesh = calloc(1, sizeof *mesh);
    if (mesh == NULL) {
        return NULL;
    }
    mesh->mean_thickness_m = INFINITY;
    bool has_faces = source->faces != NULL && source->face_count > 0;
    if (!copy_hull(mesh, source) || (has_faces && !copy_faces(mesh, source))) {
        mesh_free(mesh);
        return NULL;
    }
    measure_hull(mesh);
    return mesh;
}

void mesh_free(struct mesh *mesh) {
    if (mesh != NULL) {
        tree_free(&mesh->tree);
        free(mesh->triangles);
        free(mesh->hull);
        free(mesh);
    }
}
