/* Takes steps on an engine instance, and judges each one. */
#include "collect/stepping/instance.h"

#include <assert.h>

bool instance_report_warnings(struct collector *collector, struct instance *instance,
                              bool went_back) {
    uint32_t raised = counters_take_raised(&instance->counters, went_back);
    if (!raised) {
        return false;
    }
    const struct model_arrays *model = &instance->bound.model_arrays;
    int64_t disabled = array_integer_or(&model->disableflags, 0, 0, 0);
    bool reset = (raised & COUNTERS_BLOW_UP) && !(disabled & collector->engine.disable_autoreset);
    faults_add_raised(&collector->faults, &instance->counters, raised, reset, model,
                      &collector->declared.names);
    return reset;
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
        buf_clear(&instance->sleeping);
    }
    if (!frame_judge(collector, &source, error)) {
        return false;
    }
    if (instance->next_is_known) {
        state_ring_push(&instance->ring, source.t_s, world->depth_m);
        instance->next_is_known = false;
    }
    if (world->verdict.just_failed && collector->replays) {
        replay_attach(collector, step->index);
    }
    if (world->verdict.action != SIMHEALTH_GO_ON || step->fatal) {
        if (instance->ring.count == 0) {
            instance_save_next(collector, instance);
        }
        instance_freeze(collector, world, step->fatal != NULL);
    }
    return true;
}

static void call_step(void *context) {
    const struct engine_call *call = context;
    call->engine->step(call->bound->model, call->bound->data);
}

static void call_kinematics(void *context) {
    const struct engine_call *call = context;
    call->engine->kinematics(call->bound->model, call->bound->data);
}

/* An RK4 step leaves the poses of its end, so no frame would show where the episode began. */
static bool note_start(struct collector *collector, uint32_t index, struct error *error) {
    const struct instance *instance = collector->worlds[index]->instance;
    struct engine_call call = {.engine = &collector->engine, .bound = &instance->bound};
    struct frame_source source = {
        .data = &instance->bound.data_arrays,
        .world = index,
        .poses_in_place = instance->poses_in_place,
    };
    struct error ignored; /* the step will meet the same error, and report it */
    if (!collector->engine.kinematics || !engine_guard(call_kinematics, &call, &ignored)) {
        return true;
    }
    return frame_note_start(collector, &source, error);
}

static bool step_once(struct collector *collector, uint32_t index, struct error *error) {
    struct instance *instance = collector->worlds[index]->instance;
    struct instance_step step = {.index = index, .start_s = instance_time_s(instance)};
    struct engine_call call = {.engine = &collector->engine, .bound = &instance->bound};
    struct error fatal;
    if (collector->worlds[index]->frames == 0 && !note_start(collector, index, error)) {
        return false;
    }
    instance_save_next(collector, instance);
    if (!engine_guard(call_step, &call, &fatal)) {
        if (fatal.code != ERROR_ENGINE_ERROR) {
            *error = fatal;
            return false;
        }
        step.fatal = &fatal;
        faults_add_fatal(&collector->faults, fatal.message);
        return instance_judge_step(collector, &step, error);
    }
    bool went_back = instance_time_s(instance) < step.start_s + instance_timestep_s(instance) / 2;
    step.engine_reset = instance_report_warnings(collector, instance, went_back);
    return instance_judge_step(collector, &step, error);
}

bool instance_step_at(struct collector *collector, uint32_t index, double t_s,
                      struct error *error) {
    struct instance *instance = collector->worlds[index]->instance;
    assert(instance != NULL);
    instance->time_offset_s = t_s - instance_time_s(instance);
    return step_once(collector, index, error);
}

bool collect_step(struct collector *collector, uint32_t index, uint64_t steps,
                  simhealth_verdict *verdict, struct error *error) {
    struct collect_world *world = instance_world(collector, index, error);
    if (!world) {
        return false;
    }
    struct instance *instance = world->instance;
    bool was_reset = instance_time_s(instance) < world->engine_time_s ||
                     (world->stopped && instance_was_restarted(world));
    bool ok = true;
    if (was_reset) {
        ok = collect_reset(collector, index, error);
    }
    if (world->frames == 0) {
        instance_sync(collector, world);
    }
    for (uint64_t i = 0; ok && i < steps && !world->stopped; i++) {
        ok = step_once(collector, index, error);
    }
    if (instance->observed && !world->stopped) {
        instance_save_next(collector, instance);
    }
    *verdict = world->verdict;
    return ok;
}
