/*
 * An engine's model and data as typed, strided arrays, named as MuJoCo names them. Nothing here is
 * owned or copied: what a view points at must stay in place for as long as it is in use.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum array_type {
    ARRAY_ABSENT,
    ARRAY_U8,
    ARRAY_I32,
    ARRAY_I64,
    ARRAY_F32,
    ARRAY_F64,
};

/* Rows of `columns` adjacent, aligned numbers. A scalar is one row of one. {0} is absent. */
struct array {
    const void *data;
    enum array_type type;
    uint32_t columns;
    size_t rows;
    size_t row_stride;   /* in bytes */
    size_t worlds;       /* a leading axis, taken modulo its length; 0 if there is none */
    size_t world_stride; /* in bytes */
};

/*
 * X(name, columns, what it holds, whether it is required). An array may have more columns than are
 * listed. Without an optional array, what depends on it is left out or takes the obvious default.
 */
#define MODEL_ARRAYS(X)                                                                            \
    X(geom_type, 1, INTEGERS, true)                                                                \
    X(geom_size, 3, REALS, true)                                                                   \
    X(geom_bodyid, 1, INTEGERS, true)                                                              \
    X(geom_pos, 3, REALS, false)                                                                   \
    X(geom_quat, 4, REALS, false)                                                                  \
    X(geom_contype, 1, INTEGERS, false)                                                            \
    X(geom_conaffinity, 1, INTEGERS, false)                                                        \
    X(geom_dataid, 1, INTEGERS, false)                                                             \
    X(geom_solimp, 3, REALS, false)                                                                \
    X(geom_gap, 1, REALS, false)                                                                   \
    X(body_weldid, 1, INTEGERS, true)                                                              \
    X(body_parentid, 1, INTEGERS, false)                                                           \
    X(body_rootid, 1, INTEGERS, false)                                                             \
    X(body_mocapid, 1, INTEGERS, false)                                                            \
    X(body_dofnum, 1, INTEGERS, false)                                                             \
    X(body_mass, 1, REALS, false)                                                                  \
    X(dof_bodyid, 1, INTEGERS, false)                                                              \
    X(mesh_vertadr, 1, INTEGERS, false)                                                            \
    X(mesh_vertnum, 1, INTEGERS, false)                                                            \
    X(mesh_vert, 3, REALS, false)                                                                  \
    X(mesh_faceadr, 1, INTEGERS, false)                                                            \
    X(mesh_facenum, 1, INTEGERS, false)                                                            \
    X(mesh_face, 3, INTEGERS, false)                                                               \
    X(mesh_graphadr, 1, INTEGERS, false)                                                           \
    X(mesh_graph, 1, INTEGERS, false)                                                              \
    X(hfield_size, 4, REALS, false)                                                                \
    X(hfield_nrow, 1, INTEGERS, false)                                                             \
    X(hfield_ncol, 1, INTEGERS, false)                                                             \
    X(hfield_adr, 1, INTEGERS, false)                                                              \
    X(hfield_data, 1, REALS, false)                                                                \
    X(flex_dim, 1, INTEGERS, false)                                                                \
    X(flex_radius, 1, REALS, false)                                                                \
    X(flex_solimp, 3, REALS, false)                                                                \
    X(flex_vertadr, 1, INTEGERS, false)                                                            \
    X(flex_vertbodyid, 1, INTEGERS, false)                                                         \
    X(flex_elemdataadr, 1, INTEGERS, false)                                                        \
    X(flex_elem, 1, INTEGERS, false)                                                               \
    X(pair_geom1, 1, INTEGERS, false)                                                              \
    X(pair_geom2, 1, INTEGERS, false)                                                              \
    X(pair_gap, 1, REALS, false)                                                                   \
    X(exclude_signature, 1, INTEGERS, false)                                                       \
    X(names, 1, INTEGERS, false) /* bytes, with a NUL after each name */                           \
    X(name_geomadr, 1, INTEGERS, false)                                                            \
    X(name_bodyadr, 1, INTEGERS, false)                                                            \
    X(name_flexadr, 1, INTEGERS, false)                                                            \
    X(timestep, 1, REALS, true) /* these three are in `opt` */                                     \
    X(disableflags, 1, INTEGERS, false)                                                            \
    X(enableflags, 1, INTEGERS, false)

#define DATA_ARRAYS(X)                                                                             \
    X(time, 1, REALS, false)                                                                       \
    X(qpos, 1, REALS, false)                                                                       \
    X(qvel, 1, REALS, false)                                                                       \
    X(geom_xpos, 3, REALS, true)                                                                   \
    X(geom_xmat, 9, REALS, false) /* one of these two is required */                               \
    X(geom_xquat, 4, REALS, false)                                                                 \
    X(cvel, 6, REALS, false)                                                                       \
    X(subtree_com, 3, REALS, false)                                                                \
    X(body_awake, 1, INTEGERS, false)                                                              \
    X(warning, 2, INTEGERS, false)  /* a row for each kind: lastinfo, then number */               \
    X(overflow, 1, INTEGERS, false) /* a pool's: not 0 once the world has dropped something */     \
    X(diverged, 1, INTEGERS, false) /* likewise, once it has blown up */                           \
    X(ncon, 1, INTEGERS, true)      /* a pool's may be past its rows */

/* Their rows are the room there is for contacts, whatever `ncon` says. */
#define CONTACT_ARRAYS(X)                                                                          \
    X(dist, 1, REALS, true)                                                                        \
    X(geom, 2, INTEGERS, true)                                                                     \
    X(frame, 3, REALS, true)                                                                       \
    X(pos, 3, REALS, true)                                                                         \
    X(includemargin, 1, REALS, false)                                                              \
    X(flex, 2, INTEGERS, false)                                                                    \
    X(elem, 2, INTEGERS, false)                                                                    \
    X(vert, 2, INTEGERS, false)                                                                    \
    X(efc_address, 1, INTEGERS, false)                                                             \
    X(worldid, 1, INTEGERS, false) /* a pool's; without it every contact is world 0's */           \
    X(type, 1, INTEGERS, false)    /* a pool's; a contact counts if its lowest bit is set */

/* What follows time, qpos and qvel in the integration state, in order. Only for speed. */
#define STATE_ARRAYS(X)                                                                            \
    X(act, 1, REALS, false)                                                                        \
    X(history, 1, REALS, false)                                                                    \
    X(qacc_warmstart, 1, REALS, false)                                                             \
    X(ctrl, 1, REALS, false)                                                                       \
    X(qfrc_applied, 1, REALS, false)                                                               \
    X(xfrc_applied, 6, REALS, false)                                                               \
    X(eq_active, 1, INTEGERS, false)                                                               \
    X(mocap_pos, 3, REALS, false)                                                                  \
    X(mocap_quat, 4, REALS, false)                                                                 \
    X(userdata, 1, REALS, false)                                                                   \
    X(plugin_state, 1, REALS, false)                                                               \
    X(plastic, 1, REALS, false)

#define ARRAY_MEMBER(name, ...) struct array name;

struct model_arrays {
    MODEL_ARRAYS(ARRAY_MEMBER)
};

struct contact_arrays {
    CONTACT_ARRAYS(ARRAY_MEMBER)
};

struct state_arrays {
    STATE_ARRAYS(ARRAY_MEMBER)
};

struct data_arrays {
    DATA_ARRAYS(ARRAY_MEMBER)
    struct contact_arrays contact;
};

/* The lists above as tables, for binding by name. Each ends with a NULL name. */
struct array_field {
    const char *name;
    size_t offset; /* of its struct array, in the struct that the table describes */
    uint32_t columns;
    bool reals;
    bool required;
};

extern const struct array_field model_array_fields[];
extern const struct array_field data_array_fields[];
extern const struct array_field contact_array_fields[];
extern const struct array_field state_array_fields[];

static inline const struct array *array_field_in(const void *owner,
                                                 const struct array_field *field) {
    return (const struct array *)((const char *)owner + field->offset);
}

/* Checks types and shapes. Errors (ERROR_BAD_ARRAY) name the array. */
bool model_arrays_check(const struct model_arrays *model, struct error *error);
bool data_arrays_check(const struct data_arrays *data, const struct model_arrays *model,
                       struct error *error);

static inline bool array_has(const struct array *array) {
    return array->type != ARRAY_ABSENT;
}

static inline const void *array_row(const struct array *array, uint32_t world, size_t row) {
    size_t start = world && array->worlds > 1 ? world % array->worlds * array->world_stride : 0;
    return (const char *)array->data + start + row * array->row_stride;
}

static inline double array_real(const struct array *array, uint32_t world, size_t row,
                                size_t column) {
    const void *at = array_row(array, world, row);
    return array->type == ARRAY_F64 ? ((const double *)at)[column] : ((const float *)at)[column];
}

static inline void array_reals(const struct array *array, uint32_t world, size_t row, size_t count,
                               double *out) {
    const void *at = array_row(array, world, row);
    if (array->type == ARRAY_F64) {
        memcpy(out, at, count * sizeof *out);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        out[i] = ((const float *)at)[i];
    }
}

static inline int64_t array_integer(const struct array *array, uint32_t world, size_t row,
                                    size_t column) {
    const void *at = array_row(array, world, row);
    if (array->type == ARRAY_I32) {
        return ((const int32_t *)at)[column];
    }
    return array->type == ARRAY_I64 ? ((const int64_t *)at)[column] : ((const uint8_t *)at)[column];
}

/* The first column, or `otherwise` if there is no such row. */
static inline int64_t array_integer_or(const struct array *array, uint32_t world, int64_t row,
                                       int64_t otherwise) {
    bool there = array_has(array) && (uint64_t)row < array->rows;
    return there ? array_integer(array, world, (size_t)row, 0) : otherwise;
}

static inline double array_real_or(const struct array *array, uint32_t world, int64_t row,
                                   double otherwise) {
    bool there = array_has(array) && (uint64_t)row < array->rows;
    return there ? array_real(array, world, (size_t)row, 0) : otherwise;
}

/* Whether its rows are all of `type`, with `columns` each and nothing between them. */
bool array_is_packed(const struct array *array, enum array_type type, uint32_t columns);
/* Mixes one world's contents into a hash. */
uint64_t array_hash(const struct array *array, uint32_t world, uint64_t hash);
