#include "rig.h"

#include "client/private_api.h"

#include <stdio.h>

mjModel *rig_compile(const char *format, ...) {
    struct buf xml = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&xml, format, arguments);
    va_end(arguments);
    struct error error;
    mjModel *model = mujoco_load_xml(buf_text(&xml), &error);
    cr_assert(model, "%s", error.message);
    buf_free(&xml);
    return model;
}

mjModel *rig_scene(const char *name) {
    char path[1024];
    snprintf(path, sizeof path, "%s/tests/scenes/%s.xml", SOURCE_DIR, name);
    struct error error;
    mjModel *model = mujoco_load(path, &error);
    cr_assert(model, "%s", error.message);
    return model;
}

/* Criterion's assertions are slow, and these run at every step. */
static void require(bool ok, const struct error *error) {
    if (!ok) {
        cr_assert_fail("%s", error->message);
    }
}

void rig_open(struct rig *rig, mjModel *model) {
    struct error error;
    rig->model = model;
    rig->data = mujoco_make_data(model, model->nkey ? 0 : MUJOCO_NO_KEYFRAME, &error);
    require(rig->data, &error);
    simhealth_options options = simhealth_default_options();
    options.server = NULL;
    options.policy = rig->policy;
    options.record_path = rig->record_path;
    struct collect_instance instance = mujoco_instance(model, rig->data);
    struct collect_setup setup = {
        .engine = *mujoco_engine(),
        .model = instance.model_arrays,
        .every_field = rig->every_field,
    };
    rig->collector = collect_open(&setup, &options, &error);
    require(rig->collector && collect_bind(rig->collector, 0, &instance, &error), &error);
    rig->verdict = (simhealth_verdict){0};
}

void rig_close(struct rig *rig) {
    cr_assert(collect_close(rig->collector, 60, NULL));
    mj_deleteData(rig->data);
    mj_deleteModel(rig->model);
    cJSON_Delete(rig->world);
    rig->world = NULL;
}

void rig_step(struct rig *rig, uint64_t steps) {
    struct error error;
    require(collect_step(rig->collector, 0, steps, &rig->verdict, &error), &error);
}

void rig_run(struct rig *rig, double seconds) {
    rig_step(rig, (uint64_t)llround(seconds / rig->model->opt.timestep));
}

void rig_step_and_observe(struct rig *rig) {
    struct error error;
    mj_step(rig->model, rig->data);
    require(collect_observe(rig->collector, 0, &rig->verdict, &error), &error);
}

void rig_reset(struct rig *rig) {
    struct error error;
    require(collect_reset(rig->collector, 0, &error), &error);
}

const cJSON *rig_get(struct rig *rig, const char *path) {
    char *text = simhealth_world_json(collect_run(rig->collector), 0, NULL);
    struct error error;
    cJSON_Delete(rig->world);
    rig->world = json_parse(text, strlen(text), &error);
    require(rig->world, &error);
    free(text);
    const cJSON *item = rig->world;
    while (*path) {
        char key[64];
        size_t size = strcspn(path, ".");
        snprintf(key, sizeof key, "%.*s", (int)size, path);
        item = cJSON_IsArray(item) ? cJSON_GetArrayItem(item, (int)strtol(key, NULL, 10))
                                   : json_get(item, key);
        path += size + (path[size] == '.');
    }
    return item;
}

double rig_number(struct rig *rig, const char *path) {
    return cJSON_GetNumberValue(rig_get(rig, path));
}

const char *rig_text(struct rig *rig, const char *path) {
    const char *text = cJSON_GetStringValue(rig_get(rig, path));
    return text ? text : "";
}

const struct part *rig_part(const struct rig *rig, const char *name) {
    const struct parts *parts = judge_parts(client_judge(collect_run(rig->collector)));
    uint32_t index = parts_find(parts, name);
    cr_assert_neq(index, PART_NONE, "no part is called %s", name);
    return parts_at(parts, index);
}
