#include "simulation/model_run.h"

#include "client/private_api.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* As good as for ever, and still exact in a double. */
#define MAX_STEPS 1e15

uint64_t model_run_count_steps(double seconds, double dt_s) {
    /* 0.3 s at 0.1 s is three steps, whichever way the division rounds. */
    double steps = larger(1, ceil(seconds / dt_s - 1e-6));
    return (uint64_t)smaller(steps, MAX_STEPS);
}

static void inspect_step(void *context, uint32_t world, const struct data_arrays *data) {
    const struct model_run *run = context;

    inspector_observe(run->inspector, world, data);
}

static bool start_inspector(struct model_run *run, struct error *error) {
    if (!run->model->loader->make_scratch(run->model, &run->scratch, error)) {
        return false;
    }
    const struct parts *parts = judge_parts(client_judge(simulation_run(run->simulation)));
    run->inspector = inspector_new(&run->scratch, run->worlds, parts, error);
    return run->inspector != NULL;
}

bool model_run_open(struct model_run *run, const struct loaded_model *model,
                    const struct model_run_request *request, const simhealth_options *options,
                    struct error *error) {
    struct simulation_setup setup = {
        .noise = request->noise,
        .seed = request->seed,
        .after_step = inspect_step,
        .context = run,
    };
    run->model = model;
    run->worlds = run->running = options->worlds;
    if (!loaded_model_check_dt(model, error) ||
        !loaded_model_find_keyframe(model, request->keyframe, &setup.keyframe, error)) {
        return false;
    }
    run->dt_s = loaded_model_dt_s(model);
    run->steps = model_run_count_steps(request->seconds, run->dt_s);
    run->simulation = simulation_open(model, &setup, options, error);
    if (!run->simulation) {
        return false;
    }
    return start_inspector(run, error);
}

void model_run_free(struct model_run *run) {
    inspector_free(run->inspector);
    if (run->simulation) {
        simulation_close(run->simulation, 0, NULL);
    }
    if (run->scratch.data) {
        run->model->loader->free_scratch(&run->scratch);
    }
    cJSON_Delete(run->world_list);
    findings_free(&run->findings);
}

bool model_run_goes_on(const struct model_run *run) {
    return run->steps_taken < run->steps && run->running > 0;
}

bool model_run_step(struct model_run *run, struct error *error) {
    assert(run->inspector && run->steps_taken < run->steps);
    run->steps_taken++;
    return simulation_step(run->simulation, &run->running, error);
}

cJSON *model_run_read_world(simhealth_run *run, uint32_t index, struct error *error) {
    simhealth_error cause;
    char *text = simhealth_world_json(run, index, &cause);
    if (!text) {
        client_import_error(&cause, error);
        return NULL;
    }
    cJSON *world = json_parse(text, strlen(text), error);
    free(text);
    return world;
}

bool model_run_add_kept_findings(const simhealth_run *run, struct findings *findings,
                                 struct error *error) {
    const struct findings *kept = client_findings(run);
    for (size_t i = 0; i < kept->count; i++) {
        bool is_new = findings_find(findings, &kept->items[i]) == findings->count;
        if (is_new && !findings_add(findings, &kept->items[i])) {
            return error_no_memory(error);
        }
    }
    return true;
}

/* The report has the inspector's findings and then the collector's. The run keeps them both too. */
static bool gather_findings(struct model_run *run, struct error *error) {
    if (!inspector_report(run->inspector, &run->findings, error)) {
        return false;
    }
    simulation_add_findings(run->simulation, &run->findings);
    return model_run_add_kept_findings(simulation_run(run->simulation), &run->findings, error);
}

bool model_run_conclude(struct model_run *run, struct error *error) {
    const struct judge *judge = client_judge(simulation_run(run->simulation));
    snprintf(run->profile, sizeof run->profile, "%s", judge_policy(judge)->profile);
    run->world_list = cJSON_CreateArray();
    if (!run->world_list) {
        return error_no_memory(error);
    }
    for (uint32_t index = 0; index < run->worlds; index++) {
        cJSON *world = model_run_read_world(simulation_run(run->simulation), index, error);
        if (!world) {
            return false;
        }
        cJSON_AddItemToArray(run->world_list, world);
    }
    bool ok = gather_findings(run, error);
    /* It borrows the simulation's parts, and the caller may now close the simulation. */
    inspector_free(run->inspector);
    run->inspector = NULL;
    return ok;
}

enum status model_run_worst(const struct model_run *run, const char *key) {
    assert(run->world_list);
    enum status worst = STATUS_UNKNOWN;
    const cJSON *world = NULL;
    cJSON_ArrayForEach(world, run->world_list) {
        const char *name = json_get_string(world, key);
        enum status status = STATUS_UNKNOWN;
        if (name) {
            status_parse(name, &status);
        }
        worst = larger(worst, status);
    }
    return worst;
}

void model_run_put_json(struct buf *out, const struct model_run *run, const char *run_id) {
    json_begin_object(out, NULL);
    json_put_string(out, "status", status_names[model_run_worst(run, "status")]);
    if (run_id) {
        json_put_string(out, "run", run_id);
    }
    json_put_tree(out, "worlds", run->world_list);
    findings_put_json(out, "findings", &run->findings);
    json_end_object(out);
}
