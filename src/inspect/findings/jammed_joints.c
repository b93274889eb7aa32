/*
 * Overlaps that no joint can relieve, since each moves the two surfaces only along one another.
 * The solver pushes in vain, and friction turns that push into a brake, however shallow they are.
 */
#include "inspect/findings/lookout_parts.h"

#include "inspect/words.h"

/* How long a pair must stay jammed, from when the model was first seen or last reshaped. */
#define STEPS_TO_BE_SURE 100
/* The most of a joint's motion that may lie along the normal. */
#define SLANT 0.02
/* The least force that counts, for each kilogram of the lighter side: half of its weight. */
#define LEAST_N_KG 5.0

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

/* Adds up the force of the pair's contacts that have friction and that no joint can relieve. */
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
        if (jams) {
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

static void report(const struct look *look, struct jam jam) {
    const struct scene *scene = look->scene;
    double mass_kg = smaller(moving_mass_kg(scene, jam.a), moving_mass_kg(scene, jam.b));
    geoms_static_last(scene, &jam.a, &jam.b);
    if (!(jam.force_n > LEAST_N_KG * mass_kg) ||
        !look_is_news(look, FINDING_PERMANENT_OVERLAP, jam.a)) {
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
