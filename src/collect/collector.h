/*
 * The collector's state, shared by the files of src/collect. The collector owns everything that it
 * points to, unless a comment says otherwise. Threads and errors are as in collect.h.
 */
#pragma once

#include "collect/clip/clips.h"
#include "collect/collect.h"
#include "collect/frame/contacts.h"
#include "collect/frame/engine_faults.h"
#include "collect/gauges/panel.h"
#include "collect/model/declared_parts.h"
#include "collect/stepping/own_frames.h"
#include "collect/stepping/state_copy.h"
#include "collect/stepping/state_ring.h"
#include "inspect/findings/lookout.h"

/* What only a world that is an engine instance has. */
struct instance {
    struct collect_instance bound;
    struct lookout *lookout; /* or NULL */
    struct state_plan state_plan;
    struct state_ring ring;
    struct counters counters;
    double time_offset_s; /* keeps time running through the engine's own resets */
    bool poses_in_place;
    bool observed;    /* the caller has taken steps itself, and may again */
    bool followed;    /* it is stepped on behalf of a program, which must not notice */
    bool is_posed;    /* it is given saved states, and never stepped, so it has no forces */
    bool half_judged; /* mj_step1 blew up, and its frame stands for the mj_step2 that follows */
    uint64_t idle_observations;
    bool next_is_known; /* the ring's next entry holds the state that the engine was left in */
};

struct collect_world {
    struct model_cache *cache;   /* the collector's, or its own */
    struct shape_set *shape_set; /* the collector's, or `own_shape_set` */
    struct shape_set own_shape_set;
    struct sweep_world *sweep;
    struct state_ring own_poses; /* those of its latest own frames, for a clip */
    struct fit_gauge *gauges;    /* one for each fit of the policy; NULL if it has none */
    struct instance *instance;   /* NULL in a pool */
    struct gauge_panel panel;    /* unused in a pool */
    struct buf sleeping;         /* the contacts that are kept for sleeping bodies */

    uint64_t frames; /* in this episode */
    bool stale;      /* its shapes and gauges must be brought up to date before the next frame */
    bool stopped;    /* frozen, or ended by a fatal engine error */
    double t_s;      /* of the latest frame */
    double depth_m;  /* its deepest contact */
    double engine_time_s; /* as last seen */
    uint64_t tick;        /* in a pool, t_s in units of dt_s */
    simhealth_verdict verdict;
    struct clip_memory clip_memory;
};

struct collector {
    simhealth_run *run;
    const struct policy *policy; /* the run's, as are the parts */
    const struct parts *parts;
    struct engine engine;
    char *engine_name;
    double dt_s;
    bool replays; /* failures get a replay attached */
    void (*log)(void *context, const char *message);
    void *log_context;
    struct collect_tally *tally; /* borrowed, or NULL */
    bool told_unjudged;
    struct clips clips;

    struct model_cache *cache;
    struct shape_set shape_set;
    struct declared_parts declared;
    uint32_t *run_parts; /* each part's index in the run; NULL while that is the same */
    struct contact_needs needs;
    struct collect_world **worlds; /* each is made when first used */
    uint32_t world_count;
    bool worlds_differ;                      /* they do not all share the collector's shapes */
    struct replay_writer *replay_writer;     /* NULL until the first replay */
    const struct collect_instance *stand_in; /* borrowed, as is its name; or NULL */
    const char *stand_in_name;
    struct collect_ended ended;

    /* Scratch for the frame that is being built. */
    struct buf contacts;
    struct buf run_contacts; /* the same, with the run's indices */
    struct buf deep_pairs;
    struct buf poses;
    struct buf pool_rows;
    struct buf own_faults; /* an own frame's, and then `faults` */
    struct buf own_history;
    struct faults faults;
    struct fit_readings fits;
    struct gauge_output gauge_output;
};

/* ---- collect.c ---- */

/* Makes the world if need be. NULL if there is no such world, or no memory for it. */
struct collect_world *collector_world(struct collector *collector, uint32_t index,
                                      struct error *error);
/* Worlds whose model is the collector's share its cache. On failure the world keeps its old one. */
bool collector_give_model(struct collector *collector, struct collect_world *world,
                          const struct model_arrays *model, struct error *error);
/*
 * Ends the episode of the run's only world, unmakes that world, and takes another model as the
 * collector's own. The run keeps the old model's parts too, since its history names them.
 */
bool collector_replace_model(struct collector *collector, const struct model_arrays *model,
                             struct error *error);
/* Tells the run, if the episode had any frames, and forgets them. The world must exist. */
bool collector_end_episode(struct collector *collector, uint32_t index, struct error *error);
/* Brings the world's shapes, and the run's parts, up to date with its model. */
bool collector_update_shapes(struct collector *collector, uint32_t index, struct error *error);

/* ---- frame/frame_builder.c ---- */

/* Where one world's step is found in the engine's arrays. */
struct frame_source {
    const struct data_arrays *data;
    uint32_t world;
    double t_s;
    const uint32_t *rows; /* as in a snapshot */
    uint32_t row_count;
    bool poses_in_place;
    bool cannot_cross; /* so it is not swept; a screen that shows this leaves out the poses */
    bool is_finite;    /* a screen has shown that of the state */
    bool only_sweep;   /* the step was judged before without the sweep, and makes no frame now */
    bool lost;         /* the arrays no longer show this step, so its frame has only faults */
    /*
     * Unless NULL, nothing was teleported since the frame before. These arrays then stand in for
     * `data` where the sweep asks for a velocity.
     */
    const struct data_arrays *direct_path;
    /* Unless NULL, the sender's own frame, to which only crossings are added. It has no rows. */
    const struct own_frame *own;
};

/* Builds a frame, using up the collector's faults, and leaves its verdict in the world. */
bool frame_judge(struct collector *collector, const struct frame_source *source,
                 struct error *error);
/* Shows the sweep the poses from which an episode's first step starts. */
bool frame_note_start(struct collector *collector, const struct frame_source *source,
                      struct error *error);

/* ---- replay/write.c ---- */

/*
 * Attaches the model and recent states to the episode that just failed. Errors are only logged.
 * Returns a number that changes when the model's bulk does, or 0 if it attached nothing.
 */
uint64_t replay_attach(struct collector *collector, uint32_t index);
/* The same for a world of a pool that has a stand-in. */
void replay_attach_stand_in(struct collector *collector, uint32_t index);
/* How many states a replay needs under the run's policy. */
uint32_t replay_steps_wanted(const struct collector *collector);
/* NULL is allowed. */
void replay_writer_free(struct replay_writer *writer);
