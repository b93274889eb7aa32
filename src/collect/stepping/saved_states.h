/*
 * Judges an episode from states that were saved, perhaps many steps apart. Each state is put into
 * an engine instance, whose contacts are then found. No step is taken and no force is worked out.
 * Threads and errors are as in collect.h.
 */
#pragma once

#include "collect/collect.h"

/* Packed doubles with a row for each state. Only `qpos` is required; the rest may be NULL. */
struct saved_episode {
    size_t count;
    uint64_t model_number; /* from 1; episodes that share one share the meshes of their clips */
    const double *qpos;
    const double *qvel;
    const double *mocap_pos;
    const double *mocap_quat;
    const double *t_s; /* without these the states are the run's dt_s apart */
    bool was_float;    /* `qpos` was saved with the precision of a float */
    /*
     * One row each: where the engine is at the end of a step in which it reset itself. A silent
     * reset is known by that state.
     */
    const double *reset_qpos;
    const double *reset_qvel;
};

/* What has to be asked of the instance. Each is called under engine_guard. */
struct state_poser {
    /* From qpos and the mocap poses to the poses, the tendons' lengths and the contacts. */
    void (*find_contacts)(void *context);
    /* From qvel to cvel, once the poses are known. */
    void (*find_velocities)(void *context);
    /* mj_differentiatePos: the velocity that leads from one qpos to another in `dt_s`. */
    void (*differentiate)(void *context, double *qvel, double dt_s, const double *from,
                          const double *to);
    void *context;
};

/*
 * Judges up to `limit` more of the episode's states, from number `*next` on, as frames of world
 * `index`. Go on until `*next` is the count, before starting another episode. Whatever the index,
 * this uses the instance that is bound to world 0, and overwrites its data.
 *
 * The episode is left open, so that its World can be read. Unless `on_fail` is `record`, the states
 * after a failure are skipped.
 */
bool collect_saved_states(struct collector *collector, uint32_t index,
                          const struct state_poser *poser, const struct saved_episode *episode,
                          size_t *next, size_t limit, simhealth_verdict *verdict,
                          struct error *error);
