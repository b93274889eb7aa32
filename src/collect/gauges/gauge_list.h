/* Every gauge, in the order in which they are read. */
#pragma once

#include "collect/gauges/gauge.h"

/* clang-format off */
#define GAUGE_LIST(X)                                                                              \
    X(limit_gauge)                                                                                 \
    X(equality_gauge)                                                                              \
    X(reversal_gauge)                                                                              \
    X(hop_gauge)                                                                                   \
    X(control_gauge)                                                                               \
    X(creep_gauge)                                                                                 \
    X(energy_gauge)                                                                                \
    X(solver_gauge)                                                                                \
    /* one to a line */
/* clang-format on */

#define X(name) extern const struct gauge name;
GAUGE_LIST(X)
#undef X
