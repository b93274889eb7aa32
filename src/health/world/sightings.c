#include "health/sightings.h"

#include "health/world/state.h"

#include <math.h>

static struct sighting sighting_of(enum flag flag, struct pair pair, double depth_m) {
    return (struct sighting){flag, pair.a, pair.b, depth_m > 0 ? depth_m : NAN};
}

size_t world_sightings(const struct world *world, struct sighting out[WORLD_MAX_SIGHTINGS]) {
    size_t count = 0;
    for (uint32_t left = world->seen_flags; left; left &= left - 1) {
        enum flag flag = flags_lowest(left);
        const struct seen *seen = world_seen_slot(world, flag);
        bool has_worst = false;
        for (int i = 0; i < world->pair_count; i++) {
            if (world->pair_flags[i] & FLAG_BIT(flag)) {
                out[count++] = sighting_of(flag, world->pairs[i], world->pair_depth_m[i]);
                has_worst |= pair_key(world->pairs[i]) == pair_key(seen->pair);
            }
        }
        if (!has_worst) {
            out[count++] = sighting_of(flag, seen->pair, seen->depth_m);
        }
    }
    return count;
}
