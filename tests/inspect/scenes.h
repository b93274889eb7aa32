/* Models for the tests of this folder. */
#pragma once

#include "base/buf.h"
#include "engines/mujoco/model.h"
#include "inspect/explain/predict.h"

#include <criterion/criterion.h>

static inline mjModel *model_from(const char *xml) {
    struct error error;
    mjModel *model = mujoco_load_xml(xml, &error);
    cr_assert(model, "%s\n%s", error.message, xml);
    return model;
}

static inline mjModel *model_of(const struct scene *scene) {
    return scene->engine_model;
}

static inline mjData *data_of(const struct scene *scene) {
    return scene->engine_data;
}

/* Takes the model. The scene is at its first keyframe, after `steps` steps. */
static inline struct scene scene_from(mjModel *model, int steps) {
    struct error error;
    mjData *data = mujoco_make_data(model, model->nkey ? 0 : MUJOCO_NO_KEYFRAME, &error);
    cr_assert(data, "%s", error.message);
    struct engine_instance instance = mujoco_instance_to_inspect(model, data);
    struct scene scene;
    cr_assert(scene_init(&scene, &instance, &error), "%s", error.message);
    for (int i = 0; i < steps; i++) {
        mj_step(model, data);
    }
    cr_assert(scene_evaluate(&scene, &error), "%s", error.message);
    return scene;
}

static inline void scene_delete(struct scene *scene) {
    scene_free(scene);
    mj_deleteData(data_of(scene));
    mj_deleteModel(model_of(scene));
}

static inline struct prediction predict_named(const struct scene *scene, const char *a,
                                              const char *b) {
    return predict(scene, mj_name2id(model_of(scene), mjOBJ_GEOM, a),
                   mj_name2id(model_of(scene), mjOBJ_GEOM, b));
}
