/*
 * The findings that are cheap enough to look for while a user's own program steps. A lookout only
 * reads the model and data, and calls nothing of the engine's but contact_force and, rarely,
 * refuses. It reports each part once for each code. Use it from one thread at a time.
 */
#pragma once

#include "engines/described/engine.h"
#include "geometry/shape.h"
#include "health/findings.h"
#include "health/parts.h"

struct lookout;

/*
 * Borrows what `watched` points to. With `on_trial` the model is being tried with no program to
 * drive it, so time matters less, and what a program would do has to be foreseen.
 * Errors: ERROR_BAD_ARRAY and ERROR_NO_MEMORY.
 */
struct lookout *lookout_new(const struct engine_instance *watched, bool on_trial,
                            struct error *error);
/* NULL is ignored. */
void lookout_free(struct lookout *lookout);

/* What the caller knows of the step that the data shows. */
struct lookout_step {
    const struct shape *shapes; /* one for each geom; only the meshes and heightfields are read */
    bool first;                 /* of its episode */
    bool failed;                /* so there may be no other */
    const struct parts *parts;  /* the run's, for the overlaps that its policy accepts */
    const uint32_t *run_parts;  /* each geom's index among those; NULL if it is the same */
};

/*
 * Call after each step. Most calls return at once. True if there is something new in `out`, which
 * the caller then frees. A finding that there is no memory for is left out.
 */
bool lookout_observe(struct lookout *lookout, const struct lookout_step *step,
                     struct findings *out);
