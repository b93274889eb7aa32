/*
 * Loading MuJoCo models, and pointing collect at them. The first call here takes over MuJoCo's
 * process-wide handlers: warnings are dropped, no log file is written, and a fatal error ends the
 * innermost engine_guard (collect/engine.h), so wrap any other call into MuJoCo in one.
 */
#pragma once

#include "collect/collect.h"
#include "engines/described/names.h"

#include <mujoco/mujoco.h>

#define MUJOCO_NO_KEYFRAME (-1)

/* The functions here call it themselves. It also loads the plugins that came with MuJoCo. */
void mujoco_take_over(void);

/* This build's MuJoCo. */
const struct engine *mujoco_engine(void);

/* MJCF, URDF or MJB. Errors (ERROR_BAD_MODEL) carry MuJoCo's message. Free it with mj_deleteModel.
 */
mjModel *mujoco_load(const char *path, struct error *error);
mjModel *mujoco_load_xml(const char *xml, struct error *error);
mjModel *mujoco_load_mjb(const void *bytes, size_t size, struct error *error);

/*
 * A keyframe by name or number. NULL is the first if there is one, and "none" is qpos0. The error
 * (ERROR_BAD_KEYFRAME) lists those that there are.
 */
bool mujoco_find_keyframe(const mjModel *model, const char *name, int *keyframe,
                          struct error *error);
/* Data at the keyframe, with time 0 and nothing computed yet. Free it with mj_deleteData. */
mjData *mujoco_make_data(const mjModel *model, int keyframe, struct error *error);
/* Puts data back to that. */
bool mujoco_restart(const mjModel *model, mjData *data, int keyframe, struct error *error);
/* mj_forward, inside a guard. */
bool mujoco_forward(const mjModel *model, mjData *data, struct error *error);

/* Free them with part_names_free. */
bool mujoco_part_names(const mjModel *model, struct part_names *names, struct error *error);

struct model_arrays mujoco_model_arrays(const mjModel *model);
struct collect_instance mujoco_instance(mjModel *model, mjData *data);
