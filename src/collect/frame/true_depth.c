#include "collect/frame/true_depth.h"

#include "geometry/heightfield.h"

#include <math.h>

/* Further than any margin, or than any geom moves in a step that still makes sense. */
#define REACH_M 1.0

/* MuJoCo Warp's ContactType.SPECULATIVE. */
#define TYPE_SPECULATIVE 4

/* A mark in `fields`, which is otherwise 0 at this stage, on the contacts that are already done. */
#define CORRECTED 1

/* Among the contacts of the same pair as `first`. In a pool, others may lie between them. */
static double lowest_dist_m(const simhealth_contact *first, const simhealth_contact *end) {
    double lowest_m = first->dist_m;
    for (const simhealth_contact *other = first; other < end; other++) {
        if (other->a == first->a && other->b == first->b && other->dist_m < lowest_m) {
            lowest_m = other->dist_m;
        }
    }
    return lowest_m;
}

static bool has_margin(const struct snapshot *snapshot, size_t index,
                       const simhealth_contact *contact) {
    const struct array *gap_bands = &snapshot->cache->model.geom_gap;
    uint32_t row = snapshot_row(snapshot, index);
    return array_real_or(&snapshot->data->contact.includemargin, 0, row, 0) > 0 ||
           array_real_or(gap_bands, snapshot->world, contact->a, 0) > 0 ||
           array_real_or(gap_bands, snapshot->world, contact->b, 0) > 0 ||
           (snapshot->cache->pairs_have_gap_bands &&
            snapshot->cache->filter.geoms[contact->a].in_pair);
}

/* Moves the pair's contacts so that the deepest is true, and marks them as CORRECTED. */
static void correct_pair(const struct snapshot *snapshot, simhealth_contact *first,
                         const simhealth_contact *end, uint32_t terrain, uint32_t geom) {
    double lowest_m = lowest_dist_m(first, end);
    double true_m = lowest_m;
    if (lowest_m < 0) {
        struct pose terrain_pose = poses_get(&snapshot->poses, terrain);
        struct pose pose = poses_get(&snapshot->poses, geom);
        true_m = heightfield_distance_m(&snapshot->shapes[terrain], &terrain_pose,
                                        &snapshot->shapes[geom], &pose, REACH_M);
    }
    for (simhealth_contact *other = first; other < end; other++) {
        if (other->a == first->a && other->b == first->b) {
            other->dist_m = other->dist_m - lowest_m + true_m;
            other->fields = CORRECTED;
        }
    }
}

static bool is_heightfield(const struct snapshot *snapshot, uint32_t geom) {
    return snapshot->shapes[geom].kind == SHAPE_HEIGHTFIELD;
}

static bool is_on_terrain(const struct snapshot *snapshot, uint32_t geom, uint32_t terrain) {
    return is_heightfield(snapshot, terrain) && !is_heightfield(snapshot, geom) &&
           snapshot->shapes[geom].kind != SHAPE_PLANE;
}

void true_depth_for_heightfields(const struct snapshot *snapshot, simhealth_contact *contacts) {
    uint32_t geoms = snapshot->cache->geom_count;
    const simhealth_contact *end = contacts + snapshot->row_count;
    for (size_t i = 0; i < snapshot->row_count; i++) {
        simhealth_contact *contact = &contacts[i];
        if (contact->fields != CORRECTED && contact->a < geoms && contact->b < geoms) {
            uint32_t terrain = contact->a;
            uint32_t geom = contact->b;
            if (!is_heightfield(snapshot, terrain)) {
                terrain = contact->b;
                geom = contact->a;
            }
            if (is_on_terrain(snapshot, geom, terrain) && has_margin(snapshot, i, contact)) {
                correct_pair(snapshot, contact, end, terrain, geom);
            }
        }
        contact->fields = 0;
    }
}

static bool can_be_speculative(const struct snapshot *snapshot, uint32_t part) {
    return part < snapshot->cache->geom_count && snapshot->shapes[part].kind != SHAPE_HEIGHTFIELD &&
           snapshot->shapes[part].kind != SHAPE_SDF;
}

/* Nothing marks a contact as speculative, but only those are made for a pair that is apart. */
void true_depth_for_speculative(const struct snapshot *snapshot, const struct engine *engine,
                                const struct collect_instance *instance,
                                simhealth_contact *contacts) {
    const simhealth_contact *measured = NULL;
    double apart_m = 0;
    for (size_t i = 0; i < snapshot->row_count; i++) {
        simhealth_contact *contact = &contacts[i];
        if (!(contact->dist_m < 0) || !can_be_speculative(snapshot, contact->a) ||
            !can_be_speculative(snapshot, contact->b)) {
            continue;
        }
        if (!measured || measured->a != contact->a || measured->b != contact->b) {
            measured = contact;
            apart_m = engine->geom_distance(instance->model, instance->data, (int)contact->a,
                                            (int)contact->b, REACH_M, NULL);
        }
        if (apart_m > 0) {
            contact->dist_m = apart_m;
        }
    }
}

void true_depth_for_marked_speculative(const struct snapshot *snapshot,
                                       simhealth_contact *contacts) {
    for (size_t i = 0; i < snapshot->row_count; i++) {
        simhealth_contact *contact = &contacts[i];
        int64_t type =
            array_integer_or(&snapshot->data->contact.type, 0, snapshot_row(snapshot, i), 0);
        if (type & TYPE_SPECULATIVE) {
            /* The engine found the pair apart, so it has no depth however the poses round. */
            simhealth_contact measured = snapshot_measure(snapshot, contact->a, contact->b);
            contact->dist_m = fmax(measured.dist_m, 0);
        }
    }
}
