#include "collect/model/declared_parts.h"

#include "base/buf.h"
#include "engines/described/rotation.h"

#include <assert.h>
#include <math.h>

/* A contact whose impedance starts below this was made soft on purpose. MuJoCo's default is 0.9. */
#define SOFT_IMPEDANCE 0.5

struct extent {
    double low[3];
    double high[3];
};

bool declared_parts_init(struct declared_parts *declared, const struct model_cache *cache,
                         struct error *error) {
    if (!part_names_init(&declared->names, &cache->model, error)) {
        return false;
    }
    declared->parts = calloc(cache->part_count + 1, sizeof *declared->parts);
    declared->half_thickness_m = calloc(cache->part_count + 1, sizeof(double));
    if (!declared->parts || !declared->half_thickness_m) {
        declared_parts_free(declared);
        return error_no_memory(error);
    }
    for (uint32_t i = 0; i < cache->part_count; i++) {
        simhealth_part *part = &declared->parts[i];
        *part = (simhealth_part){.name = declared->names.parts[i], .kind = SIMHEALTH_FLEX};
        if (i < cache->geom_count) {
            uint32_t body = cache->filter.geoms[i].body;
            part->body = declared->names.bodies[body];
            part->kind = cache->bodies[body].has_dofs ? SIMHEALTH_RIGID : SIMHEALTH_STATIC;
        }
        declared->half_thickness_m[i] = INFINITY;
    }
    return true;
}

void declared_parts_free(struct declared_parts *declared) {
    part_names_free(&declared->names);
    free(declared->parts);
    free(declared->half_thickness_m);
    *declared = (struct declared_parts){0};
}

/* A part says "not known" with 0. */
static double known(double value) {
    return isfinite(value) && value > 0 ? value : 0;
}

static double soft_depth_m(const struct array *solimp, uint32_t world, uint32_t row) {
    if (array_has(solimp) && array_real(solimp, world, row, 0) < SOFT_IMPEDANCE) {
        return known(array_real(solimp, world, row, 2));
    }
    return 0;
}

/* The box round each body's colliding geoms, in that body's frame. The caller frees them. */
static struct extent *box_bodies(const struct model_cache *cache, const struct shape_set *shape_set,
                                 uint32_t world) {
    const struct model_arrays *model = &cache->model;
    struct extent *boxes = calloc(cache->body_count + 1, sizeof *boxes);
    if (!boxes) {
        return NULL;
    }
    for (uint32_t body = 0; body < cache->body_count; body++) {
        boxes[body] =
            (struct extent){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    }
    for (uint32_t geom = 0; geom < cache->geom_count; geom++) {
        uint32_t body = cache->filter.geoms[geom].body;
        if (!cache->bodies[body].has_dofs || !model_cache_geom_collides(cache, world, geom)) {
            continue;
        }
        struct pose pose = {0};
        if (array_has(&model->geom_pos)) {
            array_reals(&model->geom_pos, world, geom, 3, pose.pos);
        }
        rotation_from_quats(&model->geom_quat, world, geom, pose.mat);
        shape_extend_box(&shape_set->shapes[geom], &pose, boxes[body].low, boxes[body].high);
    }
    return boxes;
}

static void measure_geom(const struct model_cache *cache, const struct shape *shape,
                         const struct extent *box, uint32_t world, uint32_t geom,
                         simhealth_part *part) {
    const struct model_arrays *model = &cache->model;
    double shortest_m = INFINITY;
    for (size_t axis = 0; axis < 3; axis++) {
        /* fmin skips the NaN that a geom with a bad size leaves. */
        shortest_m = fmin(shortest_m, box->high[axis] - box->low[axis]);
    }
    double mass_kg = array_real_or(&model->body_mass, world, cache->filter.geoms[geom].body, 0);
    part->thickness_m = known(shape_width_bound_m(shape));
    part->size_m = known(shortest_m);
    part->soft_m = soft_depth_m(&model->geom_solimp, world, geom);
    if (part->kind == SIMHEALTH_RIGID) {
        part->mass_kg = known(mass_kg);
    }
}

/* A cloth or a rope is as thick as its two radii. A solid's thickness is not known. */
static void measure_flex(const struct model_arrays *model, uint32_t world, uint32_t flex,
                         simhealth_part *part) {
    bool solid = array_integer(&model->flex_dim, 0, flex, 0) == 3;
    double radius_m = array_real_or(&model->flex_radius, world, flex, 0);
    part->thickness_m = solid ? 0 : known(2 * radius_m);
    part->soft_m = soft_depth_m(&model->flex_solimp, world, flex);
}

static void cover_both(simhealth_part *part, const simhealth_part *before) {
    if (before->thickness_m > 0 &&
        (part->thickness_m == 0 || before->thickness_m < part->thickness_m)) {
        part->thickness_m = before->thickness_m;
    }
    part->size_m = larger(part->size_m, before->size_m);
    part->soft_m = larger(part->soft_m, before->soft_m);
    part->mass_kg = larger(part->mass_kg, before->mass_kg);
}

bool declared_parts_update(struct declared_parts *declared, const struct model_cache *cache,
                           const struct shape_set *shape_set, uint32_t world, bool for_others_too,
                           bool *changed) {
    assert(shape_set->shapes != NULL);
    struct extent *boxes = box_bodies(cache, shape_set, world);
    if (!boxes) {
        return false;
    }
    *changed = false;
    for (uint32_t i = 0; i < cache->part_count; i++) {
        const simhealth_part before = declared->parts[i];
        simhealth_part *part = &declared->parts[i];
        if (i < cache->geom_count) {
            measure_geom(cache, &shape_set->shapes[i], &boxes[cache->filter.geoms[i].body], world,
                         i, part);
        } else {
            measure_flex(&cache->model, world, i - cache->geom_count, part);
        }
        if (for_others_too) {
            cover_both(part, &before);
        }
        declared->half_thickness_m[i] = part->thickness_m > 0 ? part->thickness_m / 2 : INFINITY;
        *changed |= part->thickness_m != before.thickness_m || part->size_m != before.size_m ||
                    part->soft_m != before.soft_m || part->mass_kg != before.mass_kg;
    }
    free(boxes);
    return true;
}
