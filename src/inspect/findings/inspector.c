/* Shows each frame to every detector, and gathers what they found. */
#include "inspect/findings/detectors.h"

#include <assert.h>
#include <stdlib.h>

/* The standard profile's, for a policy that has switched warnings off. */
#define USUAL_WARN_M 0.001

struct inspector {
    struct inspection inspection;
    uint32_t worlds;
    struct lasting_contacts inactive;
    struct lasting_contacts overlaps;
    struct mask_misses misses;
    struct concave_meshes concave;
    struct error trouble; /* the engine's first error; its code is ERROR_NONE without one */
};

double inspection_warn_m(const struct inspection *inspection, int a, int b) {
    const struct parts *parts = inspection->parts;
    if (!parts) {
        return USUAL_WARN_M;
    }
    double warn_m = parts_rule(parts, (uint32_t)a, (uint32_t)b).warn_m;
    if (isfinite(warn_m)) {
        return warn_m;
    }
    double soft_m =
        larger(parts_at(parts, (uint32_t)a)->soft_m, parts_at(parts, (uint32_t)b)->soft_m);
    return larger(soft_m, USUAL_WARN_M);
}

static void place_geom(const struct scene *scene, const struct data_arrays *data, int geom) {
    array_reals(&data->geom_xpos, 0, (size_t)geom, 3, writable_row(&scene->data.geom_xpos, geom));
    array_reals(&data->geom_xmat, 0, (size_t)geom, 9, writable_row(&scene->data.geom_xmat, geom));
}

void inspection_place_pair(const struct inspection *inspection, const struct data_arrays *data,
                           int a, int b) {
    place_geom(&inspection->scene, data, a);
    place_geom(&inspection->scene, data, b);
}

static bool start(struct inspector *inspector, const struct engine_instance *scratch,
                  struct error *error) {
    struct inspection *inspection = &inspector->inspection;
    if (!scene_init(&inspection->scene, scratch, error)) {
        return false;
    }
    /* The shapes come first. Joints and the like follow them if an override names one. */
    assert(!inspection->parts ||
           parts_count(inspection->parts) >= inspection->scene.names.part_count);
    inspection->frame_counts = calloc(inspector->worlds, sizeof *inspection->frame_counts);
    mask_misses_init(&inspector->misses, inspection, inspector->worlds);
    if (!inspection->frame_counts || inspection->failed) {
        return error_no_memory(error);
    }
    return true;
}

struct inspector *inspector_new(const struct engine_instance *scratch, uint32_t worlds,
                                const struct parts *parts, struct error *error) {
    struct inspector *inspector = calloc(1, sizeof *inspector);
    if (!inspector) {
        error_no_memory(error);
        return NULL;
    }
    inspector->worlds = worlds;
    inspector->inspection.parts = parts;
    if (!start(inspector, scratch, error)) {
        inspector_free(inspector);
        return NULL;
    }
    return inspector;
}

void inspector_free(struct inspector *inspector) {
    if (!inspector) {
        return;
    }
    lasting_contacts_free(&inspector->inactive);
    lasting_contacts_free(&inspector->overlaps);
    mask_misses_free(&inspector->misses);
    concave_meshes_free(&inspector->concave);
    scene_free(&inspector->inspection.scene);
    free(inspector->inspection.frame_counts);
    free(inspector);
}

struct touch touch_read(const struct contact_arrays *contacts, int first, int end) {
    struct touch touch = {
        .a = int_at(&contacts->geom, first),
        .b = (int)array_integer(&contacts->geom, 0, first, 1),
        .first = first,
        .dist_m = INFINITY,
        .in_gap_band = true,
    };
    for (int row = first; row < end; row++) {
        if (int_at(&contacts->geom, row) != touch.a ||
            array_integer(&contacts->geom, 0, row, 1) != touch.b) {
            break;
        }
        touch.count++;
        touch.dist_m = smaller(real_at(&contacts->dist, row), touch.dist_m); /* skips NaN */
        touch.active |= int_at(&contacts->efc_address, row) >= 0;
        touch.in_gap_band &= int_at(&contacts->exclude, row) == 1;
    }
    return touch;
}

/* The arguments of the two functions that run inside an engine_guard. */
struct guarded {
    struct inspector *inspector;
    struct observation frame;
    struct finding_groups *groups;
};

static void observe(void *context) {
    const struct guarded *guarded = context;
    struct inspector *inspector = guarded->inspector;
    struct inspection *inspection = &inspector->inspection;
    const struct observation *frame = &guarded->frame;
    int end = int_at(&frame->data->ncon, 0);
    for (int row = 0; row < end;) {
        struct touch touch = touch_read(&frame->data->contact, row, end);
        row += touch.count;
        /* A flex's side of a contact has no geom. */
        if (touch.a >= 0 && touch.b >= 0) {
            inactive_contacts_observe(&inspector->inactive, inspection, frame, &touch);
            overlaps_observe(&inspector->overlaps, inspection, frame, &touch);
            concave_meshes_observe(&inspector->concave, inspection, frame, &touch);
        }
    }
    overlaps_carry_sleepers(&inspector->overlaps, &inspection->scene, frame);
    mask_misses_observe(&inspector->misses, inspection, frame);
}

void inspector_observe(struct inspector *inspector, uint32_t world,
                       const struct data_arrays *data) {
    assert(world < inspector->worlds);
    if (inspector->trouble.code || inspector->inspection.failed) {
        return;
    }
    struct observation frame = {world, inspector->inspection.frame_counts[world]++, data};
    engine_guard(observe, &(struct guarded){.inspector = inspector, .frame = frame},
                 &inspector->trouble);
}

static void report(void *context) {
    const struct guarded *guarded = context;
    struct inspector *inspector = guarded->inspector;
    explicit_pairs_report(guarded->groups);
    inactive_contacts_report(&inspector->inactive, &inspector->inspection, guarded->groups);
    mask_misses_report(&inspector->misses, guarded->groups);
    /* After an error the scratch data's stack is in no state to be used. */
    if (!inspector->trouble.code) {
        overlaps_report(&inspector->overlaps, &inspector->inspection, guarded->groups);
    }
    concave_meshes_report(&inspector->concave, guarded->groups);
}

bool inspector_report(struct inspector *inspector, struct findings *out, struct error *error) {
    struct finding_groups groups = {.scene = &inspector->inspection.scene};
    /*
     * An error here is a model with too little memory to collide anything, which the run itself
     * reports. What was found before it still stands.
     */
    engine_guard(report, &(struct guarded){.inspector = inspector, .groups = &groups},
                 &inspector->trouble);
    if (!finding_groups_close(&groups, out) || inspector->inspection.failed) {
        return error_no_memory(error);
    }
    return true;
}
