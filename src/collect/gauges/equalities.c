/*
 * How far apart each connect, weld, joint and tendon equality is. The gaps are worked out from the
 * poses, since the engine's constraint rows mix metres with radians and leave out what is asleep.
 */
#include "collect/gauges/gauge_list.h"
#include "collect/gauges/sizes.h"
#include "engines/described/rotation.h"

/* Once a sample finds a gap past a threshold, every step is read, so no dip goes unseen. */
#define SAMPLE_PERIOD_S 0.1

/* The columns of eq_data. */
enum {
    WELD_TURN = 6,
    WELD_TORQUE_SCALE = 10,
    POLYNOMIAL_TERMS = 5,
    DATA_COLUMNS = 11,
};

struct equality {
    uint32_t id;
    int64_t type;
    bool by_sites;
    int64_t objects[2];
    double data[DATA_COLUMNS];
};

static bool is_gauged(const struct model_arrays *model, size_t id) {
    return array_integer(&model->eq_type, 0, id, 0) <= ENGINE_EQUALITY_TENDON;
}

static bool open_equalities(void *state, const struct gauge_step *step) {
    (void)state;
    const struct model_arrays *model = step->model;
    const struct array *const needed[] = {
        &model->eq_objtype, &model->eq_obj1id,  &model->eq_obj2id,
        &model->eq_data,    &model->site_pos,   &step->bound->state_arrays.eq_active,
        &step->data->xpos,  &step->data->xquat,
    };
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        if (!array_has(needed[i])) {
            return false;
        }
    }
    for (size_t id = 0; id < model->eq_type.rows; id++) {
        if (is_gauged(model, id)) {
            return true;
        }
    }
    return false;
}

/* Returns whether the gap is past a threshold, as do the two `read_` functions for one equality. */
static bool report(const struct gauge_step *step, const struct equality *equality,
                   enum measure measure, double gap, double size_m) {
    gauge_report(step, measure, PART_EQUALITY, equality->id, GAUGE_NO_ID, gap, size_m);
    return gap > gauge_floor(step, measure, size_m);
}

/* ---- Connects and welds ---- */

/* The place on a body that is tied to the other. */
struct end {
    int64_t body;
    struct vec point;
    double axes[9];
};

static void turn_axes(double axes[9], const double turn[9]) {
    for (size_t row = 0; row < 3; row++) {
        struct vec turned = mat_to_local(turn, mat_row(axes, (int)row));
        axes[3 * row] = turned.x;
        axes[3 * row + 1] = turned.y;
        axes[3 * row + 2] = turned.z;
    }
}

static bool find_end(const struct gauge_step *step, const struct equality *equality, size_t side,
                     struct end *end) {
    const struct model_arrays *model = step->model;
    int64_t object = equality->objects[side];
    end->body = equality->by_sites ? array_integer_or(&model->site_bodyid, 0, object, -1) : object;
    if ((uint64_t)end->body >= step->data->xpos.rows) {
        return false;
    }
    /* A weld has its anchors the other way round. */
    bool is_weld = equality->type == ENGINE_EQUALITY_WELD;
    struct vec anchor = vec_of(equality->data + 3 * (side ^ is_weld));
    if (equality->by_sites) {
        anchor = vec_in(&model->site_pos, (size_t)object);
    }
    struct vec origin = vec_in(&step->data->xpos, (size_t)end->body);
    rotation_from_quats(&step->data->xquat, 0, (uint32_t)end->body, end->axes);
    end->point = vec_add(origin, mat_to_world(end->axes, anchor));
    double turn[9];
    if (is_weld && equality->by_sites) {
        rotation_from_quats(&model->site_quat, 0, (uint32_t)object, turn);
        turn_axes(end->axes, turn);
    } else if (is_weld && side == 0) {
        rotation_from_quat(equality->data + WELD_TURN, turn);
        turn_axes(end->axes, turn);
    }
    return true;
}

static double angle_between_rad(const double a[9], const double b[9]) {
    double trace = 0;
    for (int i = 0; i < 9; i++) {
        trace += a[i] * b[i];
    }
    return acos(larger(smaller((trace - 1) / 2, 1), -1));
}

/* The geometric mean of the ends that move. A small boss takes the size of what it is fixed to. */
static double size_of_ends_m(const struct gauge_step *step, const struct end ends[2]) {
    double sizes_m[2] = {0};
    for (size_t side = 0; side < 2; side++) {
        int64_t body = ends[side].body;
        int64_t fixed_to = array_integer(&step->model->body_weldid, 0, (size_t)body, 0);
        if (step->snapshot->cache->bodies[body].has_dofs) {
            sizes_m[side] = size_of_body_m(step->model, body);
        }
        if (fixed_to != body && fixed_to != 0) {
            sizes_m[side] = larger(sizes_m[side], size_of_body_m(step->model, fixed_to));
        }
    }
    double mean_m = sqrt(sizes_m[0] * sizes_m[1]);
    return mean_m > 0 ? mean_m : sizes_m[0] + sizes_m[1];
}

static bool read_tie(const struct gauge_step *step, const struct equality *equality) {
    struct end ends[2];
    if (!find_end(step, equality, 0, &ends[0]) || !find_end(step, equality, 1, &ends[1])) {
        return false;
    }
    for (size_t side = 0; side < 2; side++) {
        const struct body_facts *body = &step->snapshot->cache->bodies[ends[side].body];
        if (body->on_mocap && !body->has_dofs) {
            return false; /* a mocap body is a target, which the other end lags by design */
        }
    }
    double gap_m = vec_length(vec_sub(ends[0].point, ends[1].point));
    bool suspect = report(step, equality, MEASURE_JOINT_GAP_M, gap_m, size_of_ends_m(step, ends));
    if (equality->type == ENGINE_EQUALITY_WELD && equality->data[WELD_TORQUE_SCALE] != 0) {
        double gap_rad = angle_between_rad(ends[0].axes, ends[1].axes);
        suspect |= report(step, equality, MEASURE_JOINT_GAP_RAD, gap_rad, 0);
    }
    return suspect;
}

/* ---- Coupled joints and tendons ---- */

/* A way to close a gap: by moving one joint, or by changing a spatial tendon's length. */
struct lever {
    double gain; /* how much the residual changes for each metre or radian */
    bool in_metres;
    int64_t joint; /* or -1 */
    double tendon_m;
};

/* A joint or tendon, with the strongest lever on it. */
struct coordinate {
    double moved; /* from the reference pose */
    struct lever lever;
};

/* Metres come first, since a screw's turn says little of how far its nut is out. */
static struct lever stronger(struct lever a, struct lever b) {
    if (a.in_metres != b.in_metres && a.gain > 0 && b.gain > 0) {
        return a.in_metres ? a : b;
    }
    return b.gain > a.gain ? b : a;
}

static struct lever joint_lever(const struct model_arrays *model, int64_t joint, double gain) {
    bool slides = array_integer_or(&model->jnt_type, 0, joint, -1) == ENGINE_JOINT_SLIDE;
    return (struct lever){.gain = fabs(gain), .in_metres = slides, .joint = joint};
}

static struct coordinate joint_coordinate(const struct gauge_step *step, int64_t joint) {
    const struct model_arrays *model = step->model;
    int64_t address = array_integer_or(&model->jnt_qposadr, 0, joint, -1);
    double moved = array_real_or(&step->data->qpos, 0, address, NAN) -
                   array_real_or(&model->qpos0, 0, address, NAN);
    return (struct coordinate){moved, joint_lever(model, joint, 1)};
}

static struct coordinate tendon_coordinate(const struct gauge_step *step, int64_t tendon) {
    const struct model_arrays *model = step->model;
    double length = array_real_or(&model->tendon_length0, 0, tendon, NAN);
    struct coordinate coordinate = {
        .moved = array_real_or(&step->data->ten_length, 0, tendon, NAN) - length};
    int64_t first = array_integer_or(&model->tendon_adr, 0, tendon, -1);
    if (array_integer_or(&model->wrap_type, 0, first, -1) != ENGINE_WRAP_JOINT) {
        coordinate.lever =
            (struct lever){.gain = 1, .in_metres = true, .joint = -1, .tendon_m = length};
        return coordinate;
    }
    int64_t end = first + array_integer_or(&model->tendon_num, 0, tendon, 0);
    for (int64_t wrap = first; wrap < end; wrap++) {
        struct lever lever = joint_lever(model, array_integer_or(&model->wrap_objid, 0, wrap, -1),
                                         array_real_or(&model->wrap_prm, 0, wrap, 0));
        coordinate.lever = stronger(coordinate.lever, lever);
    }
    return coordinate;
}

static struct coordinate coordinate_of(const struct gauge_step *step,
                                       const struct equality *equality, size_t side) {
    if (equality->objects[side] < 0) {
        return (struct coordinate){0};
    }
    if (equality->type == ENGINE_EQUALITY_JOINT) {
        return joint_coordinate(step, equality->objects[side]);
    }
    return tendon_coordinate(step, equality->objects[side]);
}

/* The gap is the least move that would close it, so a gear ratio does not magnify it. */
static bool read_coupling(const struct gauge_step *step, const struct equality *equality) {
    struct coordinate follower = coordinate_of(step, equality, 0);
    struct coordinate leader = coordinate_of(step, equality, 1);
    double wanted = 0;
    double slope = 0;
    for (size_t term = POLYNOMIAL_TERMS; term-- > 0;) {
        slope = slope * leader.moved + wanted;
        wanted = wanted * leader.moved + equality->data[term];
    }
    leader.lever.gain *= fabs(slope);
    struct lever lever = stronger(follower.lever, leader.lever);
    if (!(lever.gain > 0)) {
        return false;
    }
    double gap = fabs(follower.moved - wanted) / lever.gain;
    if (!lever.in_metres) {
        return report(step, equality, MEASURE_JOINT_GAP_RAD, gap, 0);
    }
    double size_m = lever.joint < 0 ? lever.tendon_m : size_of_joint_m(step->model, lever.joint);
    return report(step, equality, MEASURE_JOINT_GAP_M, gap, size_m);
}

static bool read_equality(const struct gauge_step *step, uint32_t id) {
    const struct model_arrays *model = step->model;
    struct equality equality = {
        .id = id,
        .type = array_integer(&model->eq_type, 0, id, 0),
        .by_sites = array_integer(&model->eq_objtype, 0, id, 0) == ENGINE_OBJECT_SITE,
        .objects = {array_integer(&model->eq_obj1id, 0, id, 0),
                    array_integer(&model->eq_obj2id, 0, id, 0)},
    };
    array_reals(&model->eq_data, 0, id, DATA_COLUMNS, equality.data);
    if (equality.type <= ENGINE_EQUALITY_WELD) {
        return read_tie(step, &equality);
    }
    return read_coupling(step, &equality);
}

static uint32_t read_equalities(void *state, const struct gauge_step *step) {
    (void)state;
    const struct engine *engine = step->engine;
    int64_t disabled = array_integer_or(&step->model->disableflags, 0, 0, 0);
    bool enforced = !(disabled & (engine->disable_equality | engine->disable_constraint));
    bool suspect = false;
    for (uint32_t id = 0; enforced && id < step->model->eq_type.rows; id++) {
        if (array_integer_or(&step->bound->state_arrays.eq_active, 0, id, 0) &&
            is_gauged(step->model, id)) {
            suspect |= read_equality(step, id);
        }
    }
    return suspect ? 1 : gauge_next_sample(step, SAMPLE_PERIOD_S);
}

const struct gauge equality_gauge = {
    .flags = SIMHEALTH_JOINT_GAP,
    .look_back_s = 2 * SAMPLE_PERIOD_S,
    .open = open_equalities,
    .read = read_equalities,
};
