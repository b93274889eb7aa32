/*
 * The names that simhealth gives to a model's parts and bodies: the model's own, or `body#k` for a
 * body's geom number k, counted from 0. Once made they are only read, from any thread.
 */
#pragma once

#include "engines/described/arrays.h"

/* Owns its strings. No two parts have the same name. */
struct part_names {
    char **parts; /* geoms, then flexes */
    uint32_t part_count;
    char **bodies; /* `bodyN` for body N if it has no name */
    uint32_t body_count;
};

/* The model must have passed model_arrays_check. Fails only with ERROR_NO_MEMORY. */
bool part_names_init(struct part_names *names, const struct model_arrays *model,
                     struct error *error);
/* Leaves {0}, which may be freed again. */
void part_names_free(struct part_names *names);

/*
 * An object's name as the model spells it, or NULL if it has none. `addresses` is name_geomadr or
 * the like. The result points into the model.
 */
const char *model_given_name(const struct model_arrays *model, const struct array *addresses,
                             uint32_t index);
