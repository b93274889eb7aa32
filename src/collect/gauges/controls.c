/*
 * Finds a control that is not finite. MuJoCo's own warning is not enough: it comes after clamping,
 * which turns an infinity into the end of the control's range.
 */
#include "collect/gauges/gauge_list.h"

#include <stdio.h>

/* mjMAXVAL. MuJoCo takes a larger control for an infinite one. */
#define LARGEST_CONTROL 1e10

static bool open_controls(void *state, const struct gauge_step *step) {
    (void)state;
    const struct array *controls = &step->bound->state_arrays.ctrl;
    return controls->rows > 0 && array_is_packed(controls, ARRAY_F64, 1);
}

/* In newer releases an actuator may have several controls, or none. */
static uint32_t actuator_of(const struct model_arrays *model, size_t control) {
    const struct array *starts = &model->actuator_ctrladr;
    size_t actuator = control;
    for (size_t i = 0; i < starts->rows; i++) {
        if ((uint64_t)array_integer(starts, 0, i, 0) <= control) {
            actuator = i;
        }
    }
    return (uint32_t)actuator;
}

/* A row of `warning` is the index that was last warned of, and a count. */
static bool was_refused(const struct gauge_step *step, size_t control) {
    const struct array *warnings = &step->data->warning;
    size_t row = (size_t)step->engine->warn_bad_ctrl;
    return row < warnings->rows && array_integer(warnings, 0, row, 1) > 0 &&
           (size_t)array_integer(warnings, 0, row, 0) == control;
}

RARELY_CALLED static void report_first_bad(const struct gauge_step *step, const double *controls,
                                           size_t count) {
    for (size_t i = 0; i < count; i++) {
        bool refused = was_refused(step, i);
        if (fabs(controls[i]) <= LARGEST_CONTROL || (isfinite(controls[i]) && !refused)) {
            continue;
        }
        char value[32] = "NaN";
        if (!isnan(controls[i])) {
            snprintf(value, sizeof value, "%g", controls[i]);
        }
        char detail[128];
        snprintf(detail, sizeof detail, "ctrl[%zu] was %s%s", i, value,
                 refused ? ", so the engine took every control as zero" : "");
        gauge_report_fault(step, SIMHEALTH_BAD_CONTROL, PART_ACTUATOR, actuator_of(step->model, i),
                           detail);
        return;
    }
}

static uint32_t read_controls(void *state, const struct gauge_step *step) {
    (void)state;
    const struct array *array = &step->bound->state_arrays.ctrl;
    const double *controls = array->data;
    double sum = 0;
    for (size_t i = 0; i < array->rows; i++) {
        sum += fabs(controls[i]);
    }
    if (!(sum <= LARGEST_CONTROL)) {
        report_first_bad(step, controls, array->rows);
    }
    return 1;
}

const struct gauge control_gauge = {
    .flags = SIMHEALTH_BAD_CONTROL, .open = open_controls, .read = read_controls};
