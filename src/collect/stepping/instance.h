/*
 * Worlds that are engine instances, each with a model and data of its own. These are the parts that
 * binding, stepping, observing and freezing share. Threads and errors are as in collect.h.
 *
 * A step's contacts belong to the state that it started from, so its frame has that state's time.
 * The engine's time can go back for two reasons: the user reset it, or the engine reset itself
 * after a blow-up. Only the second leaves a warning counter above 0.
 */
#pragma once

#include "base/prefetch.h"
#include "collect/collector.h"

/* The context for a call to the engine under engine_guard. */
struct engine_call {
    const struct engine *engine;
    const struct collect_instance *bound;
    const double *state;      /* only for a call that sets one */
    enum collect_calls calls; /* only for a step */
};

/* A step that has just been taken. */
struct instance_step {
    uint32_t index;            /* of its world */
    double start_s;            /* by the engine's time */
    bool engine_reset;         /* it blew up, and the engine reset itself */
    bool cannot_cross;         /* its geoms could meet only planes */
    const struct error *fatal; /* the engine's fatal error, or NULL */
};

/* The engine's own time, which restarts at any reset. */
static inline double instance_time_s(const struct instance *instance) {
    return array_real(&instance->bound.data_arrays.time, 0, 0, 0);
}

/* Read each time, since the user may change it. */
static inline double instance_timestep_s(const struct instance *instance) {
    return array_real(&instance->bound.model_arrays.timestep, 0, 0, 0);
}

/* Saves the engine's present state as the one from which the next step starts. */
static inline void instance_save_next(const struct collector *collector,
                                      struct instance *instance) {
    size_t written = state_copy(&instance->state_plan, &collector->engine, &instance->bound,
                                state_ring_next(&instance->ring)->state);
    /* The entry after it has left the cache, and can come back while the engine steps. */
    prefetch_to_write(state_ring_slot(&instance->ring, state_ring_after_next(&instance->ring)),
                      state_ring_entry_bytes(written) + CACHE_LINE_BYTES);
    instance->next_is_known = true;
}

/* ---- findings.c ---- */

/* For an instance that has its `bound`. False if memory is short. */
bool instance_start_lookout(const struct collector *collector, struct instance *instance);
/* After a frame whose step the engine's arrays still show. */
void instance_look(struct collector *collector, struct collect_world *world);

/* ---- bind.c ---- */

/* For instance_world alone. */
RARELY_CALLED void instance_refuse_world(struct collector *collector, uint32_t index,
                                         struct error *error);

/* As collector_world, but a world that is not bound is an error (ERROR_BAD_WORLD). */
static inline struct collect_world *instance_world(struct collector *collector, uint32_t index,
                                                   struct error *error) {
    struct collect_world *world = index < collector->world_count ? collector->worlds[index] : NULL;
    if (!world || !world->instance) {
        instance_refuse_world(collector, index, error);
        return NULL;
    }
    return world;
}

/* Takes the engine's present time, warning counters and state as the start of the next step. */
void instance_sync(const struct collector *collector, struct collect_world *world);
/* Leaves the engine's model and data alone. NULL is allowed. */
void instance_free(struct instance *instance);

/* ---- freeze.c ---- */

/* Puts the engine back to the last good state, and stops the world. */
void instance_freeze(const struct collector *collector, struct collect_world *world, bool fatal);
/* Whether the user has reset a world that was frozen at time 0, where time cannot go back. */
bool instance_was_restarted(const struct collect_world *world);

/* ---- step.c ---- */

/* Whether the engine has reset itself since its warnings were last reported. */
bool instance_reset_itself(const struct collector *collector, const struct instance *instance,
                           bool went_back);
/* Adds a fault for each warning that the step raised. Returns whether the engine reset itself. */
bool instance_report_warnings(struct collector *collector, struct instance *instance,
                              bool went_back);
/* Judges the step and keeps its state. At a failure, attaches a replay and freezes if told to. */
bool instance_judge_step(struct collector *collector, const struct instance_step *step,
                         struct error *error);
/* Takes one step, whose frame is at `t_s`, from whatever state the instance has been given. */
bool instance_step_at(struct collector *collector, uint32_t index, enum collect_calls calls,
                      double t_s, struct error *error);
