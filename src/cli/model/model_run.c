#include "cli/model/model_run.h"

#include "base/file.h"
#include "cli/interrupt.h"
#include "cli/output/print.h"
#include "client/private_api.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>

/* A larger file is taken for the wrong file. */
#define MAX_POLICY_BYTES (1 << 20)
/* As good as for ever, and still exact in a double. */
#define MAX_STEPS 1e15

/* The run would refuse a bad policy too, but without naming the file. */
static bool read_policy(struct model_run *run, simhealth_options *options, struct error *error) {
    const char *path = args_text(run->args, "policy");
    options->profile = args_text(run->args, "profile");
    if (!path) {
        return true;
    }
    if (!file_read_text(path, MAX_POLICY_BYTES, &run->policy, error)) {
        return false;
    }
    options->policy = buf_text(&run->policy);
    struct policy *policy = policy_from_text(options->policy, options->profile, error);
    if (!policy) {
        return error_context(error, "%s", path);
    }
    policy_free(policy);
    return true;
}

static bool count_steps(struct model_run *run, struct error *error) {
    double dt_s = run->model->opt.timestep;
    if (!(dt_s > 0 && isfinite(dt_s))) {
        return error_set(error, ERROR_BAD_MODEL, "%s: the timestep must be above 0, not %g",
                         run->args->operands[0], dt_s);
    }
    /* 0.3 s at 0.1 s is three steps, whichever way the division rounds. */
    double steps = larger(1, ceil(args_number(run->args, "seconds") / dt_s - 1e-6));
    run->steps = (uint64_t)smaller(steps, MAX_STEPS);
    return true;
}

static void inspect_step(void *context, uint32_t world, const struct data_arrays *data) {
    const struct model_run *run = context;

    inspector_observe(run->inspector, world, data);
}

static bool start_inspector(struct model_run *run, struct error *error) {
    run->scratch_model = *run->model;
    run->scratch_data = mujoco_make_data(run->model, MUJOCO_NO_KEYFRAME, error);
    if (!run->scratch_data) {
        return false;
    }
    struct engine_instance scratch =
        mujoco_instance_to_inspect(&run->scratch_model, run->scratch_data);
    const struct parts *parts = judge_parts(client_judge(simulation_run(run->simulation)));
    run->inspector = inspector_new(&scratch, run->worlds, parts, error);
    return run->inspector != NULL;
}

bool model_run_open(struct model_run *run, simhealth_options *options, struct error *error) {
    const struct args *args = run->args;
    struct simulation_setup setup = {
        .noise = args_number(args, "noise"),
        .seed = (uint64_t)args_integer(args, "seed"),
        .after_step = inspect_step,
        .context = run,
    };
    options->worlds = run->worlds = run->running = (uint32_t)args_integer(args, "worlds");
    if (!read_policy(run, options, error)) {
        return false;
    }
    run->model = mujoco_load(args->operands[0], error);
    if (!run->model || !count_steps(run, error) ||
        !mujoco_find_keyframe(run->model, args_text(args, "keyframe"), &setup.keyframe, error)) {
        return false;
    }
    run->simulation = simulation_open(run->model, &setup, options, error);
    if (!run->simulation) {
        return false;
    }
    interrupt_defer();
    return start_inspector(run, error);
}

void model_run_free(struct model_run *run) {
    inspector_free(run->inspector);
    if (run->simulation) {
        simulation_close(run->simulation, 0, NULL);
    }
    mj_deleteData(run->scratch_data);
    mj_deleteModel(run->model);
    cJSON_Delete(run->world_list);
    findings_free(&run->findings);
    buf_free(&run->policy);
}

bool model_run_goes_on(const struct model_run *run) {
    return run->steps_taken < run->steps && run->running > 0 && !interrupt_pending();
}

bool model_run_step(struct model_run *run, struct error *error) {
    double dt_s = run->model->opt.timestep;
    print_progress("Stepping: %.2f of %g s, %u of %u worlds running",
                   (double)run->steps_taken * dt_s, (double)run->steps * dt_s, run->running,
                   run->worlds);
    assert(run->inspector && run->steps_taken < run->steps);
    run->steps_taken++;
    return simulation_step(run->simulation, &run->running, error);
}

static bool add_world(struct model_run *run, uint32_t index, struct error *error) {
    simhealth_error cause;
    char *text = simhealth_world_json(simulation_run(run->simulation), index, &cause);
    if (!text) {
        return client_import_error(&cause, error);
    }
    cJSON *world = json_parse(text, strlen(text), error);
    free(text);
    if (!world) {
        return false;
    }
    return cJSON_AddItemToArray(run->world_list, world);
}

bool model_run_conclude(struct model_run *run, struct error *error) {
    if (interrupt_pending()) {
        print_note("interrupted after %g s of simulated time",
                   (double)run->steps_taken * run->model->opt.timestep);
    }
    const struct judge *judge = client_judge(simulation_run(run->simulation));
    snprintf(run->profile, sizeof run->profile, "%s", judge_policy(judge)->profile);
    run->world_list = cJSON_CreateArray();
    if (!run->world_list) {
        return error_no_memory(error);
    }
    for (uint32_t index = 0; index < run->worlds; index++) {
        if (!add_world(run, index, error)) {
            return false;
        }
    }
    bool ok = inspector_report(run->inspector, &run->findings, error);
    /* It borrows the simulation's parts, and the caller may now close the simulation. */
    inspector_free(run->inspector);
    run->inspector = NULL;
    return ok;
}
