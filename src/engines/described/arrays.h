/*
 * An engine's model and data as typed, strided arrays, named as MuJoCo names them. This is how the
 * rest of simhealth reads any MuJoCo release, MuJoCo Warp or Newton without their headers.
 *
 * Nothing here is owned or copied: what an array points at must stay in place for as long as it is
 * in use. Every function only reads, so any thread may call it while the engine is not writing.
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

/* Who cannot do without an array. Anyone else leaves out what depends on it, or takes a default. */
enum array_need {
    NEED_ALWAYS,
    NEED_TO_INSPECT, /* explain and findings */
    NEED_NEVER,
};

/* X(name, columns, what it holds, array_need). An array may have more columns than are listed. */
#define MODEL_ARRAYS(X)                                                                            \
    X(geom_type, 1, INTEGERS, NEED_ALWAYS)                                                         \
    X(geom_size, 3, REALS, NEED_ALWAYS)                                                            \
    X(geom_bodyid, 1, INTEGERS, NEED_ALWAYS)                                                       \
    X(geom_pos, 3, REALS, NEED_NEVER)                                                              \
    X(geom_quat, 4, REALS, NEED_NEVER)                                                             \
    X(geom_contype, 1, INTEGERS, NEED_TO_INSPECT)                                                  \
    X(geom_conaffinity, 1, INTEGERS, NEED_TO_INSPECT)                                              \
    X(geom_dataid, 1, INTEGERS, NEED_TO_INSPECT)                                                   \
    X(geom_solimp, 3, REALS, NEED_NEVER)                                                           \
    X(geom_gap, 1, REALS, NEED_TO_INSPECT)                                                         \
    X(geom_surfacevel, 6, REALS, NEED_NEVER)                                                       \
    X(geom_rbound, 1, REALS, NEED_TO_INSPECT)                                                      \
    X(geom_aabb, 6, REALS, NEED_TO_INSPECT)                                                        \
    X(body_weldid, 1, INTEGERS, NEED_ALWAYS)                                                       \
    X(body_parentid, 1, INTEGERS, NEED_TO_INSPECT)                                                 \
    X(body_rootid, 1, INTEGERS, NEED_TO_INSPECT)                                                   \
    X(body_mocapid, 1, INTEGERS, NEED_TO_INSPECT)                                                  \
    X(body_dofnum, 1, INTEGERS, NEED_TO_INSPECT)                                                   \
    X(body_mass, 1, REALS, NEED_NEVER)                                                             \
    X(body_inertia, 3, REALS, NEED_NEVER)                                                          \
    X(body_contype, 1, INTEGERS, NEED_TO_INSPECT)                                                  \
    X(body_conaffinity, 1, INTEGERS, NEED_TO_INSPECT)                                              \
    X(body_ipos, 3, REALS, NEED_NEVER)                                                             \
    X(body_iquat, 4, REALS, NEED_NEVER)                                                            \
    X(body_bvhadr, 1, INTEGERS, NEED_NEVER)                                                        \
    X(body_bvhnum, 1, INTEGERS, NEED_NEVER)                                                        \
    X(bvh_nodeid, 1, INTEGERS, NEED_NEVER)                                                         \
    X(bvh_aabb, 6, REALS, NEED_NEVER)                                                              \
    X(body_pos, 3, REALS, NEED_NEVER)                                                              \
    X(body_quat, 4, REALS, NEED_NEVER)                                                             \
    X(body_dofadr, 1, INTEGERS, NEED_NEVER)                                                        \
    X(body_jntadr, 1, INTEGERS, NEED_TO_INSPECT)                                                   \
    X(body_jntnum, 1, INTEGERS, NEED_TO_INSPECT)                                                   \
    X(jnt_type, 1, INTEGERS, NEED_TO_INSPECT)                                                      \
    X(jnt_qposadr, 1, INTEGERS, NEED_TO_INSPECT)                                                   \
    X(jnt_limited, 1, INTEGERS, NEED_TO_INSPECT)                                                   \
    X(jnt_range, 2, REALS, NEED_TO_INSPECT)                                                        \
    X(qpos0, 1, REALS, NEED_TO_INSPECT)                                                            \
    X(jnt_bodyid, 1, INTEGERS, NEED_NEVER)                                                         \
    X(jnt_dofadr, 1, INTEGERS, NEED_NEVER)                                                         \
    X(jnt_pos, 3, REALS, NEED_NEVER)                                                               \
    X(jnt_axis, 3, REALS, NEED_NEVER)                                                              \
    X(jnt_stiffness, 1, REALS, NEED_NEVER)                                                         \
    X(jnt_stiffnesspoly, 1, REALS, NEED_NEVER)                                                     \
    X(qpos_spring, 1, REALS, NEED_NEVER)                                                           \
    X(dof_bodyid, 1, INTEGERS, NEED_NEVER)                                                         \
    X(dof_armature, 1, REALS, NEED_NEVER)                                                          \
    X(dof_invweight0, 1, REALS, NEED_NEVER)                                                        \
    X(site_pos, 3, REALS, NEED_NEVER)                                                              \
    X(site_bodyid, 1, INTEGERS, NEED_NEVER)                                                        \
    X(site_quat, 4, REALS, NEED_NEVER)                                                             \
    X(eq_type, 1, INTEGERS, NEED_NEVER)                                                            \
    X(eq_objtype, 1, INTEGERS, NEED_NEVER)                                                         \
    X(eq_obj1id, 1, INTEGERS, NEED_NEVER)                                                          \
    X(eq_obj2id, 1, INTEGERS, NEED_NEVER)                                                          \
    X(eq_data, 11, REALS, NEED_NEVER)                                                              \
    X(tendon_adr, 1, INTEGERS, NEED_NEVER)                                                         \
    X(tendon_num, 1, INTEGERS, NEED_NEVER)                                                         \
    X(tendon_length0, 1, REALS, NEED_NEVER)                                                        \
    X(wrap_type, 1, INTEGERS, NEED_NEVER)                                                          \
    X(wrap_objid, 1, INTEGERS, NEED_NEVER)                                                         \
    X(wrap_prm, 1, REALS, NEED_NEVER)                                                              \
    X(tendon_stiffness, 1, REALS, NEED_NEVER)                                                      \
    X(tendon_stiffnesspoly, 1, REALS, NEED_NEVER)                                                  \
    X(tendon_lengthspring, 2, REALS, NEED_NEVER)                                                   \
    X(tendon_armature, 1, REALS, NEED_NEVER)                                                       \
    X(actuator_armature, 1, REALS, NEED_NEVER)                                                     \
    X(actuator_ctrladr, 1, INTEGERS, NEED_NEVER)                                                   \
    X(mesh_vertadr, 1, INTEGERS, NEED_TO_INSPECT)                                                  \
    X(mesh_vertnum, 1, INTEGERS, NEED_NEVER)                                                       \
    X(mesh_vert, 3, REALS, NEED_TO_INSPECT)                                                        \
    X(mesh_faceadr, 1, INTEGERS, NEED_TO_INSPECT)                                                  \
    X(mesh_facenum, 1, INTEGERS, NEED_TO_INSPECT)                                                  \
    X(mesh_face, 3, INTEGERS, NEED_TO_INSPECT)                                                     \
    X(mesh_graphadr, 1, INTEGERS, NEED_TO_INSPECT)                                                 \
    X(mesh_graph, 1, INTEGERS, NEED_TO_INSPECT)                                                    \
    X(hfield_size, 4, REALS, NEED_NEVER)                                                           \
    X(hfield_nrow, 1, INTEGERS, NEED_NEVER)                                                        \
    X(hfield_ncol, 1, INTEGERS, NEED_NEVER)                                                        \
    X(hfield_adr, 1, INTEGERS, NEED_NEVER)                                                         \
    X(hfield_data, 1, REALS, NEED_NEVER)                                                           \
    X(flex_dim, 1, INTEGERS, NEED_NEVER)                                                           \
    X(flex_radius, 1, REALS, NEED_NEVER)                                                           \
    X(flex_solimp, 3, REALS, NEED_NEVER)                                                           \
    X(flex_contype, 1, INTEGERS, NEED_NEVER)                                                       \
    X(flex_conaffinity, 1, INTEGERS, NEED_NEVER)                                                   \
    X(flex_vertadr, 1, INTEGERS, NEED_NEVER)                                                       \
    X(flex_vertnum, 1, INTEGERS, NEED_NEVER)                                                       \
    X(flex_vertbodyid, 1, INTEGERS, NEED_NEVER)                                                    \
    X(flex_vert, 3, REALS, NEED_NEVER)                                                             \
    X(flex_elemnum, 1, INTEGERS, NEED_NEVER)                                                       \
    X(flex_elemdataadr, 1, INTEGERS, NEED_NEVER)                                                   \
    X(flex_elem, 1, INTEGERS, NEED_NEVER)                                                          \
    X(pair_geom1, 1, INTEGERS, NEED_TO_INSPECT)                                                    \
    X(pair_geom2, 1, INTEGERS, NEED_TO_INSPECT)                                                    \
    X(pair_gap, 1, REALS, NEED_TO_INSPECT)                                                         \
    X(exclude_signature, 1, INTEGERS, NEED_TO_INSPECT)                                             \
    X(names, 1, INTEGERS, NEED_NEVER) /* bytes, with a NUL after each name */                      \
    X(name_geomadr, 1, INTEGERS, NEED_NEVER)                                                       \
    X(name_bodyadr, 1, INTEGERS, NEED_NEVER)                                                       \
    X(name_flexadr, 1, INTEGERS, NEED_NEVER)                                                       \
    X(name_jntadr, 1, INTEGERS, NEED_NEVER)                                                        \
    X(name_eqadr, 1, INTEGERS, NEED_NEVER)                                                         \
    X(name_actuatoradr, 1, INTEGERS, NEED_NEVER)                                                   \
    X(timestep, 1, REALS, NEED_ALWAYS) /* this and the rest are in `opt` */                        \
    X(gravity, 3, REALS, NEED_NEVER)                                                               \
    X(cone, 1, INTEGERS, NEED_NEVER)                                                               \
    X(solver, 1, INTEGERS, NEED_NEVER)                                                             \
    X(iterations, 1, INTEGERS, NEED_NEVER)                                                         \
    X(noslip_iterations, 1, INTEGERS, NEED_NEVER)                                                  \
    X(disableflags, 1, INTEGERS, NEED_TO_INSPECT)                                                  \
    X(enableflags, 1, INTEGERS, NEED_TO_INSPECT)

/* More of the model, which only explain and findings read. The last three are in `opt`. */
#define DETAIL_ARRAYS(X)                                                                           \
    X(geom_margin, 1, REALS, NEED_TO_INSPECT)                                                      \
    X(geom_priority, 1, INTEGERS, NEED_TO_INSPECT)                                                 \
    X(geom_adhesion, 1, REALS, NEED_NEVER)                                                         \
    X(body_geomadr, 1, INTEGERS, NEED_TO_INSPECT)                                                  \
    X(body_geomnum, 1, INTEGERS, NEED_TO_INSPECT)                                                  \
    X(pair_margin, 1, REALS, NEED_TO_INSPECT)                                                      \
    X(pair_adhesion, 1, REALS, NEED_NEVER)                                                         \
    X(name_pairadr, 1, INTEGERS, NEED_NEVER)                                                       \
    X(actuator_trntype, 1, INTEGERS, NEED_TO_INSPECT)                                              \
    X(actuator_trnid, 1, INTEGERS, NEED_TO_INSPECT)                                                \
    X(o_margin, 1, REALS, NEED_TO_INSPECT)                                                         \
    X(ccd_iterations, 1, INTEGERS, NEED_TO_INSPECT)                                                \
    X(ccd_tolerance, 1, REALS, NEED_TO_INSPECT)

/*
 * The constraint arrays lie in the arena and move at each step. So each of these is the place
 * where the engine keeps the address of one: `efc_b_at` holds that of efc_b.
 */
#define ARENA_ADDRESSES(X)                                                                         \
    X(efc_type_at, 1, INTEGERS, NEED_NEVER)                                                        \
    X(efc_frictionloss_at, 1, INTEGERS, NEED_NEVER)                                                \
    X(efc_R_at, 1, INTEGERS, NEED_NEVER)                                                           \
    X(efc_AR_at, 1, INTEGERS, NEED_NEVER)                                                          \
    X(efc_AR_rownnz_at, 1, INTEGERS, NEED_NEVER)                                                   \
    X(efc_AR_rowadr_at, 1, INTEGERS, NEED_NEVER)                                                   \
    X(efc_AR_colind_at, 1, INTEGERS, NEED_NEVER)                                                   \
    X(efc_b_at, 1, INTEGERS, NEED_NEVER)                                                           \
    X(efc_force_at, 1, INTEGERS, NEED_NEVER)

#define DATA_ARRAYS(X)                                                                             \
    X(time, 1, REALS, NEED_TO_INSPECT)                                                             \
    X(qpos, 1, REALS, NEED_TO_INSPECT)                                                             \
    X(qvel, 1, REALS, NEED_TO_INSPECT)                                                             \
    X(xanchor, 3, REALS, NEED_NEVER)                                                               \
    X(xaxis, 3, REALS, NEED_NEVER)                                                                 \
    X(xpos, 3, REALS, NEED_NEVER)                                                                  \
    X(xquat, 4, REALS, NEED_NEVER)                                                                 \
    X(xipos, 3, REALS, NEED_NEVER)                                                                 \
    X(ximat, 9, REALS, NEED_NEVER)                                                                 \
    X(geom_xpos, 3, REALS, NEED_ALWAYS)                                                            \
    X(geom_xmat, 9, REALS, NEED_TO_INSPECT) /* either this or the next */                          \
    X(geom_xquat, 4, REALS, NEED_NEVER)                                                            \
    X(flexvert_xpos, 3, REALS, NEED_NEVER)                                                         \
    X(cvel, 6, REALS, NEED_NEVER)                                                                  \
    X(subtree_com, 3, REALS, NEED_NEVER)                                                           \
    X(cinert, 10, REALS, NEED_NEVER)                                                               \
    X(cdof, 6, REALS, NEED_NEVER)                                                                  \
    X(ten_length, 1, REALS, NEED_NEVER)                                                            \
    X(qacc, 1, REALS, NEED_NEVER)                                                                  \
    X(qacc_smooth, 1, REALS, NEED_NEVER)                                                           \
    X(qfrc_smooth, 1, REALS, NEED_NEVER)                                                           \
    X(qfrc_constraint, 1, REALS, NEED_NEVER)                                                       \
    X(qfrc_actuator, 1, REALS, NEED_NEVER)                                                         \
    X(qfrc_passive, 1, REALS, NEED_NEVER)                                                          \
    X(qfrc_spring, 1, REALS, NEED_NEVER)                                                           \
    X(solver_niter, 1, INTEGERS, NEED_NEVER)                                                       \
    X(nefc, 1, INTEGERS, NEED_NEVER)                                                               \
    X(nA, 1, INTEGERS, NEED_NEVER)                                                                 \
    ARENA_ADDRESSES(X)                                                                             \
    X(body_awake, 1, INTEGERS, NEED_NEVER)                                                         \
    X(warning, 2, INTEGERS, NEED_TO_INSPECT) /* for each kind: lastinfo, number */                 \
    X(overflow, 1, INTEGERS, NEED_NEVER)     /* a pool's: not 0 once it dropped something */       \
    X(diverged, 1, INTEGERS, NEED_NEVER)     /* likewise, once it has blown up */                  \
    X(readings, 5, REALS, NEED_NEVER)        /* a pool's: see collect/gauges/device.h */           \
    X(ncon, 1, INTEGERS, NEED_ALWAYS)        /* a pool's may exceed its room for contacts */

/* Their rows are the room there is for contacts, whatever `ncon` says. */
#define CONTACT_ARRAYS(X)                                                                          \
    X(dist, 1, REALS, NEED_ALWAYS)                                                                 \
    X(geom, 2, INTEGERS, NEED_ALWAYS)                                                              \
    X(frame, 3, REALS, NEED_ALWAYS)                                                                \
    X(pos, 3, REALS, NEED_ALWAYS)                                                                  \
    X(includemargin, 1, REALS, NEED_NEVER)                                                         \
    X(dim, 1, INTEGERS, NEED_NEVER)                                                                \
    X(friction, 5, REALS, NEED_NEVER)                                                              \
    X(flex, 2, INTEGERS, NEED_NEVER)                                                               \
    X(elem, 2, INTEGERS, NEED_NEVER)                                                               \
    X(vert, 2, INTEGERS, NEED_NEVER)                                                               \
    X(efc_address, 1, INTEGERS, NEED_TO_INSPECT)                                                   \
    X(exclude, 1, INTEGERS, NEED_TO_INSPECT) /* 1 for a contact in the gap band */                 \
    X(worldid, 1, INTEGERS, NEED_NEVER)      /* a pool's; else all are world 0's */                \
    X(type, 1, INTEGERS, NEED_NEVER)         /* a pool's; counts if its lowest bit is set */

/* The integration state after time, qpos and qvel, in order, to copy faster than mj_getState. */
#define STATE_ARRAYS(X)                                                                            \
    X(act, 1, REALS, NEED_NEVER)                                                                   \
    X(history, 1, REALS, NEED_NEVER)                                                               \
    X(qacc_warmstart, 1, REALS, NEED_NEVER)                                                        \
    X(ctrl, 1, REALS, NEED_NEVER)                                                                  \
    X(qfrc_applied, 1, REALS, NEED_NEVER)                                                          \
    X(xfrc_applied, 6, REALS, NEED_NEVER)                                                          \
    X(eq_active, 1, INTEGERS, NEED_NEVER)                                                          \
    X(mocap_pos, 3, REALS, NEED_NEVER)                                                             \
    X(mocap_quat, 4, REALS, NEED_NEVER)                                                            \
    X(userdata, 1, REALS, NEED_NEVER)                                                              \
    X(plugin_state, 1, REALS, NEED_NEVER)                                                          \
    X(plastic, 1, REALS, NEED_NEVER)

#define ARRAY_MEMBER(name, ...) struct array name;

struct model_arrays {
    MODEL_ARRAYS(ARRAY_MEMBER)
};

struct detail_arrays {
    DETAIL_ARRAYS(ARRAY_MEMBER)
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
    enum array_need need;
};

extern const struct array_field model_array_fields[];
extern const struct array_field detail_array_fields[];
extern const struct array_field data_array_fields[];
extern const struct array_field contact_array_fields[];
extern const struct array_field state_array_fields[];

/* `owner` is the struct that the field's table describes. */
static inline const struct array *array_field_in(const void *owner,
                                                 const struct array_field *field) {
    return (const struct array *)((const char *)owner + field->offset);
}

/* These check types and shapes. Errors (ERROR_BAD_ARRAY) name the array. */
bool model_arrays_check(const struct model_arrays *model, struct error *error);
bool data_arrays_check(const struct data_arrays *data, const struct model_arrays *model,
                       struct error *error);

/* Both checks, and that explain and findings have all that they need. */
bool arrays_check_to_inspect(const struct model_arrays *model, const struct detail_arrays *details,
                             const struct data_arrays *data, struct error *error);

/* False for an array that the engine does not have. One with no rows is still there. */
static inline bool array_has(const struct array *array) {
    return array->type != ARRAY_ABSENT;
}

/* Where a row starts. Here and in the next three, the caller knows that the row is there. */
static inline const void *array_row(const struct array *array, uint32_t world, size_t row) {
    size_t start = world && array->worlds > 1 ? world % array->worlds * array->world_stride : 0;
    return (const char *)array->data + start + row * array->row_stride;
}

/* One number of an array of REALS. */
static inline double array_real(const struct array *array, uint32_t world, size_t row,
                                size_t column) {
    const void *at = array_row(array, world, row);
    return array->type == ARRAY_F64 ? ((const double *)at)[column] : ((const float *)at)[column];
}

/* The first `count` numbers of a row of REALS. */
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

/* One number of an array of INTEGERS. */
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
    if (!array_has(array) || (uint64_t)row >= array->rows) {
        return otherwise;
    }
    return array_integer(array, world, (size_t)row, 0);
}

/* The same for REALS. */
static inline double array_real_or(const struct array *array, uint32_t world, int64_t row,
                                   double otherwise) {
    if (!array_has(array) || (uint64_t)row >= array->rows) {
        return otherwise;
    }
    return array_real(array, world, (size_t)row, 0);
}

/* Whether its rows are all of `type`, with `columns` each and nothing between them. */
bool array_is_packed(const struct array *array, enum array_type type, uint32_t columns);
/* Mixes one world's contents into a hash. */
uint64_t array_hash(const struct array *array, uint32_t world, uint64_t hash);
