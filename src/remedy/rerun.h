/* A stored failure as something to run again: its first state, and each step's inputs. */
#pragma once

#include "collect/replay/replay.h"
#include "simulation/loader.h"

/* Starts as {0}. It owns `inputs`, and borrows the replay. */
struct rerun {
    const struct replay *replay;
    double dt_s;
    double *inputs; /* a row of mjSTATE_USER for each step: controls, forces and mocap poses */
    size_t input_size;
};

/* Fails with ERROR_BAD_REPLAY if the states are not the model's. Free it either way. */
bool rerun_open(struct rerun *rerun, const struct replay *replay, const struct loaded_model *model,
                struct error *error);
void rerun_free(struct rerun *rerun);

/* Long enough that a failure which is only put off still comes. */
double rerun_seconds(const struct rerun *rerun);
/* Whether its first state is the episode's first. */
bool rerun_is_from_start(const struct rerun *rerun);
void rerun_start(const struct rerun *rerun, const struct engine *engine,
                 const struct collect_instance *instance);
/* Sets the inputs of the step that begins `t_s` after the first state. The last ones are held. */
void rerun_play(const struct rerun *rerun, const struct engine *engine,
                const struct collect_instance *instance, double t_s);
