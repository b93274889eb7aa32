/*
 * The distance between two convex solids, by the method of Gilbert, Johnson and Keerthi: close in
 * on the point of their Minkowski difference, a - b, that is nearest to the origin.
 */
#include "geometry/convex/convex.h"

#include <assert.h>

/* Flat faces need about five; only curved ones at a tight tolerance come near this. */
#define MAX_ROUNDS 64

/* Corners of the difference, and the point between them that is nearest to the origin. */
struct simplex {
    struct vec corners[4];
    int count;
    struct vec nearest;
};

static void keep_nearer(struct simplex *best, const struct simplex *other) {
    if (vec_dot(other->nearest, other->nearest) < vec_dot(best->nearest, best->nearest)) {
        *best = *other;
    }
}

static struct simplex nearest_on_edge(struct vec a, struct vec b) {
    struct vec edge = vec_sub(b, a);
    double along = -vec_dot(a, edge);
    double squared = vec_dot(edge, edge);
    if (along <= 0) {
        return (struct simplex){{a}, 1, a};
    }
    if (along >= squared) {
        return (struct simplex){{b}, 1, b};
    }
    return (struct simplex){{a, b}, 2, vec_add_scaled(a, edge, along / squared)};
}

/* Here and below, what lies opposite the newest corner `a` has been ruled out before. */
static struct simplex nearest_on_triangle(struct vec a, struct vec b, struct vec c) {
    struct vec normal = vec_cross(vec_sub(b, a), vec_sub(c, a));
    if (vec_dot(vec_cross(a, b), normal) > 0 && vec_dot(vec_cross(b, c), normal) > 0 &&
        vec_dot(vec_cross(c, a), normal) > 0) {
        struct vec foot = vec_scale(normal, vec_dot(a, normal) / vec_dot(normal, normal));
        return (struct simplex){{a, b, c}, 3, foot};
    }
    struct simplex best = nearest_on_edge(a, b);
    struct simplex other = nearest_on_edge(a, c);
    keep_nearer(&best, &other);
    return best;
}

static double volume(struct vec a, struct vec b, struct vec c) {
    return vec_dot(a, vec_cross(b, c));
}

static struct simplex nearest_in_tetrahedron(struct vec a, const struct vec base[3]) {
    double under_base = -volume(base[0], base[1], base[2]);
    bool holds_origin = true;
    struct simplex best = {{a}, 1, a};
    for (int i = 0; i < 3; i++) {
        struct vec b = base[i];
        struct vec c = base[(i + 1) % 3];
        if (holds_origin) {
            holds_origin = volume(a, b, c) * under_base > 0;
        }
        struct simplex side = nearest_on_triangle(a, b, c);
        keep_nearer(&best, &side);
    }
    return holds_origin ? (struct simplex){.count = 4} : best;
}

static struct simplex add_corner(const struct simplex *simplex, struct vec corner) {
    switch (simplex->count) {
    case 0:
        return (struct simplex){{corner}, 1, corner};
    case 1:
        return nearest_on_edge(corner, simplex->corners[0]);
    case 2:
        return nearest_on_triangle(corner, simplex->corners[0], simplex->corners[1]);
    default:
        assert(simplex->count == 3); /* a simplex that holds the origin ends the search */
        return nearest_in_tetrahedron(corner, simplex->corners);
    }
}

bool convex_distance(const struct convex *a, const struct convex *b, double tolerance_m,
                     struct separation *out) {
    struct vec normal = vec_dot(out->normal, out->normal) > 0 ? out->normal : vec_axis(2);
    struct simplex simplex = {0};
    struct separation best = {-INFINITY, normal};
    double at_most_m = INFINITY;
    for (int round = 0; round < MAX_ROUNDS; round++) {
        struct vec corner = vec_sub(convex_skeleton_support(a, vec_scale(normal, -1)),
                                    convex_skeleton_support(b, normal));
        double at_least_m = vec_dot(corner, normal);
        if (at_least_m > best.distance_m) {
            best = (struct separation){at_least_m, normal};
        }
        if (best.distance_m > 0 && at_most_m - best.distance_m <= tolerance_m) {
            break;
        }
        simplex = add_corner(&simplex, corner);
        double distance_m = vec_length(simplex.nearest);
        if (!(distance_m < at_most_m && distance_m > 1e-3 * tolerance_m)) {
            break;
        }
        at_most_m = distance_m;
        normal = vec_scale(simplex.nearest, 1 / distance_m);
    }
    if (!(best.distance_m > 0)) {
        return false;
    }
    *out = (struct separation){best.distance_m - a->radius_m - b->radius_m, best.normal};
    return true;
}
