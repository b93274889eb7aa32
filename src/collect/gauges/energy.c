#include "collect/gauges/energy.h"

/* What rounding may make of a speed, relative to its size; and of a position or an angle. */
#define SPEED_ROUNDING 1e-10
#define POSITION_ROUNDING 1e-7

static double angle_between_rad(const double a[4], const double b[4]) {
    struct span all = {0, 4};
    double cosine = fabs(span_dot(all, a, b)) / sqrt(span_dot(all, a, a) * span_dot(all, b, b));
    return 2 * acos(smaller(cosine, 1));
}

/* How far a joint moves and turns between two values of qpos. A hinge only "moves". */
struct joint_travel {
    double moved;
    double turned_rad;
};

static struct joint_travel travel(const struct model_arrays *model, uint32_t joint,
                                  const double *from, const double *to) {
    int32_t address = integers_of(&model->jnt_qposadr)[joint];
    from += address;
    to += address;
    switch (integers_of(&model->jnt_type)[joint]) {
    case ENGINE_JOINT_FREE:
        return (struct joint_travel){vec_length(vec_sub(vec_of(to), vec_of(from))),
                                     angle_between_rad(from + 3, to + 3)};
    case ENGINE_JOINT_BALL:
        return (struct joint_travel){.turned_rad = angle_between_rad(from, to)};
    default:
        return (struct joint_travel){.moved = fabs(*to - *from)};
    }
}

static double joint_springs_j(const struct tree *tree, const struct gauge_step *step,
                              const double *qpos) {
    const double *stiffness = reals_of(&step->model->jnt_stiffness);
    double sum_j = 0;
    for (uint32_t joint = tree->joints.first; joint < tree->joints.end; joint++) {
        if (stiffness[joint] != 0) {
            struct joint_travel bent =
                travel(step->model, joint, reals_of(&step->model->qpos_spring), qpos);
            sum_j += stiffness[joint] *
                     (bent.moved * bent.moved + bent.turned_rad * bent.turned_rad) / 2;
        }
    }
    return sum_j;
}

static double tendon_springs_j(const struct gauge_step *step) {
    const struct model_arrays *model = step->model;
    double sum_j = 0;
    for (size_t tendon = 0; tendon < model->tendon_stiffness.rows; tendon++) {
        const double *slack = reals_of(&model->tendon_lengthspring) + 2 * tendon;
        double length = reals_of(&step->data->ten_length)[tendon];
        double stretch = larger(larger(slack[0] - length, length - slack[1]), 0);
        sum_j += reals_of(&model->tendon_stiffness)[tendon] * stretch * stretch / 2;
    }
    return sum_j;
}

static int64_t disabled(const struct gauge_step *step, int bits) {
    return array_integer_or(&step->model->disableflags, 0, 0, 0) & bits;
}

static double gravity_j(const struct tree *tree, const struct gauge_step *step) {
    struct vec moment = {0};
    for (size_t body = tree->bodies.first; body < tree->bodies.end; body++) {
        const double *inertia = reals_of(&step->data->cinert) + 10 * body;
        size_t root = (size_t)integers_of(&step->model->body_rootid)[body];
        struct vec origin = vec_of(reals_of(&step->data->subtree_com) + 3 * root);
        moment = vec_add(moment, vec_add_scaled(vec_of(inertia + 6), origin, inertia[9]));
    }
    return -vec_dot(moment, vec_of(reals_of(&step->model->gravity)));
}

static bool falls_freely(const struct tree *tree, const struct gauge_step *step) {
    if (!tree->is_free || reals_of(&step->model->jnt_stiffness)[tree->joints.first] != 0) {
        return false;
    }
    struct span translation = {tree->dofs.first, tree->dofs.first + 3};
    return !span_has_any(translation, reals_of(&step->data->qfrc_passive)) &&
           !span_has_any(translation, reals_of(&step->model->dof_armature));
}

static bool is_rounding(double a, double b, double size) {
    return fabs(a - b) <= SPEED_ROUNDING * size;
}

/* Most steps leave cvel as it was at their start. */
static bool left_cvel_of(const struct trees *trees, const struct tree *tree,
                         const struct gauge_step *step, const double *qvel) {
    trees_mass_times(trees, tree, step, qvel);
    const double *ours = trees->motions[0];
    const double *theirs = reals_of(&step->data->cvel);
    struct span all = {6 * tree->bodies.first, 6 * tree->bodies.end};
    double size = sqrt(span_dot(all, ours, ours));
    for (uint32_t i = all.first; i < all.end; i++) {
        if (!is_rounding(ours[i], theirs[i], size)) {
            return false;
        }
    }
    return true;
}

/* Gravity and tendons are known at the pose that the step left, so springs must be taken there. */
static double springs_j(const struct trees *trees, const struct tree *tree,
                        const struct gauge_step *step, const double *qpos, const double *qvel) {
    if (!qpos || !left_cvel_of(trees, tree, step, qvel)) {
        qpos = reals_of(&step->data->qpos);
    }
    return joint_springs_j(tree, step, qpos);
}

struct energy energy_measure(const struct trees *trees, const struct tree *tree,
                             const struct gauge_step *step, bool with_tendons, const double *qpos,
                             const double *qvel) {
    const double *now = reals_of(&step->data->qvel);
    const double *momentum = trees_mass_times(trees, tree, step, now);
    struct energy energy = {.kinetic_j = span_dot(tree->dofs, now, momentum) / 2,
                            .is_internal = !with_tendons && falls_freely(tree, step)};
    if (energy.is_internal) {
        struct vec linear = vec_of(momentum + tree->dofs.first);
        energy.kinetic_j -= vec_dot(linear, linear) / (2 * tree_mass_kg(tree, step));
    } else if (!disabled(step, step->engine->disable_gravity)) {
        energy.total_j = gravity_j(tree, step);
    }
    energy.total_j += energy.kinetic_j;
    /* Springs that are switched off have no force, whichever flag does that in this release. */
    if (span_has_any(tree->dofs, reals_of(&step->data->qfrc_spring))) {
        energy.total_j += springs_j(trees, tree, step, qpos, qvel);
        energy.total_j += with_tendons ? tendon_springs_j(step) : 0;
    }
    return energy;
}

bool energy_is_forced(const struct tree *tree, const struct gauge_step *step) {
    const struct state_arrays *state = &step->bound->state_arrays;
    struct span wrenches = {6 * tree->bodies.first, 6 * tree->bodies.end};
    return span_has_any(tree->dofs, reals_of(&step->data->qfrc_actuator)) ||
           span_has_any(tree->dofs, reals_of(&step->data->qfrc_constraint)) ||
           span_has_any(tree->dofs, reals_of(&state->qfrc_applied)) ||
           span_has_any(wrenches, reals_of(&state->xfrc_applied));
}

double energy_given_j(const struct tree *tree, const struct gauge_step *step, const double *qvel) {
    const struct data_arrays *data = step->data;
    double before_w = 0, after_w = 0;
    for (uint32_t dof = tree->dofs.first; dof < tree->dofs.end; dof++) {
        double force = reals_of(&data->qfrc_passive)[dof] - reals_of(&data->qfrc_spring)[dof];
        before_w += force * qvel[dof];
        after_w += force * reals_of(&data->qvel)[dof];
    }
    /* Doubled, because the force is known at only one moment of the step. */
    return 2 * larger(larger(before_w, after_w), 0) * array_real(&step->model->timestep, 0, 0, 0);
}

/* An explicit step can be told by its acceleration, even if mj_step1 has been called since. */
static bool accelerated_from(const struct tree *tree, const struct gauge_step *step,
                             const double *qvel, double step_s) {
    const double *now = reals_of(&step->data->qvel);
    double size = sqrt(span_dot(tree->dofs, now, now));
    for (uint32_t dof = tree->dofs.first; dof < tree->dofs.end; dof++) {
        if (!is_rounding(qvel[dof] + step_s * reals_of(&step->data->qacc)[dof], now[dof], size)) {
            return false;
        }
    }
    return true;
}

/* Whether `count` dofs could go so far in the step, between their speeds before and after it. */
static bool could_travel(double distance, const double *before, const double *after, uint32_t count,
                         double step_s) {
    double speed2 = 0, change2 = 0;
    for (uint32_t i = 0; i < count; i++) {
        speed2 += after[i] * after[i];
        change2 += (after[i] - before[i]) * (after[i] - before[i]);
    }
    return fabs(distance - step_s * sqrt(speed2)) <= step_s * sqrt(change2) + POSITION_ROUNDING;
}

static bool moved_from(const struct tree *tree, const struct gauge_step *step, const double *qpos,
                       const double *qvel, double step_s) {
    const struct model_arrays *model = step->model;
    for (uint32_t joint = tree->joints.first; joint < tree->joints.end; joint++) {
        int32_t type = integers_of(&model->jnt_type)[joint];
        int32_t dof = integers_of(&model->jnt_dofadr)[joint];
        uint32_t moving = type == ENGINE_JOINT_FREE ? 3 : type != ENGINE_JOINT_BALL;
        uint32_t turning = type <= ENGINE_JOINT_BALL ? 3 : 0;
        const double *before = qvel + dof;
        const double *after = reals_of(&step->data->qvel) + dof;
        struct joint_travel went = travel(model, joint, qpos, reals_of(&step->data->qpos));
        if (!could_travel(went.moved, before, after, moving, step_s) ||
            !could_travel(went.turned_rad, before + moving, after + moving, turning, step_s)) {
            return false;
        }
    }
    return true;
}

static bool is_same(struct span span, const double *a, const double *b) {
    return memcmp(a + span.first, b + span.first, (span.end - span.first) * sizeof *a) == 0;
}

bool energy_step_began_at(const struct trees *trees, const struct tree *tree,
                          const struct gauge_step *step, const double *qpos, const double *qvel) {
    if (step->start_state && !step->is_observed) {
        const double *start_qpos = step->start_state + 1;
        return is_same(tree->positions, start_qpos, qpos) &&
               is_same(tree->dofs, start_qpos + step->data->qpos.rows, qvel);
    }
    double step_s = array_real(&step->model->timestep, 0, 0, 0);
    if (!accelerated_from(tree, step, qvel, step_s) && !left_cvel_of(trees, tree, step, qvel)) {
        return false;
    }
    return moved_from(tree, step, qpos, qvel, step_s);
}
