/*
 * How fast a free, rigid object slides along what holds it, while friction has strength to spare.
 *
 * Each sample's forces say whether the slip is creep. Its speed over a window is then held to how
 * far the object really got, so that slipping to and fro counts for nothing.
 */
#include "collect/gauges/gauge_list.h"
#include "collect/gauges/grip.h"

#include <stdlib.h>

#define SAMPLE_PERIOD_S 0.02
#define WINDOW_SAMPLES 5

/* A point that an object and its holder had in common, in each one's frame. */
struct mark {
    uint32_t geom;
    uint32_t holder;
    struct vec on_object;
    struct vec on_holder;
};

struct object {
    bool is_marked;
    struct mark mark;
    double window_start_s;
    double start_drift_m; /* from the mark */
    double slid_m;        /* in this window, by the samples' speeds */
    double creep_m_s;     /* in the last one */
};

struct creep_gauge {
    struct grips grips;
    struct object *objects; /* one for each grip */
};

static bool open_creep(void *state, const struct gauge_step *step) {
    struct creep_gauge *gauge = state;
    if (!grips_open(&gauge->grips, step)) {
        return false;
    }
    gauge->objects = calloc(gauge->grips.count, sizeof *gauge->objects);
    return gauge->objects != NULL;
}

static void close_creep(void *state) {
    struct creep_gauge *gauge = state;
    grips_close(&gauge->grips);
    free(gauge->objects);
}

static void restart_creep(void *state, const struct gauge_step *step) {
    (void)step;
    struct creep_gauge *gauge = state;
    for (uint32_t i = 0; i < gauge->grips.count; i++) {
        gauge->objects[i].is_marked = false;
    }
}

static void set_mark(struct object *object, const struct grip *grip,
                     const struct gauge_step *step) {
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
    grips_find(&gauge->grips, step, gauge_floor(step, MEASURE_CREEP_M_S, 0) / 2);
    for (uint32_t i = 0; i < gauge->grips.count; i++) {
        struct object *object = &gauge->objects[i];
        const struct grip *grip = &gauge->grips.items[i];
        double speed_m_s = grip_creep_m_s(grip, step);
        if (object->is_marked) {
            object->slid_m += speed_m_s * period * step->dt_s;
            if (ends_window) {
                close_window(object, step);
            }
            gauge_report(step, MEASURE_CREEP_M_S, PART_RIGID, object->mark.geom,
                         object->mark.holder, object->creep_m_s, 0);
        }
        if (!object->is_marked && speed_m_s > 0) {
            set_mark(object, grip, step);
        }
    }
    return gauge_next_sample(step, SAMPLE_PERIOD_S);
}

const struct gauge creep_gauge = {.flags = SIMHEALTH_CREEP,
                                  .state_size = sizeof(struct creep_gauge),
                                  .look_back_s = 0.3,
                                  .open = open_creep,
                                  .restart = restart_creep,
                                  .read = read_creep,
                                  .close = close_creep};
