/* From a name that a user typed to the geoms that it stands for. It only reads the scene. */
#pragma once

#include "inspect/scene.h"

/* MuJoCo numbers a body's geoms consecutively. */
struct geom_range {
    int first;
    int count;
};

/*
 * The geom of that name, or else all the geoms of that body; "geom:" or "body:" in front chooses.
 * Errors (ERROR_BAD_NAME) suggest other names.
 */
bool geom_lookup(const struct scene *scene, const char *name, struct geom_range *geoms,
                 struct error *error);
