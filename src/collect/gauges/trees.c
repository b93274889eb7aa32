#include "collect/gauges/trees.h"

#include <stdlib.h>

static bool has_arrays(const struct gauge_step *step) {
    const struct model_arrays *model = step->model;
    const struct data_arrays *data = step->data;
    const struct state_arrays *state = &step->bound->state_arrays;
    size_t bodies = model->body_weldid.rows;
    size_t joints = model->jnt_type.rows;
    size_t tendons = model->tendon_stiffness.rows;
    size_t nv = data->qvel.rows;
    const struct {
        const struct array *array;
        size_t rows;
        uint32_t columns;
        enum array_type type;
    } needed[] = {
        {&model->body_parentid, bodies, 1, ARRAY_I32},
        {&model->body_rootid, bodies, 1, ARRAY_I32},
        {&model->body_dofadr, bodies, 1, ARRAY_I32},
        {&model->body_dofnum, bodies, 1, ARRAY_I32},
        {&model->body_jntnum, bodies, 1, ARRAY_I32},
        {&model->body_mass, bodies, 1, ARRAY_F64},
        {&model->geom_bodyid, model->geom_type.rows, 1, ARRAY_I32},
        {&model->jnt_type, joints, 1, ARRAY_I32},
        {&model->jnt_qposadr, joints, 1, ARRAY_I32},
        {&model->jnt_dofadr, joints, 1, ARRAY_I32},
        {&model->jnt_stiffness, joints, 1, ARRAY_F64},
        {&model->qpos_spring, data->qpos.rows, 1, ARRAY_F64},
        {&model->dof_armature, nv, 1, ARRAY_F64},
        {&model->dof_invweight0, nv, 1, ARRAY_F64},
        {&model->tendon_stiffness, tendons, 1, ARRAY_F64},
        {&model->tendon_lengthspring, tendons, 2, ARRAY_F64},
        {&model->gravity, 1, 3, ARRAY_F64},
        {&model->cone, 1, 1, ARRAY_I32},
        {&model->solver, 1, 1, ARRAY_I32},
        {&model->iterations, 1, 1, ARRAY_I32},
        {&model->noslip_iterations, 1, 1, ARRAY_I32},
        {&data->qpos, data->qpos.rows, 1, ARRAY_F64},
        {&data->qvel, nv, 1, ARRAY_F64},
        {&data->qacc, nv, 1, ARRAY_F64},
        {&data->qacc_smooth, nv, 1, ARRAY_F64},
        {&data->qfrc_smooth, nv, 1, ARRAY_F64},
        {&data->qfrc_constraint, nv, 1, ARRAY_F64},
        {&data->qfrc_actuator, nv, 1, ARRAY_F64},
        {&data->qfrc_passive, nv, 1, ARRAY_F64},
        {&data->qfrc_spring, nv, 1, ARRAY_F64},
        {&data->cdof, nv, 6, ARRAY_F64},
        {&data->cinert, bodies, 10, ARRAY_F64},
        {&data->cvel, bodies, 6, ARRAY_F64},
        {&data->subtree_com, bodies, 3, ARRAY_F64},
        {&data->ten_length, tendons, 1, ARRAY_F64},
        {&data->solver_niter, data->solver_niter.rows, 1, ARRAY_I32},
        {&state->qacc_warmstart, nv, 1, ARRAY_F64},
        {&state->qfrc_applied, nv, 1, ARRAY_F64},
        {&state->xfrc_applied, bodies, 6, ARRAY_F64},
    };
    for (size_t i = 0; i < COUNT_OF(needed); i++) {
        if (!array_is_packed(needed[i].array, needed[i].type, needed[i].columns) ||
            needed[i].array->rows != needed[i].rows) {
            return false;
        }
    }
    return true;
}

/* Bodies are in depth-first order, and joints and dofs in the order of their bodies. */
static void find_trees(struct trees *trees, const struct gauge_step *step) {
    const struct model_arrays *model = step->model;
    const int32_t *parents = integers_of(&model->body_parentid);
    const int32_t *joint_counts = integers_of(&model->body_jntnum);
    const int32_t *dof_counts = integers_of(&model->body_dofnum);
    uint32_t body_count = (uint32_t)model->body_weldid.rows;
    uint32_t joint = 0, dof = 0, position = 0;
    for (uint32_t body = 1; body < body_count;) {
        if (joint_counts[body] == 0) {
            body++;
            continue;
        }
        struct tree *tree = &trees->items[trees->count++];
        *tree = (struct tree){{.first = body},
                              {.first = joint},
                              {.first = dof},
                              {.first = position},
                              integers_of(&model->jnt_type)[joint] == ENGINE_JOINT_FREE};
        do {
            joint += (uint32_t)joint_counts[body];
            dof += (uint32_t)dof_counts[body];
            body++;
        } while (body < body_count && (uint32_t)parents[body] >= tree->bodies.first);
        position = (uint32_t)array_integer_or(&model->jnt_qposadr, 0, joint,
                                              (int64_t)step->data->qpos.rows);
        tree->bodies.end = body;
        tree->joints.end = joint;
        tree->dofs.end = dof;
        tree->positions.end = position;
    }
}

bool trees_open(struct trees *trees, const struct gauge_step *step) {
    if (step->data->qvel.rows == 0 || !has_arrays(step)) {
        return false;
    }
    size_t bodies = step->model->body_weldid.rows;
    trees->items = calloc(bodies, sizeof *trees->items);
    trees->motions = calloc(bodies, sizeof *trees->motions);
    trees->momenta = calloc(bodies, sizeof *trees->momenta);
    trees->product = calloc(step->data->qvel.rows, sizeof *trees->product);
    if (!trees->items || !trees->motions || !trees->momenta || !trees->product) {
        return false;
    }
    find_trees(trees, step);
    return trees->count > 0;
}

void trees_close(struct trees *trees) {
    free(trees->items);
    free(trees->motions);
    free(trees->momenta);
    free(trees->product);
}

/* A row of cinert is a symmetric matrix as xx, yy, zz, xy, xz, yz, then mass x offset, and mass. */
static void find_momentum(const double inertia[10], const double motion[6], double out[6]) {
    struct vec angular = vec_of(motion);
    struct vec linear = vec_of(motion + 3);
    struct vec moment = vec_of(inertia + 6);
    struct vec spin = vec_cross(moment, linear);
    struct vec push = vec_add_scaled(vec_cross(angular, moment), linear, inertia[9]);
    out[0] = spin.x + vec_dot((struct vec){inertia[0], inertia[3], inertia[4]}, angular);
    out[1] = spin.y + vec_dot((struct vec){inertia[3], inertia[1], inertia[5]}, angular);
    out[2] = spin.z + vec_dot((struct vec){inertia[4], inertia[5], inertia[2]}, angular);
    out[3] = push.x;
    out[4] = push.y;
    out[5] = push.z;
}

static void add_scaled(double sum[restrict 6], const double term[restrict 6], double factor) {
    for (int i = 0; i < 6; i++) {
        sum[i] += term[i] * factor;
    }
}

const double *trees_mass_times(const struct trees *trees, const struct tree *tree,
                               const struct gauge_step *step, const double *vector) {
    const int32_t *parents = integers_of(&step->model->body_parentid);
    const int32_t *dof_counts = integers_of(&step->model->body_dofnum);
    const double *armature = reals_of(&step->model->dof_armature);
    const double *axes = reals_of(&step->data->cdof);
    const double *inertias = reals_of(&step->data->cinert);
    size_t dof = tree->dofs.first;
    for (size_t body = tree->bodies.first; body < tree->bodies.end; body++) {
        double *motion = trees->motions[body];
        /* Nothing is ever added to the motion of a body that stands still. */
        memcpy(motion, trees->motions[parents[body]], sizeof trees->motions[0]);
        for (int i = 0; i < dof_counts[body]; i++, dof++) {
            add_scaled(motion, axes + 6 * dof, vector[dof]);
        }
        find_momentum(inertias + 10 * body, motion, trees->momenta[body]);
    }
    for (size_t body = tree->bodies.end; body-- > tree->bodies.first;) {
        const double *momentum = trees->momenta[body];
        for (int i = 0; i < dof_counts[body]; i++) {
            dof--;
            trees->product[dof] = armature[dof] * vector[dof] +
                                  span_dot((struct span){0, 6}, axes + 6 * dof, momentum);
        }
        if ((uint32_t)parents[body] >= tree->bodies.first) {
            add_scaled(trees->momenta[parents[body]], momentum, 1);
        }
    }
    return trees->product;
}

double tree_mass_kg(const struct tree *tree, const struct gauge_step *step) {
    double mass_kg = 0;
    for (uint32_t body = tree->bodies.first; body < tree->bodies.end; body++) {
        mass_kg += reals_of(&step->model->body_mass)[body];
    }
    return mass_kg;
}
