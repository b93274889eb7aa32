/*
 * Making models and data on a described engine. engines/mujoco fills in a loader for the MuJoCo
 * that it was built with, and the Python package for whichever the user has. Use a model, and all
 * that is made from it, from one thread at a time.
 */
#pragma once

#include "collect/collect.h"
#include "engines/described/settings.h"

/* In place of a keyframe's number: start from qpos0. */
#define NO_KEYFRAME (-1)

/* Owns `handle`, into which the arrays point. {0} is no model. */
struct loaded_model {
    const struct loader *loader;
    void *handle;
    struct model_arrays arrays;
    struct setting_arrays settings;
    struct array name_keyadr; /* a row for each keyframe */
};

/* Errors carry the engine's own message. An instance must be freed before its model. */
struct loader {
    const struct engine *engine;
    int version; /* from mj_version */

    /* From a file of MJCF or URDF, and from the bytes of an MJB. `out` has its loader already. */
    bool (*load_xml)(const char *path, struct loaded_model *out, struct error *error);
    bool (*load_mjb)(const void *bytes, size_t size, struct loaded_model *out, struct error *error);
    /* A copy that shares nothing with the model, and may be changed through its arrays. */
    bool (*copy_model)(const struct loaded_model *model, struct loaded_model *out,
                       struct error *error);
    void (*free_model)(void *handle);

    /* New data at qpos0, with nothing computed yet. */
    bool (*make_data)(const struct loaded_model *model, struct collect_instance *out,
                      struct error *error);
    void (*free_data)(void *data);
    /* The same for explain and findings, with options of its own, which they may change. */
    bool (*make_scratch)(const struct loaded_model *model, struct engine_instance *out,
                         struct error *error);
    void (*free_scratch)(const struct engine_instance *scratch);
    /* Puts either kind of instance's `data` at a keyframe, with time 0. */
    bool (*restart)(const struct loaded_model *model, void *data, int keyframe,
                    struct error *error);

    /* Optional. Called after each step; false, with ERROR_INTERRUPTED, if the work must stop. */
    bool (*may_go_on)(const struct loader *loader, struct error *error);
};

/*
 * From a file of MJCF, URDF or MJB, or from the bytes of an MJB. Errors (ERROR_BAD_MODEL) are on
 * one line, and name both releases if another one saved the MJB.
 */
bool loader_read_file(const struct loader *loader, const char *path, struct loaded_model *out,
                      struct error *error);
bool loader_read_mjb(const struct loader *loader, const void *bytes, size_t size,
                     struct loaded_model *out, struct error *error);
/* Leaves {0}, which may be freed again. */
void loaded_model_free(struct loaded_model *model);

double loaded_model_dt_s(const struct loaded_model *model);
/* Fails with ERROR_BAD_MODEL for a time step that cannot be taken. */
bool loaded_model_check_dt(const struct loaded_model *model, struct error *error);
/* NULL if it has no name. The result points into the model. */
const char *loaded_model_keyframe_name(const struct loaded_model *model, int keyframe);
/*
 * A keyframe by name or number. NULL is the first if there is one, and "none" is qpos0. The error
 * (ERROR_BAD_KEYFRAME) lists those that there are.
 */
bool loaded_model_find_keyframe(const struct loaded_model *model, const char *name, int *keyframe,
                                struct error *error);
