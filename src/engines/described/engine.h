/* What differs from one MuJoCo release to the next, so that collect needs none of its headers. */
#pragma once

#include "base/error.h"
#include "engines/described/release.h"

#include <stdint.h>

/*
 * The functions are MuJoCo's own, mj_step for `step` and so on, with the model and data left
 * opaque. A pool needs none of them, and of the numbers only the first three disable bits.
 */
struct engine {
    const char *name; /* "mujoco 4.2.0": a replay runs only on an engine of the same name */
    int release;      /* from release.h; RELEASE_NONE if this is not MuJoCo itself */

    void (*step)(const void *model, void *data);
    void (*forward)(const void *model, void *data);
    void (*reset_data)(const void *model, void *data);
    int (*state_size)(const void *model, int signature);
    void (*get_state)(const void *model, const void *data, double *state, int signature);
    void (*set_state)(const void *model, void *data, const double *state, int signature);
    void (*contact_force)(const void *model, const void *data, int contact, double force[6]);
    double (*geom_distance)(const void *model, void *data, int a, int b, double reach_m,
                            double *segment);
    /* mj_sizeModel returns a 32-bit int in older releases, so only the low half is read. */
    int (*size_model)(const void *model);
    void (*save_model)(const void *model, const char *path, void *buffer, int64_t size);
    /* Optional. Without it, a crossing in the first RK4 step of an episode is missed. */
    void (*kinematics)(const void *model, void *data);
    /* Optional: whether the user's mjcb_contactfilter refuses the pair. Rarely asked. */
    bool (*refuses)(const void *model, void *data, int a, int b);

    int state_integration; /* mjSTATE_INTEGRATION */
    int state_user;        /* mjSTATE_USER */
    /* Rows of `warning`: mjWARN_CONTACTFULL, _CNSTRFULL, _BADQPOS, _BADQVEL and _BADQACC. */
    int warn_contact_full;
    int warn_constraint_full;
    int warn_bad_qpos;
    int warn_bad_qvel;
    int warn_bad_qacc;
    /* Bits of the flags, 0 where the release has none: mjDSBL_CONSTRAINT, and so on. */
    int disable_constraint;
    int disable_contact;
    int disable_filterparent;
    int disable_autoreset;
    int enable_sleep;
    int enable_speculative;
};

/*
 * Calls `work`. If engine_fail is called from inside it on this thread, `work` is abandoned and
 * this returns false with the code ERROR_ENGINE_ERROR. Guards may nest.
 */
bool engine_guard(void (*work)(void *context), void *context, struct error *error);
/* For the engine's fatal error handler. It returns only if this thread is inside no guard. */
void engine_fail(const char *message);
/* The same with the code ERROR_INTERRUPTED, for what is no fault of the simulation's. */
void engine_interrupt(void);
