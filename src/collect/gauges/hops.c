/*
 * Counts the hops of a lone contact. A convex collider that gives two flat faces one point puts it
 * at the deepest corner. That corner is pushed out, another becomes the deepest, and so on for
 * ever.
 */
#include "collect/gauges/gauge_list.h"
#include "engines/described/geom_type.h"
#include "engines/described/rotation.h"

#define PROBE_STEPS 8
/* One pair is enough to name the fault. */
#define MAX_PAIRS 16
/* A pair is dropped after this many steps without a hop. */
#define PATIENCE_STEPS 12
/* A hop is longer than this share of the smaller geom's reach, */
#define LEAST_HOP 0.05
/* and than this many times what that geom has travelled, which leaves out rolling over corners. */
#define LEAST_HOP_TO_TRAVEL 4
/* It turns from the last by 70 degrees or more, which leaves out the wobble of a coin. */
#define MOST_COSINE 0.35
/* Parts that rock more slowly than this are at rest, wherever their contact is put. */
#define LEAST_ROCKING_RAD_S 0.002

/* Where a contact is, along the world's axes. */
struct footing {
    struct vec point; /* from the smaller geom */
    struct vec place; /* of that geom, from the other */
};

struct pair_hops {
    uint32_t a;
    uint32_t b;
    uint32_t hops;
    uint32_t idle_steps;
    struct footing footing; /* after the last jump */
    struct vec jump;
};

struct hops {
    struct pair_hops pairs[MAX_PAIRS];
    size_t count;
};

/* Boxes, capsules and planes have colliders of their own, which give all the points needed. */
static bool needs_convex_collider(enum shape_kind kind) {
    return kind == SHAPE_MESH || kind == SHAPE_CYLINDER;
}

static bool open_hops(void *state, const struct gauge_step *step) {
    (void)state;
    for (uint32_t geom = 0; geom < step->snapshot->cache->geom_count; geom++) {
        int64_t type = array_integer(&step->model->geom_type, 0, geom, 0);
        if (needs_convex_collider(shape_kind_of_geom_type(type))) {
            return true;
        }
    }
    return false;
}

static void restart_hops(void *context, const struct gauge_step *step) {
    (void)step;
    struct hops *state = context;
    state->count = 0;
}

static bool may_hop(const struct snapshot *snapshot, const simhealth_contact *contact) {
    if (larger(contact->a, contact->b) >= snapshot->cache->geom_count) {
        return false;
    }
    enum shape_kind a = snapshot->shapes[contact->a].kind;
    enum shape_kind b = snapshot->shapes[contact->b].kind;
    if (a == SHAPE_SPHERE || b == SHAPE_SPHERE) {
        return false;
    }
    return needs_convex_collider(a) || needs_convex_collider(b);
}

static bool is_rocking(const struct gauge_step *step, uint32_t row) {
    const simhealth_contact *contact = &step->contacts[row];
    struct twist motion;
    if (!snapshot_relative_motion(step->snapshot, row, contact->a, contact->b, &motion)) {
        return false;
    }
    struct vec tilt = vec_cross(motion.angular, vec_in(&step->data->contact.frame, row));
    return vec_length(tilt) > LEAST_ROCKING_RAD_S;
}

static struct footing footing_of(const struct gauge_step *step, uint32_t row, double *reach_m) {
    const struct shape *shapes = step->snapshot->shapes;
    const simhealth_contact *contact = &step->contacts[row];
    bool a_is_smaller = shapes[contact->a].outer_m < shapes[contact->b].outer_m;
    uint32_t small = a_is_smaller ? contact->a : contact->b;
    uint32_t large = a_is_smaller ? contact->b : contact->a;
    struct vec centre = vec_in(&step->data->geom_xpos, small);
    *reach_m = shapes[small].outer_m;
    return (struct footing){.point = vec_sub(vec_in(&step->data->contact.pos, row), centre),
                            .place = vec_sub(centre, vec_in(&step->data->geom_xpos, large))};
}

static void follow(const struct gauge_step *step, struct pair_hops *pair, uint32_t row) {
    double reach_m;
    struct footing footing = footing_of(step, row, &reach_m);
    struct vec jump = vec_sub(footing.point, pair->footing.point);
    double jump_m = vec_length(jump);
    if (jump_m <= LEAST_HOP * reach_m) {
        return;
    }
    double travel_m = vec_length(vec_sub(footing.place, pair->footing.place));
    bool turns = vec_dot(jump, pair->jump) <= MOST_COSINE * jump_m * vec_length(pair->jump);
    pair->footing = footing;
    pair->jump = jump;
    if (turns && jump_m > LEAST_HOP_TO_TRAVEL * travel_m && is_rocking(step, row)) {
        pair->hops++;
        pair->idle_steps = 0;
        gauge_report(step, MEASURE_HOP_STEPS, PART_RIGID, pair->a, pair->b, pair->hops, 0);
    }
}

static struct pair_hops *find_pair(struct hops *state, const simhealth_contact *contact) {
    for (size_t i = 0; i < state->count; i++) {
        if (state->pairs[i].a == contact->a && state->pairs[i].b == contact->b) {
            return &state->pairs[i];
        }
    }
    return NULL;
}

static void read_lone_contact(struct hops *state, const struct gauge_step *step, uint32_t row,
                              bool probing) {
    const simhealth_contact *contact = &step->contacts[row];
    if (!may_hop(step->snapshot, contact)) {
        return;
    }
    struct pair_hops *pair = find_pair(state, contact);
    if (pair) {
        follow(step, pair, row);
    } else if (probing && state->count < MAX_PAIRS && is_rocking(step, row)) {
        double reach_m;
        state->pairs[state->count++] = (struct pair_hops){
            .a = contact->a, .b = contact->b, .footing = footing_of(step, row, &reach_m)};
    }
}

static bool same_pair(const simhealth_contact *first, const simhealth_contact *second) {
    return first->a == second->a && first->b == second->b;
}

static uint32_t read_hops(void *context, const struct gauge_step *step) {
    struct hops *state = context;
    uint32_t until_probe = gauge_next_sample(step, PROBE_STEPS * step->dt_s);
    uint32_t rows = step->snapshot->row_count;
    /* A pair's contacts are next to each other. */
    for (uint32_t row = 0, end = 1; row < rows; row = end++) {
        while (end < rows && same_pair(&step->contacts[row], &step->contacts[end])) {
            end++;
        }
        if (end == row + 1) {
            read_lone_contact(state, step, row, until_probe == PROBE_STEPS);
        }
    }
    for (size_t i = state->count; i-- > 0;) {
        struct pair_hops *pair = &state->pairs[i];
        /* One that has never hopped makes way before the next probe. */
        uint32_t patience = pair->hops > 0 ? PATIENCE_STEPS : PROBE_STEPS - 1;
        if (++pair->idle_steps > patience) {
            *pair = state->pairs[--state->count];
        }
    }
    return state->count > 0 ? 1 : until_probe;
}

const struct gauge hop_gauge = {
    .flags = SIMHEALTH_CHATTER,
    .state_size = sizeof(struct hops),
    .steps_per_count = PATIENCE_STEPS,
    .open = open_hops,
    .restart = restart_hops,
    .read = read_hops,
};
