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

struct start_search {
    const struct engine *engine;
    struct instance *instance;
    bool found_another;
};

static void call_find_start(void *context) {
    struct start_search *search = context;
    struct instance *instance = search->instance;
    search->found_another = search->engine->find_start(instance->bound.model, instance->bound.data,
                                                       state_ring_next(&instance->ring)->state,
                                                       instance->next_is_known);
    instance->next_is_known = true;
}

/*
 * The user sets an episode's start unseen, so it is worked out from the first step. Returns whether
 * it is another than the saved state, which it then replaces.
 */
static bool find_start(const struct collector *collector, struct instance *instance) {
    struct start_search search = {.engine = &collector->engine, .instance = instance};
    struct error ignored; /* a replay will then lack this step */
    if (collector->engine.find_start) {
        engine_guard(call_find_start, &search, &ignored);
    }
    return search.found_another;
}

/* Time cannot go back from 0, so there a reset shows only as a step from another state. */
static bool left_frozen_start(const struct collector *collector, struct collect_world *world) {
    if (!world->stopped || world->engine_time_s != 0) {
        return false;
    }
    return find_start(collector, world->instance);
}

/* Completes the saved state, or disowns it if this step did not start from it. */
static void settle_start(const struct collector *collector, struct collect_world *world,
                         struct instance_step *step) {
    struct instance *instance = world->instance;
    double step_s = instance_timestep_s(instance);
    double now_s = instance_time_s(instance);
    if (fabs(now_s - step->start_s - step_s) >= step_s / 2) {
        step->start_s = now_s - step_s;
        instance->next_is_known = false;
    }
    if (world->frames == 0) {
        find_start(collector, instance);
    }
    if (instance->next_is_known) {
        amend_next_state(collector, instance);
    }
}

static bool observe_once(struct collector *collector, uint32_t index, struct error *error) {
    struct collect_world *world = collector->worlds[index];
    struct instance *instance = world->instance;
    double step_s = instance_timestep_s(instance);
    double now_s = instance_time_s(instance);
    double elapsed_s = now_s - world->engine_time_s;
    bool went_back = elapsed_s < step_s / 2;
    bool at_first_step = fabs(now_s - step_s) < step_s / 2;
    /* After mj_step2 and then mj_step1, the engine's own reset is the last thing that happened. */
    bool blew_up_last = now_s == 0 && instance_reset_itself(collector, instance, elapsed_s < 0);
    if (elapsed_s == 0 && !at_first_step && !blew_up_last) {
        instance->idle_observations++;
        return true;
    }
    if (now_s == 0 && !blew_up_last) { /* reset, and not stepped since */
        return collect_reset(collector, index, error);
    }
    struct instance_step step = {.index = index, .start_s = world->engine_time_s};
    step.engine_reset =
        instance_report_warnings(collector, instance, blew_up_last || (went_back && at_first_step));
    bool user_reset = !step.engine_reset && (went_back || left_frozen_start(collector, world));
    if (user_reset && !collector_end_episode(collector, index, error)) {
        return false;
    }
    if (world->stopped) {
        collector->faults.count = 0;
        instance_freeze(collector, world, false);
        return true;
    }
    /* The engine's reset wipes the controls, so then the saved state is kept as it is. */
    if (!step.engine_reset) {
        settle_start(collector, world, &step);
    }
    bool judged = instance_judge_step(collector, &step, error);
    if (!world->stopped) {
        instance_save_next(collector, instance);
    }
    return judged;
}

uint64_t collect_idle_observations(const struct collector *collector, uint32_t index) {
    const struct collect_world *world = collector->worlds[index];
    if (!world || !world->instance) {
        return 0;
    }
    return world->instance->idle_observations;
}

bool collect_observe(struct collector *collector, uint32_t index, simhealth_verdict *verdict,
                     struct error *error) {
    struct collect_world *world = instance_world(collector, index, error);
    if (!world) {
        return false;
    }
    if (!world->instance->observed) {
        world->instance->observed = true;
        state_plan_write_all(&world->instance->state_plan);
    }
    bool ok = observe_once(collector, index, error);
    *verdict = world->verdict;
    return ok;
}
