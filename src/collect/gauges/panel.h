/*
 * A world's panel of gauges, which reads each one when it is due, and the readings that they add to
 * a frame. Threads and errors are as in collect.h.
 */
#pragma once

#include "collect/gauges/gauge.h"
#include "health/policy.h"

/* What a collector keeps for the panels of all its worlds. */
struct gauge_output {
    double floors[MEASURE_COUNT];
    struct table subjects; /* the run's index of each that the model has needed, by kind and id */
    struct buf readings;   /* of simhealth_reading, for the frame that is being built */
};

/* {0} is a panel whose gauges are opened at its first frame. */
struct gauge_panel {
    uint64_t due_frame; /* nothing is read before the episode has had this many */
    bool is_running;    /* the gauges need no restart */
    struct gauge_slot *slots;
    double held_until_s[MEASURE_COUNT]; /* until when a subject may have a clock */
};

/* Reads the gauges that are due. They add to the collector's readings and faults. */
bool gauge_panel_read(struct gauge_panel *panel, struct gauge_step *step, struct error *error);
/* Leaves it as {0}. */
void gauge_panel_close(struct gauge_panel *panel);

/* The longest of the policy's own and its overrides'. One that is off or not given is left out. */
struct measure_limit gauge_longest_limit(const struct policy *policy, enum measure measure);
/* How many steps a replay must hold for the failure of any escalated measure to recur in it. */
double gauge_steps_to_recur(const struct policy *policy, double dt_s);

/* Has every gauge restarted and read at the next frame. */
static inline void gauge_panel_restart(struct gauge_panel *panel) {
    panel->due_frame = 0;
    panel->is_running = false;
}
