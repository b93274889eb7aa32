#include "inspect/concavity.h"

#include <math.h>
#include <stdbool.h>

/* The hull bridges a hollow with large faces, so only so many of the largest are tried. */
#define FACES_TRIED 16

struct surface {
    const float *vertices;
    const int *faces;
    int count;
};

struct triangle {
    double corner[3][3];
    double normal[3]; /* as long as twice its area */
};

static struct surface mesh_surface(const mjModel *model, int mesh) {
    return (struct surface){model->mesh_vert + 3 * model->mesh_vertadr[mesh],
                            model->mesh_face + 3 * model->mesh_faceadr[mesh],
                            model->mesh_facenum[mesh]};
}

static struct surface hull_surface(const mjModel *model, int mesh) {
    /* The counts of vertices and faces, three tables of edges and vertices, then the faces. */
    const int *graph = model->mesh_graph + model->mesh_graphadr[mesh];
    return (struct surface){mesh_surface(model, mesh).vertices,
                            graph + 2 + 3 * graph[0] + 3 * graph[1], graph[1]};
}

static struct triangle triangle_at(const struct surface *surface, int face) {
    struct triangle triangle;
    for (int i = 0; i < 3; i++) {
        mju_f2n(triangle.corner[i], surface->vertices + 3 * surface->faces[3 * face + i], 3);
    }
    double sides[2][3];
    mju_sub3(sides[0], triangle.corner[1], triangle.corner[0]);
    mju_sub3(sides[1], triangle.corner[2], triangle.corner[0]);
    mju_cross(triangle.normal, sides[0], sides[1]);
    return triangle;
}

/* NaN unless the faces close it, all turned the same way. */
static double volume_m3(const struct surface *surface) {
    double sum = 0;
    double area = 0;
    double opening[3] = {0};
    for (int face = 0; face < surface->count; face++) {
        struct triangle triangle = triangle_at(surface, face);
        sum += mju_dot3(triangle.corner[0], triangle.normal);
        area += mju_norm3(triangle.normal);
        mju_addTo3(opening, triangle.normal);
    }
    return mju_norm3(opening) < 1e-3 * area && sum != 0 ? fabs(sum) / 6 : NAN;
}

static double triangle_distance_m(const struct triangle *triangle, const double point[3]) {
    double area = mju_norm3(triangle->normal);
    bool over_face = area > 0;
    double nearest_m = INFINITY;
    double offset[3];
    for (int i = 0; i < 3; i++) {
        double side[3];
        double turn[3];
        mju_sub3(side, triangle->corner[(i + 1) % 3], triangle->corner[i]);
        mju_sub3(offset, point, triangle->corner[i]);
        mju_cross(turn, side, offset);
        over_face &= mju_dot3(turn, triangle->normal) >= 0;
        double along = mju_dot3(offset, side) / fmax(mju_dot3(side, side), 1e-300);
        mju_scl3(side, side, fmax(0, fmin(1, along)));
        nearest_m = fmin(nearest_m, mju_dist3(offset, side));
    }
    return over_face ? fabs(mju_dot3(offset, triangle->normal)) / area : nearest_m;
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

double concavity_distance_m(const mjModel *model, int mesh, const double point[3]) {
    struct surface surface = mesh_surface(model, mesh);
    double nearest_m = INFINITY;
    for (int face = 0; face < surface.count; face++) {
        if (!lies_beyond(&surface, face, point, nearest_m)) {
            struct triangle triangle = triangle_at(&surface, face);
            nearest_m = fmin(nearest_m, triangle_distance_m(&triangle, point));
        }
    }
    return nearest_m;
}

/* At the middle of each side, and at the centre. */
static double face_standoff_m(const mjModel *model, int mesh, const struct triangle *triangle) {
    double furthest_m = 0;
    for (int left_out = 0; left_out < 4; left_out++) {
        double point[3] = {0};
        for (int i = 0; i < 3; i++) {
            mju_addToScl3(point, triangle->corner[i],
                          left_out == 3 ? 1.0 / 3 : (i == left_out ? 0 : 0.5));
        }
        furthest_m = fmax(furthest_m, concavity_distance_m(model, mesh, point));
    }
    return furthest_m;
}

static double standoff_m(const mjModel *model, int mesh, const struct surface *hull) {
    struct triangle largest[FACES_TRIED];
    int count = 0;
    for (int face = 0; face < hull->count; face++) {
        struct triangle triangle = triangle_at(hull, face);
        int smallest = 0;
        for (int i = 1; i < count; i++) {
            if (mju_norm3(largest[i].normal) < mju_norm3(largest[smallest].normal)) {
                smallest = i;
            }
        }
        if (count < FACES_TRIED) {
            largest[count++] = triangle;
        } else if (mju_norm3(triangle.normal) > mju_norm3(largest[smallest].normal)) {
            largest[smallest] = triangle;
        }
    }
    double furthest_m = 0;
    for (int i = 0; i < count; i++) {
        furthest_m = fmax(furthest_m, face_standoff_m(model, mesh, &largest[i]));
    }
    return furthest_m;
}

struct concavity concavity_of(const mjModel *model, int mesh) {
    if (model->mesh_graphadr[mesh] < 0) {
        return (struct concavity){.volume_ratio = 1};
    }
    struct surface surface = mesh_surface(model, mesh);
    struct surface hull = hull_surface(model, mesh);
    return (struct concavity){volume_m3(&hull) / volume_m3(&surface),
                              standoff_m(model, mesh, &hull)};
}
