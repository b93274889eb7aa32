/*
 * Geoms that a mocap body carries into contact. MuJoCo takes such a body to be at rest wherever it
 * is put, so its contacts know nothing of its speed. One that stays still is a fixed body like any
 * other, and one that jumps once has only been placed.
 */
#include "inspect/findings/lookout_parts.h"

#include "inspect/words.h"

#include <stdlib.h>

/* It must move in contact at this many steps of one episode, and this far in all. */
#define LEAST_MOVES 3
#define LEAST_TRAVEL_M 0.001
/* The cosine between two normals that squeeze something between them. */
#define OPPOSED (-0.4)

struct mocap_body {
    int body;
    struct pose pose; /* at the step before */
    uint32_t moves;
    double travel_m;
};

static const char *const consequence =
    "MuJoCo gives a mocap body no velocity, so friction does not carry anything along with it, and "
    "it pushes only by sinking in. Put the geoms on a body with a free joint, and tie that to the "
    "mocap body with a <weld>.";

/* The mocap body that carries the geom, or -1. A flex's side of a contact has no geom. */
static int carrier_of(const struct scene *scene, int geom) {
    if (geom < 0) {
        return -1;
    }
    int root = int_at(&scene->model.body_rootid, geom_body(scene, geom));
    return int_at(&scene->model.body_mocapid, root) >= 0 ? root : -1;
}

bool mocap_contacts_init(struct mocap_contacts *mocaps, const struct scene *scene) {
    struct buf bodies = {0};
    int latest = -1; /* a tree's geoms are numbered together */
    for (int geom = 0; geom < scene->geom_count; geom++) {
        int body = carrier_of(scene, geom);
        if (body > latest && collision_takes_part(&scene->filter, &scene->switches, geom)) {
            buf_put(&bodies, &(struct mocap_body){.body = body}, sizeof(struct mocap_body));
            latest = body;
        }
    }
    mocaps->bodies = (struct mocap_body *)bodies.data;
    mocaps->count = bodies.size / sizeof *mocaps->bodies;
    return !bodies.failed;
}

/* An active contact between what a mocap body carries and something else. */
struct mocap_touch {
    int body;
    int geom;
    int other;         /* a part */
    struct vec normal; /* towards the other */
};

static bool read_touch(const struct scene *scene, int row, int side, struct mocap_touch *out) {
    const struct contact_arrays *contacts = &scene->data.contact;
    out->geom = (int)array_integer(&contacts->geom, 0, (size_t)row, (size_t)side);
    out->other = (int)array_integer(&contacts->geom, 0, (size_t)row, (size_t)!side);
    out->body = carrier_of(scene, out->geom);
    if (out->body < 0 || out->body == carrier_of(scene, out->other) ||
        int_at(&contacts->efc_address, row) < 0) {
        return false;
    }
    if (out->other < 0) {
        out->other =
            scene->geom_count + (int)array_integer(&contacts->flex, 0, (size_t)row, (size_t)!side);
    }
    out->normal = vec_scale(vector_at(&contacts->frame, row), side ? -1 : 1);
    return true;
}

/* The row of the body's first contact, or -1. */
static int find_touch(const struct scene *scene, int body, struct mocap_touch *out) {
    for (int at = 0; at < 2 * int_at(&scene->data.ncon, 0); at++) {
        if (read_touch(scene, at / 2, at % 2, out) && out->body == body) {
            return at / 2;
        }
    }
    return -1;
}

/* A mocap body is reported once, whichever of its geoms touches. */
static bool is_news(const struct look *look, int body) {
    const struct scene *scene = look->scene;
    bool is_new = true;
    for (int geom = 0; geom < scene->geom_count; geom++) {
        if (carrier_of(scene, geom) == body) {
            is_new &= look_is_news(look, FINDING_MOCAP_CONTACT, geom);
        }
    }
    return is_new;
}

/* True once there is no need to follow it any further. */
static bool follow_move(const struct look *look, struct mocap_body *mocap, const struct pose *now) {
    const struct scene *scene = look->scene;
    struct mocap_touch touch;
    int row = find_touch(scene, mocap->body, &touch);
    if (row < 0) {
        return false;
    }
    struct vec point = vector_at(&scene->data.contact.pos, row);
    struct vec before = pose_to_world(&mocap->pose, pose_to_local(now, point));
    mocap->travel_m += vec_length(vec_sub(point, before));
    if (++mocap->moves < LEAST_MOVES || mocap->travel_m < LEAST_TRAVEL_M) {
        return false;
    }
    if (is_news(look, mocap->body)) {
        finding_groups_add(look->groups, FINDING_MOCAP_CONTACT, 0, touch.geom, touch.other,
                           "%s touched %s while the mocap body %s moved it %s mm in %u steps. %s",
                           geom_name(scene, touch.geom), geom_name(scene, touch.other),
                           scene->names.bodies[mocap->body], millimetres(mocap->travel_m).text,
                           mocap->moves, consequence);
    }
    return true;
}

static bool has_moved(const struct pose *before, const struct pose *now) {
    bool moved = false;
    for (int i = 0; i < 9; i++) {
        moved |= before->mat[i] != now->mat[i] || before->pos[i / 3] != now->pos[i / 3];
    }
    return moved;
}

void mocap_contacts_follow(struct mocap_contacts *mocaps, const struct look *look) {
    const struct data_arrays *data = &look->scene->data;
    size_t kept = 0;
    for (size_t i = 0; i < mocaps->count; i++) {
        struct mocap_body *mocap = &mocaps->bodies[i];
        struct pose now;
        array_reals(&data->xipos, 0, (size_t)mocap->body, 3, now.pos);
        array_reals(&data->ximat, 0, (size_t)mocap->body, 9, now.mat);
        if (look->step->first) {
            *mocap = (struct mocap_body){.body = mocap->body};
        } else if (has_moved(&mocap->pose, &now) && follow_move(look, mocap, &now)) {
            continue;
        }
        mocap->pose = now;
        mocaps->bodies[kept++] = *mocap;
    }
    mocaps->count = kept;
}

/* Whether a later contact of the same mocap body presses the same body from the other side. */
static bool is_opposed(const struct scene *scene, const struct mocap_touch *touch, int from) {
    for (int at = from; at < 2 * int_at(&scene->data.ncon, 0); at++) {
        struct mocap_touch second;
        if (read_touch(scene, at / 2, at % 2, &second) && second.body == touch->body &&
            second.other < scene->geom_count &&
            collision_same_weld(&scene->filter, second.other, touch->other) &&
            vec_dot(second.normal, touch->normal) < OPPOSED) {
            return true;
        }
    }
    return false;
}

void mocap_grips_look(const struct look *look) {
    const struct scene *scene = look->scene;
    for (int at = 0; at < 2 * int_at(&scene->data.ncon, 0); at++) {
        struct mocap_touch touch;
        if (!read_touch(scene, at / 2, at % 2, &touch) || touch.other >= scene->geom_count ||
            look_has_reported(look, FINDING_MOCAP_CONTACT, touch.geom)) {
            continue;
        }
        if (is_opposed(scene, &touch, at + 1) && is_news(look, touch.body)) {
            double force[6];
            scene->engine->contact_force(scene->engine_model, scene->engine_data, at / 2, force);
            finding_groups_add(look->groups, FINDING_MOCAP_CONTACT, 0, touch.geom, touch.other,
                               "%s grips %s with %.3g N at one point, and hangs from the mocap "
                               "body %s, so the grip will slip when that is moved. %s",
                               geom_name(scene, touch.geom), geom_name(scene, touch.other),
                               force[0], scene->names.bodies[touch.body], consequence);
        }
    }
}
