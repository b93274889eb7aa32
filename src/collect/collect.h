/*
 * From an engine's arrays to a run's frames, with every correction that the engine needs.
 *
 * A run's parts are the model's geoms, in order, and then its flexes. Its worlds are either each an
 * engine instance of their own, which is bound once and then stepped or observed, or all in one
 * pool. Use a collector from one thread at a time. It borrows the model's arrays, and each bound
 * instance's model and data, until it is closed or the world is bound again.
 *
 * Indices read from arrays are checked (ERROR_BAD_ARRAY). A function that takes a world's index
 * refuses one that the run lacks (ERROR_BAD_WORLD). Any of them may run out of memory, or pass on
 * an error of the run's.
 */
#pragma once

#include "client/simhealth.h"
#include "engines/described/arrays.h"
#include "engines/described/engine.h"
#include "engines/described/memory.h"
#include "health/findings.h"

struct collector;

struct collect_setup {
    struct engine engine;
    struct model_arrays model; /* names the parts; and a pool's worlds all use it */
    bool no_replay;            /* keep no states to attach at a failure */
    bool every_field;          /* fill in every field of every contact, needed or not */
};

/*
 * Opens a run. Its parts come from the model, and so do `dt_s` and `engine` unless the options give
 * them. If the options have parts, one for each geom, the model gives only the sizes that those
 * leave out. The setup is copied. NULL on failure, with ERROR_BAD_MODEL for an unusable time step.
 */
struct collector *collect_open(const struct collect_setup *setup, const simhealth_options *options,
                               struct error *error);
/* Borrowed, for verdicts, Worlds and delivery. Frames, resets and closing use the collector. */
simhealth_run *collect_run(const struct collector *collector);
/* Frees the collector, and closes its run as simhealth_close does. */
bool collect_close(struct collector *collector, double timeout_s, simhealth_delivery *delivery);

/* Ends the world's episode, and lets it be stepped again. It leaves the engine's state alone. */
bool collect_reset(struct collector *collector, uint32_t index, struct error *error);
/*
 * Takes up changes to the model's sizes, masses and softness at the world's next frame. That
 * happens by itself at each episode's first frame.
 */
bool collect_refresh(struct collector *collector, uint32_t index, struct error *error);

/* Gives the run findings, as the collector does with those that it makes for each instance. */
void collect_add_findings(struct collector *collector, const struct findings *findings);

/* The episodes of a pool that resets have ended. */
struct collect_ended {
    uint64_t by_worst_status[3]; /* OK, DEGRADED and INVALID */
    uint64_t flagged[32];        /* by the flag's number */
};

/* Since the last call. */
struct collect_ended collect_take_ended(struct collector *collector);

/* Counts that many collectors, in any threads or processes, may add to. */
struct collect_tally {
    _Atomic uint64_t frames;
    _Atomic uint64_t unjudged; /* steps that collect_follow took, and could not judge */
    _Atomic uint64_t episodes;
    _Atomic uint64_t invalid_episodes;
    _Atomic uint64_t warned_frames;        /* after which their world was not OK */
    _Atomic uint64_t flagged_episodes[32]; /* by the flag's number */
    /* The first few that differ in code or part. A slot is taken by setting its key. */
    struct {
        _Atomic uint64_t key;
        char text[1016]; /* "code: message" */
    } findings[16];
};

/* Counts from now on. The tally is borrowed until the collector is closed. */
void collect_keep_tally(struct collector *collector, struct collect_tally *tally);

/* ---- Worlds that are engine instances ---- */

struct collect_instance {
    void *model; /* for the engine's functions */
    void *data;
    struct model_arrays model_arrays; /* the run's geoms and flexes, but perhaps other sizes */
    struct data_arrays data_arrays;   /* with `time` and `warning` */
    struct state_arrays state_arrays;
    struct model_memory memory;
    struct detail_arrays detail_arrays; /* without these there are no findings */
    bool on_trial;                      /* no program drives it; see inspect/findings/lookout.h */
};

/*
 * The struct is copied. Binding a world again ends its episode. Fails with ERROR_BAD_ENGINE if the
 * run lacks the engine's functions, and with ERROR_BAD_MODEL if the parts are not the run's. But a
 * run's only world may be bound again to any model, whose parts the run then gains.
 */
bool collect_bind(struct collector *collector, uint32_t index,
                  const struct collect_instance *instance, struct error *error);

/*
 * Steps a world `steps` times and judges each step. At a failure it attaches a replay, and unless
 * `on_fail` is `record` puts the world back to its last good state and stops. A frozen world is not
 * stepped, and neither is one that met a fatal engine error (DIVERGED), until a reset. If the
 * caller has turned the engine's time back, as mj_resetData does, that is a reset too.
 *
 * `verdict` is the latest; a failure is not an error.
 */
bool collect_step(struct collector *collector, uint32_t index, uint64_t steps,
                  simhealth_verdict *verdict, struct error *error);

/* The engine's functions that make up a step. Where several are given, they run in this order. */
enum collect_calls {
    COLLECT_STEP1 = 1 << 0,
    COLLECT_STEP = 1 << 1,
    COLLECT_STEP2 = 1 << 2,
    COLLECT_STEP1_AFTER = 1 << 3, /* leaves the contacts of the step's end */
};

/*
 * The same on behalf of a program that asked for `calls`, `steps` times. Only the policy may change
 * what that program gets: a fatal engine error does not stop the world, and a step that cannot be
 * judged is still taken, and is logged. COLLECT_STEP1 alone gives no frame unless it blows up.
 * False only if the engine was interrupted, or the world is not bound.
 */
bool collect_follow(struct collector *collector, uint32_t index, enum collect_calls calls,
                    uint64_t steps, simhealth_verdict *verdict, struct error *error);
/*
 * As collect_step, for one step that the caller has just taken. A frozen world is put back again. A
 * replay then holds the controls and forces of each step, but not an edit to qpos or qvel in
 * mid-episode.
 */
bool collect_observe(struct collector *collector, uint32_t index, simhealth_verdict *verdict,
                     struct error *error);
/* How many times the world was observed with no step to judge. */
uint64_t collect_idle_observations(const struct collector *collector, uint32_t index);
/* Whether the world is bound to a model whose time step is still the run's. */
bool collect_keeps_its_step(const struct collector *collector, uint32_t index);
/* Whether the world is frozen, or stopped by a fatal engine error. */
bool collect_is_stopped(const struct collector *collector, uint32_t index);

/* ---- Worlds that share one pool of contacts ---- */

/* X(name, columns). Quaternions are w, x, y, z. */
#define HISTORY_ARRAYS(X)                                                                          \
    X(t_s, 1)  /* only differences count; without it, the steps are `dt_s` apart */                \
    X(time, 1) /* the engine's, in place of that; it shows the steps that were skipped */          \
    X(qpos, 1)                                                                                     \
    X(mocap_pos, 3)                                                                                \
    X(mocap_quat, 4)                                                                               \
    X(xpos, 3)                                                                                     \
    X(xquat, 4)                                                                                    \
    X(geom_xpos, 3)                                                                                \
    X(geom_xmat, 9)                                                                                \
    X(geom_xquat, 4)                                                                               \
    X(flexvert_xpos, 3)                                                                            \
    X(state, 1) /* only for a stand-in: the mjSTATE_INTEGRATION from which each step began */

/*
 * Where a world's parts were in its latest steps, for a clip: by `qpos`, by the bodies' poses or by
 * the geoms'. The leading axis is of steps, oldest first, and the last is the one being judged.
 */
struct collect_history {
    HISTORY_ARRAYS(ARRAY_MEMBER)
};

extern const struct array_field history_array_fields[];

/* Fills in `out`, which starts as {0}, or returns false. The arrays must last until the next call.
 */
typedef bool collect_history_fetcher(void *context, uint32_t world, struct collect_history *out);

/* `fetch` is called while a step is judged, if it gets a clip. Without it, a clip has one step. */
void collect_set_history(struct collector *collector, collect_history_fetcher *fetch,
                         void *context);
/*
 * After that, this gives each failure a replay on another engine. `fetch` must then leave the
 * instance's model as the failing world had it. Both arguments are borrowed until the close.
 */
void collect_set_stand_in(struct collector *collector, const struct collect_instance *instance,
                          const char *engine_name);

/*
 * Judges one step of every world. `data` has a leading world axis, apart from `ncon` and the
 * contacts, and is needed only during the call. A world's frames are whole multiples of `dt_s`
 * apart, however coarse `time` has become; a `time` that went back is a reset.
 *
 * `reset`, unless NULL, is not 0 for each world that was reset before this step. `invalid`, unless
 * NULL, is set to 1 for each world that is INVALID and to 0 for the others. Nothing can be put back
 * here, so under `freeze` and `raise` a failed world's steps are ignored until its reset.
 */
bool collect_pool(struct collector *collector, const struct data_arrays *data, const uint8_t *reset,
                  uint8_t *invalid, struct error *error);
