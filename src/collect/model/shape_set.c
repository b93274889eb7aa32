#include "collect/model/shape_set.h"

#include "base/buf.h"
#include "engines/described/bounds.h"
#include "engines/described/geom_type.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* What shapes and declared parts are made from. If any of these changes, both are made again. */
static const size_t measured_arrays[] = {
    offsetof(struct model_arrays, geom_type),    offsetof(struct model_arrays, geom_size),
    offsetof(struct model_arrays, geom_pos),     offsetof(struct model_arrays, geom_quat),
    offsetof(struct model_arrays, geom_contype), offsetof(struct model_arrays, geom_conaffinity),
    offsetof(struct model_arrays, geom_dataid),  offsetof(struct model_arrays, geom_solimp),
    offsetof(struct model_arrays, body_mass),    offsetof(struct model_arrays, hfield_size),
    offsetof(struct model_arrays, flex_radius),  offsetof(struct model_arrays, flex_solimp),
    offsetof(struct model_arrays, geom_rbound),  offsetof(struct model_arrays, body_ipos),
};

static const struct array *measured_array(const struct model_arrays *model, size_t index) {
    return (const struct array *)((const char *)model + measured_arrays[index]);
}

/* `count` rows from `start`, or NULL if they are not all there. */
static const void *slice(const struct array *array, int64_t start, int64_t count) {
    bool inside = array_has(array) && start >= 0 && count > 0 && count <= UINT32_MAX &&
                  (uint64_t)start + (uint64_t)count <= array->rows;
    return inside ? array_row(array, 0, (size_t)start) : NULL;
}

/* A mesh's graph is two counts, an edge address for each hull vertex, then those vertices. */
static void find_hull(const struct model_arrays *model, int64_t mesh, struct mesh_source *source) {
    int64_t graph = array_integer_or(&model->mesh_graphadr, 0, mesh, -1);
    int64_t count = array_integer_or(&model->mesh_graph, 0, graph, 0);
    if (count > 0) {
        source->hull_vertices = slice(&model->mesh_graph, graph + 2 + count, count);
        source->hull_vertex_count = (uint32_t)count;
    }
}

static void find_faces(const struct model_arrays *model, int64_t mesh, struct mesh_source *source) {
    int64_t count = array_integer_or(&model->mesh_facenum, 0, mesh, 0);
    source->faces =
        slice(&model->mesh_face, array_integer_or(&model->mesh_faceadr, 0, mesh, -1), count);
    source->face_count = (uint32_t)count;
}

/* Leaves `out` alone if the model has no such mesh. False when out of memory. */
static bool make_mesh(struct model_cache *cache, enum shape_kind kind, int64_t index,
                      struct shape *out) {
    const struct model_arrays *model = &cache->model;
    int64_t count = array_integer_or(&model->mesh_vertnum, 0, index, 0);
    struct mesh_source source = {
        .vertices =
            slice(&model->mesh_vert, array_integer_or(&model->mesh_vertadr, 0, index, -1), count),
        .vertex_count = (uint32_t)count,
    };
    if (!source.vertices) {
        return true;
    }
    assert((uint64_t)index < model->mesh_vertadr.rows);
    struct mesh **mesh = &cache->meshes[2 * index + (kind == SHAPE_SDF)];
    if (!*mesh) {
        find_hull(model, index, &source);
        if (kind == SHAPE_SDF) {
            find_faces(model, index, &source);
        }
        *mesh = mesh_new(&source);
        if (!*mesh) {
            return false;
        }
    }
    *out = shape_mesh(kind, *mesh);
    return true;
}

static void make_heightfield(struct model_cache *cache, int64_t index, struct shape *out) {
    const struct model_arrays *model = &cache->model;
    int64_t rows = array_integer_or(&model->hfield_nrow, 0, index, 0);
    int64_t columns = array_integer_or(&model->hfield_ncol, 0, index, 0);
    if ((uint64_t)index >= model->hfield_size.rows || rows < 2 || rows > INT32_MAX || columns < 2 ||
        columns > INT32_MAX) {
        return;
    }
    struct heightfield *field = &cache->heightfields[index];
    field->heights = slice(&model->hfield_data, array_integer_or(&model->hfield_adr, 0, index, -1),
                           rows * columns);
    field->rows = (uint32_t)rows;
    field->columns = (uint32_t)columns;
    array_reals(&model->hfield_size, 0, (size_t)index, COUNT_OF(field->size), field->size);
    if (field->heights) {
        *out = shape_heightfield(field);
    }
}

/*
 * What cannot be measured is left as a plane, which has no width and is never crossed. So is a mesh
 * that is only for show, which saves finding its hull. False when out of memory.
 */
static bool make_shape(struct model_cache *cache, uint32_t world, uint32_t geom,
                       struct shape *out) {
    const struct model_arrays *model = &cache->model;
    int64_t type = array_integer(&model->geom_type, world, geom, 0);
    int64_t asset = array_integer_or(&model->geom_dataid, world, geom, -1);
    enum shape_kind kind = shape_kind_of_geom_type(type);
    double size[3];
    array_reals(&model->geom_size, world, geom, 3, size);
    *out = shape_primitive(kind, size);
    if (kind == SHAPE_HEIGHTFIELD) {
        make_heightfield(cache, asset, out);
    }
    if ((kind == SHAPE_MESH || kind == SHAPE_SDF) &&
        model_cache_geom_collides(cache, world, geom)) {
        return make_mesh(cache, kind, asset, out);
    }
    return true;
}

/* A geom that sticks out by too little for any other to sink into that part is not listed. */
static bool find_outgrown(struct shape_set *shape_set, const struct model_cache *cache,
                          uint32_t world) {
    struct stale_bound *bounds = calloc(cache->geom_count + 1, sizeof *bounds);
    shape_set->outgrown = calloc(cache->geom_count + 1, sizeof *shape_set->outgrown);
    if (!bounds || !shape_set->outgrown) {
        free(bounds);
        return false;
    }
    bounds_find_stale(&cache->model, world, shape_set->shapes, bounds);
    for (uint32_t geom = 0; geom < cache->geom_count; geom++) {
        if (bounds[geom].excess_m > shape_set->thinnest.inner_m / 2 &&
            model_cache_geom_collides(cache, world, geom)) {
            shape_set->outgrown[shape_set->outgrown_count++] = geom;
        }
    }
    free(bounds);
    return true;
}

bool shape_set_is_outgrown(const struct shape_set *shape_set, uint32_t geom) {
    for (uint32_t i = 0; i < shape_set->outgrown_count; i++) {
        if (shape_set->outgrown[i] == geom) {
            return true;
        }
    }
    return false;
}

bool shape_set_was_resized(const struct shape_set *shape_set, const struct model_arrays *model,
                           uint32_t world) {
    return array_hash(&model->geom_size, world, 1) != shape_set->size_fingerprint;
}

bool shape_set_differs_by_world(const struct model_arrays *model) {
    for (size_t i = 0; i < COUNT_OF(measured_arrays); i++) {
        if (measured_array(model, i)->worlds > 1) {
            return true;
        }
    }
    return false;
}

bool shape_set_update(struct shape_set *shape_set, struct model_cache *cache, uint32_t world,
                      bool *changed) {
    uint64_t fingerprint = 1;
    for (size_t i = 0; i < COUNT_OF(measured_arrays); i++) {
        fingerprint = array_hash(measured_array(&cache->model, i), world, fingerprint);
    }
    *changed = !shape_set->shapes || fingerprint != shape_set->fingerprint;
    if (!*changed) {
        return true;
    }
    struct shape_set fresh = {.fingerprint = fingerprint, .thinnest.inner_m = INFINITY};
    fresh.shapes = calloc(cache->geom_count + 1, sizeof *fresh.shapes);
    if (!fresh.shapes) {
        return false;
    }
    for (uint32_t geom = 0; geom < cache->geom_count; geom++) {
        struct shape *shape = &fresh.shapes[geom];
        if (!make_shape(cache, world, geom, shape)) {
            shape_set_free(&fresh);
            return false;
        }
        fresh.has_heightfield |= shape->kind == SHAPE_HEIGHTFIELD;
        if (shape->inner_m < fresh.thinnest.inner_m) {
            fresh.thinnest = *shape;
        }
    }
    if (!find_outgrown(&fresh, cache, world)) {
        shape_set_free(&fresh);
        return false;
    }
    fresh.size_fingerprint = array_hash(&cache->model.geom_size, world, 1);
    shape_set_free(shape_set);
    *shape_set = fresh;
    return true;
}

void shape_set_free(struct shape_set *shape_set) {
    free(shape_set->shapes);
    free(shape_set->outgrown);
    *shape_set = (struct shape_set){0};
}
