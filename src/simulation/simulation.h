/*
 * A model's worlds, stepped and judged as one run. A simulation owns each world's data and the
 * collector, whose errors it passes on. Use it from one thread at a time.
 */
#pragma once

#include "simulation/loader.h"

struct simulation_setup {
    int keyframe; /* or NO_KEYFRAME */
    /*
     * The standard deviation of normal noise, in their own units, on start velocities and, afresh
     * at each step, on controls. A world's noise depends only on the seed and the world's number.
     */
    double noise;
    uint64_t seed;
    /* Optional. Called after each step that did not stop the world, with that step's contacts. */
    void (*after_step)(void *context, uint32_t world, const struct data_arrays *data);
    void *context;
};

struct simulation;

/* Borrows the model. `options` gives the number of worlds; see collect_open for the rest. */
struct simulation *simulation_open(const struct loaded_model *model,
                                   const struct simulation_setup *setup,
                                   const simhealth_options *options, struct error *error);
/* Frees the simulation, and closes its run as simhealth_close does. */
bool simulation_close(struct simulation *simulation, double timeout_s,
                      simhealth_delivery *delivery);

/*
 * One step of each world that has not stopped, and how many are still `running` after it. A
 * failure is not an error, even under `raise`, and a fatal engine error is its world's DIVERGED.
 */
bool simulation_step(struct simulation *simulation, uint32_t *running, struct error *error);
/* Starts the world's next episode, from the keyframe and with new noise. */
bool simulation_reset(struct simulation *simulation, uint32_t index, struct error *error);

/* As collect_add_findings. */
void simulation_add_findings(struct simulation *simulation, const struct findings *findings);

/* For simhealth_world_json, simhealth_get_verdict and the like. Stale once it is closed. */
simhealth_run *simulation_run(const struct simulation *simulation);
/* The engine's data of a world that the simulation has. Stale once it is closed. */
void *simulation_data(const struct simulation *simulation, uint32_t index);
