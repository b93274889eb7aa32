/*
 * Steps a failure again from what was attached to its episode. See docs/replay.md. A replay owns
 * all that it points to, and is used from one thread at a time. Any function that takes an error
 * may also run out of memory.
 */
#pragma once

#include "base/json.h"
#include "collect/collect.h"

/* The attachments' names, which are also their names in a replay folder. */
#define REPLAY_MODEL_NAME "model.mjb.zst"
#define REPLAY_STATES_NAME "states.zst"
/* Only a failure whose meshes, heights or textures are not those of the run's first has this. */
#define REPLAY_BULK_NAME "bulk.zst"

struct replay_step {
    double t_s;
    double recorded_depth_m; /* of the frame's deepest contact; NaN if not kept */
    double depth_m;          /* the same, from replay_run */
    uint32_t flags;          /* likewise */
};

struct replay {
    const char *engine;      /* what can step it: "mujoco 4.2.0" */
    const char *recorded_by; /* another engine, for which that one stands in; or NULL */
    const cJSON *recorded_world;
    struct replay_step *steps; /* oldest first; the last is the one that failed */
    size_t step_count;
    double *states; /* `state_size` numbers for each step: the state from which it was taken */
    size_t state_size;
    int state_signature;
    cJSON *header; /* owns the names and `recorded_world` */

    /* Set by replay_run. */
    char *world_json;
    bool recurred;  /* the same flag, rule and pair; at the same step, if the engine is the same */
    bool identical; /* and every depth is equal bit for bit */
};

/*
 * As attached, the model is that of the run's first failure, and the states say how this one's
 * differs. This replaces both with a pair that stands alone, as all the functions below need, and
 * leaves such a pair as it is. `bulk` is empty if there is no such attachment. Safe on any bytes
 * (ERROR_BAD_REPLAY); the caller frees all three either way.
 */
bool replay_make_whole(struct buf *model, struct buf *states, const struct buf *bulk,
                       struct error *error);
/*
 * Unpacks an attachment into the empty buffer `out`, which the caller frees either way. The model's
 * gives an MJB file. Safe on any bytes (ERROR_BAD_REPLAY).
 */
bool replay_unpack(const void *bytes, size_t size, struct buf *out, struct error *error);
/* Reads the states attachment. Safe on any bytes (ERROR_BAD_REPLAY). */
struct replay *replay_read(const void *bytes, size_t size, struct error *error);
/* NULL is allowed. */
void replay_free(struct replay *replay);

/* Call before loading the model. The error (ERROR_WRONG_ENGINE) says which release to install. */
bool replay_check_engine(const struct replay *replay, const char *engine_name, struct error *error);
/* Fails with ERROR_BAD_REPLAY unless the states are of the instance's model. */
bool replay_check_states(const struct replay *replay, const struct engine *engine,
                         const struct collect_instance *instance, struct error *error);
/*
 * Steps and judges the states on an instance of the attached model, whose data it overwrites. Fails
 * with ERROR_BAD_REPLAY if they are not that model's.
 */
bool replay_run(struct replay *replay, const struct engine *engine,
                const struct collect_instance *instance, struct error *error);
/*
 * After replay_run, writes members into an object that the caller has begun: "engine",
 * "recorded_by", "recurred", "identical" and "steps": [{"t_s", "depth_m", "recorded_depth_m",
 * "flags"}].
 */
void replay_put_json(struct buf *out, const struct replay *replay);
