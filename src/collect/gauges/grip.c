#include "collect/gauges/grip.h"

#include <stdlib.h>

/* With more of its friction in use than this, an object is really sliding, or about to. */
#define FRICTION_IN_USE 0.9
/* Slip that dies away faster than this is only what is left of a push. */
#define DECAY_PER_S 10
#define NO_OBJECT UINT32_MAX

bool grips_open(struct grips *grips, const struct gauge_step *step) {
    const struct contact_arrays *contact = &step->data->contact;
    if (!step->engine->contact_force || !array_has(&contact->friction) ||
        !array_has(&contact->efc_address) || !trees_open(&grips->trees, step)) {
        return false;
    }
    size_t bodies = step->model->body_weldid.rows;
    grips->items = calloc(grips->trees.count, sizeof *grips->items);
    grips->object_of_body = malloc(bodies * sizeof *grips->object_of_body);
    if (!grips->items || !grips->object_of_body) {
        return false;
    }
    memset(grips->object_of_body, 0xff, bodies * sizeof *grips->object_of_body);
    for (uint32_t i = 0; i < grips->trees.count; i++) {
        const struct tree *tree = &grips->trees.items[i];
        if (!tree->is_free || tree->joints.end - tree->joints.first > 1) {
            continue;
        }
        for (uint32_t body = tree->bodies.first; body < tree->bodies.end; body++) {
            grips->object_of_body[body] = grips->count;
        }
        grips->items[grips->count++].tree = tree;
    }
    return grips->count > 0;
}

void grips_close(struct grips *grips) {
    trees_close(&grips->trees);
    free(grips->items);
    free(grips->object_of_body);
}

/* A contact between two geoms, as the first sees it. */
struct touch {
    uint32_t row;
    uint32_t geoms[2];
    struct grip *objects[2]; /* either may be NULL */
    struct vec point;
    struct vec normal;
    struct twist motion;
    struct vec slip;
};

static uint32_t body_of(const struct gauge_step *step, uint32_t geom) {
    return (uint32_t)integers_of(&step->model->geom_bodyid)[geom];
}

static bool is_conveyor(const struct gauge_step *step, uint32_t geom) {
    const struct array *velocities = &step->model->geom_surfacevel;
    for (size_t i = 0; geom < velocities->rows && i < 6; i++) {
        if (array_real(velocities, 0, geom, i) != 0) {
            return true;
        }
    }
    return false;
}

/* False if the contact has no force, no object, or no velocity that is known here. */
static bool find_touch(const struct grips *grips, const struct gauge_step *step, uint32_t row,
                       struct touch *touch) {
    const struct contact_arrays *contact = &step->data->contact;
    for (size_t side = 0; side < 2; side++) {
        uint32_t geom = (uint32_t)array_integer(&contact->geom, 0, row, side);
        if (geom >= step->model->geom_type.rows) {
            return false;
        }
        uint32_t object = grips->object_of_body[body_of(step, geom)];
        touch->geoms[side] = geom;
        touch->objects[side] = object == NO_OBJECT ? NULL : &grips->items[object];
    }
    if (touch->objects[0] == touch->objects[1] ||
        array_integer(&contact->efc_address, 0, row, 0) < 0) {
        return false;
    }
    double point[3], normal[3];
    array_reals(&contact->pos, 0, row, 3, point);
    array_reals(&contact->frame, 0, row, 3, normal);
    touch->row = row;
    touch->point = vec_of(point);
    touch->normal = vec_of(normal);
    if (!snapshot_relative_motion(step->snapshot, row, touch->geoms[0], touch->geoms[1],
                                  &touch->motion)) {
        return false;
    }
    struct vec velocity = twist_velocity(&touch->motion, touch->point);
    touch->slip = vec_add_scaled(velocity, touch->normal, -vec_dot(velocity, touch->normal));
    return true;
}

/* The least normal force that could bear the contact's friction. */
static double normal_needed_n(const struct gauge_step *step, uint32_t row, const double force[6]) {
    double friction[5];
    array_reals(&step->data->contact.friction, 0, row, 5, friction);
    double sum = 0, sum2 = 0;
    for (int i = 0; i < 5; i++) {
        double share = friction[i] > 0 ? fabs(force[1 + i]) / friction[i] : 0;
        sum += share;
        sum2 += share * share;
    }
    return *integers_of(&step->model->cone) == ENGINE_CONE_ELLIPTIC ? sqrt(sum2) : sum;
}

static void add_to_grip(const struct gauge_step *step, const struct touch *touch, size_t side,
                        const double force[6]) {
    struct grip *grip = touch->objects[side];
    double sign = side == 0 ? 1 : -1;
    double frame[9];
    array_reals(&step->data->contact.frame, 0, touch->row, 9, frame);
    struct vec push = vec_scale(mat_to_local(frame, vec_of(force)), -sign);
    struct vec slip = vec_scale(touch->slip, sign);
    size_t root = grip->tree->bodies.first;
    struct vec lever = vec_sub(touch->point, vec_of(reals_of(&step->data->subtree_com) + 3 * root));
    double tilt_rad_s = vec_length(vec_cross(touch->motion.angular, touch->normal));
    double power_w = -vec_dot(push, slip);

    grip->force_n = vec_add(grip->force_n, push);
    grip->torque_nm = vec_add(grip->torque_nm, vec_cross(touch->point, push));
    grip->normal_n += force[0];
    grip->friction_in_use += normal_needed_n(step, touch->row, force);
    grip->slip_m_s += force[0] * vec_length(slip);
    grip->roll_m_s += force[0] * tilt_rad_s * fabs(vec_dot(lever, touch->normal));
    grip->friction_w += power_w;
    if (power_w > grip->main_w) {
        grip->main_w = power_w;
        grip->geom = touch->geoms[side];
        grip->holder = touch->geoms[1 - side];
        grip->point = touch->point;
        grip->slip = slip;
        grip->motion = (struct twist){vec_scale(touch->motion.angular, sign),
                                      vec_scale(touch->motion.linear, sign)};
    }
}

static bool slips(const struct grip *grip) {
    return grip && grip->slips;
}

void grips_find(struct grips *grips, const struct gauge_step *step, double slowest_m_s) {
    for (uint32_t i = 0; i < grips->count; i++) {
        grips->items[i] = (struct grip){.tree = grips->items[i].tree};
    }
    bool any_slips = false;
    struct touch touch;
    for (uint32_t row = 0; row < step->snapshot->row_count; row++) {
        if (!find_touch(grips, step, row, &touch) || !(vec_length(touch.slip) > slowest_m_s)) {
            continue;
        }
        any_slips = true;
        for (size_t side = 0; side < 2; side++) {
            if (touch.objects[side]) {
                touch.objects[side]->slips = true;
            }
        }
    }
    for (uint32_t row = 0; any_slips && row < step->snapshot->row_count; row++) {
        if (!find_touch(grips, step, row, &touch) ||
            !(slips(touch.objects[0]) || slips(touch.objects[1]))) {
            continue;
        }
        if (is_conveyor(step, touch.geoms[0]) || is_conveyor(step, touch.geoms[1])) {
            continue;
        }
        double force[6];
        step->engine->contact_force(step->bound->model, step->bound->data, (int)row, force);
        for (size_t side = 0; side < 2; side++) {
            if (slips(touch.objects[side])) {
                add_to_grip(step, &touch, side, force);
            }
        }
    }
}

double grip_creep_m_s(const struct grip *grip, const struct gauge_step *step) {
    if (!(grip->main_w > 0) || !(grip->friction_in_use < FRICTION_IN_USE * grip->normal_n)) {
        return 0;
    }
    if (grip->roll_m_s > 2 * grip->slip_m_s) {
        return 0;
    }
    /* These contacts must be all that holds it. That fails too if mj_step1 has replaced them. */
    uint32_t dof = grip->tree->dofs.first;
    struct vec held_n = vec_of(reals_of(&step->data->qfrc_constraint) + dof);
    if (!(vec_length(vec_sub(grip->force_n, held_n)) <= 0.1 * vec_length(held_n))) {
        return 0;
    }
    /* Its own load must drive the slip. What a finger pushes along a table is meant to move. */
    double load_w = -vec_dot(grip->force_n, grip->motion.linear) -
                    vec_dot(grip->torque_nm, grip->motion.angular);
    if (load_w < grip->friction_w / 2) {
        return 0;
    }
    struct vec acceleration = vec_of(reals_of(&step->data->qacc) + dof);
    bool holder_moves = step->snapshot->cache->bodies[body_of(step, grip->holder)].has_dofs;
    if (!holder_moves &&
        -vec_dot(acceleration, grip->slip) > DECAY_PER_S * vec_dot(grip->slip, grip->slip)) {
        return 0;
    }
    return grip->slip_m_s / grip->normal_n;
}
