#include "cli/model/model_run.h"

#include "base/file.h"
#include "cli/interrupt.h"
#include "cli/output/print.h"
#include "client/inspect.h"

#include <math.h>
#include <stdio.h>

#define MAX_POLICY_BYTES (1 << 20)
#define MAX_STEPS 1e15

/* The run would refuse a bad policy too, but without naming the file. */
static bool read_policy(struct trial *trial, simhealth_options *options, struct error *error) {
    const char *path = args_text(trial->args, "policy");
    options->profile = args_text(trial->args, "profile");
    if (!path) {
        return true;
    }
    if (!file_read_text(path, MAX_POLICY_BYTES, &trial->policy, error)) {
        return false;
    }
    options->policy = buf_text(&trial->policy);
    struct policy *policy = policy_from_text(options->policy, options->profile, error);
    bool ok = policy || error_context(error, "%s", path);
    policy_free(policy);
    return ok;
}

static bool count_steps(struct trial *trial, struct error *error) {
    double dt_s = trial->model->opt.timestep;
    if (!(dt_s > 0 && isfinite(dt_s))) {
        return error_set(error, ERROR_BAD_MODEL, "%s: the timestep must be above 0, not %g",
                         trial->args->operands[0], dt_s);
    }
    /* 0.3 s at 0.1 s is three steps, whichever way the division rounds. */
    double steps = fmax(1, ceil(args_number(trial->args, "seconds") / dt_s - 1e-6));
    trial->steps = (uint64_t)fmin(steps, MAX_STEPS);
    return true;
}

static void inspect_step(void *context, uint32_t world, const mjModel *model, const mjData *data) {
    const struct trial *trial = context;
    (void)model;
    inspector_observe(trial->inspector, world, data);
}

bool trial_open(struct trial *trial, simhealth_options *options, struct error *error) {
    const struct args *args = trial->args;
    struct simulation_setup setup = {
        .noise = args_number(args, "noise"),
        .seed = (uint64_t)args_integer(args, "seed"),
        .after_step = inspect_step,
        .context = trial,
    };
    options->worlds = trial->worlds = trial->running = (uint32_t)args_integer(args, "worlds");
    if (!read_policy(trial, options, error)) {
        return false;
    }
    trial->model = mujoco_load(args->operands[0], error);
    if (!trial->model || !count_steps(trial, error) ||
        !mujoco_find_keyframe(trial->model, args_text(args, "keyframe"), &setup.keyframe, error)) {
        return false;
    }
    trial->simulation = simulation_open(trial->model, &setup, options, error);
    if (!trial->simulation) {
        return false;
    }
    interrupt_defer();
    trial->inspector =
        inspector_new(trial->model, trial->worlds, simulation_run(trial->simulation), error);
    return trial->inspector != NULL;
}

void trial_free(struct trial *trial) {
    inspector_free(trial->inspector);
    if (trial->simulation) {
        simulation_close(trial->simulation, 0, NULL);
    }
    mj_deleteModel(trial->model);
    cJSON_Delete(trial->world_list);
    findings_free(&trial->findings);
    buf_free(&trial->policy);
}

bool trial_goes_on(const struct trial *trial) {
    return trial->steps_taken < trial->steps && trial->running > 0 && !interrupt_pending();
}

bool trial_step(struct trial *trial, struct error *error) {
    double dt_s = trial->model->opt.timestep;
    print_progress("Stepping: %.2f of %g s, %u of %u worlds running",
                   (double)trial->steps_taken * dt_s, (double)trial->steps * dt_s, trial->running,
                   trial->worlds);
    trial->steps_taken++;
    return simulation_step(trial->simulation, &trial->running, error);
}

static bool add_world(struct trial *trial, uint32_t index, struct error *error) {
    simhealth_error cause;
    char *text = simhealth_world_json(simulation_run(trial->simulation), index, &cause);
    if (!text) {
        return client_import_error(&cause, error);
    }
    cJSON *world = json_parse(text, strlen(text), error);
    free(text);
    return world && cJSON_AddItemToArray(trial->world_list, world);
}

bool trial_conclude(struct trial *trial, struct error *error) {
    if (interrupt_pending()) {
        print_note("interrupted after %g s of simulated time",
                   (double)trial->steps_taken * trial->model->opt.timestep);
    }
    const struct judge *judge = client_judge(simulation_run(trial->simulation));
    snprintf(trial->profile, sizeof trial->profile, "%s", judge_policy(judge)->profile);
    trial->world_list = cJSON_CreateArray();
    bool ok = trial->world_list || error_no_memory(error);
    for (uint32_t index = 0; ok && index < trial->worlds; index++) {
        ok = add_world(trial, index, error);
    }
    ok = ok && inspector_report(trial->inspector, &trial->findings, error);
    /* It must not outlive the run, which the caller may now close. */
    inspector_free(trial->inspector);
    trial->inspector = NULL;
    return ok;
}
