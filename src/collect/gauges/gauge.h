/*
 * What a gauge is given, and how it reports. A gauge measures one kind of fault in a world that is
 * an engine instance. It reads described arrays and never writes to the engine. It decides nothing:
 * thresholds and hold times are the policy's, and src/health applies them.
 *
 * To add one, write a `struct gauge` in a file of its own, and list it in gauge_list.h. It is
 * called on its collector's thread.
 */
#pragma once

#include "collect/collect.h"
#include "collect/frame/snapshot.h"
#include "health/measure.h"

/* In place of an id, for a reading that is about nothing in particular, or about one part only. */
#define GAUGE_NO_ID UINT32_MAX
/* In place of a count of steps: not again in this episode. */
#define GAUGE_NEVER UINT32_MAX

/* One world, just after a step. All of it is borrowed for the length of a call. */
struct gauge_step {
    const struct engine *engine;
    const struct collect_instance *bound;
    const struct model_arrays *model; /* these two are the instance's, so their world is 0 */
    const struct data_arrays *data;
    const struct snapshot *snapshot;
    const simhealth_contact *contacts; /* by the model's numbers; the snapshot's rows come first */
    size_t contact_count;
    /* The integration state that the step began from (time, qpos, qvel, ...), or NULL. */
    const double *start_state;
    bool is_observed; /* the user took the step, and may have changed that state unseen */
    uint64_t frame;   /* how many the episode had before this one */
    double t_s;
    double dt_s;

    /* For the functions below alone. */
    const double *floors;
    const double *held_until_s;
    struct collector *collector;
    struct collect_world *world;
};

/*
 * Each world has a state for each gauge, which starts as `state_size` zero bytes. It lasts for as
 * long as the world keeps its model, so it also holds what is worked out once from that.
 */
struct gauge {
    uint32_t flags; /* it is not run if the policy ignores all of these */
    size_t state_size;
    /* How long before a measure's hold begins its gauge must have been looking, for a replay. */
    double look_back_s;
    /* For a measure that counts: the most steps that can pass for each one counted. */
    double steps_per_count;
    /*
     * Optional. Called once, before the first `read`. False if the gauge cannot apply to this
     * model, or lacks an array or memory. It is then closed, and never read.
     */
    bool (*open)(void *state, const struct gauge_step *step);
    /*
     * Optional. Called before `read` when what went before no longer counts: in a new episode,
     * after the engine reset itself, and after the user said that the model was edited.
     */
    void (*restart)(void *state, const struct gauge_step *step);
    /* Returns in how many steps it is to be called again: 1 for the next one, or GAUGE_NEVER. */
    uint32_t (*read)(void *state, const struct gauge_step *step);
    /* Optional. Frees what the state points to. */
    void (*close)(void *state);
};

/* The step's number by its time, which is the same in a replay. */
static inline uint64_t gauge_tick(const struct gauge_step *step) {
    return (uint64_t)llrint(step->t_s / step->dt_s);
}

/* The whole number of steps nearest to a period, and at least 1. */
uint32_t gauge_steps_in(const struct gauge_step *step, double period_s);

/*
 * The steps until the next whole multiple of a period. Sampling by time, not by `frame`, lets a
 * replay that starts in mid-episode look at the same steps.
 */
uint32_t gauge_next_sample(const struct gauge_step *step, double period_s);

/* No amount up to this one is past any threshold of the policy. Infinite if the measure is off. */
static inline double gauge_floor(const struct gauge_step *step, enum measure measure,
                                 double size_m) {
    return step->floors[measure] * measure_scale(measure, size_m);
}

/* For gauge_report alone. */
void gauge_add_reading(const struct gauge_step *step, enum measure measure, enum part_kind kind,
                       uint32_t id, uint32_t other_id, double amount, double size_m);

/*
 * Reports an amount for the model's joint, equality, actuator or body number `id`, as `kind` says.
 * With PART_RIGID it is a geom, or a flex after the geoms. `other_id` is of the same kind.
 * `size_m` is 0 unless the measure has a `ratio_key`.
 *
 * A healthy amount costs only a comparison or two. Report it anyway where it is at hand, since it
 * stops the subject's clock at once. Otherwise that stops READING_LAPSE_S after the subject's last
 * reading, so a measure with a hold time must be reported at least that often.
 */
static inline void gauge_report(const struct gauge_step *step, enum measure measure,
                                enum part_kind kind, uint32_t id, uint32_t other_id, double amount,
                                double size_m) {
    if (amount > gauge_floor(step, measure, size_m) || step->t_s <= step->held_until_s[measure]) {
        gauge_add_reading(step, measure, kind, id, other_id, amount, size_m);
    }
}

/* Adds a reportable flag, such as SIMHEALTH_BAD_CONTROL, to the frame. `detail` is copied. */
void gauge_report_fault(const struct gauge_step *step, uint32_t flag, enum part_kind kind,
                        uint32_t id, const char *detail);
