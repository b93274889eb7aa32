#include "collect/stepping/saved_states.h"

#include "collect/stepping/instance.h"

#include <assert.h>
#include <math.h>

/* mjMAXVAL: past this, MuJoCo takes a number for a blow-up. */
#define HUGE_VALUE 1e10
/* Two builds of an engine may round a step differently. */
#define ROUNDING 1e-13
/* A first step that moves something this far leaves a state that no episode meets by chance. */
#define TELLING_MOVE 1e-6

/* One state of an episode, on its way into the instance. */
struct posing {
    const struct state_poser *poser;
    const struct saved_episode *episode;
    const struct collect_instance *bound;
    size_t state;
    double elapsed_s; /* since the state before */
    double *path_cvel;
};

/* The instance is the collector's own, so here its described arrays are written to. */
static double *numbers_of(const struct array *array) {
    assert(array->rows == 0 || array_is_packed(array, ARRAY_F64, array->columns));
    return (double *)array->data;
}

static size_t size_of(const struct array *array) {
    return array->rows * array->columns;
}

static const double *row_of(const double *rows, const struct array *like, size_t state) {
    return rows + state * size_of(like);
}

static void load_row(const struct array *into, const double *rows, size_t state) {
    if (rows && size_of(into) > 0) {
        memcpy(numbers_of(into), row_of(rows, into, state), size_of(into) * sizeof *rows);
    }
}

/* ---- States that show a blow-up ---- */

static bool find_bad_number(struct faults *faults, const char *name, const double *rows,
                            const struct array *like, size_t state) {
    for (size_t i = 0; rows && i < size_of(like); i++) {
        if (!(fabs(row_of(rows, like, state)[i]) <= HUGE_VALUE)) {
            faults_add(faults, SIMHEALTH_DIVERGED, "%s[%zu] is NaN, infinite or huge in state %zu",
                       name, i / like->columns, state);
            return true;
        }
    }
    return false;
}

static bool has_bad_number(struct faults *faults, const struct posing *at) {
    const struct saved_episode *episode = at->episode;
    const struct data_arrays *data = &at->bound->data_arrays;
    const struct state_arrays *more = &at->bound->state_arrays;
    return find_bad_number(faults, "qpos", episode->qpos, &data->qpos, at->state) ||
           find_bad_number(faults, "qvel", episode->qvel, &data->qvel, at->state) ||
           find_bad_number(faults, "mocap_pos", episode->mocap_pos, &more->mocap_pos, at->state) ||
           find_bad_number(faults, "mocap_quat", episode->mocap_quat, &more->mocap_quat, at->state);
}

static bool is_same_row(const struct saved_episode *episode, const double *saved,
                        const double *exact, size_t size) {
    for (size_t i = 0; i < size; i++) {
        double expected = episode->was_float ? (float)exact[i] : exact[i];
        if (fabs(saved[i] - expected) > ROUNDING) {
            return false;
        }
    }
    return true;
}

static bool first_step_moves(const struct posing *at) {
    const struct array *qpos0 = &at->bound->model_arrays.qpos0;
    for (size_t i = 0; i < qpos0->rows; i++) {
        if (fabs(at->episode->reset_qpos[i] - array_real(qpos0, 0, i, 0)) > TELLING_MOVE) {
            return true;
        }
    }
    return false;
}

static void call_differentiate(void *context) {
    const struct posing *at = context;
    const struct data_arrays *data = &at->bound->data_arrays;
    at->poser->differentiate(at->poser->context, numbers_of(&data->qvel), at->elapsed_s,
                             row_of(at->episode->qpos, &data->qpos, at->state - 1),
                             row_of(at->episode->qpos, &data->qpos, at->state));
}

/* Whether it came to rest by a jump against the way that it was going. */
static bool jumped_back(struct posing *at) {
    const struct saved_episode *episode = at->episode;
    const struct array *qvel = &at->bound->data_arrays.qvel;
    struct error ignored;
    if (!episode->qvel ||
        !is_same_row(episode, row_of(episode->qvel, qvel, at->state), episode->reset_qvel,
                     qvel->rows) ||
        !engine_guard(call_differentiate, at, &ignored)) {
        return false;
    }
    const double *before = row_of(episode->qvel, qvel, at->state - 1);
    double onward = 0;
    for (size_t i = 0; i < qvel->rows; i++) {
        onward += before[i] * numbers_of(qvel)[i];
    }
    return onward < 0;
}

/*
 * After a blow-up MuJoCo resets itself and finishes the step, which always leaves the same state.
 * Where that is the model's start, a program may also have led there, so more evidence is needed.
 */
static bool shows_reset(struct posing *at) {
    const struct saved_episode *episode = at->episode;
    const struct array *qpos = &at->bound->data_arrays.qpos;
    if (!episode->reset_qpos || !is_same_row(episode, row_of(episode->qpos, qpos, at->state),
                                             episode->reset_qpos, qpos->rows)) {
        return false;
    }
    if (!first_step_moves(at)) {
        return jumped_back(at);
    }
    return !is_same_row(episode, row_of(episode->qpos, qpos, at->state - 1),
                        numbers_of(&at->bound->model_arrays.qpos0), qpos->rows);
}

/* Adds DIVERGED, and returns true, if the state is not one that the physics led to. */
static bool find_blow_up(struct faults *faults, struct posing *at) {
    if (has_bad_number(faults, at)) {
        return true;
    }
    if (at->state == 0) {
        return false;
    }
    const double *t_s = at->episode->t_s;
    if (t_s && t_s[at->state] <= t_s[at->state - 1]) {
        faults_add(faults, SIMHEALTH_DIVERGED,
                   "time went from %g s to %g s at state %zu, so the engine silently reset the "
                   "simulation or stopped it",
                   t_s[at->state - 1], t_s[at->state], at->state);
        return true;
    }
    if (shows_reset(at)) {
        faults_add(faults, SIMHEALTH_DIVERGED,
                   "state %zu is back at the model's start, as the engine leaves it when it "
                   "silently resets the simulation",
                   at->state);
        return true;
    }
    return false;
}

/* ---- Judging ---- */

/* The path's velocities are those of joints that move evenly, which bends it as a hinge would. */
static void call_pose(void *context) {
    const struct posing *at = context;
    const struct state_poser *poser = at->poser;
    const struct saved_episode *episode = at->episode;
    const struct data_arrays *data = &at->bound->data_arrays;
    load_row(&data->qpos, episode->qpos, at->state);
    load_row(&at->bound->state_arrays.mocap_pos, episode->mocap_pos, at->state);
    load_row(&at->bound->state_arrays.mocap_quat, episode->mocap_quat, at->state);
    poser->find_contacts(poser->context);
    if (at->state > 0) {
        call_differentiate(context);
        poser->find_velocities(poser->context);
        memcpy(at->path_cvel, data->cvel.data, size_of(&data->cvel) * sizeof(double));
    }
    if (episode->qvel) {
        load_row(&data->qvel, episode->qvel, at->state);
        poser->find_velocities(poser->context);
    }
}

/* Time keeps running through the engine's resets, as it does when they are watched. */
static double find_time_s(const struct collector *collector, const struct collect_world *world,
                          struct posing *at) {
    const double *t_s = at->episode->t_s;
    at->elapsed_s = collector->dt_s;
    if (!t_s) {
        return (double)at->state * collector->dt_s;
    }
    if (at->state == 0) {
        return t_s[0];
    }
    if (t_s[at->state] > t_s[at->state - 1]) {
        at->elapsed_s = t_s[at->state] - t_s[at->state - 1];
    }
    return world->t_s + at->elapsed_s;
}

static bool judge_state(struct collector *collector, struct posing *at, struct frame_source *source,
                        struct error *error) {
    struct collect_world *world = collector->worlds[source->world];
    struct instance *instance = world->instance;
    source->t_s = find_time_s(collector, world, at);
    source->lost = find_blow_up(&collector->faults, at);
    source->row_count = 0;
    if (!source->lost) {
        if (!engine_guard(call_pose, at, error)) {
            return false;
        }
        instance_report_warnings(collector, instance, false);
        source->row_count = (uint32_t)array_integer(&source->data->ncon, 0, 0, 0);
        instance_save_next(collector, instance);
    }
    if (!frame_judge(collector, source, error)) {
        return false;
    }
    if (!source->lost) {
        state_ring_push(&instance->ring, source->t_s, world->depth_m);
    }
    instance->next_is_known = false;
    if (collector->clips.due) {
        clips_attach(collector, source->world, at->episode->model_number);
    }
    return true;
}

static bool judge_states(struct collector *collector, uint32_t index, struct posing *at, size_t end,
                         struct error *error) {
    struct collect_world *world = collector->worlds[index];
    struct data_arrays data = at->bound->data_arrays;
    struct data_arrays path = data;
    path.cvel.data = at->path_cvel;
    /* No constraints were made, and no forces found. */
    data.contact.efc_address = data.qfrc_passive = (struct array){0};
    if (!at->episode->qvel) {
        data.cvel = (struct array){0};
    }
    struct frame_source source = {
        .data = &data,
        .world = index,
        .poses_in_place = world->instance->poses_in_place,
        .direct_path = &path,
    };
    for (; at->state < end; at->state++) {
        if (!judge_state(collector, at, &source, error)) {
            return false;
        }
        if (world->verdict.action != SIMHEALTH_GO_ON) {
            at->state = at->episode->count;
            break;
        }
    }
    return true;
}

static void swap_with_first(struct collector *collector, uint32_t index) {
    struct collect_world *first = collector->worlds[0];
    collector->worlds[0] = collector->worlds[index];
    collector->worlds[index] = first;
}

bool collect_saved_states(struct collector *collector, uint32_t index,
                          const struct state_poser *poser, const struct saved_episode *episode,
                          size_t *next, size_t limit, simhealth_verdict *verdict,
                          struct error *error) {
    assert(index < collector->world_count && *next <= episode->count);
    struct collect_world *world = instance_world(collector, 0, error);
    if (!world) {
        return false;
    }
    struct instance *instance = world->instance;
    struct posing at = {
        .poser = poser, .episode = episode, .bound = &instance->bound, .state = *next};
    at.path_cvel = calloc(size_of(&at.bound->data_arrays.cvel), sizeof(double));
    if (!at.path_cvel) {
        return error_no_memory(error);
    }
    instance->is_posed = true;
    collector->needs.engine_dt_s = smaller(instance_timestep_s(instance), collector->dt_s);
    swap_with_first(collector, index);
    bool ok = true;
    if (*next == 0) {
        ok = collector_end_episode(collector, index, error);
    }
    if (ok) {
        ok = judge_states(collector, index, &at, smaller(*next + limit, episode->count), error);
    }
    *next = at.state;
    *verdict = world->verdict;
    if (!ok || at.state == episode->count) {
        world->frames = 0; /* so that moving on to another world does not reset this one */
    }
    swap_with_first(collector, index);
    free(at.path_cvel);
    return ok;
}
