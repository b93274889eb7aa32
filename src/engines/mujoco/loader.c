/* This build's MuJoCo as a loader. */
#include "engines/mujoco/model.h"

#include <pthread.h>
#include <stdlib.h>

static bool take_model(mjModel *model, struct loaded_model *out) {
    if (!model) {
        return false;
    }
    *out = mujoco_loaded(model);
    return true;
}

static bool load_xml(const char *path, struct loaded_model *out, struct error *error) {
    return take_model(mujoco_load_xml_file(path, error), out);
}

static bool load_mjb(const void *bytes, size_t size, struct loaded_model *out,
                     struct error *error) {
    return take_model(mujoco_load_mjb(bytes, size, error), out);
}

struct copying {
    const mjModel *model;
    mjModel *copy;
};

static void call_copy(void *context) {
    struct copying *copying = context;
    copying->copy = mj_copyModel(NULL, copying->model);
}

static bool copy_model(const struct loaded_model *model, struct loaded_model *out,
                       struct error *error) {
    struct copying copying = {.model = model->handle};
    if (!engine_guard(call_copy, &copying, error)) {
        return false;
    }
    if (!take_model(copying.copy, out)) {
        return error_no_memory(error);
    }
    return true;
}

static void free_model(void *handle) {
    mj_deleteModel(handle);
}

static bool make_data(const struct loaded_model *model, struct collect_instance *out,
                      struct error *error) {
    mjData *data = mujoco_make_data(model->handle, MUJOCO_NO_KEYFRAME, error);
    if (!data) {
        return false;
    }
    *out = mujoco_instance(model->handle, data);
    return true;
}

static void free_data(void *data) {
    mj_deleteData(data);
}

/* A shallow copy has options of its own, and shares the model's arrays. */
static bool make_scratch(const struct loaded_model *model, struct engine_instance *out,
                         struct error *error) {
    mjModel *copy = malloc(sizeof *copy);
    if (!copy) {
        return error_no_memory(error);
    }
    *copy = *(const mjModel *)model->handle;
    mjData *data = mujoco_make_data(copy, MUJOCO_NO_KEYFRAME, error);
    if (!data) {
        free(copy);
        return false;
    }
    *out = mujoco_instance_to_inspect(copy, data);
    return true;
}

static void free_scratch(const struct engine_instance *scratch) {
    mj_deleteData(scratch->data);
    free(scratch->model);
}

static bool restart(const struct loaded_model *model, void *data, int keyframe,
                    struct error *error) {
    return mujoco_restart(model->handle, data, keyframe, error);
}

static struct loader loader;

static void describe_loader(void) {
    loader = (struct loader){.engine = mujoco_engine(),
                             .version = mj_version(),
                             .load_xml = load_xml,
                             .load_mjb = load_mjb,
                             .copy_model = copy_model,
                             .free_model = free_model,
                             .make_data = make_data,
                             .free_data = free_data,
                             .make_scratch = make_scratch,
                             .free_scratch = free_scratch,
                             .restart = restart};
}

const struct loader *mujoco_loader(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_loader);
    return &loader;
}

mjModel *mujoco_load(const char *path, struct error *error) {
    struct loaded_model model;
    if (!loader_read_file(mujoco_loader(), path, &model, error)) {
        return NULL;
    }
    return model.handle;
}
