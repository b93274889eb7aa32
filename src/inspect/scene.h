/* A model at one state, with what the engine made of that state. */
#pragma once

#include "base/table.h"
#include "engines/described/names.h"

#include <mujoco/mujoco.h>

/* Starts as {.model, .data}, which it borrows. */
struct scene {
    const mjModel *model;
    mjData *data;
    struct part_names names; /* the caller fills them in, if it wants words */
    struct error fatal;      /* its code is NULL unless the engine stopped with an error */
    bool contacts_full;
    bool constraints_full;
    struct table candidates; /* the geom pairs that the broad and mid phases let through */
};

/* Runs mj_forward at the data's state. A fatal error of the engine's is an outcome, not a failure.
 */
bool scene_evaluate(struct scene *scene, struct error *error);
void scene_free(struct scene *scene);
bool scene_has_candidate(const struct scene *scene, int a, int b);
