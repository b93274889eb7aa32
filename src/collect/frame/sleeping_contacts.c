#include "collect/frame/sleeping_contacts.h"

#include <assert.h>

/* The values of body_awake. */
enum {
    STATIC = -1,
    ASLEEP = 0,
    AWAKE = 1
};

static int64_t part_state(const struct snapshot *snapshot, uint32_t part) {
    const struct model_cache *cache = snapshot->cache;
    const struct array *states = &snapshot->data->body_awake;
    if (part < cache->geom_count) {
        return array_integer_or(states, snapshot->world, cache->filter.geoms[part].body, AWAKE);
    }
    /* A flex sleeps whole, so its first vertex that is not pinned gives its state. */
    const struct model_arrays *model = &cache->model;
    uint32_t flex = part - cache->geom_count;
    int64_t vertex = array_integer_or(&model->flex_vertadr, 0, flex, -1);
    int64_t end =
        array_integer_or(&model->flex_vertadr, 0, flex + 1, (int64_t)model->flex_vertbodyid.rows);
    int64_t state = STATIC;
    for (; state == STATIC && vertex < end; vertex++) {
        int64_t body = array_integer_or(&model->flex_vertbodyid, 0, vertex, -1);
        state = array_integer_or(states, snapshot->world, body, AWAKE);
    }
    return state;
}

static bool pair_sleeps(const struct snapshot *snapshot, uint32_t a, uint32_t b) {
    int64_t state_a = part_state(snapshot, a);
    if (state_a == AWAKE) {
        return false;
    }
    int64_t state_b = part_state(snapshot, b);
    return state_b != AWAKE && (state_a == ASLEEP || state_b == ASLEEP);
}

static bool has_pair(const simhealth_contact *contacts, size_t count, uint32_t a, uint32_t b) {
    for (size_t i = 0; i < count; i++) {
        if (unordered_key(contacts[i].a, contacts[i].b) == unordered_key(a, b)) {
            return true;
        }
    }
    return false;
}

static bool bounds_overlap(const struct snapshot *snapshot, uint32_t a, uint32_t b) {
    double pos_a[3];
    double pos_b[3];
    array_reals(&snapshot->data->geom_xpos, snapshot->world, a, 3, pos_a);
    array_reals(&snapshot->data->geom_xpos, snapshot->world, b, 3, pos_b);
    double reach_m = snapshot->shapes[a].outer_m + snapshot->shapes[b].outer_m;
    struct vec apart = vec_sub(vec_of(pos_b), vec_of(pos_a));
    return snapshot->shapes[b].kind == SHAPE_PLANE || vec_dot(apart, apart) < reach_m * reach_m;
}

static simhealth_contact ask_engine(const struct sleep_step *step, uint32_t a, uint32_t b) {
    double ends[6];
    double dist_m = step->engine->geom_distance(step->instance->model, step->instance->data, (int)a,
                                                (int)b, 0, ends);
    simhealth_contact contact = {
        .a = a,
        .b = b,
        .dist_m = dist_m,
        .fields = SIMHEALTH_HAS_NORMAL | SIMHEALTH_HAS_POS,
    };
    for (size_t i = 0; dist_m < 0 && i < 3; i++) {
        contact.normal[i] = (ends[3 + i] - ends[i]) / dist_m;
        contact.pos_m[i] = (ends[3 + i] + ends[i]) / 2;
    }
    return contact;
}

static void measure_overlap(const struct sleep_step *step, uint32_t a, uint32_t b,
                            struct buf *kept) {
    simhealth_contact contact =
        step->instance ? ask_engine(step, a, b) : snapshot_measure(step->snapshot, a, b);
    if (contact.dist_m < 0) {
        contacts_add_thickness(step->snapshot, step->needs, &contact);
        buf_put(kept, &contact, sizeof contact);
    }
}

/* Bodies that start an episode asleep have never shown a contact, so theirs are measured. */
static void find_overlaps(const struct sleep_step *step, struct buf *kept) {
    const struct snapshot *snapshot = step->snapshot;
    const struct model_cache *cache = snapshot->cache;
    struct collision_switches switches = model_cache_switches(cache, snapshot->world);
    for (uint32_t a = 0; a < cache->geom_count; a++) {
        if (part_state(snapshot, a) != ASLEEP ||
            !model_cache_geom_collides(cache, snapshot->world, a)) {
            continue;
        }
        for (uint32_t b = 0; b < cache->geom_count; b++) {
            int64_t state = part_state(snapshot, b);
            if ((state == STATIC || (state == ASLEEP && a < b)) && bounds_overlap(snapshot, a, b) &&
                collision_allowed(&cache->filter, &switches, a, b)) {
                measure_overlap(step, a, b, kept);
            }
        }
    }
}

void sleeping_contacts_repeat(const struct sleep_step *step, struct buf *kept,
                              struct buf *contacts) {
    const struct snapshot *snapshot = step->snapshot;
    assert(contacts->size == snapshot->row_count * sizeof(simhealth_contact));
    if (step->first) {
        find_overlaps(step, kept);
    }
    /* The engine's contacts of pairs that fell asleep in this step go after the older ones. */
    size_t older = kept->size / sizeof(simhealth_contact);
    for (size_t i = 0; i < snapshot->row_count; i++) {
        simhealth_contact contact = ((const simhealth_contact *)contacts->data)[i];
        if (pair_sleeps(snapshot, contact.a, contact.b)) {
            contacts_add_all(snapshot, step->needs, i, &contact);
            contact.closing_m_s = 0;
            buf_put(kept, &contact, sizeof contact);
        }
    }
    /* An older one is kept, and repeated, while its pair sleeps and has no newer contact. */
    simhealth_contact *items = (simhealth_contact *)kept->data;
    size_t newer = kept->size / sizeof *items - older;
    size_t count = 0;
    for (size_t i = 0; i < older; i++) {
        if (pair_sleeps(snapshot, items[i].a, items[i].b) &&
            !has_pair(items + older, newer, items[i].a, items[i].b)) {
            items[count++] = items[i];
        }
    }
    if (count > 0) {
        buf_put(contacts, items, count * sizeof *items);
    }
    if (newer > 0) {
        memmove(items + count, items + older, newer * sizeof *items);
    }
    kept->size = (count + newer) * sizeof *items;
}
