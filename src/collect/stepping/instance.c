/*
 * Worlds that are engine instances: stepping, time keeping and freezing.
 *
 * A step's contacts belong to the state that it started from, so its frame has that state's time.
 * Both the engine, after a blow-up, and the user turn that time back. Only the engine leaves a
 * warning counter standing when it does.
 */
#include "collect/collector.h"

#include <math.h>

#define REPLAY_STEPS 100
/* More are kept where a dwell takes longer, or its failure could not recur. */
#define REPLAY_MAX_STEPS 10000
/* For the histories of all a run's worlds. */
#define REPLAY_MAX_BYTES (1024.0 * 1024 * 1024)
/* The failing state and the one before it. */
#define FREEZE_STEPS 2

struct call {
    const struct engine *engine;
    const struct collect_instance *bound;
    const double *state;
};

static double engine_time_s(const struct instance *instance) {
    return array_real(&instance->bound.data_arrays.time, 0, 0, 0);
}

static double timestep_s(const struct instance *instance) {
    return array_real(&instance->bound.model_arrays.timestep, 0, 0, 0);
}

static void save_next_state(const struct collector *collector, struct instance *instance) {
    state_copy(&instance->state_plan, &collector->engine, &instance->bound,
               history_next(&instance->history)->state);
    instance->next_is_known = true;
}

/* Takes the engine as it is now for the start of the next step. */
static void take_note(const struct collector *collector, struct collect_world *world) {
    struct instance *instance = world->instance;
    world->engine_time_s = engine_time_s(instance);
    counters_take_note(&instance->counters);
    save_next_state(collector, instance);
}

/* ---- Binding ---- */

static uint32_t history_capacity(const struct collector *collector, size_t state_size) {
    if (!collector->replays) {
        return FREEZE_STEPS;
    }
    const struct policy *policy = collector->policy;
    double dwell_s = policy->dwell_s;
    for (uint32_t i = 0; i < policy->override_count; i++) {
        dwell_s = fmax(dwell_s, policy->overrides[i].dwell_s);
    }
    double to_fail = fmax(ceil(dwell_s / collector->dt_s), policy->hard_checks) + 2;
    double wanted = fmin(fmax(REPLAY_STEPS, to_fail), REPLAY_MAX_STEPS);
    double room =
        REPLAY_MAX_BYTES / collector->world_count / (double)history_entry_bytes(state_size);
    return (uint32_t)fmax(fmin(wanted, room), FREEZE_STEPS);
}

static bool check_instance(const struct collector *collector, const struct collect_instance *given,
                           struct error *error) {
    const struct engine *engine = &collector->engine;
    const struct model_arrays *model = &given->model_arrays;
    const struct scenery *scenery = collector->scenery;
    if (!engine->step || !engine->forward || !engine->reset_data || !engine->state_size ||
        !engine->get_state || !engine->set_state || !engine->contact_force ||
        !engine->geom_distance || !engine->size_model || !engine->save_model) {
        return error_set(error, ERROR_BAD_ENGINE, "this run was not given the engine's functions");
    }
    if (!model_arrays_check(model, error) ||
        !data_arrays_check(&given->data_arrays, model, error)) {
        return false;
    }
    if (model->geom_type.rows != scenery->geom_count ||
        model->flex_dim.rows != scenery->part_count - scenery->geom_count) {
        return error_set(error, ERROR_BAD_MODEL,
                         "a run's worlds need the same parts: this model has %zu geoms and %zu "
                         "flexes, and the run's has %u and %u",
                         model->geom_type.rows, model->flex_dim.rows, scenery->geom_count,
                         scenery->part_count - scenery->geom_count);
    }
    struct counters counters;
    return (array_has(&given->data_arrays.time) &&
            counters_init(&counters, engine, &given->data_arrays.warning)) ||
           error_set(error, ERROR_BAD_ARRAY,
                     "time, and warning with a row for each kind, are needed");
}

static struct instance *new_instance(const struct collector *collector,
                                     const struct collect_instance *given) {
    const struct engine *engine = &collector->engine;
    size_t state_size = (size_t)engine->state_size(given->model, engine->state_integration);
    struct instance *instance = calloc(1, sizeof *instance);
    if (!instance ||
        !history_init(&instance->history, state_size, history_capacity(collector, state_size))) {
        free(instance);
        return NULL;
    }
    instance->bound = *given;
    counters_init(&instance->counters, engine, &instance->bound.data_arrays.warning);
    state_plan_init(&instance->state_plan, engine, given);
    instance->poses_in_place = snapshot_poses_in_place(&given->data_arrays);
    return instance;
}

void instance_free(struct instance *instance) {
    if (instance) {
        history_free(&instance->history);
        buf_free(&instance->sleeping);
        free(instance);
    }
}

bool collect_bind(struct collector *collector, uint32_t index,
                  const struct collect_instance *instance, struct error *error) {
    struct collect_world *world = collector_world(collector, index, error);
    if (!world || !check_instance(collector, instance, error)) {
        return false;
    }
    struct instance *made = new_instance(collector, instance);
    if (!made) {
        return error_no_memory(error);
    }
    if (!collector_give_model(collector, world, &instance->model_arrays, error)) {
        instance_free(made);
        return false;
    }
    instance_free(world->instance);
    world->instance = made;
    return collect_reset(collector, index, error);
}

bool collect_reset(struct collector *collector, uint32_t index, struct error *error) {
    struct collect_world *world = collector_world(collector, index, error);
    if (!world || !collector_end_episode(collector, index, error)) {
        return false;
    }
    if (world->instance) {
        take_note(collector, world);
    }
    return true;
}

static struct collect_world *bound_world(struct collector *collector, uint32_t index,
                                         struct error *error) {
    struct collect_world *world = collector_world(collector, index, error);
    if (world && !world->instance) {
        error_set(error, ERROR_BAD_WORLD, "world %u has no model and data yet", index);
        return NULL;
    }
    return world;
}

/* ---- Freezing ---- */

static const double *last_good_state(const struct history *history) {
    if (history->count == 0) {
        return history_next(history)->state;
    }
    return history_back(history, history->count > 1 ? 1 : 0)->state;
}

static void call_reset(void *context) {
    const struct call *call = context;
    call->engine->reset_data(call->bound->model, call->bound->data);
}

static void call_set_state(const struct call *call) {
    call->engine->set_state(call->bound->model, call->bound->data, call->state,
                            call->engine->state_integration);
}

static void call_forward(void *context) {
    const struct call *call = context;
    call_set_state(call);
    call->engine->forward(call->bound->model, call->bound->data);
}

/* A fatal error leaves the engine's stack half used, and only a reset clears that. */
static void freeze(const struct collector *collector, struct collect_world *world, bool fatal) {
    struct instance *instance = world->instance;
    struct call call = {&collector->engine, &instance->bound, last_good_state(&instance->history)};
    struct error ignored;
    if (fatal) {
        engine_guard(call_reset, &call, &ignored);
    }
    if (!engine_guard(call_forward, &call, &ignored)) {
        engine_guard(call_reset, &call, &ignored);
    }
    call_set_state(&call);
    world->stopped = true;
    take_note(collector, world);
}

static bool holds(const struct array *array, const double *values) {
    return !array_is_packed(array, ARRAY_F64, 1) || array->rows == 0 ||
           memcmp(array->data, values, array->rows * sizeof *values) == 0;
}

/* A world frozen at time 0 cannot go further back, so there a reset shows as another start. */
static bool was_restarted(const struct collect_world *world) {
    const struct instance *instance = world->instance;
    const struct data_arrays *data = &instance->bound.data_arrays;
    const double *qpos = last_good_state(&instance->history) + 1;
    return engine_time_s(instance) == 0 &&
           1 + data->qpos.rows + data->qvel.rows <= instance->history.state_size &&
           !(holds(&data->qpos, qpos) && holds(&data->qvel, qpos + data->qpos.rows));
}

/* ---- Steps ---- */

struct step {
    uint32_t index;
    double start_s; /* by the engine's time */
    bool engine_reset;
    const struct error *fatal;
};

/* Returns whether the engine has reset itself. */
static bool report_warnings(struct collector *collector, struct instance *instance,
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

static bool judge_step(struct collector *collector, const struct step *step, struct error *error) {
    struct collect_world *world = collector->worlds[step->index];
    struct instance *instance = world->instance;
    const struct data_arrays *data = &instance->bound.data_arrays;
    struct frame_source source = {
        .data = data,
        .world = step->index,
        .t_s = step->start_s + instance->time_offset_s,
        .poses_in_place = instance->poses_in_place,
        .lost = step->engine_reset || step->fatal,
    };
    int64_t count = array_integer(&data->ncon, 0, 0, 0);
    if (!source.lost && (uint64_t)count > data->contact.dist.rows) {
        collector->faults.count = 0;
        return error_set(error, ERROR_BAD_ARRAY, "ncon is %lld, and there is room for %zu contacts",
                         (long long)count, data->contact.dist.rows);
    }
    source.row_count = source.lost ? 0 : (uint32_t)count;
    world->engine_time_s = engine_time_s(instance);
    if (step->engine_reset) {
        instance->time_offset_s = source.t_s + timestep_s(instance) - world->engine_time_s;
        buf_clear(&instance->sleeping);
    }
    if (!frame_judge(collector, &source, error)) {
        return false;
    }
    if (instance->next_is_known) {
        history_next(&instance->history)->t_s = source.t_s;
        history_next(&instance->history)->depth_m = world->depth_m;
        history_push(&instance->history);
        instance->next_is_known = false;
    }
    if (world->verdict.just_failed && collector->replays) {
        replay_attach(collector, step->index);
    }
    if (world->verdict.action != SIMHEALTH_GO_ON || step->fatal) {
        if (instance->history.count == 0) {
            save_next_state(collector, instance);
        }
        freeze(collector, world, step->fatal != NULL);
    }
    return true;
}

static void call_step(void *context) {
    const struct call *call = context;
    call->engine->step(call->bound->model, call->bound->data);
}

static void call_kinematics(void *context) {
    const struct call *call = context;
    call->engine->kinematics(call->bound->model, call->bound->data);
}

/* An RK4 step leaves the poses of its end, so no frame would show where the episode began. */
static bool note_start(struct collector *collector, uint32_t index, struct error *error) {
    const struct instance *instance = collector->worlds[index]->instance;
    struct call call = {.engine = &collector->engine, .bound = &instance->bound};
    struct frame_source source = {
        .data = &instance->bound.data_arrays,
        .world = index,
        .poses_in_place = instance->poses_in_place,
    };
    struct error ignored; /* the step will meet the same */
    return !collector->engine.kinematics || !engine_guard(call_kinematics, &call, &ignored) ||
           frame_note_start(collector, &source, error);
}

static bool step_once(struct collector *collector, uint32_t index, struct error *error) {
    struct instance *instance = collector->worlds[index]->instance;
    struct step step = {.index = index, .start_s = engine_time_s(instance)};
    struct call call = {.engine = &collector->engine, .bound = &instance->bound};
    struct error fatal;
    if (collector->worlds[index]->frames == 0 && !note_start(collector, index, error)) {
        return false;
    }
    save_next_state(collector, instance);
    if (!engine_guard(call_step, &call, &fatal)) {
        if (fatal.code != ERROR_ENGINE_ERROR) {
            *error = fatal;
            return false;
        }
        step.fatal = &fatal;
        faults_add_fatal(&collector->faults, fatal.message);
        return judge_step(collector, &step, error);
    }
    bool went_back = engine_time_s(instance) < step.start_s + timestep_s(instance) / 2;
    step.engine_reset = report_warnings(collector, instance, went_back);
    return judge_step(collector, &step, error);
}

bool instance_step_at(struct collector *collector, uint32_t index, double t_s,
                      struct error *error) {
    struct instance *instance = collector->worlds[index]->instance;
    instance->time_offset_s = t_s - engine_time_s(instance);
    return step_once(collector, index, error);
}

bool collect_step(struct collector *collector, uint32_t index, uint64_t steps,
                  simhealth_verdict *verdict, struct error *error) {
    struct collect_world *world = bound_world(collector, index, error);
    if (!world) {
        return false;
    }
    struct instance *instance = world->instance;
    bool was_reset =
        engine_time_s(instance) < world->engine_time_s || (world->stopped && was_restarted(world));
    bool ok = !was_reset || collect_reset(collector, index, error);
    if (world->frames == 0) {
        take_note(collector, world);
    }
    for (uint64_t i = 0; ok && i < steps && !world->stopped; i++) {
        ok = step_once(collector, index, error);
    }
    if (instance->observed && !world->stopped) {
        save_next_state(collector, instance);
    }
    *verdict = world->verdict;
    return ok;
}

/* The caller set its controls and forces after the last look, and the step has kept them. */
static void amend_next_state(const struct collector *collector, struct instance *instance) {
    const struct engine *engine = &collector->engine;
    int before_user = (engine->state_user & -engine->state_user) - 1;
    int offset = engine->state_size(instance->bound.model, engine->state_integration & before_user);
    engine->get_state(instance->bound.model, instance->bound.data,
                      history_next(&instance->history)->state + offset, engine->state_user);
}

static bool observe_once(struct collector *collector, uint32_t index, struct error *error) {
    struct collect_world *world = collector->worlds[index];
    struct instance *instance = world->instance;
    double step_s = timestep_s(instance);
    double now_s = engine_time_s(instance);
    double elapsed_s = now_s - world->engine_time_s;
    bool went_back = elapsed_s < step_s / 2;
    bool at_first_step = fabs(now_s - step_s) < step_s / 2;
    if (elapsed_s == 0 && !at_first_step) {
        return true; /* no step was taken */
    }
    struct step step = {.index = index, .start_s = world->engine_time_s};
    if (now_s == 0) { /* reset, and not stepped since */
        return collect_reset(collector, index, error);
    }
    step.engine_reset = report_warnings(collector, instance, went_back && at_first_step);
    if (went_back && !step.engine_reset && !collector_end_episode(collector, index, error)) {
        return false;
    }
    if (world->stopped) {
        collector->faults.count = 0;
        freeze(collector, world, false);
        return true;
    }
    /* The engine's reset wipes the controls, so then those of the step before have to do. */
    if (!step.engine_reset && fabs(elapsed_s - step_s) >= step_s / 2) {
        step.start_s = now_s - step_s;
        instance->next_is_known = false;
    } else if (!step.engine_reset && instance->next_is_known) {
        amend_next_state(collector, instance);
    }
    bool judged = judge_step(collector, &step, error);
    if (!world->stopped) {
        save_next_state(collector, instance);
    }
    return judged;
}

bool collect_observe(struct collector *collector, uint32_t index, simhealth_verdict *verdict,
                     struct error *error) {
    struct collect_world *world = bound_world(collector, index, error);
    if (!world) {
        return false;
    }
    world->instance->observed = true;
    bool ok = observe_once(collector, index, error);
    *verdict = world->verdict;
    return ok;
}
