/* Decides when each cheap detector looks, and notices edits to the model. */
#include "inspect/findings/lookout_parts.h"

#include <stdlib.h>

/* Between looks at the contacts, and for edits in mid-episode. A prime keeps out of step with a
 * program's own rhythm. */
#define STEPS_APART 61
#define STEPS_APART_ON_TRIAL 5

struct lookout {
    uint32_t steps_to_look;
    bool is_following; /* a suspected jam or a mocap body, which takes every step */
    struct scene scene;
    bool on_trial;
    bool has_looked;
    uint16_t *reported;
    /* Copies of some of the model's arrays. Comparing is faster than hashing. */
    struct buf assets;
    struct buf shapes;
    struct buf masses;
    struct jams jams;
    struct mocap_contacts mocaps;
    struct understated_depths depths;
};

static bool has_own_arrays(const struct scene *scene, struct error *error) {
    const struct array *const needed[] = {
        &scene->model.geom_pos,   &scene->model.geom_quat,    &scene->model.body_mass,
        &scene->model.dof_bodyid, &scene->model.body_inertia, &scene->model.dof_armature,
        &scene->model.gravity,    &scene->data.xipos,         &scene->data.ximat,
        &scene->data.xanchor,     &scene->data.xaxis,         &scene->data.contact.dim,
    };
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        if (!array_has(needed[i])) {
            return error_set(error, ERROR_BAD_ARRAY, "an array that findings need is missing");
        }
    }
    return true;
}

static bool start(struct lookout *lookout, const struct engine_instance *watched,
                  struct error *error) {
    struct scene *scene = &lookout->scene;
    if (!scene_init(scene, watched, error) || !has_own_arrays(scene, error)) {
        return false;
    }
    lookout->reported = calloc(scene->names.part_count + 1, sizeof *lookout->reported);
    if (!lookout->reported || !mocap_contacts_init(&lookout->mocaps, scene)) {
        return error_no_memory(error);
    }
    return true;
}

struct lookout *lookout_new(const struct engine_instance *watched, bool on_trial,
                            struct error *error) {
    struct lookout *lookout = calloc(1, sizeof *lookout);
    if (!lookout) {
        error_no_memory(error);
        return NULL;
    }
    lookout->on_trial = on_trial;
    if (!start(lookout, watched, error)) {
        lookout_free(lookout);
        return NULL;
    }
    return lookout;
}

void lookout_free(struct lookout *lookout) {
    if (!lookout) {
        return;
    }
    scene_free(&lookout->scene);
    free(lookout->reported);
    buf_free(&lookout->assets);
    buf_free(&lookout->shapes);
    buf_free(&lookout->masses);
    buf_free(&lookout->jams.suspects);
    free(lookout->mocaps.bodies);
    table_free(&lookout->depths.sightings);
    free(lookout);
}

struct shape look_shape(const struct look *look, int geom) {
    enum shape_kind kind = geom_kind(look->scene, geom);
    if (kind == SHAPE_MESH || kind == SHAPE_SDF || kind == SHAPE_HEIGHTFIELD) {
        return look->step->shapes[geom];
    }
    double size[3];
    array_reals(&look->scene->model.geom_size, 0, (size_t)geom, 3, size);
    return shape_primitive(kind, size);
}

/* Whether the arrays, which are MuJoCo's own and so packed, differ from their copy. Updates it. */
static bool take_edits(struct buf *bytes, const struct array *const *arrays, size_t count) {
    bool edited = false;
    size_t at = 0;
    for (size_t i = 0; i < count; i++) {
        size_t size = arrays[i]->rows * arrays[i]->row_stride;
        if (size == 0) {
            continue;
        }
        if (at + size > bytes->size) {
            buf_put(bytes, arrays[i]->data, size);
            edited = true;
        } else if (memcmp(bytes->data + at, arrays[i]->data, size) != 0) {
            memcpy(bytes->data + at, arrays[i]->data, size);
            edited = true;
        }
        at += size;
    }
    return edited;
}

static void look_at_model(struct lookout *lookout, const struct look *look) {
    struct scene *scene = &lookout->scene;
    const struct model_arrays *model = &scene->model;
    const struct array *const assets[] = {&model->geom_type, &model->geom_dataid,
                                          &model->hfield_size};
    const struct array *const shapes[] = {
        &model->geom_size,  &model->geom_pos,     &model->geom_quat,        &model->body_ipos,
        &model->body_iquat, &model->geom_contype, &model->geom_conaffinity, &model->body_pos,
    };
    const struct array *const masses[] = {&model->body_mass, &model->body_inertia};
    /* The caller's shapes are sure to be up to date only at an episode's first step. */
    bool new_assets = look->step->first && take_edits(&lookout->assets, assets, COUNT_OF(assets));
    bool reshaped = take_edits(&lookout->shapes, shapes, COUNT_OF(shapes)) || new_assets;
    bool reweighed = take_edits(&lookout->masses, masses, COUNT_OF(masses));
    scene->switches = collision_switches_read(&scene->filter, model, scene->engine, 0);
    if (reshaped) {
        stale_bounds_look(look, new_assets);
    }
    if (reshaped || reweighed) {
        proportions_look(look);
    }
    if (!lookout->has_looked) {
        explicit_pairs_report(look->groups);
    }
    if (reshaped && lookout->jams.suspects.size == 0) {
        jams_begin(&lookout->jams, look);
    }
    lookout->has_looked = true;
}

static void look_at_contacts(struct lookout *lookout, const struct look *look) {
    bool in_doubt = understated_depths_look(&lookout->depths, look);
    lookout->steps_to_look = STEPS_APART;
    if (lookout->on_trial || in_doubt) {
        lookout->steps_to_look = STEPS_APART_ON_TRIAL;
    }
    if (lookout->on_trial && lookout->mocaps.count > 0) {
        mocap_grips_look(look);
    }
}

/* Not inlined, so that the steps between looks do not pay for this stack frame. */
static __attribute__((noinline)) bool look_now(struct lookout *lookout,
                                               const struct lookout_step *step, bool is_due,
                                               struct findings *out) {
    struct finding_groups groups = {.scene = &lookout->scene};
    struct look look = {&lookout->scene, step, &groups, lookout->reported};
    if (is_due || step->first) {
        look_at_model(lookout, &look);
    }
    if (is_due) {
        look_at_contacts(lookout, &look);
    }
    if (lookout->jams.suspects.size > 0) {
        jams_follow(&lookout->jams, &look);
    }
    if (lookout->mocaps.count > 0) {
        mocap_contacts_follow(&lookout->mocaps, &look);
    }
    lookout->is_following = lookout->mocaps.count > 0 || lookout->jams.suspects.size > 0;
    if (groups.items.size == 0) {
        return false;
    }
    finding_groups_close(&groups, out);
    return true;
}

bool lookout_observe(struct lookout *lookout, const struct lookout_step *step,
                     struct findings *out) {
    bool is_due = lookout->steps_to_look <= 1 || step->failed;
    lookout->steps_to_look--;
    if (!is_due && !step->first && !lookout->is_following) {
        return false;
    }
    return look_now(lookout, step, is_due, out);
}
