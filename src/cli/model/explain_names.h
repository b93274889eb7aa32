/* From a name on the command line to the geoms that it stands for. */
#pragma once

#include "inspect/scene.h"

/* A body's geoms are numbered in a row. */
struct geom_range {
    int first;
    int count;
};

/* A geom, else a body; "geom:" or "body:" in front chooses. Errors (ERROR_BAD_NAME) suggest names.
 */
bool explain_find_geoms(const struct scene *scene, const char *name, struct geom_range *geoms,
                        struct error *error);
