/* Judges a step that the user took, working out from the engine's time what has happened. */
#include "collect/stepping/instance.h"

#include <assert.h>
#include <math.h>

/*
 * The state was saved before the user set the step's controls and forces. A step leaves those as
 * they were, so they are copied into the saved state now.
 */
static void amend_next_state(const struct collector *collector, struct instance *instance) {
    const struct engine *engine = &collector->engine;
    assert(instance->next_is_known);
    /* A state's pieces are in the order of their bits: this masks those before the user's first. */
    int before_user = (engine->state_user & -engine->state_user) - 1;
    int offset = engine->state_size(instance->bound.model, engine->state_integration & before_user);
    engine->get_state(instance->bound.model, instance->bound.data,
                      state_ring_next(&instance->ring)->state + offset, engine->state_user);
}

static bool observe_once(struct collector *collector, uint32_t index, struct error *error) {
    struct collect_world *world = collector->worlds[index];
    struct instance *instance = world->instance;
    double step_s = instance_timestep_s(instance);
    double now_s = instance_time_s(instance);
    double elapsed_s = now_s - world->engine_time_s;
    bool went_back = elapsed_s < step_s / 2;
    bool at_first_step = fabs(now_s - step_s) < step_s / 2;
    if (elapsed_s == 0 && !at_first_step) {
        return true; /* no step was taken */
    }
    struct instance_step step = {.index = index, .start_s = world->engine_time_s};
    if (now_s == 0) { /* reset, and not stepped since */
        return collect_reset(collector, index, error);
    }
    step.engine_reset = instance_report_warnings(collector, instance, went_back && at_first_step);
    if (went_back && !step.engine_reset && !collector_end_episode(collector, index, error)) {
        return false;
    }
    if (world->stopped) {
        collector->faults.count = 0;
        instance_freeze(collector, world, false);
        return true;
    }
    /* The engine's reset wipes the controls, so then the saved state is kept as it is. */
    if (!step.engine_reset && fabs(elapsed_s - step_s) >= step_s / 2) {
        /* The saved state is not the one that this step started from. */
        step.start_s = now_s - step_s;
        instance->next_is_known = false;
    } else if (!step.engine_reset && instance->next_is_known) {
        amend_next_state(collector, instance);
    }
    bool judged = instance_judge_step(collector, &step, error);
    if (!world->stopped) {
        instance_save_next(collector, instance);
    }
    return judged;
}

bool collect_observe(struct collector *collector, uint32_t index, simhealth_verdict *verdict,
                     struct error *error) {
    struct collect_world *world = instance_world(collector, index, error);
    if (!world) {
        return false;
    }
    world->instance->observed = true;
    bool ok = observe_once(collector, index, error);
    *verdict = world->verdict;
    return ok;
}
