/*
 * Finds rigid geoms that went right through a cloth.
 *
 * Each geom has a few probes: its middle, and a point inside each end of a long or flat one. A
 * probe has pierced a cloth when it has gone through a triangle, and the ball round it, as thick as
 * the geom, has come clear on the far side. So nothing is reported for cloth that drapes over a
 * geom or wraps it, for a geom that slides off an edge, or for a dip that comes back.
 *
 * A probe remembers how far away the cloth was. It looks at the triangles again only once the two
 * may have moved that far, so most steps cost one pass over the vertices and the probes.
 */
#pragma once

#include "base/buf.h"
#include "geometry/sweep/sweep.h"

/* What one world remembers of its cloths. Starts as {0}. */
struct cloth_tracks {
    struct buf vertices; /* where they were a step ago, one cloth after another */
    struct buf travels;  /* for each cloth, the furthest that a vertex went in that step */
    struct buf probes;
};

void cloth_tracks_free(struct cloth_tracks *tracks);
/* Takes note of an episode's first poses. False when out of memory. */
bool cloth_tracks_start(struct cloth_tracks *tracks, const struct sweep_geom *geoms,
                        uint32_t geom_count, const struct sweep_step *step);
/* Appends a struct sweep_crossing for each geom that has just come through a cloth. */
void cloth_tracks_advance(struct cloth_tracks *tracks, const struct sweep_geom *geoms,
                          const struct sweep_step *step, struct buf *crossings);
