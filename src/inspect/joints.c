/* Whether the joints between two geoms can part them, found by trying poses. */
#include "inspect/watchers.h"

#include "inspect/distance.h"

#include <math.h>

/* Poses for each joint on its own, from end to end of its range, and then for all at once. */
#define STOPS 33
#define MIXED_POSES 256
/* More than this many joints in a row can part anything. */
#define MAX_JOINTS 32

struct chain {
    int joints[MAX_JOINTS];
    int count;
};

/* The joints on the way from one body to the other. False if one of them can go anywhere. */
static bool find_chain(const mjModel *model, int body_a, int body_b, struct chain *chain) {
    while (body_a != body_b) {
        /* A child's number is above its parent's. */
        int *lower = body_a > body_b ? &body_a : &body_b;
        if (model->body_mocapid[*lower] >= 0) {
            return false;
        }
        for (int i = 0; i < model->body_jntnum[*lower]; i++) {
            int joint = model->body_jntadr[*lower] + i;
            if (model->jnt_type[joint] == mjJNT_FREE || chain->count == MAX_JOINTS) {
                return false;
            }
            chain->joints[chain->count++] = joint;
        }
        *lower = model->body_parentid[*lower];
    }
    return true;
}

/* `share` runs from 0 to 1 over the joint's range, and `pose` varies a ball joint's axis. */
static void set_joint(const mjModel *model, mjData *data, int joint, double share, int pose,
                      double travel_m) {
    mjtNum *qpos = data->qpos + model->jnt_qposadr[joint];
    const mjtNum *range = model->jnt_range + 2 * joint;
    bool limited = model->jnt_limited[joint] && !(model->opt.disableflags & mjDSBL_LIMIT);
    if (model->jnt_type[joint] == mjJNT_BALL) {
        mjtNum axis[3];
        for (int i = 0; i < 3; i++) {
            axis[i] = mju_Halton(pose + 1, (int[]){2, 3, 5}[i]) - 0.5;
        }
        mju_normalize3(axis);
        mju_axisAngle2Quat(qpos, axis, (2 * share - 1) * (limited ? range[1] : mjPI));
    } else if (limited) {
        *qpos = range[0] + share * (range[1] - range[0]);
    } else {
        *qpos += (2 * share - 1) * (model->jnt_type[joint] == mjJNT_HINGE ? mjPI : travel_m);
    }
}

static bool are_apart(const mjModel *model, mjData *data, int a, int b) {
    mj_kinematics(model, data);
    bool apart = !(distance_overlap_m(model, data, a, b) > 0);
    mju_copy(data->qpos, model->qpos0, (int)model->nq);
    return apart;
}

bool joints_can_part(const mjModel *model, mjData *scratch, int a, int b) {
    struct chain chain = {0};
    if (!find_chain(model, model->geom_bodyid[a], model->geom_bodyid[b], &chain)) {
        return true;
    }
    /* Sleeping bodies would not follow their joints. */
    mjModel awake = *model;
    awake.opt.enableflags &= ~mjENBL_SLEEP;
    mj_resetData(&awake, scratch);
    double travel_m = 10 * (model->geom_rbound[a] + model->geom_rbound[b]);
    for (int pose = 0; pose < chain.count * STOPS; pose++) {
        double share = (double)(pose % STOPS) / (STOPS - 1);
        set_joint(&awake, scratch, chain.joints[pose / STOPS], share, pose, travel_m);
        if (are_apart(&awake, scratch, a, b)) {
            return true;
        }
    }
    for (int pose = 0; chain.count > 0 && pose < MIXED_POSES; pose++) {
        for (int i = 0; i < chain.count; i++) {
            uint64_t bits = hash_bytes((int[]){pose, i}, 2 * sizeof(int));
            set_joint(&awake, scratch, chain.joints[i], ldexp((double)bits, -64), pose, travel_m);
        }
        if (are_apart(&awake, scratch, a, b)) {
            return true;
        }
    }
    return false;
}
