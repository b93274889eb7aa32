/*
 * Counts the steps in which a velocity changes its sign. Every so often each one is followed, for
 * as long as it keeps reversing. That of a healthy joint is dropped at the first or second step.
 */
#include "collect/gauges/gauge_list.h"
#include "collect/gauges/sizes.h"

#include <stdlib.h>

#define PROBE_STEPS 32
/* A smaller change is rounding or a solver's noise. In radians, or the body's sizes, a second. */
#define LEAST_CHANGE 0.005
/* A saturated servo skips a beat now and then, so one skip is forgiven after this many beats. */
#define BEATS_TO_FORGIVE 6

struct dof {
    double least_change; /* infinite if it is not followed */
    uint32_t joint;
    bool is_free;

    bool is_followed;
    double velocity;
    uint32_t reversals;
    uint32_t beats; /* the reversals since the last skip */
};

struct reversals {
    struct dof *dofs;
    size_t count;
    double read_s; /* the time of the last reading */
};

static bool carries_joints(const struct model_arrays *model, uint32_t joint) {
    int64_t body = array_integer_or(&model->jnt_bodyid, 0, joint, -1);
    int64_t next = array_integer_or(&model->jnt_bodyid, 0, (int64_t)joint + 1, -1);
    return array_integer_or(&model->body_rootid, 0, next, -1) == body;
}

/* A robot's free base only echoes its joints, which are the ones to name. */
static void describe_dofs(struct reversals *state, const struct model_arrays *model,
                          uint32_t joint) {
    int64_t type = array_integer(&model->jnt_type, 0, joint, 0);
    size_t first = (size_t)array_integer(&model->jnt_dofadr, 0, joint, 0);
    size_t end = (size_t)array_integer_or(&model->jnt_dofadr, 0, (int64_t)joint + 1, INT32_MAX);
    bool is_free = type == ENGINE_JOINT_FREE;
    for (size_t at = first; at < end && at < state->count; at++) {
        struct dof *dof = &state->dofs[at];
        *dof = (struct dof){.least_change = LEAST_CHANGE, .joint = joint, .is_free = is_free};
        if (is_free && carries_joints(model, joint)) {
            dof->least_change = INFINITY;
        } else if (type == ENGINE_JOINT_SLIDE || (is_free && at < first + 3)) {
            double size_m = size_of_joint_m(model, joint);
            dof->least_change *= size_m > 0 ? size_m : 1;
        }
    }
}

static bool open_reversals(void *context, const struct gauge_step *step) {
    struct reversals *state = context;
    const struct model_arrays *model = step->model;
    state->count = step->data->qvel.rows;
    if (state->count == 0 || !array_has(&model->jnt_dofadr) || !array_has(&model->jnt_bodyid) ||
        !array_is_packed(&step->data->qvel, ARRAY_F64, 1)) {
        return false;
    }
    state->dofs = calloc(state->count, sizeof *state->dofs);
    for (uint32_t joint = 0; state->dofs && joint < model->jnt_type.rows; joint++) {
        describe_dofs(state, model, joint);
    }
    return state->dofs != NULL;
}

static void restart_reversals(void *context, const struct gauge_step *step) {
    (void)step;
    struct reversals *state = context;
    for (size_t i = 0; i < state->count; i++) {
        state->dofs[i].is_followed = false;
    }
}

static void report(const struct gauge_step *step, const struct dof *dof) {
    if (dof->is_free) {
        uint32_t body = (uint32_t)array_integer(&step->model->jnt_bodyid, 0, dof->joint, 0);
        gauge_report(step, MEASURE_SHAKE_STEPS, PART_BODY, body, GAUGE_NO_ID, dof->reversals, 0);
    } else {
        gauge_report(step, MEASURE_CHATTER_STEPS, PART_JOINT, dof->joint, GAUGE_NO_ID,
                     dof->reversals, 0);
    }
}

static void follow(const struct gauge_step *step, struct dof *dof, double velocity) {
    if (velocity * dof->velocity < 0 && fabs(velocity - dof->velocity) > dof->least_change) {
        dof->reversals++;
        dof->beats++;
        report(step, dof);
    } else {
        dof->is_followed = dof->beats >= BEATS_TO_FORGIVE;
        dof->beats = 0;
    }
    dof->velocity = velocity;
}

static uint32_t read_reversals(void *context, const struct gauge_step *step) {
    struct reversals *state = context;
    const double *velocities = step->data->qvel.data;
    uint32_t until_probe = gauge_next_sample(step, PROBE_STEPS * step->dt_s);
    /* Seen only every few steps, a sound vibration can seem to reverse at each. */
    if (step->t_s - state->read_s > 1.5 * step->dt_s) {
        restart_reversals(state, step);
    }
    state->read_s = step->t_s;
    bool any_followed = false;
    for (size_t i = 0; i < state->count; i++) {
        struct dof *dof = &state->dofs[i];
        if (dof->is_followed) {
            follow(step, dof, velocities[i]);
        }
        if (!dof->is_followed && until_probe == PROBE_STEPS) {
            dof->is_followed = true;
            dof->velocity = velocities[i];
            dof->reversals = dof->beats = 0;
        }
        any_followed |= dof->is_followed;
    }
    return any_followed ? 1 : until_probe;
}

static void close_reversals(void *context) {
    struct reversals *state = context;
    free(state->dofs);
}

const struct gauge reversal_gauge = {
    .flags = SIMHEALTH_CHATTER,
    .state_size = sizeof(struct reversals),
    .steps_per_count = 2,
    .open = open_reversals,
    .restart = restart_reversals,
    .read = read_reversals,
    .close = close_reversals,
};
