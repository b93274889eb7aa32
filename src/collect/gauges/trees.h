/*
 * A model's kinematic trees, and the product of a tree's mass matrix with a vector. The product is
 * worked out from cinert and cdof, since the matrix itself is stored differently in each release.
 * Threads are as in gauge.h.
 */
#pragma once

#include "collect/gauges/gauge.h"

/* The numbers from `first` up to `end`, which is not among them. */
struct span {
    uint32_t first;
    uint32_t end;
};

/* A body that moves, whose parent does not, and all that hangs from it. */
struct tree {
    struct span bodies;
    struct span joints;
    struct span dofs;
    struct span positions; /* in qpos */
    bool is_free;          /* its first joint is a free joint */
};

/* It owns its arrays. */
struct trees {
    struct tree *items;
    uint32_t count;
    /* trees_mass_times leaves its results in these. */
    double (*motions)[6]; /* of each body, as in cvel */
    double (*momenta)[6];
    double *product; /* for each dof */
};

/*
 * False if the model has no tree, or memory or an array is lacking. Otherwise the arrays that are
 * listed in trees.c may be read through the next two functions. Close it either way.
 */
bool trees_open(struct trees *trees, const struct gauge_step *step);
void trees_close(struct trees *trees);

static inline const double *reals_of(const struct array *array) {
    return array->data;
}

static inline const int32_t *integers_of(const struct array *array) {
    return array->data;
}

/* `vector` and the result have a number for each dof of the model, and only the tree's count. */
const double *trees_mass_times(const struct trees *trees, const struct tree *tree,
                               const struct gauge_step *step, const double *vector);

double tree_mass_kg(const struct tree *tree, const struct gauge_step *step);

static inline double span_dot(struct span span, const double *a, const double *b) {
    double sum = 0;
    for (uint32_t i = span.first; i < span.end; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}
