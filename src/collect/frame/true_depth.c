#include "collect/frame/true_depth.h"

#include "geometry/heightfield.h"

#include <math.h>

/* Further than any margin, or than any geom moves in a step that still makes sense. */
#define REACH_M 1.0

/* MuJoCo's own are right from 3.16. Nothing is taken on trust from another engine. */
bool depth_heightfields_mislead(const struct engine *engine) {
    static const char prefix[] = "mujoco ";
    if (!engine->name || strncmp(engine->name, prefix, strlen(prefix)) != 0) {
        return true;
    }
    char *end;
    long major = strtol(engine->name + strlen(prefix), &end, 10);
    long minor = *end == '.' ? strtol(end + 1, NULL, 10) : 0;
    return major < 3 || (major == 3 && minor < 16);
}

/* One pair's contacts lie together, or nearly so in a pool: `first` is the pair's first. */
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
    const struct array *gaps = &snapshot->scenery->model.geom_gap;
    uint32_t row = snapshot_row(snapshot, index);
    return array_real_or(&snapshot->data->contact.includemargin, 0, row, 0) > 0 ||
           array_real_or(gaps, snapshot->world, contact->a, 0) > 0 ||
           array_real_or(gaps, snapshot->world, contact->b, 0) > 0 ||
           (snapshot->scenery->pairs_have_gaps && snapshot->scenery->geoms[contact->a].in_pair);
}

/* Moves the pair's contacts so that the deepest is true, and marks them with `fields`. */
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
            other->fields = 1;
        }
    }
}

void depth_correct_heightfields(const struct snapshot *snapshot, simhealth_contact *contacts) {
    uint32_t geoms = snapshot->scenery->geom_count;
    for (size_t i = 0; i < snapshot->row_count; i++) {
        simhealth_contact *contact = &contacts[i];
        if (!contact->fields && contact->a < geoms && contact->b < geoms) {
            bool a_first = snapshot->shapes[contact->a].kind == SHAPE_HEIGHTFIELD;
            uint32_t terrain = a_first ? contact->a : contact->b;
            uint32_t geom = a_first ? contact->b : contact->a;
            if (snapshot->shapes[terrain].kind == SHAPE_HEIGHTFIELD &&
                snapshot->shapes[geom].kind > SHAPE_HEIGHTFIELD &&
                has_margin(snapshot, i, contact)) {
                correct_pair(snapshot, contact, contacts + snapshot->row_count, terrain, geom);
            }
        }
        contact->fields = 0;
    }
}

static bool can_be_speculative(const struct snapshot *snapshot, uint32_t part) {
    return part < snapshot->scenery->geom_count &&
           snapshot->shapes[part].kind != SHAPE_HEIGHTFIELD &&
           snapshot->shapes[part].kind != SHAPE_SDF;
}

/* Nothing marks such a contact, but it is made only for a pair that is apart. */
void depth_correct_speculative(const struct snapshot *snapshot, const struct engine *engine,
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
