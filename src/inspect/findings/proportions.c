/*
 * Bodies whose size, mass and inertia do not belong together. Bodies with no joint between them
 * are judged as one, since that is how they move.
 */
#include "inspect/findings/lookout_parts.h"

#include "inspect/words.h"

#include <stdlib.h>

/*
 * The radius of gyration over the reach of the geoms. A solid has 0.58 to 0.77, the links of real
 * robots have 0.2 or more, and nothing can have more than 1.
 */
#define SOLID_GYRATION 0.58
#define LEAST_GYRATION 0.1
#define MOST_GYRATION 2.0
/* With this much against one geom alone, that geom may hold the mass, as a pendulum's bob does. */
#define BOB_GYRATION 0.25

/* Stronger gravity shows that the model is not in metres, and then no size is judged. */
#define MOST_GRAVITY 50.0
/* A mesh that weighs this much at a solid's density; for a primitive, ten times as much. */
#define HUGE_MASS_KG 1e5
#define SOLID_KG_M3 50.0
/* A mesh that is this long, and far lighter than the air in its box. */
#define HOLLOW_SPAN_M 5.0
#define HOLLOW_KG_M3 0.2
/* A mesh that is this short, and either far denser than any metal or too small for the step. */
#define TINY_SPAN_M 0.001
#define DENSE_KG_M3 1e6
#define TINY_FALL_STEPS 10
/* A fixed mesh that is this long, this many times anything that moves, and too thick for ground. */
#define TOWERING_SPAN_M 20.0
#define TOWERING_TIMES 100
#define GROUND_THICKNESS 0.15

/* Bodies that move as one, at the index of the first. */
struct rigid_group {
    double mass_kg;
    struct vec centre;
    double polar_kg_m2; /* the sum of mass times distance squared, about the centre */
    double armature;
    bool turns;       /* one of its own joints lets it */
    int largest;      /* geom, or -1 */
    double reach_m;   /* from the centre, to hold all of its geoms */
    double nearest_m; /* to hold one of them */
    double joints_m;  /* to hold its joints and its children's */
};

static struct rigid_group *group_of(struct rigid_group *groups, const struct scene *scene,
                                    int body) {
    return &groups[int_at(&scene->model.body_weldid, body)];
}

static double from_centre_m(const struct rigid_group *group, const struct array *points, int row) {
    return vec_length(vec_sub(vector_at(points, row), group->centre));
}

static void add_masses(struct rigid_group *groups, const struct scene *scene) {
    for (int body = 0; body < scene->body_count; body++) {
        struct rigid_group *group = group_of(groups, scene, body);
        double mass_kg = real_at(&scene->model.body_mass, body);
        groups[body].largest = -1;
        group->polar_kg_m2 += vec_dot(vector_at(&scene->model.body_inertia, body), vec_all(0.5));
        if (mass_kg > 0) {
            struct vec offset = vec_sub(vector_at(&scene->data.xipos, body), group->centre);
            double share = mass_kg / (group->mass_kg + mass_kg);
            group->polar_kg_m2 += group->mass_kg * share * vec_dot(offset, offset);
            group->centre = vec_add_scaled(group->centre, offset, share);
            group->mass_kg += mass_kg;
        }
    }
}

static void add_geoms(struct rigid_group *groups, const struct look *look) {
    const struct scene *scene = look->scene;
    for (int geom = 0; geom < scene->geom_count; geom++) {
        struct rigid_group *group = group_of(groups, scene, geom_body(scene, geom));
        if (!geom_has_dofs(scene, geom)) {
            continue;
        }
        /* A mesh that is only drawn has no shape. */
        double radius_m = look_shape(look, geom).outer_m;
        if (!isfinite(radius_m)) {
            radius_m = geom_radius_m(scene, geom);
        }
        double reach_m = from_centre_m(group, &scene->data.geom_xpos, geom) + radius_m;
        if (group->largest < 0 || reach_m < group->nearest_m) {
            group->nearest_m = reach_m;
        }
        if (group->largest < 0 || radius_m > geom_radius_m(scene, group->largest)) {
            group->largest = geom;
        }
        group->reach_m = larger(group->reach_m, reach_m);
    }
}

static void add_joints(struct rigid_group *groups, const struct scene *scene) {
    const struct model_arrays *model = &scene->model;
    for (int joint = 0; (size_t)joint < model->jnt_type.rows; joint++) {
        int body = int_at(&model->jnt_bodyid, joint);
        struct rigid_group *own = &groups[body];
        struct rigid_group *parent = group_of(groups, scene, int_at(&model->body_parentid, body));
        own->turns |= int_at(&model->jnt_type, joint) != ENGINE_JOINT_SLIDE;
        own->joints_m = larger(own->joints_m, from_centre_m(own, &scene->data.xanchor, joint));
        /* A link between two joints at one point is often drawn as a dot. */
        double to_child_m =
            larger(from_centre_m(parent, &scene->data.xanchor, joint), own->reach_m / 2);
        parent->joints_m = larger(parent->joints_m, to_child_m);
    }
    for (int dof = 0; (size_t)dof < model->dof_bodyid.rows; dof++) {
        struct rigid_group *group = &groups[int_at(&model->dof_bodyid, dof)];
        group->armature = larger(group->armature, real_at(&model->dof_armature, dof));
    }
}

/* ---- implausible_scale ---- */

static const char *const too_large_fix =
    "It is probably in millimetres. Give its <mesh> scale=\"0.001 0.001 0.001\", since MuJoCo's "
    "default gravity and density assume metres.";

static bool is_mesh(const struct scene *scene, int geom) {
    return geom_kind(scene, geom) == SHAPE_MESH || geom_kind(scene, geom) == SHAPE_SDF;
}

/* Of the box that holds it. */
static struct vec sides_m(const struct scene *scene, int geom) {
    double box[6]; /* its centre, then half its sides */
    array_reals(&scene->model.geom_aabb, 0, (size_t)geom, 6, box);
    return vec_scale(vec_of(box + 3), 2);
}

static double span_m(const struct scene *scene, int geom) {
    struct vec sides = sides_m(scene, geom);
    return larger(sides.x, larger(sides.y, sides.z));
}

/* The advice if its size is not to be believed, or else NULL. */
static const char *scale_fix(const struct scene *scene, const struct rigid_group *group,
                             double gravity_m_s2) {
    int geom = group->largest;
    struct vec sides = sides_m(scene, geom);
    double kg_m3 = group->mass_kg / (sides.x * sides.y * sides.z);
    if (!is_mesh(scene, geom)) {
        if (group->mass_kg >= 10 * HUGE_MASS_KG && span_m(scene, geom) >= HOLLOW_SPAN_M) {
            return "Its size is probably in millimetres. Give it in metres, which MuJoCo's default "
                   "gravity and density assume.";
        }
        return NULL;
    }
    bool is_huge = group->mass_kg >= HUGE_MASS_KG && kg_m3 >= SOLID_KG_M3;
    if (span_m(scene, geom) >= HOLLOW_SPAN_M && (is_huge || kg_m3 < HOLLOW_KG_M3)) {
        return too_large_fix;
    }
    double fall_s = TINY_FALL_STEPS * real_at(&scene->model.timestep, 0);
    bool outruns_step = span_m(scene, geom) < gravity_m_s2 * fall_s * fall_s / 2;
    if (span_m(scene, geom) < TINY_SPAN_M && (kg_m3 > DENSE_KG_M3 || outruns_step)) {
        return "It was probably in metres already. Take the scale off its <mesh>, or correct it.";
    }
    return NULL;
}

static bool look_at_scale(const struct look *look, const struct rigid_group *group,
                          double gravity_m_s2) {
    const struct scene *scene = look->scene;
    int geom = group->largest;
    const char *fix = scale_fix(scene, group, gravity_m_s2);
    if (fix && look_is_news(look, FINDING_IMPLAUSIBLE_SCALE, geom)) {
        bool in_tonnes = group->mass_kg >= 1e4;
        finding_groups_add(look->groups, FINDING_IMPLAUSIBLE_SCALE, hash_bytes(fix, strlen(fix)),
                           geom, NO_PART, "%s is %.4g m across, and its body weighs %.6g %s. %s",
                           geom_name(scene, geom), span_m(scene, geom),
                           in_tonnes ? round(group->mass_kg / 1e3) : group->mass_kg,
                           in_tonnes ? "t" : "kg", fix);
    }
    return fix != NULL;
}

static void look_at_fixed_meshes(const struct look *look, double moving_span_m) {
    const struct scene *scene = look->scene;
    for (int geom = 0; geom < scene->geom_count; geom++) {
        if (geom_has_dofs(scene, geom) || !is_mesh(scene, geom) ||
            !collision_takes_part(&scene->filter, &scene->switches, geom)) {
            continue;
        }
        double length_m = span_m(scene, geom);
        if (length_m < larger(TOWERING_SPAN_M, TOWERING_TIMES * moving_span_m) ||
            2 * geom_inner_m(scene, geom) < GROUND_THICKNESS * length_m) {
            continue;
        }
        if (look_is_news(look, FINDING_IMPLAUSIBLE_SCALE, geom)) {
            finding_groups_add(look->groups, FINDING_IMPLAUSIBLE_SCALE, 0, geom, NO_PART,
                               "%s is %.4g m across, %.0f times the largest part that moves. %s",
                               geom_name(scene, geom), length_m, length_m / moving_span_m,
                               too_large_fix);
        }
    }
}

/* ---- implausible_inertia ---- */

static void look_at_inertia(const struct look *look, const struct rigid_group *group, int body) {
    const struct scene *scene = look->scene;
    double gyration_m = sqrt(group->polar_kg_m2 / group->mass_kg);
    /* Both are the mean of the three principal moments. */
    double moment = 2 * group->polar_kg_m2 / 3;
    double solid_moment = 2 * group->mass_kg * pow(SOLID_GYRATION * group->reach_m, 2) / 3;
    bool is_small = gyration_m < LEAST_GYRATION * group->reach_m &&
                    gyration_m < BOB_GYRATION * group->nearest_m;
    bool is_large = gyration_m > MOST_GYRATION * larger(group->reach_m, group->joints_m);
    /* Beside a larger armature, the body's own inertia makes little difference. */
    bool matters = group->turns && larger(moment, solid_moment) > group->armature;
    if (!(is_small || is_large) || !matters ||
        !look_is_news(look, FINDING_IMPLAUSIBLE_INERTIA, group->largest)) {
        return;
    }
    const char *effect = "it will hardly turn";
    if (is_small) {
        effect = "a light torque spins it wildly, and the simulation may blow up";
    }
    finding_groups_add(
        look->groups, FINDING_IMPLAUSIBLE_INERTIA, is_small, group->largest, NO_PART,
        "%s has too %s an inertia: its body, %s, has %.3g kg m^2 where a solid of its size and "
        "%.3g kg would have about %.2g. Its radius of gyration is %.3g of the geoms' reach of %s "
        "mm, so %s. Correct the <inertial> and check its units, or remove it so that MuJoCo works "
        "it out from the geoms. When you change body_mass, scale body_inertia with it and call "
        "mj_setConst.",
        geom_name(scene, group->largest), is_small ? "small" : "large", scene->names.bodies[body],
        moment, group->mass_kg, solid_moment, gyration_m / group->reach_m,
        millimetres(group->reach_m).text, effect);
}

void proportions_look(const struct look *look) {
    const struct scene *scene = look->scene;
    struct rigid_group *groups = calloc((size_t)scene->body_count, sizeof *groups);
    if (!groups) {
        return;
    }
    add_masses(groups, scene);
    add_geoms(groups, look);
    add_joints(groups, scene);
    double gravity_m_s2 = vec_length(vector_at(&scene->model.gravity, 0));
    bool in_metres = gravity_m_s2 <= MOST_GRAVITY;
    double moving_span_m = 0;
    for (int body = 0; body < scene->body_count; body++) {
        const struct rigid_group *group = &groups[body];
        /* A wrong size would make the inertia look wrong too. */
        if (group->largest < 0 || (in_metres && look_at_scale(look, group, gravity_m_s2))) {
            continue;
        }
        moving_span_m = larger(moving_span_m, span_m(scene, group->largest));
        look_at_inertia(look, group, body);
    }
    if (in_metres && moving_span_m > 0) {
        look_at_fixed_meshes(look, moving_span_m);
    }
    free(groups);
}
