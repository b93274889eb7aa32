/* What a model says about two geoms, wherever they are. */
#pragma once

#include <mujoco/mujoco.h>
#include <stdbool.h>

/* The first explicit pair of the two geoms at index `from` or later, or -1. */
int filters_find_pair(const mjModel *model, int a, int b, int from);
bool filters_excluded(const mjModel *model, int body_a, int body_b);
bool filters_contacts_off(const mjModel *model);

static inline bool filters_masks_match(int type_a, int affinity_a, int type_b, int affinity_b) {
    return (type_a & affinity_b) || (type_b & affinity_a);
}

static inline bool filters_has_masks(const mjModel *model, int geom) {
    return model->geom_contype[geom] || model->geom_conaffinity[geom];
}

static inline int filters_weld(const mjModel *model, int geom) {
    return model->body_weldid[model->geom_bodyid[geom]];
}

/* False for what is welded to the world or to a mocap body. */
static inline bool filters_has_dofs(const mjModel *model, int geom) {
    return model->body_dofnum[filters_weld(model, geom)] > 0;
}

static inline bool filters_asleep(const mjModel *model, const mjData *data, int geom) {
    return (model->opt.enableflags & mjENBL_SLEEP) &&
           data->body_awake[model->geom_bodyid[geom]] == mjS_ASLEEP;
}
