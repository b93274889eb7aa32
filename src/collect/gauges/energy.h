/*
 * A tree's mechanical energy, and whether anything outside it may have changed that. The arrays
 * must have passed trees_open. Nothing here allocates.
 */
#pragma once

#include "collect/gauges/trees.h"

struct energy {
    double kinetic_j;
    double total_j; /* with gravity and linear springs */
    /*
     * The tree is in free fall, and both are as seen from its centre of mass. Otherwise a throw
     * would hide a gain in its spin.
     */
    bool is_internal;
};

/*
 * `with_tendons` counts every tendon's spring, so `tree` must then span the whole model. `qpos` and
 * `qvel` are the state before the step, or NULL if a rough answer will do.
 */
struct energy energy_measure(const struct trees *trees, const struct tree *tree,
                             const struct gauge_step *step, bool with_tendons, const double *qpos,
                             const double *qvel);

/* Whether an actuator, a constraint or an applied force acted on the tree in this step. */
bool energy_is_forced(const struct tree *tree, const struct gauge_step *step);

/*
 * More than the work that was done on the tree in this step by passive forces other than springs:
 * wind, gravity compensation, plugins and callbacks. `qvel` is from before the step.
 */
double energy_given_j(const struct tree *tree, const struct gauge_step *step, const double *qvel);

/* Whether the step began from this state, so that the user wrote no other in between. */
bool energy_step_began_at(const struct trees *trees, const struct tree *tree,
                          const struct gauge_step *step, const double *qpos, const double *qvel);

/* Whether any of a span of numbers is not 0. */
static inline bool span_has_any(struct span span, const double *numbers) {
    for (uint32_t i = span.first; i < span.end; i++) {
        if (numbers[i] != 0) {
            return true;
        }
    }
    return false;
}
