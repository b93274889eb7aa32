/* The collector's insides, shared by this folder's files. */
#pragma once

#include "collect/collect.h"
#include "collect/frame/contacts.h"
#include "collect/frame/engine_faults.h"
#include "collect/stepping/state_copy.h"
#include "collect/stepping/state_ring.h"

/* What only a world that is an engine instance has. */
struct instance {
    struct collect_instance bound;
    struct state_plan state_plan;
    struct history history;
    struct buf sleeping;
    struct counters counters;
    double time_offset_s; /* keeps time running through the engine's own resets */
    bool poses_in_place;
    bool observed;      /* the caller has taken steps itself, and may again */
    bool next_is_known; /* the history's next state is the one that the engine was left in */
};

struct collect_world {
    struct scenery *scenery;   /* the collector's, or its own */
    struct measures *measures; /* the collector's, or `own_measures` */
    struct measures own_measures;
    struct sweep_world *sweep;
    struct fit_gauge *gauges;
    struct instance *instance; /* NULL in a pool */

    uint64_t frames; /* in this episode */
    bool stale;      /* measure before the next frame */
    bool stopped;
    double t_s;           /* of the latest frame */
    double depth_m;       /* its deepest contact */
    double engine_time_s; /* as last seen */
    uint64_t tick;        /* in a pool, t_s in units of dt_s */
    simhealth_verdict verdict;
};

struct collector {
    simhealth_run *run;
    const struct policy *policy;
    struct engine engine;
    char *engine_name;
    double dt_s;
    bool replays;
    bool heightfields_mislead;
    void (*log)(void *context, const char *message);
    void *log_context;

    struct scenery *scenery;
    struct measures measures;
    struct declared_parts declared;
    struct contact_needs needs;
    struct collect_world **worlds; /* made when first used */
    uint32_t world_count;
    bool worlds_differ; /* they do not all share the collector's measures */
    struct packed_model packed_model;

    /* Room for the frame in hand. */
    struct buf contacts;
    struct buf deep_pairs;
    struct buf poses;
    struct buf pool_rows;
    struct faults faults;
    struct fit_readings fits;
};

/* NULL if there is no such world, or no memory for it. */
struct collect_world *collector_world(struct collector *collector, uint32_t index,
                                      struct error *error);
/* Worlds whose model is the collector's share what is worked out from it. */
bool collector_give_model(struct collector *collector, struct collect_world *world,
                          const struct model_arrays *model, struct error *error);
bool collector_end_episode(struct collector *collector, uint32_t index, struct error *error);
/* Brings the world's shapes, and the run's parts, up to date with its model. */
bool collector_measure(struct collector *collector, uint32_t index, struct error *error);

struct frame_source {
    const struct data_arrays *data;
    uint32_t world;
    double t_s;
    const uint32_t *rows; /* as in a snapshot */
    uint32_t row_count;
    bool poses_in_place;
    bool lost; /* the arrays no longer show this step, so it has only its faults */
};

/* Makes one frame, with the faults in hand, and judges it, leaving the verdict in the world. */
bool frame_judge(struct collector *collector, const struct frame_source *source,
                 struct error *error);

/* Shows the sweep the poses from which an episode's first step starts. */
bool frame_note_start(struct collector *collector, const struct frame_source *source,
                      struct error *error);

/* Attaches the model and history to the episode that has just failed. Trouble is only logged. */
void replay_attach(struct collector *collector, uint32_t index);
void instance_free(struct instance *instance);
/* One step, whose frame is at `t_s`, from whatever state the instance has been given. */
bool instance_step_at(struct collector *collector, uint32_t index, double t_s, struct error *error);
