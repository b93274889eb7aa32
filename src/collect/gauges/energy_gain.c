/*
 * Energy that a tree gains while nothing acts on it. Trees are sampled, and one whose energy moves
 * is then followed at every step, until a force, a written state or an edit of the model ends that.
 *
 * A symplectic step's energy wobbles without growing. So the gain is the least energy in a window
 * of steps, less the most in an earlier one.
 */
#include "collect/gauges/energy.h"
#include "collect/gauges/gauge_list.h"

#include <assert.h>
#include <stdlib.h>

#define SAMPLE_PERIOD_S 0.04
/* A change of this share of its kinetic energy has a tree followed. */
#define SUSPICIOUS_CHANGE 1e-3
/* A wobble too slow to fit in so many steps is only a few percent. */
#define WINDOW_STEPS 20
/* A tree that moves more slowly is at rest, and what it gains is rounding. */
#define REST_M_S 1e-3

enum attention {
    UNSEEN,
    SAMPLED,
    FOLLOWED
};

/* Energies are less what passive forces have given. */
struct stretch {
    enum attention attention;
    struct energy first;
    double given_j;
    double baseline_j; /* the lowest of the windows' highest energies */
    double scale_j;    /* the most kinetic energy that the tree has had by right */
    struct {
        uint32_t steps;
        double least_j;
        double most_j;
        double most_kinetic_j;
    } window;
};

struct energy_gauge {
    struct trees trees;
    struct stretch *stretches; /* one for each tree */
    bool is_following;
    bool has_tendon_springs; /* they may tie any trees together, so the model counts as one */
    bool has_other_springs;  /* of a kind whose energy is not known here */
    bool mocap_matters;
    double *qpos; /* of the followed trees, after the last step */
    double *qvel;
    struct buf parameters; /* a copy of all that energy depends on in the model */
};

static bool has_any(const struct array *array) {
    for (size_t row = 0; row < array->rows; row++) {
        for (size_t column = 0; column < array->columns; column++) {
            if (array_real(array, 0, row, column) != 0) {
                return true;
            }
        }
    }
    return false;
}

static void join_trees(struct trees *trees) {
    struct tree *whole = &trees->items[0];
    const struct tree *last = &trees->items[trees->count - 1];
    whole->bodies.end = last->bodies.end;
    whole->joints.end = last->joints.end;
    whole->dofs.end = last->dofs.end;
    whole->positions.end = last->positions.end;
    trees->count = 1;
}

static bool open_energy(void *state, const struct gauge_step *step) {
    struct energy_gauge *gauge = state;
    const struct model_arrays *model = step->model;
    if (!trees_open(&gauge->trees, step) || has_any(&model->tendon_armature) ||
        has_any(&model->actuator_armature)) {
        return false;
    }
    assert(gauge->trees.count > 0);
    gauge->has_tendon_springs = has_any(&model->tendon_stiffness);
    gauge->mocap_matters = gauge->has_tendon_springs;
    for (uint32_t i = 0; i < gauge->trees.count; i++) {
        uint32_t body = gauge->trees.items[i].bodies.first;
        gauge->mocap_matters |= step->snapshot->cache->bodies[body].on_mocap;
    }
    if (gauge->has_tendon_springs) {
        join_trees(&gauge->trees);
    }
    gauge->stretches = calloc(gauge->trees.count, sizeof *gauge->stretches);
    gauge->qpos = calloc(step->data->qpos.rows, sizeof *gauge->qpos);
    gauge->qvel = calloc(step->data->qvel.rows, sizeof *gauge->qvel);
    return gauge->stretches && gauge->qpos && gauge->qvel;
}

static void close_energy(void *state) {
    struct energy_gauge *gauge = state;
    trees_close(&gauge->trees);
    free(gauge->stretches);
    free(gauge->qpos);
    free(gauge->qvel);
    buf_free(&gauge->parameters);
}

static void restart_energy(void *state, const struct gauge_step *step) {
    (void)step;
    struct energy_gauge *gauge = state;
    for (uint32_t i = 0; i < gauge->trees.count; i++) {
        gauge->stretches[i].attention = UNSEEN;
    }
    gauge->is_following = false;
}

/* Brings the copy of the parameters up to date, and returns whether it was not. */
static bool take_edits(struct energy_gauge *gauge, const struct gauge_step *step) {
    const struct model_arrays *model = step->model;
    const struct state_arrays *state = &step->bound->state_arrays;
    const struct array *arrays[] = {
        &model->gravity,      &model->disableflags,     &model->body_mass,
        &model->body_inertia, &model->body_pos,         &model->body_quat,
        &model->body_ipos,    &model->body_iquat,       &model->dof_armature,
        &model->jnt_pos,      &model->jnt_axis,         &model->jnt_stiffness,
        &model->qpos_spring,  &model->tendon_stiffness, &model->tendon_lengthspring,
        &model->site_pos,     &state->mocap_pos,        &state->mocap_quat,
    };
    /* The last three move only what hangs from a tendon or a mocap body. */
    size_t count = COUNT_OF(arrays) - (gauge->mocap_matters ? 0 : 3);
    struct buf *copy = &gauge->parameters;
    bool edited = false;
    for (size_t i = 0, at = 0; i < count; i++) {
        size_t row_bytes = arrays[i]->columns * (arrays[i]->type == ARRAY_F64 ? 8U : 4U);
        size_t size = arrays[i]->rows * row_bytes;
        if (at + size > copy->size) {
            buf_put(copy, arrays[i]->data, size);
            edited = true;
        } else if (size > 0 && memcmp(copy->data + at, arrays[i]->data, size) != 0) {
            memcpy(copy->data + at, arrays[i]->data, size);
            edited = true;
        }
        at += size;
    }
    if (edited) {
        gauge->has_other_springs = model->flex_dim.rows > 0 || has_any(&model->jnt_stiffnesspoly) ||
                                   has_any(&model->tendon_stiffnesspoly) ||
                                   has_any(&model->tendon_stiffness) != gauge->has_tendon_springs;
    }
    return edited;
}

static void open_window(struct stretch *stretch) {
    stretch->window.steps = 0;
    stretch->window.least_j = INFINITY;
    stretch->window.most_j = -INFINITY;
    stretch->window.most_kinetic_j = 0;
}

static void close_window(struct stretch *stretch, const struct tree *tree,
                         const struct gauge_step *step) {
    stretch->baseline_j = smaller(stretch->baseline_j, stretch->window.most_j);
    double unearned_j = stretch->window.most_j - stretch->baseline_j;
    stretch->scale_j = larger(stretch->scale_j, stretch->window.most_kinetic_j - unearned_j);
    double rest_j = tree_mass_kg(tree, step) * REST_M_S * REST_M_S;
    double gain_j = stretch->window.least_j - stretch->baseline_j;
    gauge_report(step, MEASURE_ENERGY_GAIN_RATIO, PART_BODY, tree->bodies.first, GAUGE_NO_ID,
                 gain_j / larger(stretch->scale_j, rest_j), 0);
    open_window(stretch);
}

static void follow(struct energy_gauge *gauge, uint32_t index, const struct gauge_step *step) {
    const struct tree *tree = &gauge->trees.items[index];
    struct stretch *stretch = &gauge->stretches[index];
    struct energy now = energy_measure(&gauge->trees, tree, step, gauge->has_tendon_springs,
                                       gauge->qpos, gauge->qvel);
    if (now.is_internal != stretch->first.is_internal ||
        !energy_step_began_at(&gauge->trees, tree, step, gauge->qpos, gauge->qvel)) {
        stretch->attention = UNSEEN;
        return;
    }
    stretch->given_j += energy_given_j(tree, step, gauge->qvel);
    double own_j = now.total_j - stretch->given_j;
    stretch->window.least_j = smaller(stretch->window.least_j, own_j);
    stretch->window.most_j = larger(stretch->window.most_j, own_j);
    stretch->window.most_kinetic_j = larger(stretch->window.most_kinetic_j, now.kinetic_j);
    stretch->window.steps++;
    if (stretch->window.steps >= WINDOW_STEPS && gauge_tick(step) % WINDOW_STEPS == 0) {
        close_window(stretch, tree, step);
    }
}

static void sample(struct energy_gauge *gauge, uint32_t index, const struct gauge_step *step) {
    const struct tree *tree = &gauge->trees.items[index];
    struct stretch *stretch = &gauge->stretches[index];
    struct energy now =
        energy_measure(&gauge->trees, tree, step, gauge->has_tendon_springs, NULL, NULL);
    if (stretch->attention == UNSEEN) {
        stretch->attention = SAMPLED;
        stretch->first = now;
        return;
    }
    double least_j = larger(now.kinetic_j, tree_mass_kg(tree, step) * REST_M_S * REST_M_S);
    if (fabs(now.total_j - stretch->first.total_j) > SUSPICIOUS_CHANGE * least_j) {
        *stretch = (struct stretch){.attention = FOLLOWED, .first = now, .baseline_j = INFINITY};
        open_window(stretch);
    }
}

static bool can_account_for(const struct energy_gauge *gauge, const struct tree *tree,
                            const struct gauge_step *step) {
    if (energy_is_forced(tree, step)) {
        return false;
    }
    return !gauge->has_other_springs ||
           !span_has_any(tree->dofs, reals_of(&step->data->qfrc_spring));
}

static void keep(struct span span, double *copy, const struct array *array) {
    memcpy(copy + span.first, reals_of(array) + span.first, (span.end - span.first) * sizeof *copy);
}

static uint32_t read_energy(void *state, const struct gauge_step *step) {
    struct energy_gauge *gauge = state;
    bool was_following = gauge->is_following;
    if (was_following && take_edits(gauge, step)) {
        restart_energy(gauge, step);
    }
    bool is_sample =
        !was_following || gauge_tick(step) % gauge_steps_in(step, SAMPLE_PERIOD_S) == 0;
    gauge->is_following = false;
    for (uint32_t i = 0; i < gauge->trees.count; i++) {
        const struct tree *tree = &gauge->trees.items[i];
        struct stretch *stretch = &gauge->stretches[i];
        if (stretch->attention != FOLLOWED && !is_sample) {
            continue;
        }
        if (!can_account_for(gauge, tree, step)) {
            stretch->attention = UNSEEN;
        } else if (stretch->attention == FOLLOWED) {
            follow(gauge, i, step);
        } else {
            sample(gauge, i, step);
        }
        if (stretch->attention == FOLLOWED) {
            keep(tree->positions, gauge->qpos, &step->data->qpos);
            keep(tree->dofs, gauge->qvel, &step->data->qvel);
            gauge->is_following = true;
        }
    }
    if (!gauge->is_following) {
        return gauge_next_sample(step, SAMPLE_PERIOD_S);
    }
    if (!was_following) {
        take_edits(gauge, step);
    }
    return 1;
}

const struct gauge energy_gauge = {.flags = SIMHEALTH_ENERGY_GAIN,
                                   .state_size = sizeof(struct energy_gauge),
                                   .look_back_s = 2,
                                   .open = open_energy,
                                   .restart = restart_energy,
                                   .read = read_energy,
                                   .close = close_energy};
