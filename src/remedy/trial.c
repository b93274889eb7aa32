#include "remedy/trial.h"

#include "base/clock.h"
#include "client/private_api.h"
#include "inspect/findings/findings.h"
#include "simulation/model_run.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* A warning lasts once it has stood this long on end, or for this share of the run in all. A
 * landing may take up much of a short run, so that share counts only from a least time on. */
#define LASTING_S 0.25
#define LASTING_SHARE 0.25
#define LEAST_LASTING_S 0.15
#define STEPS_PER_TICK 16

struct stand {
    struct bench *bench;
    const struct trial *trial;
    struct trial_result *result;
    struct loaded_model model;
    struct collect_instance instance;
    struct collector *collector;
    struct engine_instance scratch;
    struct inspector *inspector;
    double dt_s;
    uint32_t lasting;
    double warned_on_end_s[FLAG_COUNT];
    double warned_s[FLAG_COUNT];
};

/* Arrays are views for reading, but the trial owns the data behind these. */
static void perturb_number(const struct array *array, size_t row, double unit,
                           unsigned short random[3]) {
    assert(array->type == ARRAY_F64);
    double *number = (double *)array_row(array, 0, row);
    *number *= 1 + MOTION_PERTURBATION * (2 * erand48(random) - 1);
    *number += MOTION_PERTURBATION * unit * (2 * erand48(random) - 1);
}

static void perturb(const struct stand *stand) {
    const struct model_arrays *model = &stand->model.arrays;
    unsigned short random[3];
    uint64_t seed = hash_bytes(&stand->trial->start, sizeof stand->trial->start);
    memcpy(random, &seed, sizeof random);
    for (size_t joint = 0; joint < model->jnt_type.rows; joint++) {
        /* By the joint's type: free, ball, slide and hinge. Those that slide come first. */
        static const size_t sliding[] = {3, 0, 1, 0};
        static const size_t turning[] = {3, 3, 0, 1};
        size_t type = (size_t)array_integer(&model->jnt_type, 0, joint, 0) % COUNT_OF(sliding);
        size_t first = (size_t)array_integer(&model->jnt_dofadr, 0, joint, 0);
        double scale_m = motion_scale_m(model, array_integer(&model->jnt_bodyid, 0, joint, 0));
        for (size_t i = 0; i < sliding[type] + turning[type]; i++) {
            double unit = i < sliding[type] ? scale_m : 1;
            perturb_number(&stand->instance.data_arrays.qvel, first + i, unit, random);
        }
    }
    /* A controller may build on the control that it finds. */
    const struct array *ctrl = &stand->instance.state_arrays.ctrl;
    for (size_t i = 0; !stand->bench->request->control && i < ctrl->rows; i++) {
        perturb_number(ctrl, i, 0, random);
    }
}

static bool start_instance(struct stand *stand, struct error *error) {
    const struct bench *bench = stand->bench;
    const struct loaded_model *model = stand->trial->model ? stand->trial->model : bench->model;
    const struct loader *loader = model->loader;
    if (!tuning_apply(stand->trial->tuning, model, &stand->model, error) ||
        !loader->make_data(&stand->model, &stand->instance, error)) {
        return false;
    }
    stand->dt_s = loaded_model_dt_s(&stand->model);
    stand->instance.on_trial = !bench->request->control && !bench->rerun.replay;
    if (bench->rerun.replay) {
        rerun_start(&bench->rerun, loader->engine, &stand->instance);
    } else if (!loader->restart(&stand->model, stand->instance.data, bench->keyframe, error)) {
        return false;
    }
    if (stand->trial->start != 0) {
        perturb(stand);
    }
    return true;
}

static bool start_judging(struct stand *stand, struct error *error) {
    const struct loader *loader = stand->model.loader;
    struct buf policy = {0};
    if (bench_put_policy(stand->bench, &policy, error)) {
        simhealth_options options = simhealth_default_options();
        options.server = options.token = NULL;
        options.log = NULL;
        options.policy = buf_text(&policy);
        struct collect_setup setup = {.engine = *loader->engine, .model = stand->model.arrays};
        stand->collector = collect_open(&setup, &options, error);
    }
    buf_free(&policy);
    if (!stand->collector || !collect_bind(stand->collector, 0, &stand->instance, error)) {
        return false;
    }
    if (stand->trial->mode != TRIAL_INSPECTED) {
        return true;
    }
    if (!loader->make_scratch(&stand->model, &stand->scratch, error)) {
        return false;
    }
    const struct parts *parts = judge_parts(client_judge(collect_run(stand->collector)));
    stand->inspector = inspector_new(&stand->scratch, 1, parts, error);
    return stand->inspector != NULL;
}

static void stand_free(struct stand *stand) {
    inspector_free(stand->inspector);
    if (stand->collector) {
        collect_close(stand->collector, 0, NULL);
    }
    if (stand->scratch.data) {
        stand->model.loader->free_scratch(&stand->scratch);
    }
    if (stand->instance.data) {
        stand->model.loader->free_data(stand->instance.data);
    }
    loaded_model_free(&stand->model);
}

static void time_warnings(struct stand *stand, uint32_t flags) {
    for (uint32_t left = FLAGS_FOR_ONE_CHECK; left; left &= left - 1) {
        enum flag flag = flags_lowest(left);
        if (!(flags & FLAG_BIT(flag))) {
            stand->warned_on_end_s[flag] = 0;
            continue;
        }
        stand->warned_on_end_s[flag] += stand->dt_s;
        stand->warned_s[flag] += stand->dt_s;
        if (stand->warned_on_end_s[flag] > LASTING_S ||
            stand->warned_s[flag] >
                larger(LASTING_SHARE * stand->bench->seconds, LEAST_LASTING_S)) {
            stand->lasting |= FLAG_BIT(flag);
        }
    }
}

static bool step_judged(struct stand *stand, struct error *error) {
    struct trial_result *result = stand->result;
    simhealth_verdict verdict;
    if (!collect_step(stand->collector, 0, 1, &verdict, error)) {
        return false;
    }
    time_warnings(stand, verdict.flags);
    result->seen_flags = verdict.seen_flags;
    result->symptoms = (verdict.seen_flags & ~stand->bench->allowed_briefly) | stand->lasting;
    result->symptoms &= ~stand->bench->tolerated;
    if (stand->inspector && !(verdict.seen_flags & SIMHEALTH_DIVERGED)) {
        inspector_observe(stand->inspector, 0, &stand->instance.data_arrays);
    }
    return true;
}

static void call_step(void *context) {
    const struct stand *stand = context;
    stand->model.loader->engine->step(stand->instance.model, stand->instance.data);
}

static bool has_blown_up(const struct stand *stand) {
    const struct engine *engine = stand->model.loader->engine;
    const int kinds[] = {engine->warn_bad_qpos, engine->warn_bad_qvel, engine->warn_bad_qacc};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (array_integer(&stand->instance.data_arrays.warning, 0, (size_t)kinds[i], 1) > 0) {
            return true;
        }
    }
    return false;
}

static bool step_plain(struct stand *stand, struct error *error) {
    bool returned = engine_guard(call_step, stand, error);
    if (!returned && error->code != ERROR_ENGINE_ERROR) {
        return false;
    }
    if (!returned || has_blown_up(stand)) {
        stand->result->symptoms = stand->result->seen_flags = SIMHEALTH_DIVERGED;
    }
    return true;
}

static bool call_controller(struct stand *stand, struct error *error) {
    const struct remedy_request *request = stand->bench->request;
    const struct array *time = &stand->instance.data_arrays.time;
    double before_s = array_real(time, 0, 0, 0);
    if (!request->control(request->context, &stand->instance, error)) {
        return false;
    }
    if (array_real(time, 0, 0, 0) > before_s || loaded_model_dt_s(&stand->model) != stand->dt_s) {
        return error_set(error, ERROR_BAD_USAGE,
                         "the controller must not take steps or set the timestep: fix does both");
    }
    return true;
}

static bool take_step(struct stand *stand, double t_s, struct error *error) {
    const struct bench *bench = stand->bench;
    const struct remedy_request *request = bench->request;
    const struct loader *loader = stand->model.loader;
    if (bench->rerun.replay) {
        rerun_play(&bench->rerun, loader->engine, &stand->instance, t_s);
    }
    if (request->control && !call_controller(stand, error)) {
        return false;
    }
    bool stepped = stand->collector ? step_judged(stand, error) : step_plain(stand, error);
    if (!stepped || (loader->may_go_on && !loader->may_go_on(loader, error))) {
        return false;
    }
    if (stand->trial->mode != TRIAL_TIMED) {
        motion_add_step(&stand->result->motion, &stand->model.arrays, &stand->instance.data_arrays,
                        t_s, stand->dt_s);
    }
    return true;
}

static bool take_steps(struct stand *stand, struct error *error) {
    struct trial_result *result = stand->result;
    uint64_t steps = model_run_count_steps(stand->bench->seconds, stand->dt_s);
    uint64_t step = 0;
    int64_t began_ns = clock_thread_cpu_ns();
    while (step < steps && !(result->symptoms & stand->trial->stop_at) &&
           !(result->seen_flags & SIMHEALTH_DIVERGED)) {
        if (step % STEPS_PER_TICK == 0 && !bench_tick(stand->bench, result->done, error)) {
            return false;
        }
        if (!take_step(stand, (double)step * stand->dt_s, error)) {
            return false;
        }
        result->done = (double)++step / (double)steps;
    }
    double spent_s = (double)(clock_thread_cpu_ns() - began_ns) / NS_PER_S;
    result->cpu_s = spent_s / ((double)step * stand->dt_s);
    return true;
}

static bool gather_roles(const struct stand *stand, struct error *error) {
    const struct parts *parts = judge_parts(client_judge(collect_run(stand->collector)));
    uint32_t count = stand->bench->names.part_count;
    struct fit_roles *roles = stand->result->roles = calloc(count + 1, sizeof *roles);
    if (!roles) {
        return error_no_memory(error);
    }
    for (uint32_t fit = 0; fit < stand->bench->policy->fit_count; fit++) {
        for (uint32_t part = 0; part < smaller(count, parts_count(parts)); part++) {
            roles[part].as_peg |= (uint64_t)parts_in_peg(parts, part, fit) << fit;
            roles[part].as_bore |= (uint64_t)parts_in_bore(parts, part, fit) << fit;
        }
    }
    return true;
}

static bool gather_touching(const struct stand *stand, struct error *error) {
    const struct data_arrays *data = &stand->instance.data_arrays;
    size_t count = smaller((size_t)array_integer(&data->ncon, 0, 0, 0), data->contact.geom.rows);
    for (size_t row = 0; row < count; row++) {
        int64_t geoms[2] = {array_integer(&data->contact.geom, 0, row, 0),
                            array_integer(&data->contact.geom, 0, row, 1)};
        if (geoms[0] >= 0 && geoms[1] >= 0) {
            buf_put(&stand->result->touching, geoms, sizeof geoms);
        }
    }
    return buf_check(&stand->result->touching, error);
}

static bool gather_verdict(const struct stand *stand, struct error *error) {
    struct trial_result *result = stand->result;
    simhealth_run *run = collect_run(stand->collector);
    result->world = model_run_read_world(run, 0, error);
    if (!result->world || !gather_roles(stand, error) || !gather_touching(stand, error)) {
        return false;
    }
    if (stand->inspector && !inspector_report(stand->inspector, &result->findings, error)) {
        return false;
    }
    if (!model_run_add_kept_findings(run, &result->findings, error)) {
        return false;
    }
    for (size_t i = 0; i < result->findings.count; i++) {
        if (strcmp(result->findings.items[i].code, FINDING_UNDERSTATED) == 0) {
            result->symptoms |= SYMPTOM_UNDERSTATED & ~stand->bench->tolerated;
        }
    }
    return true;
}

static bool run_on_stand(struct stand *stand, struct error *error) {
    enum trial_mode mode = stand->trial->mode;
    bool is_judged = mode == TRIAL_JUDGED || mode == TRIAL_INSPECTED;
    if (!start_instance(stand, error)) {
        return false;
    }
    if (!motion_init(&stand->result->motion, &stand->model.arrays, stand->bench->seconds)) {
        return error_no_memory(error);
    }
    if (!is_judged) {
        return take_steps(stand, error);
    }
    if (!start_judging(stand, error) || !take_steps(stand, error)) {
        return false;
    }
    return gather_verdict(stand, error);
}

bool trial_run(struct bench *bench, const struct trial *trial, struct trial_result *result,
               struct error *error) {
    trial_result_free(result);
    if (!bench_tick(bench, 0, error)) {
        return false;
    }
    bench->trials++;
    struct stand stand = {.bench = bench, .trial = trial, .result = result};
    bool ok = run_on_stand(&stand, error);
    stand_free(&stand);
    return ok;
}

void trial_result_free(struct trial_result *result) {
    cJSON_Delete(result->world);
    free(result->roles);
    buf_free(&result->touching);
    findings_free(&result->findings);
    motion_free(&result->motion);
    *result = (struct trial_result){0};
}

const cJSON *trial_seen(const struct trial_result *result, enum flag flag) {
    return json_get(json_get(result->world, "seen"), flag_names[flag]);
}
