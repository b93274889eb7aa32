/*
 * A model's cloths as the sweep takes them: its flexes of two dimensions. A set owns its arrays,
 * and borrows the triangles from the model.
 */
#pragma once

#include "engines/described/arrays.h"
#include "geometry/sweep/sweep.h"

struct cloth_set {
    struct sweep_cloth *cloths;
    uint32_t count;
    uint32_t *vertex_bodies; /* the weld group of every flex's every vertex */
    size_t vertex_count;
};

/* Leaves out any that the model does not describe whole. False when out of memory. */
bool cloth_set_init(struct cloth_set *set, const struct model_arrays *model);
/* Also after cloth_set_init has failed. */
void cloth_set_free(struct cloth_set *set);

/* Where one world's vertices are. NULL if the set is empty, or the data does not say. */
static inline const double *cloth_set_vertices(const struct cloth_set *set,
                                               const struct data_arrays *data, uint32_t world) {
    const struct array *vertices = &data->flexvert_xpos;
    if (set->count == 0 || vertices->rows < set->vertex_count ||
        !array_is_packed(vertices, ARRAY_F64, 3)) {
        return NULL;
    }
    return array_row(vertices, world, 0);
}
