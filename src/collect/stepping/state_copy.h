/*
 * Copies an instance's integration state quickly, since that is done at every step. A plan borrows
 * the instance's data, and goes stale with it. Nothing here allocates or fails.
 */
#pragma once

#include "collect/collect.h"

/* Room for time, qpos, qvel and each of STATE_ARRAYS. */
#define STATE_MAX_PIECES 16

/*
 * Where the state lies in the engine's data. For a small model, copying those pieces costs a
 * fraction of mj_getState, which is still used if they do not add up to the release's state.
 */
struct state_plan {
    struct {
        const void *data;
        size_t count;
        bool is_bytes;
        bool was_always_zero; /* as applied forces usually are, which are half of a state */
    } pieces[STATE_MAX_PIECES];
    size_t piece_count; /* 0 to ask the engine */
};

/* Finds the pieces, and checks their sizes against the engine's. */
void state_plan_init(struct state_plan *plan, const struct engine *engine,
                     const struct collect_instance *instance);
/*
 * Leaves in `state` what mj_getState would for mjSTATE_INTEGRATION. A piece that has always been
 * zero is not written, so `state` must have begun as zeros, and have been written by this plan
 * alone. Returns how many numbers there are up to the last that it wrote.
 */
size_t state_copy(struct state_plan *plan, const struct engine *engine,
                  const struct collect_instance *instance, double *state);
/* Has every piece written from now on, for states that something else writes too. */
void state_plan_write_all(struct state_plan *plan);
