/* From MuJoCo's geom types, which every described engine uses, to geometry's kinds of shape. */
#pragma once

#include "base/buf.h"
#include "geometry/shape.h"

/* A type that is not known is taken for a plane, which has no width and is never crossed. */
static inline enum shape_kind shape_kind_of_geom_type(int64_t type) {
    /* Indexed by mjtGeom. */
    static const enum shape_kind kinds[] = {
        SHAPE_PLANE,    SHAPE_HEIGHTFIELD, SHAPE_SPHERE, SHAPE_CAPSULE, SHAPE_ELLIPSOID,
        SHAPE_CYLINDER, SHAPE_BOX,         SHAPE_MESH,   SHAPE_SDF,
    };
    return (uint64_t)type < COUNT_OF(kinds) ? kinds[type] : SHAPE_PLANE;
}
