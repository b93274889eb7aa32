/*
 * How fast a free, rigid object slides along what holds it, while friction has strength to spare.
 *
 * Each sample's forces say whether the slip is creep. Its speed over a window is then held to how
 * far the object really got, so that slipping to and fro counts for nothing.
 */
#include "collect/gauges/gauge_list.h"
#include "collect/gauges/trees.h"

#include <stdlib.h>

#define SAMPLE_PERIOD_S 0.02
#define WINDOW_SAMPLES 5
/* With more of its friction in use than this, an object is really sliding, or about to. */
#define FRICTION_IN_USE 0.9
/* Slip that dies away faster than this is only what is left of a push. */
#define DECAY_PER_S 10
#define NO_OBJECT UINT32_MAX

/* What one sample's contacts do to an object. */
struct grip {
    bool slips;
    struct vec force_n;
    struct vec torque_nm; /* about the world's origin */
    double normal_n;      /* the next three are weighted by each contact's share of this */
    double friction_in_use;
    double slip_m_s;
    double roll_m_s;
    double friction_w;

    /* The contact whose friction takes the most power. */
    double main_w;
    uint32_t geom;
    uint32_t holder;
    struct vec point;
    struct vec slip;
    struct twist motion; /* of the object, as its holder sees it */
};

/* A point that an object and its holder had in common, in each one's frame. */
struct mark {
    uint32_t geom;
    uint32_t holder;
    struct vec on_object;
    struct vec on_holder;
};

struct object {
    const struct tree *tree;
    struct grip grip;
    bool is_marked;
    struct mark mark;
    double window_start_s;
    double start_drift_m; /* from the mark */
    double slid_m;        /* in this window, by the samples' speeds */
    double creep_m_s;     /* in the last one */
};

struct creep_gauge {
    struct trees trees;
    struct object *objects;
    uint32_t count;
    uint32_t *object_of_body;
};

static bool open_creep(void *state, const struct gauge_step *step) {
    struct creep_gauge *gauge = state;
    const struct contact_arrays *contact = &step->data->contact;
    if (!step->engine->contact_force || !array_has(&contact->friction) ||
        !array_has(&contact->efc_address) || !trees_open(&gauge->trees, step)) {
        return false;
    }
    size_t bodies = step->model->body_weldid.rows;
    gauge->objects = calloc(gauge->trees.count, sizeof *gauge->objects);
    gauge->object_of_body = malloc(bodies * sizeof *gauge->object_of_body);
    if (!gauge->objects || !gauge->object_of_body) {
        return false;
    }
    memset(gauge->object_of_body, 0xff, bodies * sizeof *gauge->object_of_body);
    for (uint32_t i = 0; i < gauge->trees.count; i++) {
        const struct tree *tree = &gauge->trees.items[i];
        if (!tree->is_free || tree->joints.end - tree->joints.first > 1) {
            continue;
        }
        for (uint32_t body = tree->bodies.first; body < tree->bodies.end; body++) {
            gauge->object_of_body[body] = gauge->count;
        }
        gauge->objects[gauge->count++].tree = tree;
    }
    return gauge->count > 0;
}

static void close_creep(void *state) {
    struct creep_gauge *gauge = state;
    trees_close(&gauge->trees);
    free(gauge->objects);
    free(gauge->object_of_body);
}

static void restart_creep(void *state, const struct gauge_step *step) {
    (void)step;
    struct creep_gauge *gauge = state;
    for (uint32_t i = 0; i < gauge->count; i++) {
        gauge->objects[i].is_marked = false;
    }
}

/* A contact between two geoms, as the first sees it. */
struct touch {
    uint32_t row;
    uint32_t geoms[2];
    struct object *objects[2]; /* either may be NULL */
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
static bool find_touch(const struct creep_gauge *gauge, const struct gauge_step *step, uint32_t row,
                       struct touch *touch) {
    const struct contact_arrays *contact = &step->data->contact;
    for (size_t side = 0; side < 2; side++) {
        uint32_t geom = (uint32_t)array_integer(&contact->geom, 0, row, side);
        if (geom >= step->model->geom_type.rows) {
            return false;
        }
        uint32_t object = gauge->object_of_body[body_of(step, geom)];
        touch->geoms[side] = geom;
        touch->objects[side] = object == NO_OBJECT ? NULL : &gauge->objects[object];
    }
    if (touch->objects[0] == touch->objects[1] || array_integer(&contact->efc_address, 0, row, 0) < 0) {
        return false;
    }
    double point[3], normal[3];
    array_reals(&contact->pos, 0, row, 3, point);
    array_reals(&contact->frame, 0, row, 3, normal);
    touch->row = row;
    touch->point = vec_of(point);
    touch->normal = vec_of(normal);
    if (!snapshot_relative_motion(step->snapshot, row, touch->geoms[0], touch->geoms[1], &touch->motion)) {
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
    struct object *object = touch->objects[side];
    struct grip *grip = &object->grip;
    double sign = side == 0 ? 1 : -1;
    double frame[9];
    array_reals(&step->data->contact.frame, 0, touch->row, 9, frame);
    struct vec push = vec_scale(mat_to_local(frame, vec_of(force)), -sign);
    struct vec slip = vec_scale(touch->slip, sign);
    size_t root = object->tree->bodies.first;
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

static bool slips(const struct object *object) {
    return object && object->grip.slips;
}

/* Forces are fetched only for the objects that slip somewhere. */
static void find_grips(struct creep_gauge *gauge, const struct gauge_step *step) {
    for (uint32_t i = 0; i < gauge->count; i++) {
        gauge->objects[i].grip = (struct grip){0};
    }
    double slowest_m_s = gauge_floor(step, MEASURE_CREEP_M_S, 0) / 2;
    bool any_slips = false;
    struct touch touch;
    for (uint32_t row = 0; row < step->snapshot->row_count; row++) {
        if (!find_touch(gauge, step, row, &touch) || !(vec_length(touch.slip) > slowest_m_s)) {
            continue;
        }
        any_slips = true;
        for (size_t side = 0; side < 2; side++) {
            if (touch.objects[side]) {
                touch.objects[side]->grip.slips = true;
            }
        }
    }
    for (uint32_t row = 0; any_slips && row < step->snapshot->row_count; row++) {
        if (!find_touch(gauge, step, row, &touch) || !(slips(touch.objects[0]) || slips(touch.objects[1]))) {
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

/* The speed of the object's slip, or 0 if that is anything but creep. */
static double creep_speed_m_s(const struct object *object, const struct gauge_step *step) {
    const struct grip *grip = &object->grip;
    if (!(grip->main_w > 0) || !(grip->friction_in_use < FRICTION_IN_USE * grip->normal_n)) {
        return 0;
    }
    if (grip->roll_m_s > 2 * grip->slip_m_s) {
        return 0;
    }
    /* These contacts must be all that holds it. That fails too if mj_step1 has replaced them. */
    uint32_t dof = object->tree->dofs.first;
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
    if (!holder_moves && -vec_dot(acceleration, grip->slip) > DECAY_PER_S * vec_dot(grip->slip, grip->slip)) {
        return 0;
    }
    return grip->slip_m_s / grip->normal_n;
}

static void set_mark(struct object *object, const struct gauge_step *step) {
    const struct grip *grip = &object->grip;
    struct pose own = poses_get(&step->snapshot->poses, grip->geom);
    struct pose holder = poses_get(&step->snapshot->poses, grip->holder);
    object->is_marked = true;
    object->mark = (struct mark){grip->geom, grip->holder, pose_to_local(&own, grip->point),
                                 pose_to_local(&holder, grip->point)};
    object->window_start_s = step->t_s;
    object->start_drift_m = object->slid_m = object->creep_m_s = 0;
}

static void close_window(struct object *object, const struct gauge_step *step) {
    const struct mark *mark = &object->mark;
    struct pose own = poses_get(&step->snapshot->poses, mark->geom);
    struct pose holder = poses_get(&step->snapshot->poses, mark->holder);
    double drift_m = vec_length(
        vec_sub(pose_to_world(&own, mark->on_object), pose_to_world(&holder, mark->on_holder)));
    double crept_m = smaller(object->slid_m, drift_m - object->start_drift_m);
    object->creep_m_s = crept_m / (step->t_s - object->window_start_s);
    object->is_marked = crept_m > 0;
    object->window_start_s = step->t_s;
    object->start_drift_m = drift_m;
    object->slid_m = 0;
}

static uint32_t read_creep(void *state, const struct gauge_step *step) {
    struct creep_gauge *gauge = state;
    uint32_t period = gauge_steps_in(step, SAMPLE_PERIOD_S);
    bool ends_window = gauge_tick(step) % ((uint64_t)period * WINDOW_SAMPLES) == 0;
    find_grips(gauge, step);
    for (uint32_t i = 0; i < gauge->count; i++) {
        struct object *object = &gauge->objects[i];
        double speed_m_s = creep_speed_m_s(object, step);
        if (object->is_marked) {
            object->slid_m += speed_m_s * period * step->dt_s;
            if (ends_window) {
                close_window(object, step);
            }
            gauge_report(step, MEASURE_CREEP_M_S, PART_RIGID, object->mark.geom,
                         object->mark.holder, object->creep_m_s, 0);
        }
        if (!object->is_marked && speed_m_s > 0) {
            set_mark(object, step);
        }
    }
    return gauge_next_sample(step, SAMPLE_PERIOD_S);
}

const struct gauge creep_gauge = {.flags = SIMHEALTH_CREEP,
                                  .state_size = sizeof(struct creep_gauge),
                                  .open = open_creep,
                                  .restart = restart_creep,
                                  .read = read_creep,
                                  .close = close_creep};
