/* Whether the joints between two geoms can part them, found by trying poses. */
#include "inspect/findings/detectors.h"

#include "inspect/distance.h"

#include <assert.h>

/* Poses for each joint on its own, from end to end of its range. */
#define STOPS 33
/* Then so many with every joint somewhere at random. */
#define MIXED_POSES 256

bool joints_between(const struct scene *scene, int a, int b, struct joint_chain *chain) {
    int body_a = geom_body(scene, a);
    int body_b = geom_body(scene, b);
    while (body_a != body_b) {
        /* A child's number is above its parent's, so climb from the higher number. */
        int lower = larger(body_a, body_b);
        body_a = smaller(body_a, body_b);
        if (int_at(&scene->model.body_mocapid, lower) >= 0) {
            return false;
        }
        for (int i = 0; i < int_at(&scene->model.body_jntnum, lower); i++) {
            int joint = int_at(&scene->model.body_jntadr, lower) + i;
            if (int_at(&scene->model.jnt_type, joint) == ENGINE_JOINT_FREE ||
                chain->count == CHAIN_MAX_JOINTS) {
                return false;
            }
            chain->joints[chain->count++] = joint;
        }
        body_b = int_at(&scene->model.body_parentid, lower);
    }
    return true;
}

/* Number `index` of the Halton sequence, which spreads evenly from 0 to 1. */
static double halton(int index, int base) {
    double sum = 0;
    for (double weight = 1.0 / base; index > 0; index /= base) {
        sum += weight * (index % base);
        weight /= base;
    }
    return sum;
}

/* A quaternion that turns by `angle_rad`, about another axis for each `pose`. */
static void set_ball(double quat[4], double angle_rad, int pose) {
    struct vec corner = {halton(pose + 1, 2), halton(pose + 1, 3), halton(pose + 1, 5)};
    struct vec axis = vec_unit(vec_sub(corner, vec_all(0.5)));
    quat[0] = cos(angle_rad / 2);
    for (int i = 0; i < 3; i++) {
        quat[1 + i] = vec_at(axis, i) * sin(angle_rad / 2);
    }
}

/* `share` runs from 0 to 1 over the joint's range. A slide without one goes `travel_m` each way. */
static void set_joint(const struct scene *scene, int joint, double share, int pose,
                      double travel_m) {
    double *qpos = writable_row(&scene->data.qpos, int_at(&scene->model.jnt_qposadr, joint));
    int type = int_at(&scene->model.jnt_type, joint);
    double range[2];
    array_reals(&scene->model.jnt_range, 0, (size_t)joint, 2, range);
    bool limited = int_at(&scene->model.jnt_limited, joint) &&
                   !scene_disables(scene, scene->engine->disable_limit);
    assert(type != ENGINE_JOINT_FREE);
    double swing = 2 * share - 1;
    if (type == ENGINE_JOINT_BALL) {
        set_ball(qpos, swing * (limited ? range[1] : M_PI), pose);
    } else if (limited) {
        *qpos = range[0] + share * (range[1] - range[0]);
    } else if (type == ENGINE_JOINT_HINGE) {
        *qpos += swing * M_PI;
    } else {
        *qpos += swing * travel_m;
    }
}

/* Also puts the joints back to where the model starts. */
static bool are_apart(const struct scene *scene, int a, int b) {
    scene->engine->kinematics(scene->engine_model, scene->engine_data);
    bool apart = !(distance_overlap_m(scene, a, b) > 0);
    for (int i = 0; (size_t)i < scene->model.qpos0.rows; i++) {
        *writable_row(&scene->data.qpos, i) = real_at(&scene->model.qpos0, i);
    }
    return apart;
}

static bool try_poses(const struct scene *scene, const struct joint_chain *chain, int a, int b) {
    scene->engine->reset_data(scene->engine_model, scene->engine_data);
    double travel_m = 10 * (geom_radius_m(scene, a) + geom_radius_m(scene, b));
    for (int pose = 0; pose < chain->count * STOPS; pose++) {
        double share = (double)(pose % STOPS) / (STOPS - 1);
        set_joint(scene, chain->joints[pose / STOPS], share, pose, travel_m);
        if (are_apart(scene, a, b)) {
            return true;
        }
    }
    for (int pose = 0; chain->count > 0 && pose < MIXED_POSES; pose++) {
        for (int i = 0; i < chain->count; i++) {
            uint64_t bits = hash_bytes((int[]){pose, i}, 2 * sizeof(int));
            set_joint(scene, chain->joints[i], ldexp((double)bits, -64), pose, travel_m);
        }
        if (are_apart(scene, a, b)) {
            return true;
        }
    }
    return false;
}

bool joints_can_part(const struct scene *scene, int a, int b) {
    struct joint_chain chain = {0};
    if (!joints_between(scene, a, b, &chain)) {
        return true;
    }
    /* Sleeping bodies would not follow their joints. */
    int cleared = flags_clear(&scene->model.enableflags, scene->engine->enable_sleep);
    bool parted = try_poses(scene, &chain, a, b);
    flags_restore(&scene->model.enableflags, cleared);
    return parted;
}
