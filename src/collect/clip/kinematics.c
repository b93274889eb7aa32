/*
 * Where geoms and cloth were at a past step. The engine is not asked, since that would need data of
 * its own, run the program's callbacks, and take as long as the steps did.
 */
#include "collect/clip/draft.h"

#include <math.h>

static const struct clip_pose unknown = {{NAN, NAN, NAN}, {NAN, NAN, NAN, NAN}};

#define X(name, columns) {#name, offsetof(struct collect_history, name), columns, true, NEED_NEVER},
const struct array_field history_array_fields[] = {HISTORY_ARRAYS(X){0}};
#undef X

static struct vec turn(const double q[4], struct vec v) {
    struct vec axis = vec_of(q + 1);
    struct vec twice = vec_scale(vec_cross(axis, v), 2);
    return vec_add(vec_add_scaled(v, twice, q[0]), vec_cross(axis, twice));
}

static void store(struct vec v, double out[3]) {
    out[0] = v.x;
    out[1] = v.y;
    out[2] = v.z;
}

/* `inner` is given in the frame of `outer`. */
static struct clip_pose compose(const struct clip_pose *outer, const struct clip_pose *inner) {
    const double *p = outer->quat;
    const double *q = inner->quat;
    struct clip_pose pose = {.quat = {p[0] * q[0] - p[1] * q[1] - p[2] * q[2] - p[3] * q[3],
                                      p[0] * q[1] + p[1] * q[0] + p[2] * q[3] - p[3] * q[2],
                                      p[0] * q[2] - p[1] * q[3] + p[2] * q[0] + p[3] * q[1],
                                      p[0] * q[3] + p[1] * q[2] - p[2] * q[1] + p[3] * q[0]}};
    store(vec_add(vec_of(outer->pos_m), turn(p, vec_of(inner->pos_m))), pose.pos_m);
    return pose;
}

/* As in MuJoCo, one of no length turns nothing. */
static void normalise(double q[4]) {
    double length = sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3]);
    for (size_t i = 0; i < 4; i++) {
        q[i] = length == 0 ? i == 0 : q[i] / length;
    }
}

/* Each row of this table is the quaternion times four of one of its members. The largest is best.
 */
static void quat_from_mat(const double m[9], double q[4]) {
    const double rows[4][4] = {
        {1 + m[0] + m[4] + m[8], m[7] - m[5], m[2] - m[6], m[3] - m[1]},
        {m[7] - m[5], 1 + m[0] - m[4] - m[8], m[1] + m[3], m[2] + m[6]},
        {m[2] - m[6], m[1] + m[3], 1 - m[0] + m[4] - m[8], m[5] + m[7]},
        {m[3] - m[1], m[2] + m[6], m[5] + m[7], 1 - m[0] - m[4] + m[8]},
    };
    size_t best = 0;
    for (size_t i = 1; i < 4; i++) {
        if (rows[i][i] > rows[best][best]) {
            best = i;
        }
    }
    memcpy(q, rows[best], sizeof rows[best]);
    normalise(q);
}

static bool has_row(const struct array *array, int64_t row) {
    return array_has(array) && (uint64_t)row < array->rows;
}

/* An array that lacks the row moves or turns nothing. */
static struct clip_pose pose_in(const struct array *positions, const struct array *quats,
                                uint32_t world, int64_t row) {
    struct clip_pose pose = {.quat = {1}};
    if (has_row(positions, row)) {
        array_reals(positions, world, (size_t)row, 3, pose.pos_m);
    }
    if (has_row(quats, row)) {
        array_reals(quats, world, (size_t)row, 4, pose.quat);
        normalise(pose.quat);
    }
    return pose;
}

static void read_qpos(const struct posed_step *step, int64_t first, int64_t count, double *out) {
    for (int64_t i = 0; i < count; i++) {
        out[i] = array_real_or(&step->history->qpos, step->step, first + i, NAN);
    }
}

static struct vec vec_or_zero(const struct array *array, uint32_t world, int64_t row) {
    return vec_of(pose_in(array, &(struct array){0}, world, row).pos_m);
}

static void apply_joint(const struct posed_step *step, int64_t joint, struct clip_pose *body) {
    const struct model_arrays *model = step->linkage;
    int64_t type = array_integer_or(&model->jnt_type, 0, joint, -1);
    int64_t address = array_integer_or(&model->jnt_qposadr, 0, joint, INT32_MIN);
    if (type == ENGINE_JOINT_FREE) {
        read_qpos(step, address, 3, body->pos_m);
        read_qpos(step, address + 3, 4, body->quat);
        normalise(body->quat);
        return;
    }
    struct vec axis = vec_or_zero(&model->jnt_axis, step->world, joint);
    double amount = array_real_or(&step->history->qpos, step->step, address, NAN) -
                    array_real_or(&model->qpos0, step->world, address, 0);
    struct clip_pose motion = {.quat = {1}};
    if (type == ENGINE_JOINT_SLIDE) {
        store(vec_scale(axis, amount), motion.pos_m);
        *body = compose(body, &motion);
        return;
    }
    if (type == ENGINE_JOINT_BALL) {
        read_qpos(step, address, 4, motion.quat);
        normalise(motion.quat);
    } else {
        motion.quat[0] = cos(amount / 2);
        store(vec_scale(axis, sin(amount / 2)), motion.quat + 1);
    }
    struct vec anchor = vec_or_zero(&model->jnt_pos, step->world, joint);
    store(vec_sub(anchor, turn(motion.quat, anchor)), motion.pos_m);
    *body = compose(body, &motion);
}

/* A body's parent comes before it, and so is known. */
static struct clip_pose body_from_qpos(const struct posed_step *step, uint32_t body) {
    const struct model_arrays *model = step->linkage;
    const struct collect_history *history = step->history;
    int64_t mocap = array_integer_or(&model->body_mocapid, 0, body, -1);
    if (has_row(&history->mocap_pos, mocap)) {
        return pose_in(&history->mocap_pos, &history->mocap_quat, step->step, mocap);
    }
    struct clip_pose pose = pose_in(&model->body_pos, &model->body_quat, step->world, body);
    int64_t parent = array_integer_or(&model->body_parentid, 0, body, 0);
    if (parent > 0 && parent < body) {
        pose = compose(&step->bodies[parent], &pose);
    }
    int64_t first = array_integer_or(&model->body_jntadr, 0, body, -1);
    int64_t count = array_integer_or(&model->body_jntnum, 0, body, 0);
    for (int64_t joint = first; joint - first < count && has_row(&model->jnt_type, joint);
         joint++) {
        apply_joint(step, joint, &pose);
    }
    return pose;
}

static bool can_follow_joints(const struct collect_history *history,
                              const struct model_arrays *model) {
    return array_has(&history->qpos) && array_has(&model->jnt_type) &&
           array_has(&model->body_pos) && history->qpos.rows == model->qpos0.rows;
}

static const struct clip_pose *posed_body(struct posed_step *step, int64_t body) {
    const struct collect_history *history = step->history;
    if ((uint64_t)body >= step->cache->body_count) {
        return &unknown;
    }
    for (uint32_t i = 0; !step->has_bodies && i < step->cache->body_count; i++) {
        step->bodies[i] = unknown;
        if (has_row(&history->xpos, i)) {
            step->bodies[i] = pose_in(&history->xpos, &history->xquat, step->step, i);
        } else if (can_follow_joints(history, &step->cache->model)) {
            step->bodies[i] = body_from_qpos(step, i);
        }
    }
    step->has_bodies = true;
    return &step->bodies[body];
}

struct clip_pose posed_geom(struct posed_step *step, uint32_t geom) {
    const struct collect_history *history = step->history;
    const struct model_arrays *model = &step->cache->model;
    if (!has_row(&history->geom_xpos, geom)) {
        struct clip_pose local = pose_in(&model->geom_pos, &model->geom_quat, step->world, geom);
        return compose(posed_body(step, step->cache->filter.geoms[geom].body), &local);
    }
    struct clip_pose pose = pose_in(&history->geom_xpos, &history->geom_xquat, step->step, geom);
    if (has_row(&history->geom_xmat, geom)) {
        double mat[9];
        array_reals(&history->geom_xmat, step->step, geom, 9, mat);
        quat_from_mat(mat, pose.quat);
    }
    return pose;
}

void posed_vertex(struct posed_step *step, size_t vertex, double out_m[3]) {
    const struct model_arrays *model = &step->cache->model;
    if (has_row(&step->history->flexvert_xpos, (int64_t)vertex)) {
        array_reals(&step->history->flexvert_xpos, step->step, vertex, 3, out_m);
        return;
    }
    const struct clip_pose *body =
        posed_body(step, array_integer_or(&model->flex_vertbodyid, 0, (int64_t)vertex, -1));
    struct vec local = vec_or_zero(&model->flex_vert, 0, (int64_t)vertex);
    store(vec_add(vec_of(body->pos_m), turn(body->quat, local)), out_m);
}

struct collect_history history_of_data(const struct data_arrays *data) {
    struct collect_history history = {.geom_xpos = data->geom_xpos,
                                      .geom_xmat = data->geom_xmat,
                                      .geom_xquat = data->geom_xquat,
                                      .flexvert_xpos = data->flexvert_xpos};
    /* A step later than the geoms, but the best there is for a cloth whose vertices are not given.
     */
    history.qpos = data->qpos;
    return history;
}

bool history_check(const struct collect_history *history, const struct model_cache *cache,
                   struct error *error) {
    size_t steps = 0;
    for (const struct array_field *field = history_array_fields; field->name; field++) {
        const struct array *array = array_field_in(history, field);
        if (!array_has(array)) {
            continue;
        }
        if ((array->type != ARRAY_F32 && array->type != ARRAY_F64) ||
            array->columns < field->columns) {
            return error_set(error, ERROR_BAD_ARRAY, "its history's %s must have rows of %u floats",
                             field->name, field->columns);
        }
        if (steps && steps != larger(array->worlds, 1U)) {
            return error_set(error, ERROR_BAD_ARRAY, "its history's %s does not have %zu steps",
                             field->name, steps);
        }
        steps = larger(array->worlds, 1U);
    }
    if (!has_row(&history->geom_xpos, cache->geom_count - 1) &&
        !has_row(&history->xpos, cache->body_count - 1) &&
        !can_follow_joints(history, &cache->model)) {
        return error_set(error, ERROR_BAD_ARRAY,
                         "its history has no qpos, xpos or geom_xpos that fits the model");
    }
    return true;
}
