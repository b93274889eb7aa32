/*
 * Steps a replay, and compares the outcome with the recording. Each step starts from its own
 * recorded state, so whatever the user did between two steps is in the replay too.
 */
#include "client/private_api.h"
#include "collect/replay/replay.h"
#include "collect/stepping/instance.h"

#include <assert.h>
#include <math.h>

bool replay_check_engine(const struct replay *replay, const char *engine_name,
                         struct error *error) {
    if (strcmp(replay->engine, engine_name) == 0) {
        return true;
    }
    const char *space = strrchr(replay->engine, ' ');
    const char *release = space ? space + 1 : replay->engine;
    return error_set(error, ERROR_WRONG_ENGINE,
                     "this replay needs %.64s, and this is %.64s: run `pip install mujoco==%.*s`, "
                     "then simhealth.replay(DIR) in Python",
                     replay->engine, engine_name, (int)strspn(release, "0123456789."), release);
}

static struct collector *open_collector(const struct replay *replay, const struct engine *engine,
                                        const struct collect_instance *instance,
                                        struct error *error) {
    struct buf policy = {0};
    json_put_tree(&policy, NULL, json_get(replay->header, "policy"));
    simhealth_options options = simhealth_default_options();
    options.server = options.token = NULL;
    options.policy = buf_text(&policy);
    options.dt_s = json_get_number(replay->header, "dt_s");
    struct collect_setup setup = {.engine = *engine, .model = instance->model_arrays};
    struct collector *collector = collect_open(&setup, &options, error);
    buf_free(&policy);
    return collector;
}

/* START_PEN judges a first frame, so a replay from mid-episode starts with an empty one. */
static bool lead_in(const struct replay *replay, struct collector *collector, struct error *error) {
    if (cJSON_IsTrue(json_get(replay->header, "from_start"))) {
        return true;
    }
    double t_s = replay->steps[0].t_s - collector->dt_s;
    simhealth_frame_data frame = {.t_s = larger(t_s, 0)};
    simhealth_error refusal;
    if (!simhealth_frame(collector->run, &frame, NULL, &refusal)) {
        return client_import_error(&refusal, error);
    }
    return true;
}

static bool step_all(struct replay *replay, struct collector *collector, enum collect_calls calls,
                     struct error *error) {
    const struct collect_world *world = collector->worlds[0];
    const struct collect_instance *bound = &world->instance->bound;
    replay->identical = true;
    for (size_t i = 0; i < replay->step_count; i++) {
        struct replay_step *step = &replay->steps[i];
        step->depth_m = 0;
        step->flags = 0;
        if (!world->stopped) {
            collector->engine.set_state(bound->model, bound->data,
                                        replay->states + i * replay->state_size,
                                        replay->state_signature);
            if (!instance_step_at(collector, 0, calls, step->t_s, error)) {
                return false;
            }
            step->depth_m = world->depth_m;
            step->flags = world->verdict.flags;
        }
        replay->identical &= step->depth_m == step->recorded_depth_m;
    }
    return true;
}

static bool is_same_text(const char *a, const char *b) {
    if (!a || !b) {
        return a == b;
    }
    return strcmp(a, b) == 0;
}

static bool has_same_cause(const cJSON *recorded, const cJSON *replayed) {
    static const char *const keys[] = {"flag", "rule", "a", "b"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!is_same_text(json_get_string(recorded, keys[i]), json_get_string(replayed, keys[i]))) {
            return false;
        }
    }
    return true;
}

static void compare_failures(struct replay *replay, const cJSON *replayed, double dt_s) {
    const cJSON *recorded = json_get(replay->recorded_world, "failure");
    double sooner_s = json_get_number(recorded, "t_s") - json_get_number(replayed, "t_s");
    /*
     * MuJoCo looks for a blow-up in mj_step1. So a state that was made bad between that and
     * mj_step2 was found only in the next step, while its replay, which starts with mj_step1, finds
     * it at once.
     */
    bool blew_up = is_same_text(json_get_string(recorded, "flag"), flag_names[FLAG_DIVERGED]);
    double allowed_s = blew_up ? 1.5 * dt_s : 0;
    if (replay->recorded_by) {
        allowed_s = INFINITY;
        replay->identical = false;
    }
    replay->recurred = has_same_cause(recorded, replayed) && sooner_s >= 0 && sooner_s <= allowed_s;
    replay->identical &= replay->recurred && sooner_s == 0;
}

/* Compares the failures, and gives the new World the recorded one's world and episode numbers. */
static bool conclude(struct replay *replay, struct collector *collector, struct error *error) {
    simhealth_error refusal;
    char *text = simhealth_world_json(collector->run, 0, &refusal);
    if (!text) {
        return client_import_error(&refusal, error);
    }
    cJSON *world = json_parse(text, strlen(text), error);
    free(text);
    if (!world) {
        return false;
    }
    compare_failures(replay, json_get(world, "failure"), collector->dt_s);
    static const char *const keys[] = {"world", "episode"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        cJSON_GetObjectItemCaseSensitive(world, keys[i])->valuedouble =
            json_get_number(replay->recorded_world, keys[i]);
    }
    struct buf out = {0};
    json_put_tree(&out, NULL, world);
    cJSON_Delete(world);
    free(replay->world_json);
    replay->world_json = buf_take_text(&out);
    if (!replay->world_json) {
        return error_no_memory(error);
    }
    return true;
}

static bool run_on(struct replay *replay, const struct engine *engine,
                   const struct collect_instance *instance, enum collect_calls calls,
                   struct error *error) {
    assert(replay->step_count > 0);
    struct collector *collector = open_collector(replay, engine, instance, error);
    if (!collector) {
        return false;
    }
    bool ok = collect_bind(collector, 0, instance, error) && lead_in(replay, collector, error);
    if (ok) {
        ok = step_all(replay, collector, calls, error) && conclude(replay, collector, error);
    }
    collect_close(collector, 0, NULL);
    return ok;
}

/*
 * The contacts that a step leaves depend on how the program stepped, which an observer cannot see.
 * So each way is tried until one gives the recorded depths. Failing that, the first in which the
 * failure recurs is kept, or else plain mj_step.
 */
static bool run_each_way(struct replay *replay, const struct engine *engine,
                         const struct collect_instance *instance, struct error *error) {
    static const enum collect_calls ways[] = {
        COLLECT_STEP,
        COLLECT_STEP | COLLECT_STEP1_AFTER,
        COLLECT_STEP1 | COLLECT_STEP2, /* with RK4, these take an Euler step */
        COLLECT_STEP1 | COLLECT_STEP2 | COLLECT_STEP1_AFTER,
    };
    enum collect_calls best = 0;
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        if (!run_on(replay, engine, instance, ways[i], error)) {
            return false;
        }
        if (replay->identical) {
            return true;
        }
        if (replay->recurred && !best) {
            best = ways[i];
        }
    }
    return run_on(replay, engine, instance, best ? best : COLLECT_STEP, error);
}

bool replay_check_states(const struct replay *replay, const struct engine *engine,
                         const struct collect_instance *instance, struct error *error) {
    if (replay->state_signature != engine->state_integration ||
        replay->state_size !=
            (size_t)engine->state_size(instance->model, engine->state_integration)) {
        return error_set(error, ERROR_BAD_REPLAY, "the states are not those of this model");
    }
    return true;
}

bool replay_run(struct replay *replay, const struct engine *engine,
                const struct collect_instance *instance, struct error *error) {
    if (!replay_check_states(replay, engine, instance, error)) {
        return false;
    }
    if (replay->recorded_by) {
        return run_on(replay, engine, instance, COLLECT_STEP, error);
    }
    return run_each_way(replay, engine, instance, error);
}

void replay_put_json(struct buf *out, const struct replay *replay) {
    json_put_string(out, "engine", replay->engine);
    json_put_string(out, "recorded_by", replay->recorded_by ? replay->recorded_by : replay->engine);
    json_put_bool(out, "recurred", replay->recurred);
    json_put_bool(out, "identical", replay->identical);
    json_begin_array(out, "steps");
    for (size_t i = 0; i < replay->step_count; i++) {
        const struct replay_step *step = &replay->steps[i];
        json_begin_object(out, NULL);
        json_put_number(out, "t_s", step->t_s);
        json_put_number(out, "depth_m", step->depth_m);
        json_put_number(out, "recorded_depth_m", step->recorded_depth_m);
        flags_put_json(out, "flags", step->flags);
        json_end_object(out);
    }
    json_end_array(out);
}
