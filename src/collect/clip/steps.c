/* Which steps a clip shows, and where the parts were in each. */
#include "collect/clip/draft.h"

#include "collect/stepping/pool.h"

#include <assert.h>
#include <math.h>

/* A clip has as many steps as this has room for, as they are stored, but at least so many. */
#define POSE_BYTES (56U << 10)
#define LEAST_STEPS 16
/* Where a clip reaches back, only this many steps at its end follow one another. */
#define CLOSING_STEPS 16

/* A past step that could be shown. */
struct moment {
    double t_s;
    double depth_m;
    const double *state; /* an instance's; or NULL for `step` of a pool's history */
    uint32_t step;
    const double *end_state; /* if not NULL, its qpos is shown in place of the state's */
};

struct past {
    struct clip_draft *draft;
    struct buf moments;           /* oldest first, and all before the last step */
    struct moment last;           /* only for a step that was lost */
    struct collect_history given; /* a pool's; {0} if it has none */
    bool has_given;
    struct collect_history now;
    size_t pose_count; /* in each step */
    size_t vertex_count;
};

/* The piece of a state that copies this array of the engine's, or else the array as it is now. */
static struct array piece_of(const struct instance *instance, const double *state,
                             struct array array) {
    const struct state_plan *plan = &instance->state_plan;
    for (size_t i = 0; array.rows > 0 && i < plan->piece_count; i++) {
        if (plan->pieces[i].data == array.data) {
            array.data = state;
            break;
        }
        state += plan->pieces[i].count;
    }
    return array;
}

static struct collect_history history_of_state(const struct instance *instance,
                                               const double *state) {
    const struct state_arrays *arrays = &instance->bound.state_arrays;
    /* A state begins with time and qpos. */
    size_t count = smaller(instance->bound.data_arrays.qpos.rows, instance->ring.state_size - 1);
    return (struct collect_history){
        .qpos = {state + 1, ARRAY_F64, 1, count, sizeof *state, 0, 0},
        .mocap_pos = piece_of(instance, state, arrays->mocap_pos),
        .mocap_quat = piece_of(instance, state, arrays->mocap_quat),
    };
}

static struct posed_step posed(const struct past *past, const struct collect_history *history,
                               uint32_t step) {
    const struct clip_frame *frame = &past->draft->frame;
    const struct model_arrays *linkage = &frame->world->cache->model;
    if (past->has_given && frame->collector->stand_in) {
        linkage = &frame->collector->stand_in->model_arrays;
    }
    return (struct posed_step){.cache = frame->world->cache,
                               .linkage = linkage,
                               .world = frame->index,
                               .history = history,
                               .step = step,
                               .bodies = (struct clip_pose *)past->draft->bodies.data};
}

/* How far the geoms at this qpos are from where the engine has them. */
static double misfit(const struct past *past, const struct collect_history *history) {
    const struct clip_draft *draft = past->draft;
    struct posed_step there = posed(past, history, 0);
    struct posed_step now = posed(past, &past->now, 0);
    double sum = 0;
    for (uint32_t i = 0; i < draft->clip.part_count; i++) {
        if (draft->clip.parts[i].moves) {
            struct clip_pose a = posed_geom(&there, draft_model_part(draft, i));
            struct clip_pose b = posed_geom(&now, draft_model_part(draft, i));
            double agreement =
                a.quat[0] * b.quat[0] + vec_dot(vec_of(a.quat + 1), vec_of(b.quat + 1));
            sum += vec_length(vec_sub(vec_of(a.pos_m), vec_of(b.pos_m))) + 1 - fabs(agreement);
        }
    }
    return sum;
}

/* RK4, and mj_step1 after a step, leave the poses and contacts of the step's end, not its start. */
static bool shows_ends(const struct past *past, const double *start_state) {
    const struct instance *instance = past->draft->frame.world->instance;
    struct collect_history start = history_of_state(instance, start_state);
    struct collect_history end = start;
    end.qpos = past->now.qpos;
    return misfit(past, &end) < misfit(past, &start) / 2;
}

static void add_moment(struct past *past, struct moment moment) {
    buf_put(&past->moments, &moment, sizeof moment);
}

static void list_states(struct past *past, bool reach_back) {
    const struct clip_frame *frame = &past->draft->frame;
    const struct state_ring *ring = &frame->world->instance->ring;
    const struct state_ring *trail = &frame->world->clip_memory.trail;
    uint32_t count = ring->count;
    double start_s = frame->t_s;
    if (reach_back && trail->count > 0 && count > CLOSING_STEPS &&
        state_ring_back(trail, trail->count - 1)->t_s < state_ring_back(ring, count - 1)->t_s) {
        count = CLOSING_STEPS;
    }
    if (count > 0) {
        start_s = state_ring_back(ring, count - 1)->t_s;
    }
    for (uint32_t age = trail->count; reach_back && age-- > 0;) {
        const struct state_ring_entry *entry = state_ring_back(trail, age);
        if (entry->t_s < start_s) {
            add_moment(past, (struct moment){entry->t_s, entry->depth_m, entry->state, 0, NULL});
        }
    }
    /* The state of a step that the program took unseen is not known. */
    bool has_last = count > 0 && state_ring_back(ring, 0)->t_s == frame->t_s;
    if (has_last) {
        past->last.state = state_ring_back(ring, 0)->state;
    }
    bool ahead = has_last && !frame->lost && shows_ends(past, past->last.state);
    for (uint32_t age = count; age-- > (uint32_t)has_last;) {
        const struct state_ring_entry *entry = state_ring_back(ring, age);
        const double *end_state = ahead ? state_ring_back(ring, age - 1)->state : NULL;
        add_moment(past, (struct moment){entry->t_s, entry->depth_m, entry->state, 0, end_state});
    }
}

static uint32_t count_steps(const struct collect_history *history) {
    size_t steps =
        larger(history->qpos.worlds, larger(history->xpos.worlds, history->geom_xpos.worlds));
    return (uint32_t)smaller(larger(steps, 1U), UINT32_MAX);
}

static bool list_history(struct past *past, struct error *error) {
    const struct clip_frame *frame = &past->draft->frame;
    const struct clips *clips = &frame->collector->clips;
    if (!clips->fetch_history ||
        !clips->fetch_history(clips->history_context, frame->index, &past->given)) {
        past->given = (struct collect_history){0};
        return true;
    }
    if (!history_check(&past->given, frame->world->cache, error)) {
        return false;
    }
    past->has_given = true;
    const struct array *times = &past->given.t_s;
    double dt_s = frame->collector->dt_s;
    past->last.step = count_steps(&past->given) - 1;
    double before_s = -dt_s / 2;
    uint64_t ticks = pool_ticks_between(frame->collector, &past->given, 0, past->last.step);
    for (uint32_t step = 0; step < past->last.step; step++) {
        double back = (double)ticks;
        ticks -= pool_ticks_between(frame->collector, &past->given, step, step + 1);
        if (array_has(times)) {
            double last_s = array_real_or(times, past->last.step, 0, NAN);
            back = round((last_s - array_real_or(times, step, 0, NAN)) / dt_s);
        }
        double t_s = (round(frame->t_s / dt_s) - back) * dt_s;
        if (back > 0 && t_s > before_s) {
            add_moment(past, (struct moment){t_s, NAN, NULL, step, NULL});
            before_s = t_s;
        }
    }
    return true;
}

static void put_cloth(struct past *past, struct posed_step *step, uint32_t clip_part) {
    struct clip_draft *draft = past->draft;
    const struct model_cache *cache = step->cache;
    uint32_t flex = draft_model_part(draft, clip_part) - cache->geom_count;
    size_t first = (size_t)array_integer(&cache->model.flex_vertadr, 0, flex, 0);
    size_t count = draft->clip.meshes[draft->clip.parts[clip_part].mesh].rows;
    struct posed_step now = posed(past, &past->now, draft->frame.index);
    for (size_t vertex = first; vertex < first + count; vertex++) {
        /* An interpolated flex's vertices have no bodies, so they stay where they are at the end.
         */
        bool is_held = !array_has(&step->history->flexvert_xpos) &&
                       array_has(&past->now.flexvert_xpos) &&
                       array_integer_or(&cache->model.flex_vertbodyid, 0, (int64_t)vertex, -1) < 0;
        double vertex_m[3];
        posed_vertex(is_held ? &now : step, vertex, vertex_m);
        buf_put(&draft->vertices, vertex_m, sizeof vertex_m);
    }
}

static void add_step(struct past *past, struct posed_step step, double t_s, double depth_m) {
    struct clip_draft *draft = past->draft;
    assert(draft->clip.step_count < MOST_STEPS);
    struct clip_step *added = &draft->steps[draft->clip.step_count++];
    *added = (struct clip_step){
        .t_s = t_s,
        .depth_m = depth_m,
        .poses = (const struct clip_pose *)(draft->poses.data + draft->poses.size),
        .vertices_m = (const double *)(draft->vertices.data + draft->vertices.size),
    };
    for (uint32_t i = 0; i < draft->clip.part_count; i++) {
        if (draft->clip.parts[i].moves) {
            struct clip_pose pose = posed_geom(&step, draft_model_part(draft, i));
            buf_put(&draft->poses, &pose, sizeof pose);
        } else if (draft->clip.parts[i].shape == CLIP_CLOTH) {
            put_cloth(past, &step, i);
        }
    }
}

static void add_past_step(struct past *past, const struct moment *moment) {
    const struct instance *instance = past->draft->frame.world->instance;
    struct collect_history of_state;
    const struct collect_history *history = &past->given;
    if (moment->state) {
        of_state = history_of_state(instance, moment->state);
        history = &of_state;
        if (moment->end_state) {
            of_state.qpos = history_of_state(instance, moment->end_state).qpos;
        }
    }
    add_step(past, posed(past, history, moment->step), moment->t_s, moment->depth_m);
}

/* If there are too many, the latest follow one another and the rest are spread over the others. */
static void add_steps(struct past *past, size_t room) {
    const struct clip_frame *frame = &past->draft->frame;
    const struct moment *moments = (const struct moment *)past->moments.data;
    size_t count = past->moments.size / sizeof *moments;
    size_t closing = count < room ? count : room / 2;
    size_t spread = smaller(room - 1, count) - closing;
    for (size_t i = 0; i < spread; i++) {
        add_past_step(past, &moments[i * (count - closing) / spread]);
    }
    for (size_t i = count - closing; i < count; i++) {
        add_past_step(past, &moments[i]);
    }
    past->last.depth_m = frame->lost ? NAN : frame->world->depth_m;
    /* A screened pool may have left the poses out of its data. */
    if (frame->lost || past->has_given) {
        add_past_step(past, &past->last);
    } else {
        add_step(past, posed(past, &past->now, frame->index), frame->t_s, past->last.depth_m);
    }
}

/* A screened step has only the poses that its verdict needed. The model may give the others. */
static void place_fixed_parts(const struct past *past) {
    const struct clip_draft *draft = past->draft;
    struct collect_history joints = {.qpos = past->now.qpos};
    struct posed_step step = posed(past, &joints, draft->frame.index);
    if (past->has_given) {
        step = posed(past, &past->given, past->last.step);
    }
    for (uint32_t i = 0; i < draft->clip.part_count; i++) {
        struct clip_part *part = &draft_parts(draft)[i];
        if (!part->moves && isnan(part->pose.pos_m[0])) {
            part->pose = posed_geom(&step, draft_model_part(draft, i));
        }
    }
}

/* The steps point into these buffers, so they must not grow while the steps are added. */
static bool make_room(struct past *past, size_t *steps, struct error *error) {
    struct clip_draft *draft = past->draft;
    for (uint32_t i = 0; i < draft->clip.part_count; i++) {
        const struct clip_part *part = &draft->clip.parts[i];
        past->pose_count += part->moves;
        if (part->shape == CLIP_CLOTH) {
            past->vertex_count += draft->clip.meshes[part->mesh].rows;
        }
    }
    size_t step_bytes = (7 * past->pose_count + 3 * past->vertex_count + 1) * sizeof(float);
    *steps = smaller(larger(POSE_BYTES / step_bytes, LEAST_STEPS), MOST_STEPS);
    size_t body_count = draft->frame.world->cache->body_count;
    buf_clear(&draft->bodies);
    buf_clear(&draft->poses);
    buf_clear(&draft->vertices);
    if (!buf_reserve(&draft->bodies, (body_count + 1) * sizeof(struct clip_pose)) ||
        !buf_reserve(&draft->poses, (*steps * past->pose_count + 1) * sizeof(struct clip_pose)) ||
        !buf_reserve(&draft->vertices, (*steps * past->vertex_count + 1) * 3 * sizeof(double))) {
        return error_no_memory(error);
    }
    return true;
}

bool draft_find_steps(struct clip_draft *draft, bool reach_back, struct error *error) {
    struct past past = {
        .draft = draft, .last.t_s = draft->frame.t_s, .now = history_of_data(draft->frame.data)};
    size_t room;
    if (!make_room(&past, &room, error)) {
        return false;
    }
    bool ok = true;
    if (draft->frame.world->instance) {
        list_states(&past, reach_back);
    } else {
        ok = list_history(&past, error);
    }
    if (ok) {
        ok = buf_check(&past.moments, error);
    }
    draft->clip.steps = draft->steps;
    draft->clip.step_count = 0;
    if (ok) {
        place_fixed_parts(&past);
        add_steps(&past, room);
    }
    buf_free(&past.moments);
    return ok;
}
