/* Takes steps on an engine instance, and judges each one. */
#include "collect/stepping/instance.h"

#include <assert.h>

/* After this many, the sweep knows each geom's pose and how far it goes in a step. */
#define STEPS_TO_TRACK 2

bool instance_reset_itself(const struct collector *collector, const struct instance *instance,
                           bool went_back) {
    if (!(counters_raised(&instance->counters, went_back) & COUNTERS_BLOW_UP)) {
        return false;
    }
    int64_t disabled = array_integer_or(&instance->bound.model_arrays.disableflags, 0, 0, 0);
    return !(disabled & collector->engine.disable_autoreset);
}

bool instance_report_warnings(struct collector *collector, struct instance *instance,
                              bool went_back) {
    bool reset = instance_reset_itself(collector, instance, went_back);
    uint32_t raised = counters_take_raised(&instance->counters, went_back);
    if (!raised) {
        return false;
    }
    const struct model_arrays *model = &instance->bound.model_arrays;
    faults_add_raised(&collector->faults, &instance->counters, raised, reset, model,
                      &collector->declared.names);
    return reset;
}

static __attribute__((noinline)) void act_on_verdict(struct collector *collector,
                                                     const struct instance_step *step) {
    struct collect_world *world = collector->worlds[step->index];
    struct instance *instance = world->instance;
    uint64_t bulk_stamp = 0;
    if (world->verdict.just_failed && collector->replays) {
        bulk_stamp = replay_attach(collector, step->index);
    }
    if (collector->clips.due) {
        clips_attach(collector, step->index, bulk_stamp);
    }
    if (world->verdict.action != SIMHEALTH_GO_ON || (step->fatal && !instance->followed)) {
        if (instance->ring.count == 0) {
            instance_save_next(collector, instance);
        }
        instance_freeze(collector, world, step->fatal != NULL);
    }
}

bool instance_judge_step(struct collector *collector, const struct instance_step *step,
                         struct error *error) {
    struct collect_world *world = collector->worlds[step->index];
    struct instance *instance = world->instance;
    assert(!world->stopped);
    const struct data_arrays *data = &instance->bound.data_arrays;
    struct frame_source source = {
        .data = data,
        .world = step->index,
        .t_s = step->start_s + instance->time_offset_s,
        .poses_in_place = instance->poses_in_place,
        .cannot_cross = step->cannot_cross,
        .lost = step->engine_reset || step->fatal,
    };
    int64_t count = source.lost ? 0 : array_integer(&data->ncon, 0, 0, 0);
    if ((uint64_t)count > data->contact.dist.rows) {
        collector->faults.count = 0;
        return error_set(error, ERROR_BAD_ARRAY, "ncon is %lld, and there is room for %zu contacts",
                         (long long)count, data->contact.dist.rows);
    }
    source.row_count = (uint32_t)count;
    world->engine_time_s = instance_time_s(instance);
    if (step->engine_reset) {
        instance->time_offset_s = source.t_s + instance_timestep_s(instance) - world->engine_time_s;
    }
    if (!frame_judge(collector, &source, error)) {
        return false;
    }
    if (!source.lost) {
        instance_look(collector, world);
    }
    if (instance->next_is_known) {
        state_ring_push(&instance->ring, source.t_s, world->depth_m);
        instance->next_is_known = false;
    }
    if (world->verdict.status == SIMHEALTH_INVALID || collector->clips.due || step->fatal) {
        act_on_verdict(collector, step);
    }
    return true;
}

static void call_step(void *context) {
    const struct engine_call *call = context;
    const struct collect_instance *bound = call->bound;
    if (call->calls & COLLECT_STEP1) {
        call->engine->step1(bound->model, bound->data);
    }
    if (call->calls & COLLECT_STEP) {
        call->engine->step(bound->model, bound->data);
    }
    if (call->calls & COLLECT_STEP2) {
        call->engine->step2(bound->model, bound->data);
    }
    if (call->calls & COLLECT_STEP1_AFTER) {
        call->engine->step1(bound->model, bound->data);
    }
}

static void call_kinematics(void *context) {
    const struct engine_call *call = context;
    call->engine->kinematics(call->bound->model, call->bound->data);
}

/* An RK4 step leaves the poses of its end, so no frame would show where the episode began. */
static __attribute__((noinline)) void note_start(struct collector *collector, uint32_t index) {
    const struct instance *instance = collector->worlds[index]->instance;
    struct engine_call call = {.engine = &collector->engine, .bound = &instance->bound};
    struct frame_source source = {
        .data = &instance->bound.data_arrays,
        .world = index,
        .poses_in_place = instance->poses_in_place,
    };
    struct error ignored; /* the step will meet the same error, and report it */
    if (collector->engine.kinematics && engine_guard(call_kinematics, &call, &ignored)) {
        frame_note_start(collector, &source, &ignored);
    }
}

/* As judge_call, once the engine has warned of something. */
RARELY_CALLED static bool judge_warned_call(struct collector *collector, struct instance_step *step,
                                            enum collect_calls calls, struct error *error) {
    struct collect_world *world = collector->worlds[step->index];
    struct instance *instance = world->instance;
    double step_s = instance_timestep_s(instance);
    double expected_s = calls == COLLECT_STEP1 ? step->start_s : step->start_s + step_s;
    bool went_back = instance_time_s(instance) < expected_s - step_s / 2;
    bool blew_up = instance_reset_itself(collector, instance, went_back);
    if (calls == COLLECT_STEP1 && !blew_up) {
        return true; /* any other warning is left for the step's second half */
    }
    bool was_judged = instance->half_judged && calls == COLLECT_STEP2 && !blew_up;
    instance->half_judged = calls == COLLECT_STEP1;
    if (was_judged) {
        instance->time_offset_s -= step_s;
        world->engine_time_s = instance_time_s(instance);
        return true;
    }
    step->engine_reset = instance_report_warnings(collector, instance, went_back);
    return instance_judge_step(collector, step, error);
}

/* Judges what a call to the engine has left, given that it returned. */
static bool judge_call(struct collector *collector, const struct instance *instance,
                       struct instance_step *step, enum collect_calls calls, struct error *error) {
    if (instance->half_judged || !counters_are_zero(&instance->counters)) {
        return judge_warned_call(collector, step, calls, error);
    }
    if (calls == COLLECT_STEP1) {
        return true;
    }
    return instance_judge_step(collector, step, error);
}

/* `cut_short` is set if the engine did not return, after a fatal error or an interruption. */
static bool step_once(struct collector *collector, uint32_t index, enum collect_calls calls,
                      bool cannot_cross, bool *cut_short, struct error *error) {
    struct instance *instance = collector->worlds[index]->instance;
    struct instance_step step = {
        .index = index, .start_s = instance_time_s(instance), .cannot_cross = cannot_cross};
    struct engine_call call = {
        .engine = &collector->engine, .bound = &instance->bound, .calls = calls};
    struct error fatal;
    /* mj_step2 uses the poses that it finds, so they must not be touched before it. */
    if (collector->worlds[index]->frames == 0 && calls == COLLECT_STEP) {
        note_start(collector, index);
    }
    instance_save_next(collector, instance);
    *cut_short = !engine_guard(call_step, &call, &fatal);
    if (!*cut_short) {
        return judge_call(collector, instance, &step, calls, error);
    }
    if (fatal.code != ERROR_ENGINE_ERROR) {
        *error = fatal;
        return false;
    }
    step.fatal = &fatal;
    faults_add_fatal(&collector->faults, fatal.message);
    return instance_judge_step(collector, &step, error);
}

bool instance_step_at(struct collector *collector, uint32_t index, enum collect_calls calls,
                      double t_s, struct error *error) {
    struct instance *instance = collector->worlds[index]->instance;
    assert(instance != NULL);
    instance->time_offset_s = t_s - instance_time_s(instance);
    bool cut_short;
    return step_once(collector, index, calls, false, &cut_short, error);
}

/* Takes up what the caller has done to the engine since the last step. */
static inline bool catch_up(struct collector *collector, uint32_t index, struct error *error) {
    struct collect_world *world = collector->worlds[index];
    bool was_reset = instance_time_s(world->instance) < world->engine_time_s ||
                     (world->stopped && instance_was_restarted(world));
    if (was_reset) {
        return collect_reset(collector, index, error);
    }
    if (world->frames == 0) {
        instance_sync(collector, world);
    }
    return true;
}

/*
 * How many of a call's first steps need no sweep. Many robots collide only with the floor, and a
 * plane is never crossed. The caller may edit the masks next, so the last steps are always swept.
 */
static uint64_t steps_unswept(const struct collect_world *world, uint64_t steps) {
    if (steps <= STEPS_TO_TRACK || world->stale || world->cache->cloths.count > 0) {
        return 0;
    }
    struct collision_switches switches = model_cache_switches(world->cache, 0);
    if (model_cache_solids_may_collide(world->cache, &switches, world->shape_set->shapes)) {
        return 0;
    }
    return steps - STEPS_TO_TRACK;
}

bool collect_step(struct collector *collector, uint32_t index, uint64_t steps,
                  simhealth_verdict *verdict, struct error *error) {
    struct collect_world *world = instance_world(collector, index, error);
    if (!world) {
        return false;
    }
    bool ok = catch_up(collector, index, error);
    uint64_t unswept = steps_unswept(world, steps);
    bool cut_short;
    for (uint64_t i = 0; ok && i < steps && !world->stopped; i++) {
        ok = step_once(collector, index, COLLECT_STEP, i < unswept, &cut_short, error);
    }
    if (world->instance->observed && !world->stopped) {
        instance_save_next(collector, world->instance);
    }
    *verdict = world->verdict;
    return ok;
}

RARELY_CALLED static void report_unjudged(struct collector *collector, struct error *error) {
    if (collector->tally) {
        collector->tally->unjudged++;
    }
    if (collector->log && !collector->told_unjudged) {
        error_context(error, "a step was not judged");
        collector->log(collector->log_context, error->message);
    }
    collector->told_unjudged = true;
}

bool collect_follow(struct collector *collector, uint32_t index, enum collect_calls calls,
                    uint64_t steps, simhealth_verdict *verdict, struct error *error) {
    struct collect_world *world = instance_world(collector, index, error);
    if (!world) {
        return false;
    }
    world->instance->followed = true;
    if (!catch_up(collector, index, error)) {
        report_unjudged(collector, error);
    }
    uint64_t unswept = steps_unswept(world, steps);
    bool cut_short = false;
    for (uint64_t i = 0; i < steps && !cut_short && !world->stopped; i++) {
        if (step_once(collector, index, calls, i < unswept, &cut_short, error)) {
            continue;
        }
        if (cut_short) {
            return false;
        }
        report_unjudged(collector, error);
    }
    *verdict = world->verdict;
    return true;
}
