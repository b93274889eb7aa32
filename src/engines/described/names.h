/* Part names: a model's own, or `body#k` for a body's geom number k, counted from 0. */
#pragma once

#include "engines/described/arrays.h"

/* No two parts have the same name. */
struct part_names {
    char **parts; /* geoms, then flexes */
    uint32_t part_count;
    char **bodies; /* `bodyN` for body N if it has no name */
    uint32_t body_count;
};

/* The model must have passed model_arrays_check. */
bool part_names_init(struct part_names *names, const struct model_arrays *model,
                     struct error *error);
void part_names_free(struct part_names *names);
