#include "inspect/scene.h"

#include "engines/mujoco/model.h"

/* MuJoCo's contact filter gets no context but the model, so the model comes first. */
struct probe {
    mjModel model;
    struct scene *scene;
    mjData *data;
    bool complete;
};

static uint64_t pair_key(int a, int b) {
    return (uint64_t)mjMIN(a, b) << 32 | (uint64_t)mjMAX(a, b);
}

static int note_candidate(const mjModel *model, mjData *data, int a, int b) {
    (void)data;
    struct probe *probe = (struct probe *)model;
    probe->complete &= table_put(&probe->scene->candidates, pair_key(a, b), 0);
    return 1;
}

static void collide_copy(void *context) {
    struct probe *probe = context;
    probe->data = mj_copyData(NULL, probe->scene->model, probe->scene->data);
    mj_collision(&probe->model, probe->data);
}

/* The filter is asked about just those pairs that the broad and mid phases let through. */
static bool find_candidates(struct scene *scene, struct error *error) {
    struct probe probe = {.model = *scene->model, .scene = scene, .complete = true};
    mjfConFilt usual = mjcb_contactfilter;
    mjcb_contactfilter = note_candidate;
    bool ran = engine_guard(collide_copy, &probe, error);
    mjcb_contactfilter = usual;
    mj_deleteData(probe.data);
    return ran && (probe.complete || error_no_memory(error));
}

bool scene_evaluate(struct scene *scene, struct error *error) {
    mjWarningStat *warnings = scene->data->warning;
    warnings[mjWARN_CONTACTFULL].number = warnings[mjWARN_CNSTRFULL].number = 0;
    if (!mujoco_forward(scene->model, scene->data, &scene->fatal)) {
        return true;
    }
    scene->contacts_full = warnings[mjWARN_CONTACTFULL].number > 0;
    scene->constraints_full = warnings[mjWARN_CNSTRFULL].number > 0;
    return find_candidates(scene, error);
}

void scene_free(struct scene *scene) {
    part_names_free(&scene->names);
    table_free(&scene->candidates);
}

bool scene_has_candidate(const struct scene *scene, int a, int b) {
    return table_get(&scene->candidates, pair_key(a, b)) != TABLE_NONE;
}
