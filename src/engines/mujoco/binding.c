/* Points collect at this build's mjModel, mjData and functions. */
#include "engines/mujoco/model.h"

#include <pthread.h>
#include <stdio.h>

_Static_assert(sizeof(mjtNum) == sizeof(double), "a single-precision MuJoCo is not supported");

// clang-format off
#define TYPE_OF(value) _Generic((value), bool: ARRAY_U8, char: ARRAY_U8, uint8_t: ARRAY_U8,        \
                                int32_t: ARRAY_I32, int64_t: ARRAY_I64, float: ARRAY_F32,          \
                                double: ARRAY_F64)
// clang-format on

/* `count` rows of `width` numbers each, `stride` bytes apart. */
#define STRIDED(pointer, count, width, stride)                                                     \
    {                                                                                              \
        .data = (pointer), .type = TYPE_OF(*(pointer)), .columns = (width),                        \
        .rows = (size_t)(count), .row_stride = (stride)                                            \
    }
#define PACKED(pointer, count, width) STRIDED(pointer, count, width, (width) * sizeof *(pointer))
#define SCALAR(value) PACKED(&(value), 1, 1)
#define MODEL(name, count, width) .name = PACKED(model->name, model->count, width)
#define DATA(name, count, width) .name = PACKED(data->name, model->count, width)

static void step(const void *model, void *data) {
    mj_step(model, data);
}

static void forward(const void *model, void *data) {
    mj_forward(model, data);
}

static void kinematics(const void *model, void *data) {
    mj_kinematics(model, data);
}

static void reset_data(const void *model, void *data) {
    mj_resetData(model, data);
}

static int state_size(const void *model, int signature) {
    return mj_stateSize(model, signature);
}

static void get_state(const void *model, const void *data, double *state, int signature) {
    mj_getState(model, data, state, signature);
}

static void set_state(const void *model, void *data, const double *state, int signature) {
    mj_setState(model, data, state, signature);
}

static void contact_force(const void *model, const void *data, int contact, double force[6]) {
    mj_contactForce(model, data, contact, force);
}

static double geom_distance(const void *model, void *data, int a, int b, double reach_m,
                            double *segment) {
    return mj_geomDistance(model, data, a, b, reach_m, segment);
}

static int size_model(const void *model) {
    int64_t size = mj_sizeModel(model);
    return size > INT32_MAX ? -1 : (int)size;
}

static void save_model(const void *model, const char *path, void *buffer, int64_t size) {
    mj_saveModel(model, path, buffer, (int)size);
}

static bool refuses(const void *model, void *data, int a, int b) {
    return mjcb_contactfilter && mjcb_contactfilter(model, data, a, b);
}

static char engine_name[64];
static struct engine engine;

static void describe_engine(void) {
    snprintf(engine_name, sizeof engine_name, "mujoco %s", mj_versionString());
    engine = (struct engine){
        .name = engine_name,
        .release = release_from_version(mj_version()),
        .step = step,
        .forward = forward,
        .reset_data = reset_data,
        .state_size = state_size,
        .get_state = get_state,
        .set_state = set_state,
        .contact_force = contact_force,
        .geom_distance = geom_distance,
        .size_model = size_model,
        .save_model = save_model,
        .kinematics = kinematics,
        .refuses = refuses,
        .state_integration = mjSTATE_INTEGRATION,
        .state_user = mjSTATE_USER,
        .warn_contact_full = mjWARN_CONTACTFULL,
        .warn_constraint_full = mjWARN_CNSTRFULL,
        .warn_bad_qpos = mjWARN_BADQPOS,
        .warn_bad_qvel = mjWARN_BADQVEL,
        .warn_bad_qacc = mjWARN_BADQACC,
        .disable_constraint = mjDSBL_CONSTRAINT,
        .disable_contact = mjDSBL_CONTACT,
        .disable_filterparent = mjDSBL_FILTERPARENT,
        .disable_autoreset = mjDSBL_AUTORESET,
        .enable_sleep = mjENBL_SLEEP,
#if mjVERSION_HEADER >= 4000000
        .enable_speculative = mjENBL_SPECULATIVE,
#endif
    };
}

const struct engine *mujoco_engine(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_engine);
    mujoco_take_over();
    return &engine;
}

struct model_arrays mujoco_model_arrays(const mjModel *model) {
    return (struct model_arrays){
        MODEL(geom_type, ngeom, 1),
        MODEL(geom_size, ngeom, 3),
        MODEL(geom_bodyid, ngeom, 1),
        MODEL(geom_pos, ngeom, 3),
        MODEL(geom_quat, ngeom, 4),
        MODEL(geom_contype, ngeom, 1),
        MODEL(geom_conaffinity, ngeom, 1),
        MODEL(geom_dataid, ngeom, 1),
        MODEL(geom_solimp, ngeom, mjNIMP),
        MODEL(geom_gap, ngeom, 1),
        MODEL(body_weldid, nbody, 1),
        MODEL(body_parentid, nbody, 1),
        MODEL(body_rootid, nbody, 1),
        MODEL(body_mocapid, nbody, 1),
        MODEL(body_dofnum, nbody, 1),
        MODEL(body_mass, nbody, 1),
        MODEL(dof_bodyid, nv, 1),
        MODEL(mesh_vertadr, nmesh, 1),
        MODEL(mesh_vertnum, nmesh, 1),
        MODEL(mesh_vert, nmeshvert, 3),
        MODEL(mesh_faceadr, nmesh, 1),
        MODEL(mesh_facenum, nmesh, 1),
        MODEL(mesh_face, nmeshface, 3),
        MODEL(mesh_graphadr, nmesh, 1),
        MODEL(mesh_graph, nmeshgraph, 1),
        MODEL(hfield_size, nhfield, 4),
        MODEL(hfield_nrow, nhfield, 1),
        MODEL(hfield_ncol, nhfield, 1),
        MODEL(hfield_adr, nhfield, 1),
        MODEL(hfield_data, nhfielddata, 1),
        MODEL(flex_dim, nflex, 1),
        MODEL(flex_radius, nflex, 1),
        MODEL(flex_solimp, nflex, mjNIMP),
        MODEL(flex_vertadr, nflex, 1),
        MODEL(flex_vertbodyid, nflexvert, 1),
        MODEL(flex_elemdataadr, nflex, 1),
        MODEL(flex_elem, nflexelemdata, 1),
        MODEL(pair_geom1, npair, 1),
        MODEL(pair_geom2, npair, 1),
        MODEL(pair_gap, npair, 1),
        MODEL(exclude_signature, nexclude, 1),
        MODEL(names, nnames, 1),
        MODEL(name_geomadr, ngeom, 1),
        MODEL(name_bodyadr, nbody, 1),
        MODEL(name_flexadr, nflex, 1),
        .timestep = SCALAR(model->opt.timestep),
        .disableflags = SCALAR(model->opt.disableflags),
        .enableflags = SCALAR(model->opt.enableflags),
    };
}

/* Contacts always lie at the start of the arena, which does not move. */
static struct contact_arrays contact_arrays(const mjData *data) {
    const mjContact *first = data->arena;
    size_t room = (size_t)data->narena / sizeof *first;
    return (struct contact_arrays){
        .dist = STRIDED(&first->dist, room, 1, sizeof *first),
        .geom = STRIDED(first->geom, room, 2, sizeof *first),
        .frame = STRIDED(first->frame, room, 9, sizeof *first),
        .pos = STRIDED(first->pos, room, 3, sizeof *first),
        .includemargin = STRIDED(&first->includemargin, room, 1, sizeof *first),
        .flex = STRIDED(first->flex, room, 2, sizeof *first),
        .elem = STRIDED(first->elem, room, 2, sizeof *first),
        .vert = STRIDED(first->vert, room, 2, sizeof *first),
        .efc_address = STRIDED(&first->efc_address, room, 1, sizeof *first),
    };
}

static struct state_arrays state_arrays(const mjModel *model, const mjData *data) {
    return (struct state_arrays) {
        DATA(act, na, 1),
#if mjVERSION_HEADER >= 3005000
            DATA(history, nhistory, 1),
#endif
            DATA(qacc_warmstart, nv, 1), DATA(ctrl, nu, 1), DATA(qfrc_applied, nv, 1),
            DATA(xfrc_applied, nbody, 6), DATA(eq_active, neq, 1), DATA(mocap_pos, nmocap, 3),
            DATA(mocap_quat, nmocap, 4), DATA(userdata, nuserdata, 1),
            DATA(plugin_state, npluginstate, 1),
#if mjVERSION_HEADER >= 4000000
            DATA(plastic, nplastic, 1),
#endif
    };
}

struct collect_instance mujoco_instance(mjModel *model, mjData *data) {
    struct data_arrays arrays = {
        .time = SCALAR(data->time),
        DATA(qpos, nq, 1),
        DATA(qvel, nv, 1),
        DATA(geom_xpos, ngeom, 3),
        DATA(geom_xmat, ngeom, 9),
        DATA(cvel, nbody, 6),
        DATA(subtree_com, nbody, 3),
        DATA(body_awake, nbody, 1),
        .warning = STRIDED(&data->warning[0].lastinfo, mjNWARNING, 2, sizeof(mjWarningStat)),
        .ncon = SCALAR(data->ncon),
        .contact = contact_arrays(data),
    };
    return (struct collect_instance){model, data, mujoco_model_arrays(model), arrays,
                                     state_arrays(model, data)};
}

bool mujoco_part_names(const mjModel *model, struct part_names *names, struct error *error) {
    struct model_arrays arrays = mujoco_model_arrays(model);
    return model_arrays_check(&arrays, error) && part_names_init(names, &arrays, error);
}
