#include "inspect/scene.h"

#include <assert.h>
#include <stdlib.h>

static bool can_be_written(const struct scene *scene) {
    return array_is_packed(&scene->data.qpos, ARRAY_F64, 1) &&
           scene->data.geom_xpos.type == ARRAY_F64 && scene->data.geom_xmat.type == ARRAY_F64 &&
           scene->model.disableflags.type == ARRAY_I32 &&
           scene->model.enableflags.type == ARRAY_I32;
}

bool scene_init(struct scene *scene, const struct engine_instance *instance, struct error *error) {
    *scene = (struct scene){
        .engine = instance->engine,
        .engine_model = instance->model,
        .engine_data = instance->data,
        .model = instance->model_arrays,
        .details = instance->detail_arrays,
        .data = instance->data_arrays,
        .geom_count = (int)instance->model_arrays.geom_type.rows,
        .body_count = (int)instance->model_arrays.body_weldid.rows,
    };
    if (!arrays_check_to_inspect(&scene->model, &scene->details, &scene->data, error) ||
        !part_names_init(&scene->names, &scene->model, error)) {
        return false;
    }
    if (!can_be_written(scene)) {
        return error_set(error, ERROR_BAD_ARRAY,
                         "poses must be doubles, and flags 32-bit integers");
    }
    if (!collision_filter_init(&scene->filter, &scene->model)) {
        return error_no_memory(error);
    }
    scene->switches = collision_switches_read(&scene->filter, &scene->model, scene->engine, 0);
    return true;
}

void scene_free(struct scene *scene) {
    part_names_free(&scene->names);
    collision_filter_free(&scene->filter);
    table_free(&scene->candidates);
    free(scene->collider_points);
}

static void forward(void *context) {
    struct scene *scene = context;
    scene->engine->forward(scene->engine_model, scene->engine_data);
}

struct candidate_search {
    struct scene *scene;
    bool complete;
};

static void find_candidates(void *context) {
    struct candidate_search *search = context;
    struct scene *scene = search->scene;
    search->complete =
        scene->engine->find_candidates(scene->engine_model, scene->engine_data, &scene->candidates);
}

bool scene_evaluate(struct scene *scene, struct error *error) {
    const struct engine *engine = scene->engine;
    /* A whole contact is larger than a collider's point in any release. */
    free(scene->collider_points);
    scene->collider_points =
        calloc((size_t)engine->collider_points, scene->data.contact.dist.row_stride);
    if (!scene->collider_points) {
        return error_no_memory(error);
    }
    int contacts_full = scene_warnings(scene, engine->warn_contact_full);
    int constraints_full = scene_warnings(scene, engine->warn_constraint_full);
    if (!engine_guard(forward, scene, &scene->fatal)) {
        *error = scene->fatal;
        return scene->fatal.code != ERROR_INTERRUPTED;
    }
    scene->contacts_full = scene_warnings(scene, engine->warn_contact_full) > contacts_full;
    scene->constraints_full =
        scene_warnings(scene, engine->warn_constraint_full) > constraints_full;
    struct candidate_search search = {.scene = scene};
    if (!engine_guard(find_candidates, &search, error)) {
        return false;
    }
    if (!search.complete) {
        return error_no_memory(error);
    }
    return true;
}

struct pose geom_pose(const struct data_arrays *data, int geom) {
    struct pose pose;
    array_reals(&data->geom_xpos, 0, (size_t)geom, 3, pose.pos);
    array_reals(&data->geom_xmat, 0, (size_t)geom, 9, pose.mat);
    return pose;
}

double *writable_row(const struct array *array, int row) {
    assert(array->type == ARRAY_F64 && (size_t)row < array->rows);
    return (double *)array_row(array, 0, (size_t)row);
}

int flags_clear(const struct array *flags, int bits) {
    assert(flags->type == ARRAY_I32);
    int were_set = int_at(flags, 0) & bits;
    *(int32_t *)flags->data &= ~bits;
    return were_set;
}

void flags_restore(const struct array *flags, int bits) {
    *(int32_t *)flags->data |= bits;
}

int scene_warnings(const struct scene *scene, int kind) {
    assert((size_t)kind < scene->data.warning.rows);
    return (int)array_integer(&scene->data.warning, 0, (size_t)kind, 1);
}

int scene_find_pair(const struct scene *scene, int a, int b, int from) {
    if (collision_explicit_pair(&scene->filter, a, b) == TABLE_NONE) {
        return -1;
    }
    const struct model_arrays *model = &scene->model;
    for (int pair = from; (size_t)pair < model->pair_geom1.rows; pair++) {
        if (unordered_key(int_at(&model->pair_geom1, pair), int_at(&model->pair_geom2, pair)) ==
            unordered_key(a, b)) {
            return pair;
        }
    }
    return -1;
}

double geom_inner_m(const struct scene *scene, int geom) {
    double box[6]; /* its centre, then half its sides */
    array_reals(&scene->model.geom_aabb, 0, (size_t)geom, 6, box);
    return smaller(box[3], smaller(box[4], box[5]));
}

bool geom_is_asleep(const struct scene *scene, const struct data_arrays *data, int geom) {
    return scene_enables(scene, scene->engine->enable_sleep) &&
           int_at(&data->body_awake, geom_body(scene, geom)) == ENGINE_ASLEEP;
}

void geoms_static_last(const struct scene *scene, int *a, int *b) {
    if (!geom_has_dofs(scene, *a) && geom_has_dofs(scene, *b)) {
        int first = *a;
        *a = *b;
        *b = first;
    }
}
