/*
 * The shortest way out of an overlap, by expanding a polytope inside the difference b - a. Its
 * nearest face bounds the depth from below, and each direction tried bounds it from above.
 */
#include "geometry/convex/convex.h"

#include <assert.h>

/* Enough to bound a ball, the worst case, within 3%. Flat faces need about twenty. */
#define MAX_CORNERS 256
/* A convex polytope of triangles has fewer than twice as many faces as corners. */
#define MAX_FACES (2 * MAX_CORNERS)

struct face {
    uint16_t corners[3];
    struct vec normal;
    double distance_m; /* from the origin; negative while that is still outside */
};

struct polytope {
    const struct convex *a;
    const struct convex *b;
    struct vec corners[MAX_CORNERS];
    struct face faces[MAX_FACES];
    int corner_count;
    int face_count;
};

/* The edges round the faces that a new corner replaces. */
struct horizon {
    uint16_t edges[3 * MAX_FACES][2];
    int count;
};

static struct vec support(const struct polytope *polytope, struct vec direction) {
    return vec_sub(convex_support(polytope->b, direction),
                   convex_support(polytope->a, vec_scale(direction, -1)));
}

/* False if there is no room for it, or it has no area. */
static bool add_face(struct polytope *polytope, uint16_t a, uint16_t b, uint16_t c) {
    const struct vec *corners = polytope->corners;
    struct vec normal = vec_cross(vec_sub(corners[b], corners[a]), vec_sub(corners[c], corners[a]));
    if (polytope->face_count == MAX_FACES || !(vec_dot(normal, normal) > 0)) {
        return false;
    }
    normal = vec_unit(normal);
    polytope->faces[polytope->face_count++] =
        (struct face){{a, b, c}, normal, vec_dot(normal, corners[a])};
    return true;
}

/* The point that is furthest from `from` along a direction, or against it. */
static struct vec furthest_either_way(const struct polytope *polytope, struct vec from,
                                      struct vec direction) {
    struct vec ahead = support(polytope, direction);
    struct vec behind = support(polytope, vec_scale(direction, -1));
    double lead_m = vec_dot(vec_sub(ahead, from), direction);
    return lead_m >= vec_dot(vec_sub(from, behind), direction) ? ahead : behind;
}

/* Any tetrahedron will do: expansion takes in the origin. False if the difference is flat. */
static bool start_polytope(struct polytope *polytope) {
    /* Oblique directions, which are unlikely to be a face's normal and so to tie. */
    const struct vec first = {0.48, 0.6, 0.64};
    const struct vec second = {0.8, -0.6, 0};
    struct vec *corners = polytope->corners;
    corners[0] = support(polytope, first);
    corners[1] = support(polytope, vec_scale(first, -1));
    struct vec edge = vec_sub(corners[1], corners[0]);
    corners[2] = furthest_either_way(polytope, corners[0], vec_unit(vec_cross(edge, second)));
    struct vec normal = vec_unit(vec_cross(edge, vec_sub(corners[2], corners[0])));
    corners[3] = furthest_either_way(polytope, corners[0], normal);
    polytope->corner_count = 4;
    polytope->face_count = 0;
    double height_m = vec_dot(normal, vec_sub(corners[3], corners[0]));
    uint16_t left = height_m > 0 ? 2 : 1;
    uint16_t right = 3 - left;
    if (!(fabs(height_m) > 1e-12 * vec_length(edge))) {
        return false;
    }
    const uint16_t faces[4][3] = {{0, left, right}, {left, 0, 3}, {right, left, 3}, {0, right, 3}};
    for (int i = 0; i < 4; i++) {
        if (!add_face(polytope, faces[i][0], faces[i][1], faces[i][2])) {
            return false;
        }
    }
    return true;
}

/* An edge between two replaced faces comes once each way, and cancels. */
static void toggle_edge(struct horizon *horizon, uint16_t from, uint16_t to) {
    for (int i = 0; i < horizon->count; i++) {
        if (horizon->edges[i][0] == to && horizon->edges[i][1] == from) {
            horizon->count--;
            horizon->edges[i][0] = horizon->edges[horizon->count][0];
            horizon->edges[i][1] = horizon->edges[horizon->count][1];
            return;
        }
    }
    assert(horizon->count < 3 * MAX_FACES);
    horizon->edges[horizon->count][0] = from;
    horizon->edges[horizon->count++][1] = to;
}

/* Replaces the faces that `corner` can see with faces that meet at it. False if it cannot. */
static bool expand(struct polytope *polytope, struct vec corner) {
    if (polytope->corner_count == MAX_CORNERS) {
        return false;
    }
    uint16_t added = (uint16_t)polytope->corner_count++;
    polytope->corners[added] = corner;
    double rounding_m = 1e-12 * vec_length(corner);
    struct horizon horizon;
    horizon.count = 0;
    for (int i = polytope->face_count - 1; i >= 0; i--) {
        struct face *face = &polytope->faces[i];
        if (vec_dot(face->normal, corner) > face->distance_m + rounding_m) {
            for (int k = 0; k < 3; k++) {
                toggle_edge(&horizon, face->corners[k], face->corners[(k + 1) % 3]);
            }
            *face = polytope->faces[--polytope->face_count];
        }
    }
    for (int i = 0; i < horizon.count; i++) {
        if (!add_face(polytope, horizon.edges[i][0], horizon.edges[i][1], added)) {
            return false;
        }
    }
    return horizon.count > 0;
}

static const struct face *nearest_face(const struct polytope *polytope) {
    assert(polytope->face_count > 0);
    const struct face *nearest = &polytope->faces[0];
    for (int i = 1; i < polytope->face_count; i++) {
        if (polytope->faces[i].distance_m < nearest->distance_m) {
            nearest = &polytope->faces[i];
        }
    }
    return nearest;
}

struct separation convex_penetration(const struct convex *a, const struct convex *b,
                                     double tolerance_m, double *least_depth_m) {
    struct polytope polytope;
    polytope.a = a;
    polytope.b = b;
    *least_depth_m = 0;
    if (!start_polytope(&polytope)) {
        return (struct separation){0};
    }
    struct separation best = {.distance_m = -INFINITY};
    struct vec corner;
    do {
        const struct face *face = nearest_face(&polytope);
        corner = support(&polytope, face->normal);
        double depth_m = vec_dot(corner, face->normal);
        if (-depth_m > best.distance_m) {
            best = (struct separation){-depth_m, face->normal};
        }
        *least_depth_m = smaller(face->distance_m, -best.distance_m);
        if (!(-best.distance_m - *least_depth_m > tolerance_m)) {
            break;
        }
    } while (expand(&polytope, corner));
    return best;
}
