#include "collect/model/cloth_set.h"

#include <stdlib.h>

/* Whether rows from `first`, `count` of them, are among `rows`. */
static bool is_inside(int64_t first, int64_t count, size_t rows) {
    return first >= 0 && count > 0 && (uint64_t)first + (uint64_t)count <= rows;
}

static bool read_cloth(const struct cloth_set *set, const struct model_arrays *model, uint32_t flex,
                       struct sweep_cloth *out) {
    int64_t first_vertex = array_integer_or(&model->flex_vertadr, 0, flex, -1);
    int64_t vertices = array_integer_or(&model->flex_vertnum, 0, flex, 0);
    int64_t first_corner = array_integer_or(&model->flex_elemdataadr, 0, flex, -1);
    int64_t triangles = array_integer_or(&model->flex_elemnum, 0, flex, 0);
    if (array_integer(&model->flex_dim, 0, flex, 0) != 2 ||
        !array_is_packed(&model->flex_elem, ARRAY_I32, 1) ||
        !is_inside(first_vertex, vertices, set->vertex_count) || triangles > INT32_MAX ||
        !is_inside(first_corner, 3 * triangles, model->flex_elem.rows)) {
        return false;
    }
    *out = (struct sweep_cloth){
        .part = (uint32_t)model->geom_type.rows + flex,
        .first_vertex = (uint32_t)first_vertex,
        .vertex_count = (uint32_t)vertices,
        .triangle_count = (uint32_t)triangles,
        .corners = array_row(&model->flex_elem, 0, (size_t)first_corner),
        .vertex_bodies = set->vertex_bodies + first_vertex,
        .radius_m = array_real_or(&model->flex_radius, 0, flex, 0),
    };
    for (int64_t i = 0; i < 3 * triangles; i++) {
        if (out->corners[i] < 0 || out->corners[i] >= vertices) {
            return false;
        }
    }
    return true;
}

bool cloth_set_init(struct cloth_set *set, const struct model_arrays *model) {
    *set = (struct cloth_set){.vertex_count = model->flex_vertbodyid.rows};
    set->cloths = calloc(model->flex_dim.rows + 1, sizeof *set->cloths);
    set->vertex_bodies = calloc(set->vertex_count + 1, sizeof *set->vertex_bodies);
    if (!set->cloths || !set->vertex_bodies) {
        return false;
    }
    for (size_t vertex = 0; vertex < set->vertex_count; vertex++) {
        int64_t body = array_integer(&model->flex_vertbodyid, 0, vertex, 0);
        set->vertex_bodies[vertex] = (uint32_t)array_integer_or(&model->body_weldid, 0, body, -1);
    }
    for (uint32_t flex = 0; flex < model->flex_dim.rows; flex++) {
        if (read_cloth(set, model, flex, &set->cloths[set->count])) {
            set->count++;
        }
    }
    return true;
}

void cloth_set_free(struct cloth_set *set) {
    free(set->cloths);
    free(set->vertex_bodies);
}
