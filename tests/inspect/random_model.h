/* Seeded random models in which the geoms "a" and "b" may or may not make contact. */
#pragma once

#include "base/buf.h"

#include <mujoco/mujoco.h>

/* Also writes it to `xml`. The geom "b" lies from a little inside "a" to well clear of it. */
mjModel *random_model(uint64_t seed, struct buf *xml);
