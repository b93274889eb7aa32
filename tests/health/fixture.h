/* Criterion gives each test a process of its own, so they can share one rig by name. */
#pragma once

#include "support/rig.h"

#include <math.h>

#define FLOOR "{'name':'floor','kind':'static'}"
#define FLOOR_AND_CUBE FLOOR ",{'name':'cube'}"
#define FLOOR_AND_TWO FLOOR_AND_CUBE ",{'name':'ball'}"

extern struct rig *const rig;

void close_rig(void);

static inline double just_past(double value) {
    return nextafter(value, INFINITY);
}
