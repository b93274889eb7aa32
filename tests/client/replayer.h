/* Judges a stream as the daemon would, but with its bytes split at random. */
#pragma once

#include "support/rig.h"

struct replay {
    struct buf worlds;
    struct buf effects;
    uint64_t seq;
};

/* With `restarts`, the judge is often rebuilt from its stored form on the way. */
struct replay replay_stream(const struct buf *stream, uint64_t seed, bool restarts);
void replay_free(struct replay *replay);
