/* Geoms that have outgrown their collision bounds, as explain and findings tell of them. */
#pragma once

#include "base/buf.h"
#include "engines/described/bounds.h"
#include "inspect/scene.h"

/*
 * One entry for each geom, for the caller to free, or NULL if memory is short. An excess too small
 * to matter is BOUND_NONE. The data must have the model's poses. `assets` has the shapes of meshes
 * and heightfields by geom. If it is NULL they are measured roughly, which shows only a move.
 */
struct stale_bound *stale_find(const struct scene *scene, const struct shape *assets);
/* Whether the engine consults that bound of `geom` before it collides the two. */
bool stale_has_a_say(const struct scene *scene, enum bound bound, int geom, int other);
/* A clause that starts with the geom's name, and says what it has outgrown. */
void stale_put_cause(struct buf *out, const struct scene *scene, int geom,
                     struct stale_bound stale);
/* A sentence without its full stop. */
void stale_put_fix(struct buf *out, enum bound bound);
