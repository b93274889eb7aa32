#include "remedy/rerun.h"

#include <stdlib.h>

/* A trial goes on for at least this long after the time of the failure. */
#define AFTER_FAILURE_S 0.3

static bool take_inputs(struct rerun *rerun, const struct engine *engine,
                        const struct collect_instance *instance, struct error *error) {
    const struct replay *replay = rerun->replay;
    if (!replay_check_states(replay, engine, instance, error)) {
        return false;
    }
    rerun->input_size = (size_t)engine->state_size(instance->model, engine->state_user);
    rerun->inputs = calloc(replay->step_count * rerun->input_size + 1, sizeof(double));
    if (!rerun->inputs) {
        return error_no_memory(error);
    }
    for (size_t step = 0; step < replay->step_count; step++) {
        engine->set_state(instance->model, instance->data,
                          replay->states + step * replay->state_size, replay->state_signature);
        engine->get_state(instance->model, instance->data, rerun->inputs + step * rerun->input_size,
                          engine->state_user);
    }
    return true;
}

bool rerun_open(struct rerun *rerun, const struct replay *replay, const struct loaded_model *model,
                struct error *error) {
    *rerun = (struct rerun){.replay = replay, .dt_s = loaded_model_dt_s(model)};
    struct collect_instance instance;
    if (!model->loader->make_data(model, &instance, error)) {
        return false;
    }
    bool ok = take_inputs(rerun, model->loader->engine, &instance, error);
    model->loader->free_data(instance.data);
    return ok;
}

void rerun_free(struct rerun *rerun) {
    free(rerun->inputs);
    *rerun = (struct rerun){0};
}

double rerun_seconds(const struct rerun *rerun) {
    double recorded_s = (double)rerun->replay->step_count * rerun->dt_s;
    return recorded_s + larger(recorded_s, AFTER_FAILURE_S);
}

bool rerun_is_from_start(const struct rerun *rerun) {
    return cJSON_IsTrue(json_get(rerun->replay->header, "from_start"));
}

void rerun_start(const struct rerun *rerun, const struct engine *engine,
                 const struct collect_instance *instance) {
    const struct replay *replay = rerun->replay;
    engine->set_state(instance->model, instance->data, replay->states, replay->state_signature);
}

void rerun_play(const struct rerun *rerun, const struct engine *engine,
                const struct collect_instance *instance, double t_s) {
    double last = (double)rerun->replay->step_count - 1;
    size_t step = (size_t)smaller(t_s / rerun->dt_s + 1e-6, last);
    engine->set_state(instance->model, instance->data, rerun->inputs + step * rerun->input_size,
                      engine->state_user);
}
