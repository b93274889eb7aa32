/* Describes this build's mjModel, mjData and functions, for collect and inspect. */
#include "engines/mujoco/model.h"

#include "base/buf.h"

#include <mujoco/mjxmacro.h>
#include <pthread.h>
#include <stdio.h>

_Static_assert(sizeof(mjtNum) == sizeof(double), "a single-precision MuJoCo is not supported");
_Static_assert(sizeof((mjModel *)NULL)->narena == sizeof(int64_t), "narena has changed");

#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #theirs " has changed")
SAME(ENGINE_JOINT_FREE, mjJNT_FREE);
SAME(ENGINE_JOINT_BALL, mjJNT_BALL);
SAME(ENGINE_JOINT_SLIDE, mjJNT_SLIDE);
SAME(ENGINE_JOINT_HINGE, mjJNT_HINGE);
SAME(ENGINE_EQUALITY_WELD, mjEQ_WELD);
SAME(ENGINE_EQUALITY_JOINT, mjEQ_JOINT);
SAME(ENGINE_EQUALITY_TENDON, mjEQ_TENDON);
SAME(ENGINE_OBJECT_SITE, mjOBJ_SITE);
SAME(ENGINE_WRAP_JOINT, mjWRAP_JOINT);
SAME(ENGINE_CONE_ELLIPTIC, mjCONE_ELLIPTIC);
SAME(ENGINE_SOLVER_PGS, mjSOL_PGS);
SAME(ENGINE_SOLVER_NEWTON, mjSOL_NEWTON);
SAME(ENGINE_CONE_PYRAMIDAL, mjCONE_PYRAMIDAL);
SAME(ENGINE_INTEGRATOR_EULER, mjINT_EULER);
SAME(ENGINE_INTEGRATOR_RK4, mjINT_RK4);
SAME(ENGINE_INTEGRATOR_IMPLICIT, mjINT_IMPLICIT);
SAME(ENGINE_INTEGRATOR_IMPLICITFAST, mjINT_IMPLICITFAST);
SAME(ENGINE_ROW_EQUALITY, mjCNSTR_EQUALITY);
SAME(ENGINE_ROW_LAST_FRICTION, mjCNSTR_FRICTION_TENDON);
SAME(ENGINE_ROW_ELLIPTIC, mjCNSTR_CONTACT_ELLIPTIC);
SAME(ENGINE_TRANSMISSION_BODY, mjTRN_BODY);
#if mjVERSION_HEADER >= 340
SAME(ENGINE_ASLEEP, mjS_ASLEEP);
SAME(ENGINE_AWAKE, mjS_AWAKE);
#else
#define mjENBL_SLEEP 0
#endif
#if mjVERSION_HEADER >= 336
#define mjENBL_ISLAND 0
#else
#define mjDSBL_ISLAND 0
#endif
#if mjVERSION_HEADER >= 3008000
#define mjENBL_MULTICCD 0
#else
#define mjDSBL_MULTICCD 0
#endif
#if mjVERSION_HEADER >= 3009000
SAME(ENGINE_PRE_CONTACT_BYTES, sizeof(mjPreContact));
#endif
#if mjVERSION_HEADER >= 3011000
#define ACTUATOR_COUNT nactuator
#else
#define ACTUATOR_COUNT nu
#endif
#if mjVERSION_HEADER < 4000000
#define mjENBL_SPECULATIVE 0
#endif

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
#define OF_MODEL(name, count, width) (struct array) PACKED(model->name, model->count, width)
#define DATA(name, count, width) .name = PACKED(data->name, model->count, width)
#define ADDRESS(name) .name##_at = {.data = &data->name, .type = ARRAY_I64, .columns = 1, .rows = 1}

static void step(const void *model, void *data) {
    mj_step(model, data);
}

static void step1(const void *model, void *data) {
    mj_step1(model, data);
}

static void step2(const void *model, void *data) {
    mj_step2(model, data);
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

static bool refuses(const void *model, void *data, int a, int b, bool otherwise) {
    return mjcb_contactfilter ? mjcb_contactfilter(model, data, a, b) != 0 : otherwise;
}

static int is_sparse(const void *model) {
    return mj_isSparse(model);
}

static void geom_velocity(const void *model, const void *data, int geom, double velocity[6]) {
    mj_objectVelocity(model, data, mjOBJ_GEOM, geom, velocity, 0);
}

static mjfCollision collider_of(const mjModel *model, int a, int b) {
    return mjCOLLISIONFUNC[model->geom_type[a]][model->geom_type[b]];
}

static bool has_collider(const void *model, int a, int b) {
    return collider_of(model, a, b) != NULL;
}

static int collide(const void *model, void *data, void *points, int a, int b, double margin_m) {
    return collider_of(model, a, b)(model, data, points, a, b, margin_m);
}

/* The contact filter gets no context but the model, so a copy of the model comes first here. */
struct candidate_search {
    mjModel model;
    const mjData *data;
    mjData *copy;
    struct table *pairs;
    bool complete;
};

static int note_candidate(const mjModel *model, mjData *data, int a, int b) {
    (void)data;
    struct candidate_search *search = (struct candidate_search *)model;
    search->complete &= table_put(search->pairs, unordered_key((uint32_t)a, (uint32_t)b), 0);
    return 1;
}

static void collide_copy(void *context) {
    struct candidate_search *search = context;
    search->copy = mj_copyData(NULL, &search->model, search->data);
    mj_collision(&search->model, search->copy);
}

/* MuJoCo asks the contact filter about just the pairs that pass the broad and mid phases. */
static bool find_candidates(const void *model, const void *data, struct table *pairs) {
    struct candidate_search search = {*(const mjModel *)model, data, NULL, pairs, true};
    struct error error;
    mjfConFilt usual = mjcb_contactfilter;
    mjcb_contactfilter = note_candidate;
    bool ran = engine_guard(collide_copy, &search, &error);
    mjcb_contactfilter = usual;
    mj_deleteData(search.copy);
    if (!ran) {
        engine_fail(error.message);
    }
    return search.complete;
}

#define NUMBER(member, name) .member = (name),

static char engine_name[64];
static struct engine engine;

static void describe_engine(void) {
    snprintf(engine_name, sizeof engine_name, "mujoco %s", mj_versionString());
    engine = (struct engine){.name = engine_name,
                             .release = release_from_version(mj_version()),
                             .step = step,
                             .step1 = step1,
                             .step2 = step2,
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
                             .is_sparse = is_sparse,
                             .geom_velocity = geom_velocity,
                             .has_collider = has_collider,
                             .collide = collide,
                             .find_candidates = find_candidates,
                             ENGINE_NUMBERS(NUMBER)};
}

const struct engine *mujoco_engine(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_engine);
    mujoco_take_over();
    return &engine;
}

static void add_couplings(struct model_arrays *arrays, const mjModel *model) {
    arrays->site_pos = OF_MODEL(site_pos, nsite, 3);
    arrays->site_bodyid = OF_MODEL(site_bodyid, nsite, 1);
    arrays->site_quat = OF_MODEL(site_quat, nsite, 4);
    arrays->eq_type = OF_MODEL(eq_type, neq, 1);
    arrays->eq_objtype = OF_MODEL(eq_objtype, neq, 1);
    arrays->eq_obj1id = OF_MODEL(eq_obj1id, neq, 1);
    arrays->eq_obj2id = OF_MODEL(eq_obj2id, neq, 1);
    arrays->eq_data = OF_MODEL(eq_data, neq, mjNEQDATA);
    arrays->tendon_adr = OF_MODEL(tendon_adr, ntendon, 1);
    arrays->tendon_num = OF_MODEL(tendon_num, ntendon, 1);
    arrays->tendon_length0 = OF_MODEL(tendon_length0, ntendon, 1);
    arrays->wrap_type = OF_MODEL(wrap_type, nwrap, 1);
    arrays->wrap_objid = OF_MODEL(wrap_objid, nwrap, 1);
    arrays->wrap_prm = OF_MODEL(wrap_prm, nwrap, 1);
    arrays->tendon_stiffness = OF_MODEL(tendon_stiffness, ntendon, 1);
    arrays->tendon_lengthspring = OF_MODEL(tendon_lengthspring, ntendon, 2);
}

static void add_newer_arrays(struct model_arrays *arrays, const mjModel *model) {
    (void)arrays, (void)model; /* the oldest releases have none of them */
#if mjVERSION_HEADER >= 331
    arrays->tendon_armature = OF_MODEL(tendon_armature, ntendon, 1);
#endif
#if mjVERSION_HEADER >= 3007000
    arrays->jnt_stiffnesspoly = OF_MODEL(jnt_stiffnesspoly, njnt, mjNPOLY);
    arrays->tendon_stiffnesspoly = OF_MODEL(tendon_stiffnesspoly, ntendon, mjNPOLY);
    arrays->actuator_armature = OF_MODEL(actuator_armature, ACTUATOR_COUNT, 1);
#endif
#if mjVERSION_HEADER >= 3011000
    arrays->geom_surfacevel = OF_MODEL(geom_surfacevel, ngeom, 6);
    arrays->actuator_ctrladr = OF_MODEL(actuator_ctrladr, nactuator, 1);
#endif
}

struct model_arrays mujoco_model_arrays(const mjModel *model) {
    struct model_arrays arrays = {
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
        MODEL(geom_rbound, ngeom, 1),
        MODEL(geom_aabb, ngeom, 6),
        MODEL(body_weldid, nbody, 1),
        MODEL(body_parentid, nbody, 1),
        MODEL(body_rootid, nbody, 1),
        MODEL(body_mocapid, nbody, 1),
        MODEL(body_dofnum, nbody, 1),
        MODEL(body_mass, nbody, 1),
        MODEL(body_inertia, nbody, 3),
        MODEL(body_contype, nbody, 1),
        MODEL(body_conaffinity, nbody, 1),
        MODEL(body_ipos, nbody, 3),
        MODEL(body_iquat, nbody, 4),
        MODEL(body_bvhadr, nbody, 1),
        MODEL(body_bvhnum, nbody, 1),
        MODEL(bvh_nodeid, nbvh, 1),
        MODEL(body_jntadr, nbody, 1),
        MODEL(body_jntnum, nbody, 1),
        MODEL(jnt_type, njnt, 1),
        MODEL(jnt_qposadr, njnt, 1),
        MODEL(jnt_limited, njnt, 1),
        MODEL(jnt_range, njnt, 2),
        MODEL(qpos0, nq, 1),
        MODEL(jnt_bodyid, njnt, 1),
        MODEL(bvh_aabb, nbvhstatic, 6),
        MODEL(dof_bodyid, nv, 1),
        MODEL(body_pos, nbody, 3),
        MODEL(body_quat, nbody, 4),
        MODEL(body_dofadr, nbody, 1),
        MODEL(jnt_dofadr, njnt, 1),
        MODEL(jnt_pos, njnt, 3),
        MODEL(jnt_axis, njnt, 3),
        MODEL(jnt_stiffness, njnt, 1),
        MODEL(qpos_spring, nq, 1),
        MODEL(dof_armature, nv, 1),
        MODEL(dof_invweight0, nv, 1),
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
        MODEL(flex_contype, nflex, 1),
        MODEL(flex_conaffinity, nflex, 1),
        MODEL(flex_vertadr, nflex, 1),
        MODEL(flex_vertnum, nflex, 1),
        MODEL(flex_vertbodyid, nflexvert, 1),
        MODEL(flex_vert, nflexvert, 3),
        MODEL(flex_elemnum, nflex, 1),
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
        MODEL(name_jntadr, njnt, 1),
        MODEL(name_eqadr, neq, 1),
        MODEL(name_actuatoradr, ACTUATOR_COUNT, 1),
        .timestep = SCALAR(model->opt.timestep),
        .gravity = PACKED(model->opt.gravity, 1, 3),
        .cone = SCALAR(model->opt.cone),
        .solver = SCALAR(model->opt.solver),
        .iterations = SCALAR(model->opt.iterations),
        .noslip_iterations = SCALAR(model->opt.noslip_iterations),
        .disableflags = SCALAR(model->opt.disableflags),
        .enableflags = SCALAR(model->opt.enableflags),
    };
    add_couplings(&arrays, model);
    add_newer_arrays(&arrays, model);
    return arrays;
}

static struct detail_arrays detail_arrays(const mjModel *model) {
    return (struct detail_arrays) {
        MODEL(geom_margin, ngeom, 1), MODEL(geom_priority, ngeom, 1), MODEL(body_geomadr, nbody, 1),
            MODEL(body_geomnum, nbody, 1), MODEL(pair_margin, npair, 1),
            MODEL(name_pairadr, npair, 1),
#if mjVERSION_HEADER >= 3011000
            MODEL(geom_adhesion, ngeom, 1), MODEL(pair_adhesion, npair, 1),
#endif
            MODEL(actuator_trntype, ACTUATOR_COUNT, 1), MODEL(actuator_trnid, ACTUATOR_COUNT, 2),
            .o_margin = SCALAR(model->opt.o_margin),
            .ccd_iterations = SCALAR(model->opt.ccd_iterations),
            .ccd_tolerance = SCALAR(model->opt.ccd_tolerance),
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
        .dim = STRIDED(&first->dim, room, 1, sizeof *first),
        .friction = STRIDED(first->friction, room, 5, sizeof *first),
        .flex = STRIDED(first->flex, room, 2, sizeof *first),
        .elem = STRIDED(first->elem, room, 2, sizeof *first),
        .vert = STRIDED(first->vert, room, 2, sizeof *first),
        .efc_address = STRIDED(&first->efc_address, room, 1, sizeof *first),
        .exclude = STRIDED(&first->exclude, room, 1, sizeof *first),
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

struct data_arrays mujoco_data_arrays(const mjModel *model, const mjData *data) {
    return (struct data_arrays) {
        .time = SCALAR(data->time), DATA(qpos, nq, 1), DATA(qvel, nv, 1), DATA(xanchor, njnt, 3),
        DATA(xaxis, njnt, 3), DATA(xpos, nbody, 3), DATA(xquat, nbody, 4), DATA(xipos, nbody, 3),
        DATA(ximat, nbody, 9), DATA(geom_xpos, ngeom, 3), DATA(geom_xmat, ngeom, 9),
        DATA(flexvert_xpos, nflexvert, 3), DATA(cvel, nbody, 6), DATA(subtree_com, nbody, 3),
        DATA(cinert, nbody, 10), DATA(cdof, nv, 6), DATA(ten_length, ntendon, 1), DATA(qacc, nv, 1),
        DATA(qacc_smooth, nv, 1), DATA(qfrc_smooth, nv, 1), DATA(qfrc_constraint, nv, 1),
        DATA(qfrc_actuator, nv, 1), DATA(qfrc_passive, nv, 1), DATA(qfrc_spring, nv, 1),
        .solver_niter = PACKED(data->solver_niter, mjNISLAND, 1), .nefc = SCALAR(data->nefc),
        .nA = SCALAR(data->nA), ADDRESS(efc_type), ADDRESS(efc_frictionloss), ADDRESS(efc_R),
        ADDRESS(efc_AR), ADDRESS(efc_AR_rownnz), ADDRESS(efc_AR_rowadr), ADDRESS(efc_AR_colind),
        ADDRESS(efc_b), ADDRESS(efc_force),
#if mjVERSION_HEADER >= 340
        DATA(body_awake, nbody, 1),
#endif
        .warning = STRIDED(&data->warning[0].lastinfo, mjNWARNING, 2, sizeof(mjWarningStat)),
        .ncon = SCALAR(data->ncon), .contact = contact_arrays(data),
    };
}

/* Not inlined, since the compiler takes many seconds over the hundreds of calls below if it is. */
__attribute__((noinline)) static void keep_if_bulk(struct model_memory *memory, const char *name,
                                                   const void *data, enum array_type type,
                                                   size_t rows, size_t columns, size_t size) {
    for (const struct array_field *field = bulk_array_fields; field->name; field++) {
        if (strcmp(name, field->name) == 0) {
            *(struct array *)((char *)&memory->bulk + field->offset) =
                (struct array){.data = data,
                               .type = type,
                               .columns = columns,
                               .rows = rows,
                               .row_stride = columns * size};
        }
    }
}

/* MuJoCo's own list of its arrays says which of the bulk this release has. */
static struct model_memory model_memory(const mjModel *m) {
    struct model_memory memory = {.address = m, .buffer_bytes = m->nbuffer, .save = save_model};
    MJMODEL_POINTERS_PREAMBLE(m)
#define X(type, name, count, width)                                                                \
    keep_if_bulk(&memory, #name, m->name, TYPE_OF(*m->name), m->count, width, sizeof(type));
    MJMODEL_POINTERS
#undef X
    return memory;
}

struct collect_instance mujoco_instance(mjModel *model, mjData *data) {
    return (struct collect_instance){model,
                                     data,
                                     mujoco_model_arrays(model),
                                     mujoco_data_arrays(model, data),
                                     state_arrays(model, data),
                                     model_memory(model),
                                     detail_arrays(model),
                                     false};
}

static struct setting_arrays setting_arrays(const mjModel *model) {
    return (struct setting_arrays){
        .integrator = SCALAR(model->opt.integrator),
        .ls_iterations = SCALAR(model->opt.ls_iterations),
        .tolerance = SCALAR(model->opt.tolerance),
        .impratio = SCALAR(model->opt.impratio),
        .ccd_iterations = SCALAR(model->opt.ccd_iterations),
        .ccd_tolerance = SCALAR(model->opt.ccd_tolerance),
        .o_solref = PACKED(model->opt.o_solref, 1, mjNREF),
        .o_solimp = PACKED(model->opt.o_solimp, 1, mjNIMP),
        /* It is unsigned in older releases. */
        .narena = PACKED((const int64_t *)&model->narena, 1, 1),
        MODEL(geom_priority, ngeom, 1),
        MODEL(geom_solref, ngeom, mjNREF),
        MODEL(flex_priority, nflex, 1),
        MODEL(flex_solref, nflex, mjNREF),
        MODEL(pair_solref, npair, mjNREF),
        MODEL(pair_solimp, npair, mjNIMP),
        MODEL(name_pairadr, npair, 1),
        MODEL(jnt_solref, njnt, mjNREF),
        MODEL(jnt_solimp, njnt, mjNIMP),
        MODEL(eq_solref, neq, mjNREF),
        MODEL(eq_solimp, neq, mjNIMP),
    };
}

struct loaded_model mujoco_loaded(mjModel *model) {
    return (struct loaded_model){.loader = mujoco_loader(),
                                 .handle = model,
                                 .arrays = mujoco_model_arrays(model),
                                 .settings = setting_arrays(model),
                                 MODEL(name_keyadr, nkey, 1)};
}

struct engine_instance mujoco_instance_to_inspect(mjModel *model, mjData *data) {
    return (struct engine_instance){mujoco_engine(),
                                    model,
                                    data,
                                    mujoco_model_arrays(model),
                                    detail_arrays(model),
                                    mujoco_data_arrays(model, data)};
}
