#include "collect/model/part_sizes.h"

#include "base/buf.h"
#include "geometry/rotation.h"

#include <math.h>

/* A contact whose impedance starts below this was made soft on purpose. MuJoCo's default is 0.9. */
#define SOFT_IMPEDANCE 0.5

struct box {
    double low[3];
    double high[3];
};

static const size_t measured_arrays[] = {
    offsetof(struct model_arrays, geom_type),    offsetof(struct model_arrays, geom_size),
    offsetof(struct model_arrays, geom_pos),     offsetof(struct model_arrays, geom_quat),
    offsetof(struct model_arrays, geom_contype), offsetof(struct model_arrays, geom_conaffinity),
    offsetof(struct model_arrays, geom_dataid),  offsetof(struct model_arrays, geom_solimp),
    offsetof(struct model_arrays, body_mass),    offsetof(struct model_arrays, hfield_size),
    offsetof(struct model_arrays, flex_radius),  offsetof(struct model_arrays, flex_solimp),
};

static const struct array *measured_array(const struct model_arrays *model, size_t index) {
    return (const struct array *)((const char *)model + measured_arrays[index]);
}

bool measures_differ_by_world(const struct model_arrays *model) {
    for (size_t i = 0; i < COUNT_OF(measured_arrays); i++) {
        if (measured_array(model, i)->worlds > 1) {
            return true;
        }
    }
    return false;
}

bool measures_update(struct measures *measures, struct scenery *scenery, uint32_t world,
                     bool *changed) {
    uint64_t fingerprint = 1;
    for (size_t i = 0; i < COUNT_OF(measured_arrays); i++) {
        fingerprint = array_hash(measured_array(&scenery->model, i), world, fingerprint);
    }
    *changed = !measures->shapes || fingerprint != measures->fingerprint;
    if (!*changed) {
        return true;
    }
    struct measures fresh = {.fingerprint = fingerprint, .thinnest.inner_m = INFINITY};
    fresh.shapes = calloc(scenery->geom_count + 1, sizeof *fresh.shapes);
    for (uint32_t geom = 0; fresh.shapes && geom < scenery->geom_count; geom++) {
        if (scenery_make_shape(scenery, world, geom, &fresh.shapes[geom])) {
            fresh.has_heightfield |= fresh.shapes[geom].kind == SHAPE_HEIGHTFIELD;
            if (fresh.shapes[geom].inner_m < fresh.thinnest.inner_m) {
                fresh.thinnest = fresh.shapes[geom];
            }
        } else {
            measures_free(&fresh);
        }
    }
    if (!fresh.shapes) {
        return false;
    }
    measures_free(measures);
    *measures = fresh;
    return true;
}

void measures_free(struct measures *measures) {
    free(measures->shapes);
    *measures = (struct measures){0};
}

bool declared_parts_init(struct declared_parts *declared, const struct scenery *scenery,
                         struct error *error) {
    if (!part_names_init(&declared->names, &scenery->model, error)) {
        return false;
    }
    declared->parts = calloc(scenery->part_count + 1, sizeof *declared->parts);
    declared->half_thickness_m = calloc(scenery->part_count + 1, sizeof(double));
    if (!declared->parts || !declared->half_thickness_m) {
        declared_parts_free(declared);
        return error_no_memory(error);
    }
    for (uint32_t i = 0; i < scenery->part_count; i++) {
        simhealth_part *part = &declared->parts[i];
        *part = (simhealth_part){.name = declared->names.parts[i], .kind = SIMHEALTH_FLEX};
        if (i < scenery->geom_count) {
            uint32_t body = scenery->geoms[i].body;
            part->body = declared->names.bodies[body];
            part->kind = scenery->bodies[body].has_dofs ? SIMHEALTH_RIGID : SIMHEALTH_STATIC;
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
    bool soft = array_has(solimp) && array_real(solimp, world, row, 0) < SOFT_IMPEDANCE;
    return soft ? known(array_real(solimp, world, row, 2)) : 0;
}

/* The box round each body's colliding geoms, in that body's frame. */
static struct box *box_bodies(const struct scenery *scenery, const struct measures *measures,
                              uint32_t world) {
    const struct model_arrays *model = &scenery->model;
    struct box *boxes = calloc(scenery->body_count + 1, sizeof *boxes);
    for (uint32_t body = 0; boxes && body < scenery->body_count; body++) {
        boxes[body] =
            (struct box){{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
    }
    for (uint32_t geom = 0; boxes && geom < scenery->geom_count; geom++) {
        uint32_t body = scenery->geoms[geom].body;
        if (!scenery->bodies[body].has_dofs || !scenery_geom_collides(scenery, world, geom)) {
            continue;
        }
        struct pose pose = {0};
        if (array_has(&model->geom_pos)) {
            array_reals(&model->geom_pos, world, geom, 3, pose.pos);
        }
        rotation_from_quats(&model->geom_quat, world, geom, pose.mat);
        shape_extend_box(&measures->shapes[geom], &pose, boxes[body].low, boxes[body].high);
    }
    return boxes;
}

static void measure_geom(const struct scenery *scenery, const struct shape *shape,
                         const struct box *box, uint32_t world, uint32_t geom,
                         simhealth_part *part) {
    const struct model_arrays *model = &scenery->model;
    double shortest_m = INFINITY;
    for (size_t axis = 0; axis < 3; axis++) {
        shortest_m = fmin(shortest_m, box->high[axis] - box->low[axis]);
    }
    double mass_kg = array_real_or(&model->body_mass, world, scenery->geoms[geom].body, 0);
    part->thickness_m = known(shape_width_bound_m(shape));
    part->size_m = known(shortest_m);
    part->soft_m = soft_depth_m(&model->geom_solimp, world, geom);
    part->mass_kg = part->kind == SIMHEALTH_RIGID ? known(mass_kg) : 0;
}

/* A cloth or a rope is as thick as its two radii. A solid is thicker, by who knows how much. */
static void measure_flex(const struct model_arrays *model, uint32_t world, uint32_t flex,
                         simhealth_part *part) {
    bool solid = array_integer(&model->flex_dim, 0, flex, 0) == 3;
    part->thickness_m = solid ? 0 : known(2 * array_real_or(&model->flex_radius, world, flex, 0));
    part->soft_m = soft_depth_m(&model->flex_solimp, world, flex);
}

static void cover(simhealth_part *part, const simhealth_part *before) {
    if (before->thickness_m > 0 &&
        (part->thickness_m == 0 || before->thickness_m < part->thickness_m)) {
        part->thickness_m = before->thickness_m;
    }
    part->size_m = fmax(part->size_m, before->size_m);
    part->soft_m = fmax(part->soft_m, before->soft_m);
    part->mass_kg = fmax(part->mass_kg, before->mass_kg);
}

bool declared_parts_update(struct declared_parts *declared, const struct scenery *scenery,
                           const struct measures *measures, uint32_t world, bool for_others_too,
                           bool *changed) {
    struct box *boxes = box_bodies(scenery, measures, world);
    if (!boxes) {
        return false;
    }
    *changed = false;
    for (uint32_t i = 0; i < scenery->part_count; i++) {
        const simhealth_part before = declared->parts[i];
        simhealth_part *part = &declared->parts[i];
        if (i < scenery->geom_count) {
            measure_geom(scenery, &measures->shapes[i], &boxes[scenery->geoms[i].body], world, i,
                         part);
        } else {
            measure_flex(&scenery->model, world, i - scenery->geom_count, part);
        }
        if (for_others_too) {
            cover(part, &before);
        }
        declared->half_thickness_m[i] = part->thickness_m > 0 ? part->thickness_m / 2 : INFINITY;
        *changed |= part->thickness_m != before.thickness_m || part->size_m != before.size_m ||
                    part->soft_m != before.soft_m || part->mass_kg != before.mass_kg;
    }
    free(boxes);
    return true;
}
