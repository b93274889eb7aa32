/*
 * Loading MuJoCo models, and describing them for collect and inspect. The first call here takes
 * over MuJoCo's process-wide handlers: warnings are dropped, no log file is written, and a fatal
 * error ends the innermost engine_guard, so wrap any other call into MuJoCo in one. Any thread may
 * call these, each with data of its own. A fatal error comes back as ERROR_ENGINE_ERROR unless said
 * here.
 */
#pragma once

#include "simulation/loader.h"

#include <mujoco/mujoco.h>

#define MUJOCO_NO_KEYFRAME NO_KEYFRAME

/* The functions here call it themselves. It also loads the plugins that came with MuJoCo. */
void mujoco_take_over(void);

/* This build's MuJoCo. The results are static. */
const struct engine *mujoco_engine(void);
const struct loader *mujoco_loader(void);

/* As loader_read_file. Free the model with mj_deleteModel, here and in the next three. */
mjModel *mujoco_load(const char *path, struct error *error);
/* From a file of MJCF or URDF, XML text, or an MJB's bytes. ERROR_BAD_MODEL has MuJoCo's words. */
mjModel *mujoco_load_xml_file(const char *path, struct error *error);
mjModel *mujoco_load_xml(const char *xml, struct error *error);
mjModel *mujoco_load_mjb(const void *bytes, size_t size, struct error *error);

/* Data at the keyframe, with time 0 and nothing computed yet. Free it with mj_deleteData. */
mjData *mujoco_make_data(const mjModel *model, int keyframe, struct error *error);
/* Puts data back to the keyframe, in the same way. */
bool mujoco_restart(const mjModel *model, mjData *data, int keyframe, struct error *error);

/* What the rest return points into the model and the data, and goes stale when either is freed. */

/* The model alone, for collect_open. */
struct model_arrays mujoco_model_arrays(const mjModel *model);
/* The data alone, for inspector_observe. */
struct data_arrays mujoco_data_arrays(const mjModel *model, const mjData *data);
/* For collect_bind and replay_run. */
struct collect_instance mujoco_instance(mjModel *model, mjData *data);
/* For what takes a loader's model. Freeing the result frees the model. */
struct loaded_model mujoco_loaded(mjModel *model);
/* For explain and inspector_new. */
struct engine_instance mujoco_instance_to_inspect(mjModel *model, mjData *data);
