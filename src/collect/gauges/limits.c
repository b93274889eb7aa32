/* How far each hinge and slide is past its range. */
#include "collect/gauges/gauge_list.h"

#define SAMPLE_PERIOD_S 0.02

static bool open_limits(void *state, const struct gauge_step *step) {
    (void)state;
    const struct model_arrays *model = step->model;
    return array_has(&model->jnt_type) && array_has(&model->jnt_limited) &&
           array_has(&model->jnt_range) && array_has(&model->jnt_qposadr) &&
           array_has(&step->data->qpos);
}

static uint32_t read_limits(void *state, const struct gauge_step *step) {
    (void)state;
    const struct model_arrays *model = step->model;
    int64_t disabled = array_integer_or(&model->disableflags, 0, 0, 0);
    bool enforced = !(disabled & (step->engine->disable_limit | step->engine->disable_constraint));
    for (uint32_t joint = 0; enforced && joint < model->jnt_type.rows; joint++) {
        int64_t type = array_integer(&model->jnt_type, 0, joint, 0);
        if (type <= ENGINE_JOINT_BALL || !array_integer(&model->jnt_limited, 0, joint, 0)) {
            continue;
        }
        int64_t address = array_integer(&model->jnt_qposadr, 0, joint, 0);
        double position = array_real_or(&step->data->qpos, 0, address, 0);
        double past = larger(array_real(&model->jnt_range, 0, joint, 0) - position,
                             position - array_real(&model->jnt_range, 0, joint, 1));
        enum measure measure =
            type == ENGINE_JOINT_HINGE ? MEASURE_LIMIT_OVERRUN_RAD : MEASURE_LIMIT_OVERRUN_M;
        gauge_report(step, measure, PART_JOINT, joint, GAUGE_NO_ID, past, 0);
    }
    return gauge_next_sample(step, SAMPLE_PERIOD_S);
}

const struct gauge limit_gauge = {
    .flags = SIMHEALTH_LIMIT_OVERRUN, .open = open_limits, .read = read_limits};
