/* How far each hinge, slide and ball is past its range. */
#include "collect/gauges/gauge_list.h"
#include "collect/gauges/sizes.h"

/* Once a sample finds a joint past a threshold, every step is read, so no dip goes unseen. */
#define SAMPLE_PERIOD_S 0.1
/* A slide is judged by its range, kept within these multiples of the size of what it moves. */
#define SHORTEST_RANGE 0.1
#define LONGEST_RANGE 4
/* Damping over inertia. Some models lock a joint by damping, in a pose outside its range. */
#define LOCKED_PER_S 1e4

static bool open_limits(void *state, const struct gauge_step *step) {
    (void)state;
    const struct model_arrays *model = step->model;
    return array_has(&model->jnt_type) && array_has(&model->jnt_limited) &&
           array_has(&model->jnt_range) && array_has(&model->jnt_qposadr) &&
           array_has(&step->data->qpos);
}

static double size_of_slide_m(const struct model_arrays *model, uint32_t joint, double range_m) {
    double body_m = size_of_joint_m(model, joint);
    if (body_m == 0) {
        return range_m;
    }
    return smaller(larger(range_m, SHORTEST_RANGE * body_m), LONGEST_RANGE * body_m);
}

static double ball_angle_rad(const struct array *qpos, int64_t address) {
    struct vec axis = {array_real_or(qpos, 0, address + 1, 0),
                       array_real_or(qpos, 0, address + 2, 0),
                       array_real_or(qpos, 0, address + 3, 0)};
    return 2 * atan2(vec_length(axis), fabs(array_real_or(qpos, 0, address, 1)));
}

static bool is_locked_outside(const struct gauge_step *step, uint32_t joint, double low,
                              double high) {
    const struct model_arrays *model = step->model;
    const struct data_arrays *data = step->data;
    int64_t address = array_integer(&model->jnt_qposadr, 0, joint, 0);
    double reference = array_real_or(&model->qpos0, 0, address, low);
    if (reference >= low && reference <= high) {
        return false;
    }
    if (!array_has(&data->qfrc_passive)) {
        return true; /* without forces, a lock cannot be ruled out */
    }
    int64_t dof = array_integer_or(&model->jnt_dofadr, 0, joint, -1);
    double damper = array_real_or(&data->qfrc_passive, 0, dof, 0) -
                    array_real_or(&data->qfrc_spring, 0, dof, 0);
    double braking = fabs(damper) * array_real_or(&model->dof_invweight0, 0, dof, 0);
    return braking > LOCKED_PER_S * fabs(array_real_or(&data->qvel, 0, dof, 0));
}

/* Returns whether the joint is past a threshold. */
static bool read_joint(const struct gauge_step *step, uint32_t joint) {
    const struct model_arrays *model = step->model;
    int64_t type = array_integer(&model->jnt_type, 0, joint, 0);
    int64_t address = array_integer(&model->jnt_qposadr, 0, joint, 0);
    double low = array_real(&model->jnt_range, 0, joint, 0);
    double high = array_real(&model->jnt_range, 0, joint, 1);
    double position = array_real_or(&step->data->qpos, 0, address, 0);
    double past = larger(low - position, position - high);
    if (type == ENGINE_JOINT_BALL) {
        past = ball_angle_rad(&step->data->qpos, address) - larger(low, high);
    } else if (past > 0 && is_locked_outside(step, joint, low, high)) {
        return false;
    }
    enum measure measure = MEASURE_LIMIT_OVERRUN_RAD;
    double size_m = 0;
    if (type == ENGINE_JOINT_SLIDE) {
        measure = MEASURE_LIMIT_OVERRUN_M;
        size_m = past > 0 ? size_of_slide_m(model, joint, high - low) : 0;
    }
    gauge_report(step, measure, PART_JOINT, joint, GAUGE_NO_ID, past, size_m);
    return past > gauge_floor(step, measure, size_m);
}

static uint32_t read_limits(void *state, const struct gauge_step *step) {
    (void)state;
    const struct model_arrays *model = step->model;
    int64_t disabled = array_integer_or(&model->disableflags, 0, 0, 0);
    bool enforced = !(disabled & (step->engine->disable_limit | step->engine->disable_constraint));
    bool suspect = false;
    for (uint32_t joint = 0; enforced && joint < model->jnt_type.rows; joint++) {
        if (array_integer(&model->jnt_limited, 0, joint, 0)) {
            suspect |= read_joint(step, joint);
        }
    }
    return suspect ? 1 : gauge_next_sample(step, SAMPLE_PERIOD_S);
}

const struct gauge limit_gauge = {
    .flags = SIMHEALTH_LIMIT_OVERRUN,
    .look_back_s = 2 * SAMPLE_PERIOD_S,
    .open = open_limits,
    .read = read_limits,
};
