/*
 * A part declares a lower bound on its widths, and the judge uses that where a contact gives none.
 * So a contact that passes against the bound passes against its exact thickness too, and only the
 * others are measured.
 */
#include "collect/frame/contacts.h"

#include <math.h>

static inline bool find_part(const struct model_cache *cache, const struct contact_arrays *arrays,
                             uint32_t row, size_t side, uint32_t *part, struct error *error) {
    int64_t geom = array_integer(&arrays->geom, 0, row, side);
    if ((uint64_t)geom < cache->geom_count) {
        *part = (uint32_t)geom;
        return true;
    }
    int64_t flex = -1;
    if (array_has(&arrays->flex)) {
        flex = array_integer(&arrays->flex, 0, row, side);
    }
    if (geom < 0 && (uint64_t)flex < cache->part_count - cache->geom_count) {
        *part = cache->geom_count + (uint32_t)flex;
        return true;
    }
    return error_set(error, ERROR_BAD_ARRAY, "contact %u names geom %lld, and there are %u", row,
                     (long long)geom, cache->geom_count);
}

bool contacts_find_parts(const struct model_cache *cache, const struct contact_arrays *arrays,
                         uint32_t row, uint32_t *a, uint32_t *b, struct error *error) {
    if (!find_part(cache, arrays, row, 0, a, error)) {
        return false;
    }
    return find_part(cache, arrays, row, 1, b, error);
}

/* For MuJoCo's own arrays, with rigid geoms only. False if some contact is of another kind. */
static bool read_rigid(const struct snapshot *snapshot, simhealth_contact *restrict contacts,
                       double *deepest_m) {
    const struct contact_arrays *arrays = &snapshot->data->contact;
    size_t stride = arrays->dist.row_stride;
    if (snapshot->rows || arrays->geom.type != ARRAY_I32 || arrays->dist.type != ARRAY_F64 ||
        arrays->geom.row_stride != stride) {
        return false;
    }
    const char *geoms = arrays->geom.data;
    const char *dists = arrays->dist.data;
    uint32_t last_geom = 0;
    double depth_m = 0;
    for (size_t i = 0, count = snapshot->row_count; i < count; i++) {
        contacts[i].a = load_u32(geoms + i * stride);
        contacts[i].b = load_u32(geoms + i * stride + sizeof(int32_t));
        contacts[i].fields = 0;
        contacts[i].dist_m = load_f64(dists + i * stride);
        last_geom = larger(larger(contacts[i].a, contacts[i].b), last_geom);
        depth_m = larger(-contacts[i].dist_m, depth_m);
    }
    *deepest_m = depth_m;
    return last_geom < snapshot->cache->geom_count;
}

static __attribute__((noinline)) bool read_any(const struct snapshot *snapshot,
                                               simhealth_contact *restrict contacts,
                                               double *deepest_m, struct error *error) {
    const struct contact_arrays *arrays = &snapshot->data->contact;
    *deepest_m = 0;
    for (size_t i = 0; i < snapshot->row_count; i++) {
        uint32_t row = snapshot_row(snapshot, i);
        simhealth_contact *contact = &contacts[i];
        contact->fields = 0;
        contact->dist_m = array_real(&arrays->dist, 0, row, 0);
        *deepest_m = larger(-contact->dist_m, *deepest_m);
        if (!find_part(snapshot->cache, arrays, row, 0, &contact->a, error) ||
            !find_part(snapshot->cache, arrays, row, 1, &contact->b, error)) {
            return false;
        }
    }
    return true;
}

bool contacts_read(const struct snapshot *snapshot, simhealth_contact *contacts, double *deepest_m,
                   struct error *error) {
    if (read_rigid(snapshot, contacts, deepest_m)) {
        return true;
    }
    return read_any(snapshot, contacts, deepest_m, error);
}

void contacts_add_thickness(const struct snapshot *snapshot, const struct contact_needs *needs,
                            simhealth_contact *contact) {
    double bound_a_m = 2 * needs->half_thickness_m[contact->a];
    double bound_b_m = 2 * needs->half_thickness_m[contact->b];
    double width_m = smaller(snapshot_width_m(snapshot, contact->a, contact->normal, bound_a_m),
                             snapshot_width_m(snapshot, contact->b, contact->normal, bound_b_m));
    if (isfinite(width_m) && isfinite(smaller(bound_a_m, bound_b_m))) {
        /* Rounding must not take it under the bound. */
        contact->thickness_m = larger(width_m, smaller(bound_a_m, bound_b_m));
        contact->fields |= SIMHEALTH_HAS_THICKNESS;
    }
}

/* Returns whether it is finite. */
static bool read_vector(const struct array *array, uint32_t row, double out[3]) {
    array_reals(array, 0, row, 3, out);
    return isfinite(out[0] + out[1] + out[2]);
}

static inline double closing_m_s(const struct snapshot *snapshot, uint32_t row,
                                 const struct twist *relative) {
    double point[3];
    double normal[3];
    array_reals(&snapshot->data->contact.pos, 0, row, 3, point);
    array_reals(&snapshot->data->contact.frame, 0, row, 3, normal);
    return vec_dot(twist_velocity(relative, vec_of(point)), vec_of(normal));
}

/* The judge holds a speed to the time between frames, where only the engine's step matters. */
static bool misleads(const struct contact_needs *needs, const simhealth_contact *contact) {
    if (needs->engine_dt_s == 0) {
        return false;
    }
    return !(contact->fields & SIMHEALTH_HAS_THICKNESS) ||
           contact->closing_m_s * needs->engine_dt_s <= contact->thickness_m / 2;
}

static void add_judged_fields(const struct snapshot *snapshot, const struct contact_needs *needs,
                              uint32_t row, simhealth_contact *contact) {
    if (read_vector(&snapshot->data->contact.frame, row, contact->normal)) {
        contact->fields |= SIMHEALTH_HAS_NORMAL;
        contacts_add_thickness(snapshot, needs, contact);
    }
    struct twist relative;
    if (snapshot_relative_motion(snapshot, row, contact->a, contact->b, &relative)) {
        contact->closing_m_s = closing_m_s(snapshot, row, &relative);
        if (isfinite(contact->closing_m_s) && !misleads(needs, contact)) {
            contact->fields |= SIMHEALTH_HAS_CLOSING;
        }
    }
}

void contacts_add_all(const struct snapshot *snapshot, const struct contact_needs *needs,
                      size_t index, simhealth_contact *contact) {
    const struct contact_arrays *arrays = &snapshot->data->contact;
    uint32_t row = snapshot_row(snapshot, index);
    add_judged_fields(snapshot, needs, row, contact);
    if (read_vector(&arrays->pos, row, contact->pos_m)) {
        contact->fields |= SIMHEALTH_HAS_POS;
    }
    if (array_has(&arrays->efc_address)) {
        bool active = array_integer(&arrays->efc_address, 0, row, 0) >= 0;
        contact->fields |= active ? SIMHEALTH_ACTIVE : SIMHEALTH_INACTIVE;
    }
}

/* What the contacts of one pair of geoms share. An engine lists those one after another. */
struct pair_facts {
    uint32_t a;
    uint32_t b;
    double half_thickness_m;
    bool is_in_fit; /* they are a seated peg and its bore */
    bool has_motion;
    struct twist relative;
};

static void learn_pair(const struct snapshot *snapshot, const struct contact_needs *needs,
                       const struct fit_readings *fits, uint32_t row,
                       const simhealth_contact *contact, struct pair_facts *pair) {
    uint32_t geoms = snapshot->cache->geom_count;
    /* Each of a flex's contacts moves in its own way, so PART_NONE stops these being reused. */
    pair->a = contact->a < geoms && contact->b < geoms ? contact->a : PART_NONE;
    pair->b = contact->b;
    pair->half_thickness_m =
        smaller(needs->half_thickness_m[contact->a], needs->half_thickness_m[contact->b]);
    pair->is_in_fit = fit_readings_include(fits, contact);
    pair->has_motion = false;
    if (needs->fast_dt_s > 0) {
        pair->has_motion =
            snapshot_relative_motion(snapshot, row, contact->a, contact->b, &pair->relative);
    }
}

/* Whether the contact is deep or fast enough to raise a flag, going by the declared thickness. */
static bool may_raise_flag(const struct snapshot *snapshot, const struct contact_needs *needs,
                           const struct pair_facts *pair, uint32_t row, double depth_m) {
    if (depth_m > smaller(pair->half_thickness_m, needs->smallest_limit_m)) {
        return true;
    }
    return pair->has_motion &&
           closing_m_s(snapshot, row, &pair->relative) * needs->fast_dt_s > pair->half_thickness_m;
}

void contacts_add_needed(const struct snapshot *snapshot, const struct contact_needs *needs,
                         const struct fit_readings *fits, simhealth_contact *contacts) {
    for (size_t i = 0; needs->every_field && i < snapshot->row_count; i++) {
        contacts_add_all(snapshot, needs, i, &contacts[i]);
    }
    struct pair_facts pair = {.a = PART_NONE};
    for (size_t i = 0; i < snapshot->row_count; i++) {
        simhealth_contact *contact = &contacts[i];
        uint32_t row = snapshot_row(snapshot, i);
        if (!(contact->dist_m < 0)) {
            continue;
        }
        if (contact->a != pair.a || contact->b != pair.b) {
            learn_pair(snapshot, needs, fits, row, contact, &pair);
        }
        if (pair.is_in_fit) {
            contacts_add_all(snapshot, needs, i, contact);
        } else if (may_raise_flag(snapshot, needs, &pair, row, -contact->dist_m)) {
            add_judged_fields(snapshot, needs, row, contact);
        }
    }
}
