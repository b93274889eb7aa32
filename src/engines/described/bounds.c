#include "engines/described/bounds.h"

#include "base/buf.h"
#include "engines/described/rotation.h"
#include "geometry/vec.h"

static void keep_worst(struct stale_bound *worst, enum bound bound, double excess_m) {
    if (excess_m > worst->excess_m) {
        *worst = (struct stale_bound){bound, excess_m};
    }
}

/* A row of `boxes` is a centre and three half-widths. */
static double box_excess_m(const struct array *boxes, uint32_t world, size_t row,
                           const struct shape *shape, const struct pose *pose) {
    double box[6];
    double low[3] = {INFINITY, INFINITY, INFINITY};
    double high[3] = {-INFINITY, -INFINITY, -INFINITY};
    array_reals(boxes, world, row, COUNT_OF(box), box);
    shape_extend_box(shape, pose, low, high);
    double excess_m = 0;
    for (int axis = 0; axis < 3; axis++) {
        double reach_m = larger(high[axis] - box[axis], box[axis] - low[axis]);
        excess_m = larger(reach_m - box[3 + axis], excess_m);
    }
    return excess_m;
}

static struct pose read_pose(const struct array *places, const struct array *quats, uint32_t world,
                             uint32_t row) {
    struct pose pose = {0};
    if (array_has(places)) {
        array_reals(places, world, row, 3, pose.pos);
    }
    rotation_from_quats(quats, world, row, pose.mat);
    return pose;
}

static bool has_masks(const struct model_arrays *model, uint32_t world, uint32_t geom) {
    return array_integer_or(&model->geom_contype, world, geom, 1) ||
           array_integer_or(&model->geom_conaffinity, world, geom, 1);
}

static bool body_lacks_masks(const struct model_arrays *model, uint32_t world, uint32_t geom,
                             uint32_t body) {
    int64_t type = array_integer_or(&model->geom_contype, world, geom, 0);
    int64_t affinity = array_integer_or(&model->geom_conaffinity, world, geom, 0);
    return (type & ~array_integer_or(&model->body_contype, world, body, type)) ||
           (affinity & ~array_integer_or(&model->body_conaffinity, world, body, affinity));
}

/* The geom's own two bounds. */
static struct stale_bound check_geom(const struct model_arrays *model, uint32_t world,
                                     uint32_t geom, const struct shape *shape) {
    struct stale_bound worst = {BOUND_NONE, 0};
    double radius_m = array_real_or(&model->geom_rbound, world, geom, 0);
    if (radius_m > 0) {
        keep_worst(&worst, BOUND_RADIUS, shape->outer_m - radius_m);
    }
    /* An explicit pair skips the mid phase. */
    if (has_masks(model, world, geom) && array_has(&model->geom_aabb)) {
        keep_worst(&worst, BOUND_BOX,
                   box_excess_m(&model->geom_aabb, world, geom, shape, &POSE_IDENTITY));
    }
    return worst;
}

static bool has_tree(const struct model_arrays *model, uint32_t body) {
    int64_t first = array_integer_or(&model->body_bvhadr, 0, body, -1);
    int64_t count = array_integer_or(&model->body_bvhnum, 0, body, 0);
    return first >= 0 && count > 0 && (uint64_t)(first + count) <= model->bvh_aabb.rows;
}

static void check_tree(const struct model_arrays *model, uint32_t world, uint32_t body,
                       const struct shape *shapes, struct stale_bound *out) {
    struct pose frame = read_pose(&model->body_ipos, &model->body_iquat, world, body);
    int64_t first = array_integer(&model->body_bvhadr, 0, body, 0);
    int64_t end = first + array_integer(&model->body_bvhnum, 0, body, 0);
    for (int64_t node = first; node < end; node++) {
        int64_t leaf = array_integer_or(&model->bvh_nodeid, 0, node, -1);
        uint32_t geom = (uint32_t)leaf;
        if ((uint64_t)leaf >= model->geom_type.rows || out[geom].bound != BOUND_LEAF) {
            continue;
        }
        struct pose pose = read_pose(&model->geom_pos, &model->geom_quat, world, geom);
        pose = pose_in_frame(&frame, &pose);
        out[geom] = check_geom(model, world, geom, &shapes[geom]);
        keep_worst(&out[geom], BOUND_TREE,
                   box_excess_m(&model->bvh_aabb, 0, (size_t)node, &shapes[geom], &pose));
    }
}

void bounds_find_stale(const struct model_arrays *model, uint32_t world, const struct shape *shapes,
                       struct stale_bound *out) {
    for (uint32_t geom = 0; geom < model->geom_type.rows; geom++) {
        uint32_t body = (uint32_t)array_integer(&model->geom_bodyid, 0, geom, 0);
        if (body_lacks_masks(model, world, geom, body)) {
            out[geom] = (struct stale_bound){BOUND_MASKS, INFINITY};
        } else if (shapes[geom].kind == SHAPE_PLANE) {
            out[geom] = (struct stale_bound){BOUND_NONE, 0};
        } else if (has_masks(model, world, geom) && has_tree(model, body)) {
            /* Until check_tree finds it. */
            out[geom] = (struct stale_bound){BOUND_LEAF, INFINITY};
        } else {
            out[geom] = check_geom(model, world, geom, &shapes[geom]);
        }
    }
    for (uint32_t body = 0; body < model->body_weldid.rows; body++) {
        if (has_tree(model, body)) {
            check_tree(model, world, body, shapes, out);
        }
    }
}
