/* Which parts an episode saw each of its flags on. It reads a world, on that world's thread. */
#pragma once

#include "health/world.h"

/* Each flag on every flagged pair, and on one more subject. */
#define WORLD_MAX_SIGHTINGS (FLAG_COUNT * (WORLD_FLAGGED_PAIRS + 1))

/* A flag on a pair, on one part such as a joint, or on none. An absent part is PART_NONE. */
struct sighting {
    enum flag flag;
    uint32_t a;
    uint32_t b;
    double depth_m; /* the pair's greatest; NaN if it did not overlap */
};

/* Every seen flag has at least one, and none comes twice. Returns their count. */
size_t world_sightings(const struct world *world, struct sighting out[WORLD_MAX_SIGHTINGS]);
