#include "geometry/sweep/motion.h"

#include <assert.h>

static_assert(sizeof(struct track) == 64, "sweep.h gives this size");

/* Spin about the z axis changes nothing, so a wheel is not fast for turning. */
static bool is_round(const struct shape *shape) {
    return shape->kind == SHAPE_CAPSULE || shape->kind == SHAPE_CYLINDER;
}

/* Returns whether the geom is fast. */
static inline bool advance(struct track *track, const struct shape *shape, struct vec pos,
                           const float x_axis[3], const float z_axis[3]) {
    struct vec travel = vec_sub(pos, vec_of(track->pos));
    float x_squared = 0;
    float z_squared = 0;
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        x_squared += (x_axis[i] - track->x_axis[i]) * (x_axis[i] - track->x_axis[i]);
        z_squared += (z_axis[i] - track->z_axis[i]) * (z_axis[i] - track->z_axis[i]);
    }
    *track = (struct track){{pos.x, pos.y, pos.z},
                            {x_axis[0], x_axis[1], x_axis[2]},
                            {z_axis[0], z_axis[1], z_axis[2]},
                            {(float)travel.x, (float)travel.y, (float)travel.z},
                            x_squared + z_squared};
    /* Two axes' chords together are never less than the longest chord of the turn. */
    double chord_squared = is_round(shape) ? z_squared : x_squared + z_squared;
    double moved_squared =
        vec_dot(travel, travel) + shape->swing_m * shape->swing_m * chord_squared;
    return 2 * moved_squared > shape->inner_m * shape->inner_m;
}

uint32_t tracks_advance(struct track *tracks, struct track *before, const uint32_t *geoms,
                        uint32_t count, const struct sweep_step *step, uint32_t *fast) {
    const struct poses poses = step->poses;
    uint32_t fast_count = 0;
    memcpy(before, tracks, count * sizeof *tracks);
    for (uint32_t i = 0; i < count; i++) {
        size_t geom = geoms[i];
        const struct shape *shape = &step->shapes[geom];
        bool is_fast = false;
        if (poses.is_float) {
            const float *mat = (const float *)poses.mat + 9 * geom;
            is_fast = advance(&tracks[i], shape, vec_of_floats((const float *)poses.pos + 3 * geom),
                              (float[]){mat[0], mat[3], mat[6]}, (float[]){mat[2], mat[5], mat[8]});
        } else {
            const double *mat = (const double *)poses.mat + 9 * geom;
            is_fast = advance(&tracks[i], shape, vec_of((const double *)poses.pos + 3 * geom),
                              (float[]){(float)mat[0], (float)mat[3], (float)mat[6]},
                              (float[]){(float)mat[2], (float)mat[5], (float)mat[8]});
        }
        if (is_fast) {
            fast[fast_count++] = i;
        }
    }
    return fast_count;
}

/* What a geom's velocity would make of one step. False, and zeros, if it is not known. */
static bool ask_velocity(const struct sweep_step *step, uint32_t geom, struct vec *travel_m,
                         double *turn_rad) {
    double linear[3];
    double angular[3];
    if (!step->velocity(step->context, geom, linear, angular)) {
        *travel_m = vec_all(0);
        *turn_rad = 0;
        return false;
    }
    *travel_m = vec_scale(vec_of(linear), step->dt_s);
    *turn_rad = vec_length(vec_of(angular)) * step->dt_s;
    return true;
}

void tracks_start(struct track *tracks, const uint32_t *geoms, uint32_t count,
                  const struct sweep_step *step) {
    for (uint32_t i = 0; i < count; i++) {
        struct vec travel_m;
        double turn_rad = 0;
        ask_velocity(step, geoms[i], &travel_m, &turn_rad);
        for (int axis = 0; axis < 3; axis++) {
            tracks[i].travel_m[axis] = (float)vec_at(travel_m, axis);
        }
        tracks[i].turn_squared = (float)(turn_rad * turn_rad);
    }
}

/* At least the angle of the step that led to a track: an arc is up to pi / 2 times its chord. */
static double turn_bound_rad(const struct track *track) {
    return M_PI / 2 * sqrtf(track->turn_squared);
}

struct box track_box(const struct track *track, const struct shape *shape, struct vec drift_m) {
    struct vec x = vec_of_floats(track->x_axis);
    struct vec z = vec_of_floats(track->z_axis);
    struct vec half = vec_scale(vec_abs(x), shape->size[0]);
    half = vec_add_scaled(half, vec_abs(vec_cross(z, x)), shape->size[1]);
    half = vec_add_scaled(half, vec_abs(z), shape->size[2]);
    double turn_rad = turn_bound_rad(track);
    half = vec_min(vec_add(half, vec_all(turn_rad * shape->swing_m)), vec_all(shape->outer_m));
    struct vec travel = vec_of_floats(track->travel_m);
    half = vec_add(half, vec_all(vec_length(travel) * turn_rad / 8));
    struct vec end = vec_of(track->pos);
    struct box path = box_between(vec_add(vec_sub(end, travel), drift_m), end);
    return (struct box){vec_sub(path.low, half), vec_add(path.high, half)};
}

struct motion motion_at_rest(const struct sweep_step *step, uint32_t geom) {
    return (struct motion){.shape = &step->shapes[geom], .end = poses_get(&step->poses, geom)};
}

/*
 * A turn, from its axis scaled by twice the angle's sine, and from twice the cosine. The axis of
 * half a turn cannot be told, so that gives NaN.
 */
static struct vec turn_from(struct vec sines, double cosines) {
    double length = vec_length(sines);
    if (length < 1e-6) {
        return cosines > 0 ? vec_scale(sines, 0.5) : vec_all(NAN);
    }
    return vec_scale(sines, atan2(length, cosines) / length);
}

static struct vec turn_between(const struct track *before, const double mat[9], bool z_only) {
    struct vec x = vec_of_floats(before->x_axis);
    struct vec z = vec_of_floats(before->z_axis);
    if (z_only) {
        struct vec doubled = vec_scale(mat_column(mat, 2), 2);
        return turn_from(vec_cross(z, doubled), vec_dot(z, doubled));
    }
    const struct vec axes[3] = {x, vec_cross(z, x), z};
    struct vec sines = {0};
    double trace = 0;
    for (int i = 0; i < 3; i++) {
        sines = vec_add(sines, vec_cross(axes[i], mat_column(mat, i)));
        trace += vec_dot(axes[i], mat_column(mat, i));
    }
    return turn_from(sines, trace - 1);
}

/*
 * Whether a predicted travel and turn account for the motion. The allowance grows with the turn,
 * since on an arc the chord and the heading differ by half the angle. Extra turning is allowed in
 * proportion to the travel, since an impact can convert one into the other.
 */
static bool explains(const struct motion *motion, struct vec travel_m, double turn_rad,
                     double slack_m) {
    double longer_m = larger(vec_length(travel_m), vec_length(motion->travel_m));
    double allowed_m =
        slack_m + longer_m * (MOTION_MISMATCH + smaller(turn_rad / 2, MOTION_MISMATCH));
    double extra_rad = vec_length(motion->turn_rad) - 2 * turn_rad;
    return vec_length(vec_sub(travel_m, motion->travel_m)) <= allowed_m &&
           extra_rad * motion->shape->swing_m <= slack_m + longer_m;
}

/* A geom on a hinge follows an arc. One that flies free heads along its chord, however it spins. */
static struct vec bow_towards(struct vec heading_m, struct vec travel_m, double turn_rad) {
    struct vec bow = vec_sub(heading_m, travel_m);
    double most_m = vec_length(travel_m) * turn_rad / 2;
    return vec_length(bow) > most_m ? vec_scale(vec_unit(bow), most_m) : bow;
}

/* The point between two others that is nearest to `target`. */
static struct vec nearest_between(struct vec from, struct vec to, struct vec target) {
    struct vec line = vec_sub(to, from);
    double share = vec_dot(vec_sub(target, from), line) / vec_dot(line, line);
    return vec_add_scaled(from, line, smaller(larger(share, 0), 1));
}

/* Half a turn has no axis that can be told, so then only the travel is followed. */
static bool take_as_direct(struct motion *motion, struct vec heading_m, double turn_rad) {
    if (!isfinite(vec_length(motion->turn_rad))) {
        motion->turn_rad = vec_all(0);
    }
    motion->bow_m = bow_towards(heading_m, motion->travel_m, turn_rad);
    return isfinite(vec_length(motion->travel_m) + vec_length(motion->bow_m));
}

bool motion_since(const struct track *before, const struct sweep_step *step, uint32_t geom,
                  double slack_m, struct motion *out) {
    *out = motion_at_rest(step, geom);
    out->travel_m = vec_sub(vec_of(out->end.pos), vec_of(before->pos));
    if (out->shape->kind != SHAPE_SPHERE) {
        out->turn_rad = turn_between(before, out->end.mat, is_round(out->shape));
    }
    struct vec earlier_m = vec_of_floats(before->travel_m);
    double earlier_rad = sqrtf(before->turn_squared);
    struct vec heading_m;
    double turn_rad = 0;
    bool has_velocity = ask_velocity(step, geom, &heading_m, &turn_rad);
    if (step->is_direct) {
        return take_as_direct(out, heading_m, turn_rad);
    }
    if (!has_velocity) {
        return explains(out, earlier_m, earlier_rad, slack_m);
    }
    if (explains(out, heading_m, turn_rad, slack_m)) {
        out->bow_m = bow_towards(heading_m, out->travel_m, turn_rad);
        return true;
    }
    /* Under RK4 an impact changes the velocity within the step, and may overshoot. */
    earlier_m = vec_add(earlier_m, vec_sub(earlier_m, heading_m));
    if (vec_length(heading_m) == 0 && turn_rad == 0) {
        return false; /* it was put down at rest */
    }
    return explains(out, nearest_between(earlier_m, heading_m, out->travel_m),
                    larger(earlier_rad, turn_rad), slack_m);
}

/* Rodrigues' formula. */
static struct vec rotate(struct vec v, struct vec axis, double sine, double cosine) {
    struct vec turned = vec_add_scaled(vec_scale(v, cosine), vec_cross(axis, v), sine);
    return vec_add_scaled(turned, axis, vec_dot(axis, v) * (1 - cosine));
}

struct vec vec_turned(struct vec v, struct vec turn_rad) {
    double angle = vec_length(turn_rad);
    return angle > 0 ? rotate(v, vec_unit(turn_rad), sin(angle), cos(angle)) : v;
}

struct pose motion_pose(const struct motion *motion, double t) {
    struct vec heading = vec_add_scaled(motion->travel_m, motion->bow_m, t);
    struct vec pos = vec_add_scaled(vec_of(motion->end.pos), heading, t - 1);
    const double *mat = motion->end.mat;
    struct vec axes[3] = {mat_column(mat, 0), mat_column(mat, 1), mat_column(mat, 2)};
    double angle = vec_length(motion->turn_rad) * (t - 1);
    if (angle != 0) {
        struct vec axis = vec_unit(motion->turn_rad);
        double sine = sin(angle);
        double cosine = cos(angle);
        for (int i = 0; i < 3; i++) {
            axes[i] = rotate(axes[i], axis, sine, cosine);
        }
    }
    return pose_of(pos, axes[0], axes[1], axes[2]);
}

struct vec motion_travel_at_m(const struct motion *motion, struct vec point) {
    struct vec arm = vec_sub(point, vec_of(motion->end.pos));
    return vec_add(motion->travel_m, vec_cross(motion->turn_rad, arm));
}

double motion_sway_along_m(const struct motion *motion, struct vec direction) {
    return vec_length(vec_cross(motion->turn_rad, direction)) * motion->shape->swing_m +
           fabs(vec_dot(motion->bow_m, direction));
}

double motion_sway_m(const struct motion *motion) {
    return vec_length(motion->turn_rad) * motion->shape->swing_m + vec_length(motion->bow_m);
}
