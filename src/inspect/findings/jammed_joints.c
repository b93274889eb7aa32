/*
 * Overlaps that no joint can relieve, since each moves the two surfaces only along one another.
 * The solver pushes in vain, and friction turns that push into a brake, however shallow they are.
 */
#include "inspect/findings/lookout_parts.h"

#include "geometry/convex/convex.h"
#include "inspect/words.h"

/* How long a pair must stay jammed, from when the model was first seen or last reshaped. */
#define STEPS_TO_BE_SURE 100
/* The most of a joint's motion that may lie along the normal. */
#define SLANT 0.02
/* The least force that counts, for each kilogram of the lighter side: half of its weight. */
#define LEAST_N_KG 5.0
/* The places that are tried, from end to end of a joint's range. */
#define STOPS 9
#define TOLERANCE_M 1e-7

struct jam {
    int a;
    int b;
    double depth_m;
    double force_n;
};

static bool can_relieve(const struct scene *scene, int joint, struct vec point, struct vec normal) {
    struct vec axis = vector_at(&scene->data.xaxis, joint);
    struct vec arm = vec_sub(point, vector_at(&scene->data.xanchor, joint));
    struct vec leverage = vec_cross(arm, normal);
    switch (int_at(&scene->model.jnt_type, joint)) {
    case ENGINE_JOINT_SLIDE:
        return fabs(vec_dot(axis, normal)) > SLANT;
    case ENGINE_JOINT_HINGE:
        return fabs(vec_dot(axis, leverage)) > SLANT * vec_length(arm);
    default:
        return vec_length(leverage) > SLANT * vec_length(arm);
    }
}

/* The direction in which a hinge or slide moves the point. Zero on a hinge's own axis. */
static struct vec motion_at(const struct scene *scene, int joint, struct vec point) {
    struct vec axis = vector_at(&scene->data.xaxis, joint);
    if (int_at(&scene->model.jnt_type, joint) == ENGINE_JOINT_SLIDE) {
        return axis;
    }
    return vec_cross(axis, vec_sub(point, vector_at(&scene->data.xanchor, joint)));
}

/* Whether one joint can undo the other's slip at the point, as a wheel's axle does its rail's. */
static bool roll_together(const struct scene *scene, int joint, int other, struct vec point) {
    if (int_at(&scene->model.jnt_type, joint) == ENGINE_JOINT_BALL ||
        int_at(&scene->model.jnt_type, other) == ENGINE_JOINT_BALL) {
        return true;
    }
    struct vec first = motion_at(scene, joint, point);
    struct vec second = motion_at(scene, other, point);
    return vec_length(vec_cross(first, second)) < SLANT * fabs(vec_dot(first, second));
}

/* Wheels and rollers are pressed together on purpose, and friction does not brake them. */
static bool can_roll(const struct scene *scene, const struct joint_chain *chain, struct vec point) {
    for (int i = 0; i < chain->count; i++) {
        bool has_partner = false;
        for (int j = 0; j < chain->count; j++) {
            has_partner |=
                i != j && roll_together(scene, chain->joints[i], chain->joints[j], point);
        }
        if (!has_partner) {
            return false;
        }
    }
    return true;
}

/* Adds up the force of the pair's contacts that have friction, and can neither part nor roll. */
static double jamming_force_n(const struct scene *scene, const struct touch *touch) {
    const struct contact_arrays *contacts = &scene->data.contact;
    struct joint_chain chain = {0};
    if (!joints_between(scene, touch->a, touch->b, &chain) || chain.count == 0) {
        return 0;
    }
    double force_n = 0;
    for (int row = touch->first; row < touch->first + touch->count; row++) {
        bool jams = int_at(&contacts->dim, row) > 1;
        for (int i = 0; jams && i < chain.count; i++) {
            jams = !can_relieve(scene, chain.joints[i], vector_at(&contacts->pos, row),
                                vector_at(&contacts->frame, row));
        }
        if (jams && !can_roll(scene, &chain, vector_at(&contacts->pos, row))) {
            double force[6];
            scene->engine->contact_force(scene->engine_model, scene->engine_data, row, force);
            force_n += force[0];
        }
    }
    return force_n;
}

static bool is_overlap(const struct touch *touch) {
    return touch->a >= 0 && touch->b >= 0 && touch->active && touch->dist_m < 0;
}

void jams_begin(struct jams *jams, const struct look *look) {
    const struct scene *scene = look->scene;
    jams->steps = 0;
    int end = int_at(&scene->data.ncon, 0);
    for (int row = 0; row < end;) {
        struct touch touch = touch_read(&scene->data.contact, row, end);
        struct joint_chain chain = {0};
        row += touch.count;
        if (is_overlap(&touch) && joints_between(scene, touch.a, touch.b, &chain)) {
            buf_put(&jams->suspects, &(struct jam){.a = touch.a, .b = touch.b}, sizeof(struct jam));
        }
    }
}

/* False if the pair has come free. */
static bool follow(struct jam *jam, const struct scene *scene) {
    const struct contact_arrays *contacts = &scene->data.contact;
    int end = int_at(&scene->data.ncon, 0);
    for (int row = 0; row < end; row++) {
        if (int_at(&contacts->geom, row) == jam->a &&
            array_integer(&contacts->geom, 0, (size_t)row, 1) == jam->b) {
            struct touch touch = touch_read(contacts, row, end);
            jam->depth_m = -touch.dist_m;
            jam->force_n = jamming_force_n(scene, &touch);
            return is_overlap(&touch);
        }
    }
    return false;
}

static double moving_mass_kg(const struct scene *scene, int geom) {
    if (!geom_has_dofs(scene, geom)) {
        return INFINITY;
    }
    double mass_kg = 0;
    for (int body = 0; body < scene->body_count; body++) {
        if (int_at(&scene->model.body_weldid, body) == (int)scene->filter.geoms[geom].weld) {
            mass_kg += real_at(&scene->model.body_mass, body);
        }
    }
    return mass_kg;
}

static struct vec turned(struct vec v, struct vec axis, double angle_rad) {
    struct vec along = vec_scale(axis, vec_dot(axis, v));
    struct vec across = vec_scale(vec_sub(v, along), cos(angle_rad));
    return vec_add_scaled(vec_add(along, across), vec_cross(axis, v), sin(angle_rad));
}

/* Where a hinge or slide that carries the pose puts it, `amount` further on. */
static struct pose moved(const struct scene *scene, int joint, double amount, struct pose pose) {
    struct vec axis = vector_at(&scene->data.xaxis, joint);
    struct vec anchor = vector_at(&scene->data.xanchor, joint);
    double angle_rad = amount;
    struct vec pos = vec_add(anchor, turned(vec_sub(vec_of(pose.pos), anchor), axis, amount));
    if (int_at(&scene->model.jnt_type, joint) == ENGINE_JOINT_SLIDE) {
        angle_rad = 0;
        pos = vec_add_scaled(vec_of(pose.pos), axis, amount);
    }
    return pose_of(pos, turned(mat_column(pose.mat, 0), axis, angle_rad),
                   turned(mat_column(pose.mat, 1), axis, angle_rad),
                   turned(mat_column(pose.mat, 2), axis, angle_rad));
}

static bool carries(const struct scene *scene, int joint, int geom) {
    int body = geom_body(scene, geom);
    while (body > int_at(&scene->model.jnt_bodyid, joint)) {
        body = int_at(&scene->model.body_parentid, body);
    }
    return body == int_at(&scene->model.jnt_bodyid, joint);
}

/* With `a` at `pose`. Only `b` may be a plane. */
static bool are_apart(const struct look *look, struct jam jam, const struct pose *pose) {
    struct shape shapes[] = {look_shape(look, jam.a), look_shape(look, jam.b)};
    struct pose other = geom_pose(&look->scene->data, jam.b);
    struct convex a = convex_of_shape(&shapes[0], pose, 0);
    if (shapes[1].kind == SHAPE_PLANE) {
        struct vec up = mat_column(other.mat, 2);
        return vec_dot(up, vec_sub(convex_support(&a, vec_scale(up, -1)), vec_of(other.pos))) > 0;
    }
    struct convex b = convex_of_shape(&shapes[1], &other, 0);
    struct separation apart = {0};
    return convex_distance(&a, &b, TOLERANCE_M, &apart) && apart.distance_m > 0;
}

/* As joints_can_part, for one joint at a time, and without posing the engine's data. */
static bool can_leave(const struct look *look, struct jam jam, int joint) {
    const struct scene *scene = look->scene;
    const struct model_arrays *model = &scene->model;
    int type = int_at(&model->jnt_type, joint);
    double range[2] = {-M_PI, M_PI};
    double now = 0;
    if (type != ENGINE_JOINT_BALL && int_at(&model->jnt_limited, joint)) {
        array_reals(&model->jnt_range, 0, (size_t)joint, 2, range);
        now = real_at(&scene->data.qpos, int_at(&model->jnt_qposadr, joint));
    } else if (type == ENGINE_JOINT_SLIDE) {
        range[1] = 2 * (geom_radius_m(scene, jam.a) + geom_radius_m(scene, jam.b));
        range[0] = -range[1];
    }
    double sign = carries(scene, joint, jam.a) ? 1 : -1;
    for (int stop = 0; stop < STOPS; stop++) {
        double amount = range[0] + (range[1] - range[0]) * stop / (STOPS - 1) - now;
        struct pose pose = moved(scene, joint, sign * amount, geom_pose(&scene->data, jam.a));
        if (are_apart(look, jam, &pose)) {
            return true;
        }
    }
    return false;
}

static bool is_permanent(const struct look *look, struct jam jam) {
    struct joint_chain chain = {0};
    bool permanent = joints_between(look->scene, jam.a, jam.b, &chain);
    for (int i = 0; permanent && i < chain.count; i++) {
        permanent = !can_leave(look, jam, chain.joints[i]);
    }
    return permanent;
}

static bool is_accepted(const struct lookout_step *step, struct jam jam) {
    uint32_t a = step->run_parts ? step->run_parts[jam.a] : (uint32_t)jam.a;
    uint32_t b = step->run_parts ? step->run_parts[jam.b] : (uint32_t)jam.b;
    return parts_override_allows(step->parts, a, b, jam.depth_m);
}

static void report(const struct look *look, struct jam jam) {
    const struct scene *scene = look->scene;
    double mass_kg = smaller(moving_mass_kg(scene, jam.a), moving_mass_kg(scene, jam.b));
    geoms_static_last(scene, &jam.a, &jam.b);
    if (!(jam.force_n > LEAST_N_KG * mass_kg) || is_accepted(look->step, jam) ||
        !is_permanent(look, jam) || !look_is_news(look, FINDING_PERMANENT_OVERLAP, jam.a)) {
        return;
    }
    struct buf fix = {0};
    overlap_put_fix(&fix, scene, jam.a, jam.b);
    finding_groups_add(look->groups, FINDING_PERMANENT_OVERLAP, overlap_cause(scene, jam.a, jam.b),
                       jam.a, jam.b,
                       "%s stays in %s, %s mm deep, and their joints only "
                       "slide one along the other. The contact presses with %.3g N, so its "
                       "friction jams them. %s",
                       geom_name(scene, jam.a), geom_name(scene, jam.b),
                       millimetres(jam.depth_m).text, jam.force_n, buf_text(&fix));
    buf_free(&fix);
}

void jams_follow(struct jams *jams, const struct look *look) {
    struct jam *suspects = (struct jam *)jams->suspects.data;
    size_t kept = 0;
    for (size_t i = 0; i < jams->suspects.size / sizeof *suspects; i++) {
        if (follow(&suspects[i], look->scene)) {
            suspects[kept++] = suspects[i];
        }
    }
    jams->suspects.size = kept * sizeof *suspects;
    if (++jams->steps < STEPS_TO_BE_SURE && !look->step->failed) {
        return;
    }
    for (size_t i = 0; i < kept; i++) {
        report(look, suspects[i]);
    }
    buf_free(&jams->suspects);
}
