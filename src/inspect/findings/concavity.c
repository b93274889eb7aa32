#include "inspect/findings/concavity.h"

/* The hull bridges a hollow with large faces, so only so many of the largest are tried. */
#define FACES_TRIED 16

struct surface {
    const float *vertices;
    const int *faces;
    int count;
};

struct triangle {
    struct vec corner[3];
    struct vec normal; /* as long as twice its area */
};

static struct surface mesh_surface(const struct model_arrays *model, int mesh) {
    return (struct surface){array_row(&model->mesh_vert, 0, int_at(&model->mesh_vertadr, mesh)),
                            array_row(&model->mesh_face, 0, int_at(&model->mesh_faceadr, mesh)),
                            int_at(&model->mesh_facenum, mesh)};
}

static struct surface hull_surface(const struct model_arrays *model, int mesh) {
    /* The counts of vertices and faces, three tables of edges and vertices, then the faces. */
    const int *graph = array_row(&model->mesh_graph, 0, int_at(&model->mesh_graphadr, mesh));
    return (struct surface){mesh_surface(model, mesh).vertices,
                            graph + 2 + 3 * graph[0] + 3 * graph[1], graph[1]};
}

static struct triangle triangle_at(const struct surface *surface, int face) {
    struct triangle triangle;
    struct vec *corner = triangle.corner;
    for (int i = 0; i < 3; i++) {
        corner[i] = vec_of_floats(surface->vertices + 3 * surface->faces[3 * face + i]);
    }
    triangle.normal = vec_cross(vec_sub(corner[1], corner[0]), vec_sub(corner[2], corner[0]));
    return triangle;
}

/* NaN unless the faces close it, all turned the same way, so that their normals cancel. */
static double volume_m3(const struct surface *surface) {
    double sum = 0;
    double area = 0;
    struct vec opening = {0};
    for (int face = 0; face < surface->count; face++) {
        struct triangle triangle = triangle_at(surface, face);
        sum += vec_dot(triangle.corner[0], triangle.normal);
        area += vec_length(triangle.normal);
        opening = vec_add(opening, triangle.normal);
    }
    if (vec_length(opening) >= 1e-3 * area || sum == 0) {
        return NAN;
    }
    return fabs(sum) / 6;
}

static double triangle_distance_m(const struct triangle *triangle, struct vec point) {
    double area = vec_length(triangle->normal);
    bool over_face = area > 0;
    double nearest_m = INFINITY;
    for (int i = 0; i < 3; i++) {
        struct vec side = vec_sub(triangle->corner[(i + 1) % 3], triangle->corner[i]);
        struct vec offset = vec_sub(point, triangle->corner[i]);
        over_face &= vec_dot(vec_cross(side, offset), triangle->normal) >= 0;
        double along = vec_dot(offset, side) / larger(vec_dot(side, side), 1e-300);
        struct vec foot = vec_scale(side, larger(0, smaller(1, along)));
        nearest_m = smaller(vec_length(vec_sub(offset, foot)), nearest_m);
    }
    if (!over_face) {
        return nearest_m;
    }
    return fabs(vec_dot(vec_sub(point, triangle->corner[2]), triangle->normal)) / area;
}

/* A cheap bound, which spares most triangles of a large mesh the full test. */
static bool lies_beyond(const struct surface *surface, int face, const double point[3],
                        double reach_m) {
    for (int axis = 0; axis < 3; axis++) {
        int above = 0;
        int below = 0;
        for (int i = 0; i < 3; i++) {
            double offset =
                surface->vertices[3 * surface->faces[3 * face + i] + axis] - point[axis];
            above += offset > reach_m;
            below += offset < -reach_m;
        }
        if (above == 3 || below == 3) {
            return true;
        }
    }
    return false;
}

double concavity_distance_m(const struct model_arrays *model, int mesh, struct vec point) {
    struct surface surface = mesh_surface(model, mesh);
    const double coordinates[3] = {point.x, point.y, point.z};
    double nearest_m = INFINITY;
    for (int face = 0; face < surface.count; face++) {
        if (!lies_beyond(&surface, face, coordinates, nearest_m)) {
            struct triangle triangle = triangle_at(&surface, face);
            nearest_m = smaller(triangle_distance_m(&triangle, point), nearest_m);
        }
    }
    return nearest_m;
}

/* How far a face of the hull lies from the mesh, at its centre or the middle of a side. */
static double face_standoff_m(const struct model_arrays *model, int mesh,
                              const struct triangle *triangle) {
    static const double weights[][3] = {
        {0, 0.5, 0.5}, {0.5, 0, 0.5}, {0.5, 0.5, 0}, {1.0 / 3, 1.0 / 3, 1.0 / 3}};
    double furthest_m = 0;
    for (int place = 0; place < 4; place++) {
        struct vec point = {0};
        for (int i = 0; i < 3; i++) {
            point = vec_add_scaled(point, triangle->corner[i], weights[place][i]);
        }
        furthest_m = larger(furthest_m, concavity_distance_m(model, mesh, point));
    }
    return furthest_m;
}

static double standoff_m(const struct model_arrays *model, int mesh, const struct surface *hull) {
    struct triangle largest[FACES_TRIED];
    int count = 0;
    for (int face = 0; face < hull->count; face++) {
        struct triangle triangle = triangle_at(hull, face);
        int smallest = 0;
        for (int i = 1; i < count; i++) {
            if (vec_length(largest[i].normal) < vec_length(largest[smallest].normal)) {
                smallest = i;
            }
        }
        if (count < FACES_TRIED) {
            largest[count++] = triangle;
        } else if (vec_length(triangle.normal) > vec_length(largest[smallest].normal)) {
            largest[smallest] = triangle;
        }
    }
    double furthest_m = 0;
    for (int i = 0; i < count; i++) {
        furthest_m = larger(furthest_m, face_standoff_m(model, mesh, &largest[i]));
    }
    return furthest_m;
}

struct concavity concavity_of(const struct model_arrays *model, int mesh) {
    if (int_at(&model->mesh_graphadr, mesh) < 0) {
        return (struct concavity){.volume_ratio = 1};
    }
    struct surface surface = mesh_surface(model, mesh);
    struct surface hull = hull_surface(model, mesh);
    return (struct concavity){volume_m3(&hull) / volume_m3(&surface),
                              standoff_m(model, mesh, &hull)};
}
