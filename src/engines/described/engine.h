/*
 * An engine's functions and constants, so that collect and inspect need none of its headers. The
 * arrays are in arrays.h. engines/mujoco fills this in for the MuJoCo that it was built with, and
 * the Python package for whichever the user has.
 *
 * MuJoCo reports a fatal error through a handler that must not return. So call its functions inside
 * engine_guard, and hold nothing there that only that stack frame could free.
 */
#pragma once

#include "base/table.h"
#include "engines/described/arrays.h"
#include "engines/described/release.h"

/* X(member, MuJoCo's name). Their values differ between releases, and are 0 where one has none. */
#define ENGINE_NUMBERS(X)                                                                          \
    X(state_integration, mjSTATE_INTEGRATION)                                                      \
    X(state_user, mjSTATE_USER)                                                                    \
    X(warn_contact_full, mjWARN_CONTACTFULL) /* rows of the `warning` array */                     \
    X(warn_constraint_full, mjWARN_CNSTRFULL)                                                      \
    X(warn_bad_qpos, mjWARN_BADQPOS)                                                               \
    X(warn_bad_qvel, mjWARN_BADQVEL)                                                               \
    X(warn_bad_qacc, mjWARN_BADQACC)                                                               \
    X(warn_bad_ctrl, mjWARN_BADCTRL)                                                               \
    X(disable_constraint, mjDSBL_CONSTRAINT) /* bits of `disableflags` */                          \
    X(disable_contact, mjDSBL_CONTACT)                                                             \
    X(disable_filterparent, mjDSBL_FILTERPARENT)                                                   \
    X(disable_autoreset, mjDSBL_AUTORESET)                                                         \
    X(disable_limit, mjDSBL_LIMIT)                                                                 \
    X(disable_equality, mjDSBL_EQUALITY)                                                           \
    X(disable_gravity, mjDSBL_GRAVITY)                                                             \
    X(disable_midphase, mjDSBL_MIDPHASE)                                                           \
    X(disable_island, mjDSBL_ISLAND)                                                               \
    X(disable_native_ccd, mjDSBL_NATIVECCD)                                                        \
    X(disable_multiccd, mjDSBL_MULTICCD)                                                           \
    X(enable_override, mjENBL_OVERRIDE) /* bits of `enableflags` */                                \
    X(enable_island, mjENBL_ISLAND)     /* where islands are off by default */                     \
    X(enable_multiccd, mjENBL_MULTICCD) /* likewise */                                             \
    X(enable_sleep, mjENBL_SLEEP)                                                                  \
    X(enable_speculative, mjENBL_SPECULATIVE)                                                      \
    X(collider_points, mjMAXCONPAIR) /* the most that `collide` gives */

#define ENGINE_MEMBER(member, name) int member;

/* MuJoCo's constants that are the same in every release. */
enum {
    ENGINE_ASLEEP = 0, /* body_awake */
    ENGINE_AWAKE = 1,
    ENGINE_JOINT_FREE = 0, /* jnt_type */
    ENGINE_JOINT_BALL = 1,
    ENGINE_JOINT_SLIDE = 2,
    ENGINE_JOINT_HINGE = 3,
    ENGINE_EQUALITY_WELD = 1, /* eq_type; a connect is 0 */
    ENGINE_EQUALITY_JOINT = 2,
    ENGINE_EQUALITY_TENDON = 3,
    ENGINE_OBJECT_SITE = 6, /* eq_objtype */
    ENGINE_WRAP_JOINT = 1,
    ENGINE_CONE_ELLIPTIC = 1,
    ENGINE_SOLVER_PGS = 0,
    ENGINE_ROW_EQUALITY = 0, /* efc_type; those between friction and elliptic only push */
    ENGINE_ROW_LAST_FRICTION = 2,
    ENGINE_ROW_ELLIPTIC = 7,
    ENGINE_TRANSMISSION_BODY = 5,      /* actuator_trntype */
    ENGINE_PRE_CONTACT_BYTES = 10 * 8, /* an mjPreContact */
};

/*
 * The functions are MuJoCo's own, mj_step for `step` and so on, with the model and data left
 * opaque. A pool needs none of them, and of the numbers only the first three disable bits.
 */
struct engine {
    const char *name; /* borrowed, such as "mujoco 4.2.0"; a replay needs the same name */
    int release;      /* from release.h; RELEASE_NONE if this is not MuJoCo itself */
    bool names_are_paths;

    void (*step)(const void *model, void *data);
    void (*step1)(const void *model, void *data);
    void (*step2)(const void *model, void *data);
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
    /* Findings need it. Watching without it misses a crossing in an episode's first RK4 step. */
    void (*kinematics)(const void *model, void *data);
    /* Optional: whether mjcb_contactfilter refuses the pair, or `otherwise` if none is set. */
    bool (*refuses)(const void *model, void *data, int a, int b, bool otherwise);
    /*
     * Optional: works back from the data to the state that its last step started from, and writes
     * that. If `state` is `believed` to be it and agrees, it is left alone, and this returns false.
     */
    bool (*find_start)(const void *model, const void *data, double *state, bool believed);

    /* Only explain and findings call the rest. */
    int (*is_sparse)(const void *model);
    /* mj_objectVelocity for a geom, along the world's axes: angular, then linear. */
    void (*geom_velocity)(const void *model, const void *data, int geom, double velocity[6]);
    /* Whether mjCOLLISIONFUNC has an entry for two geoms, given in the order of their types. */
    bool (*has_collider)(const void *model, int a, int b);
    /* Calls that entry, and returns how many `points` it wrote. See RELEASE_HAS_PRE_CONTACTS. */
    int (*collide)(const void *model, void *data, void *points, int a, int b, double margin_m);
    /*
     * Puts in `pairs` the unordered_key of each two geoms that the broad and mid phases let
     * through. False when out of memory. It borrows mjcb_contactfilter, so no other thread may be
     * stepping.
     */
    bool (*find_candidates)(const void *model, const void *data, struct table *pairs);

    ENGINE_NUMBERS(ENGINE_MEMBER)
};

/* One model and its data, with all that explain and findings read. It owns nothing. */
struct engine_instance {
    const struct engine *engine;
    void *model; /* for the engine's functions */
    void *data;
    struct model_arrays model_arrays;
    struct detail_arrays detail_arrays;
    struct data_arrays data_arrays;
};

/*
 * Calls `work`. If engine_fail is called from inside it on this thread, `work` is abandoned and
 * this returns false with the code ERROR_ENGINE_ERROR. Guards may nest, and any thread may use
 * them.
 */
bool engine_guard(void (*work)(void *context), void *context, struct error *error);
/* For the engine's fatal error handler. It returns only if this thread is inside no guard. */
void engine_fail(const char *message);
/* The same with the code ERROR_INTERRUPTED, for what is no fault of the simulation's. */
void engine_interrupt(void);
