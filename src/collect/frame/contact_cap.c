#include "collect/frame/contact_cap.h"

#include "health/fault_cause.h"

/* A geom at the cap often rests well, if the contacts that were kept happen to surround it. */
#define SINKING_SHARE 0.1 /* of its inner radius */
#define SINKING_M 0.002   /* or this, if it is less */

static bool is_sinking(const struct snapshot *snapshot, const simhealth_contact *contact,
                       double depth_m) {
    uint32_t geoms = snapshot->cache->geom_count;
    /* MuJoCo lists the heightfield first. */
    if (contact->a >= geoms || contact->b >= geoms ||
        snapshot->shapes[contact->a].kind != SHAPE_HEIGHTFIELD) {
        return false;
    }
    return depth_m > smaller(SINKING_SHARE * snapshot->shapes[contact->b].inner_m, SINKING_M);
}

void contact_cap_check(const struct snapshot *snapshot, const simhealth_contact *contacts,
                       struct faults *faults) {
    size_t first = 0;
    double depth_m = 0;
    for (size_t i = 0; i < snapshot->row_count; i++) {
        if (contacts[i].a != contacts[first].a || contacts[i].b != contacts[first].b) {
            first = i;
            depth_m = 0;
        }
        depth_m = larger(-contacts[i].dist_m, depth_m);
        if (i + 1 - first == CONTACT_CAP && is_sinking(snapshot, &contacts[i], depth_m)) {
            struct geom_pair parts = {contacts[i].b, contacts[i].a};
            faults_add_pair(faults, SIMHEALTH_OVERFLOW, parts,
                            "a geom can have only %d " CAUSE_DENSE_HEIGHTFIELD, CONTACT_CAP);
            return;
        }
    }
}
