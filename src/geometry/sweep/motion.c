#include "geometry/sweep/motion.h"

#include <assert.h>

static_assert(sizeof(struct track) == 64, "sweep.h gives this size");

/* Spin about the z axis changes nothing, so a wheel is not fast for turning. */
static bool is_round(const struct shape *shape) {
    return shape->kind == SHAPE_CAPSULE || shape->kind == SHAPE_CYLINDER;
}

static struct vec x_axis_of(const struct track *track) {
    return (struct vec){track->axes[0][0], track->axes[1][0], track->axes[2][0]};
}

static struct vec z_axis_of(const struct track *track) {
    return (struct vec){track->axes[0][1], track->axes[1][1], track->axes[2][1]};
}

static inline two_doubles two_numbers(struct poses poses, const void *numbers, size_t first,
                                      size_t second) {
    return (two_doubles){poses_number(&poses, numbers, first),
                         poses_number(&poses, numbers, second)};
}

/* Copies a row of both axes, and returns the squares of its changes. */
static inline two_floats advance_row(float row[2], const float before[2], struct poses poses,
                                     size_t at) {
    two_floats now = __builtin_convertvector(two_numbers(poses, poses.mat, at, at + 2), two_floats);
    two_floats earlier;
    memcpy(&earlier, before, sizeof earlier);
    memcpy(row, &now, sizeof now);
    return (now - earlier) * (now - earlier);
}

/* Returns whether the geom is fast. */
static inline __attribute__((always_inline)) bool advance(struct track *track,
                                                          const struct track *before,
                                                          const struct shape *shape,
                                                          struct poses poses, size_t geom) {
    two_floats chords = advance_row(track->axes[0], before->axes[0], poses, 9 * geom) +
                        advance_row(track->axes[1], before->axes[1], poses, 9 * geom + 3) +
                        advance_row(track->axes[2], before->axes[2], poses, 9 * geom + 6);
    two_doubles xy = two_numbers(poses, poses.pos, 3 * geom, 3 * geom + 1);
    double z = poses_number(&poses, poses.pos, 3 * geom + 2);
    two_doubles across = xy - (two_doubles){before->pos[0], before->pos[1]};
    double up = z - before->pos[2];
    two_floats rounded = __builtin_convertvector(across, two_floats);
    memcpy(track->pos, &xy, sizeof xy);
    memcpy(track->travel_m, &rounded, sizeof rounded);
    track->pos[2] = z;
    track->travel_m[2] = (float)up;
    track->turn_squared = chords[0] + chords[1];
    /* Two axes' chords together are never less than the longest chord of the turn. */
    double chord_squared = is_round(shape) ? chords[1] : track->turn_squared;
    across *= across;
    double moved_squared =
        across[0] + across[1] + up * up + shape->swing_m * shape->swing_m * chord_squared;
    return 2 * moved_squared > shape->inner_m * shape->inner_m;
}

uint32_t tracks_advance(struct track *restrict tracks, const struct track *restrict before,
                        const uint32_t *geoms, uint32_t count, const struct sweep_step *step,
                        uint32_t *restrict fast) {
    const struct shape *shapes = step->shapes;
    const struct poses doubles = {step->poses.pos, step->poses.mat, false};
    const struct poses floats = {step->poses.pos, step->poses.mat, true};
    uint32_t fast_count = 0;
    if (!step->poses.is_float) {
        for (uint32_t i = 0; i < count; i++) {
            if (advance(&tracks[i], &before[i], &shapes[geoms[i]], doubles, geoms[i])) {
                fast[fast_count++] = i;
            }
        }
        return fast_count;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (advance(&tracks[i], &before[i], &shapes[geoms[i]], floats, geoms[i])) {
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

struct track_reach track_reach(const struct track *track, const struct shape *shape) {
    struct vec x = x_axis_of(track);
    struct vec z = z_axis_of(track);
    struct vec half = vec_scale(vec_abs(x), shape->size[0]);
    half = vec_add_scaled(half, vec_abs(vec_cross(z, x)), shape->size[1]);
    half = vec_add_scaled(half, vec_abs(z), shape->size[2]);
    double turn_rad = turn_bound_rad(track);
    double bow_m = vec_length(vec_of_floats(track->travel_m)) * turn_rad / 8;
    half = vec_min(vec_add(half, vec_all(turn_rad * shape->swing_m)), vec_all(shape->outer_m));
    return (struct track_reach){.half_m = vec_add(half, vec_all(bow_m)),
                                .swing_m = sqrtf(track->turn_squared) * shape->swing_m,
                                .stray_m = turn_rad * shape->swing_m + bow_m};
}

/* The point of a geom's core that is nearest to `target`. Both are given from its origin. */
static inline struct vec nearest_on_core(const struct shape *shape, struct vec z,
                                         struct vec target) {
    double half_m = larger(shape->size[2] - shape->size[0], 0);
    return vec_scale(z, smaller(larger(vec_dot(target, z), -half_m), half_m));
}

/* At least how far a geom reaches from its origin along a unit direction. */
static inline double reach_along_m(const struct track *track, const struct shape *shape,
                                   struct vec direction) {
    const double *size = shape->size;
    struct vec z = z_axis_of(track);
    double along_z = fabs(vec_dot(z, direction));
    if (shape->kind == SHAPE_SPHERE || shape->kind == SHAPE_CAPSULE) {
        return size[0] + (size[2] - size[0]) * along_z;
    }
    if (shape->kind == SHAPE_HEIGHTFIELD || shape->kind == SHAPE_SDF) {
        return INFINITY; /* what meets one is followed along another path */
    }
    struct vec x = x_axis_of(track);
    double box_m = size[0] * fabs(vec_dot(x, direction)) +
                   size[1] * fabs(vec_dot(vec_cross(z, x), direction)) + size[2] * along_z;
    return smaller(box_m, shape->outer_m);
}

/* The gap along any direction is a lower bound, so a guess at the best one will do. */
double tracks_least_gap_m(const struct track *a, const struct shape *shape_a, const struct track *b,
                          const struct shape *shape_b) {
    struct vec offset = vec_sub(vec_of(a->pos), vec_of(b->pos));
    struct vec on_b = nearest_on_core(shape_b, z_axis_of(b), offset);
    struct vec on_a = nearest_on_core(shape_a, z_axis_of(a), vec_sub(on_b, offset));
    on_b = nearest_on_core(shape_b, z_axis_of(b), vec_add(offset, on_a));
    struct vec direction = vec_unit(vec_sub(vec_add(offset, on_a), on_b));
    struct vec travel = vec_sub(vec_of_floats(a->travel_m), vec_of_floats(b->travel_m));
    return vec_dot(offset, direction) - larger(vec_dot(travel, direction), 0) -
           reach_along_m(a, shape_a, direction) - reach_along_m(b, shape_b, direction);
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
    struct vec x = x_axis_of(before);
    struct vec z = z_axis_of(before);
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
