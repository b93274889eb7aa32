/*
 * A model's numerical settings, beyond those in arrays.h: what `fix` may change in a copy of the
 * model. They are described as arrays.h says, and a loader gives every one of them.
 */
#pragma once

#include "engines/described/arrays.h"

/* The first eight are in `opt`, and `narena` is the size of each data's arena in bytes. */
#define SETTING_ARRAYS(X)                                                                          \
    X(integrator, 1, INTEGERS, NEED_ALWAYS)                                                        \
    X(ls_iterations, 1, INTEGERS, NEED_ALWAYS)                                                     \
    X(tolerance, 1, REALS, NEED_ALWAYS)                                                            \
    X(impratio, 1, REALS, NEED_ALWAYS)                                                             \
    X(ccd_iterations, 1, INTEGERS, NEED_ALWAYS)                                                    \
    X(ccd_tolerance, 1, REALS, NEED_ALWAYS)                                                        \
    X(o_solref, 2, REALS, NEED_ALWAYS)                                                             \
    X(o_solimp, 5, REALS, NEED_ALWAYS)                                                             \
    X(narena, 1, INTEGERS, NEED_ALWAYS)                                                            \
    X(geom_priority, 1, INTEGERS, NEED_ALWAYS)                                                     \
    X(geom_solref, 2, REALS, NEED_ALWAYS)                                                          \
    X(flex_priority, 1, INTEGERS, NEED_ALWAYS)                                                     \
    X(flex_solref, 2, REALS, NEED_ALWAYS)                                                          \
    X(pair_solref, 2, REALS, NEED_ALWAYS)                                                          \
    X(pair_solimp, 5, REALS, NEED_ALWAYS)                                                          \
    X(name_pairadr, 1, INTEGERS, NEED_ALWAYS)                                                      \
    X(jnt_solref, 2, REALS, NEED_ALWAYS)                                                           \
    X(jnt_solimp, 5, REALS, NEED_ALWAYS)                                                           \
    X(eq_solref, 2, REALS, NEED_ALWAYS)                                                            \
    X(eq_solimp, 5, REALS, NEED_ALWAYS)

struct setting_arrays {
    SETTING_ARRAYS(ARRAY_MEMBER)
};

extern const struct array_field setting_array_fields[];

/* MuJoCo's constants that are the same in every release. engine.h has more. */
enum {
    ENGINE_INTEGRATOR_EULER = 0,
    ENGINE_INTEGRATOR_RK4 = 1,
    ENGINE_INTEGRATOR_IMPLICIT = 2,
    ENGINE_INTEGRATOR_IMPLICITFAST = 3,
    ENGINE_SOLVER_NEWTON = 2,
    ENGINE_CONE_PYRAMIDAL = 0,
};
