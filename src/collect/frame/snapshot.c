#include "collect/frame/snapshot.h"

#include "engines/described/rotation.h"
#include "geometry/convex/convex.h"
#include "geometry/heightfield.h"

#include <assert.h>

#define MEASURE_TOLERANCE_M 1e-7
/* Terrain further away than this reads as this far. */
#define MEASURE_REACH_M 1.0

bool snapshot_poses_in_place(const struct data_arrays *data) {
    return array_is_packed(&data->geom_xpos, data->geom_xpos.type, 3) &&
           array_is_packed(&data->geom_xmat, data->geom_xpos.type, 9);
}

void snapshot_copy_poses(struct snapshot *snapshot, double *room) {
    const struct data_arrays *data = snapshot->data;
    uint32_t world = snapshot->world;
    double *mats = room + 3 * (size_t)snapshot->cache->geom_count;
    for (uint32_t geom = 0; geom < snapshot->cache->geom_count; geom++) {
        array_reals(&data->geom_xpos, world, geom, 3, room + 3 * (size_t)geom);
        if (array_has(&data->geom_xmat)) {
            array_reals(&data->geom_xmat, world, geom, 9, mats + 9 * (size_t)geom);
        } else {
            rotation_from_quats(&data->geom_xquat, world, geom, mats + 9 * (size_t)geom);
        }
    }
    snapshot->poses = (struct poses){.pos = room, .mat = mats};
}

double snapshot_width_m(const struct snapshot *snapshot, uint32_t part, const double direction[3],
                        double flex_width_m) {
    if (part >= snapshot->cache->geom_count) {
        return flex_width_m;
    }
    struct pose pose = poses_get(&snapshot->poses, part);
    return shape_width_m(&snapshot->shapes[part], pose.mat, direction);
}

static bool is_convex(const struct shape *shape) {
    return shape->kind != SHAPE_PLANE && shape->kind != SHAPE_HEIGHTFIELD &&
           shape->kind != SHAPE_SDF;
}

/* The normal points from `other` to `solid`, which is convex. */
static struct separation separate(const struct snapshot *snapshot, uint32_t solid, uint32_t other,
                                  struct vec *nearest) {
    const struct shape *shape = &snapshot->shapes[solid];
    const struct shape *other_shape = &snapshot->shapes[other];
    struct pose pose = poses_get(&snapshot->poses, solid);
    struct pose other_pose = poses_get(&snapshot->poses, other);
    struct convex convex = convex_of_shape(shape, &pose, 0);
    struct separation apart = {NAN, {other_pose.mat[2], other_pose.mat[5], other_pose.mat[8]}};
    if (is_convex(other_shape)) {
        struct convex other_convex = convex_of_shape(other_shape, &other_pose, 0);
        apart = convex_signed_distance(&convex, &other_convex, MEASURE_TOLERANCE_M);
    }
    *nearest = convex_support(&convex, vec_scale(apart.normal, -1));
    if (other_shape->kind == SHAPE_PLANE) {
        apart.distance_m = vec_dot(apart.normal, vec_sub(*nearest, vec_of(other_pose.pos)));
    } else if (other_shape->kind == SHAPE_HEIGHTFIELD) {
        apart.distance_m =
            heightfield_distance_m(other_shape, &other_pose, shape, &pose, MEASURE_REACH_M);
    }
    return apart;
}

simhealth_contact snapshot_measure(const struct snapshot *snapshot, uint32_t a, uint32_t b) {
    simhealth_contact contact = {.a = a, .b = b, .dist_m = NAN};
    if (larger(a, b) >= snapshot->cache->geom_count) {
        return contact;
    }
    /* The point is taken on the smaller one, where it is sure to be near the overlap. */
    const struct shape *shapes = snapshot->shapes;
    bool on_b =
        is_convex(&shapes[b]) && (!is_convex(&shapes[a]) || shapes[b].outer_m < shapes[a].outer_m);
    uint32_t solid = on_b ? b : a;
    if (!is_convex(&shapes[solid])) {
        return contact;
    }
    struct vec nearest;
    struct separation apart = separate(snapshot, solid, on_b ? a : b, &nearest);
    struct vec middle = vec_add_scaled(nearest, apart.normal, -apart.distance_m / 2);
    contact.dist_m = apart.distance_m;
    contact.fields = SIMHEALTH_HAS_NORMAL | SIMHEALTH_HAS_POS;
    for (int axis = 0; axis < 3; axis++) {
        contact.normal[axis] = vec_at(apart.normal, axis) * (on_b ? 1 : -1);
        contact.pos_m[axis] = vec_at(middle, axis);
    }
    return contact;
}

static bool has_velocities(const struct data_arrays *data) {
    return array_has(&data->cvel) && array_has(&data->subtree_com);
}

static inline void add_body_motion(const struct snapshot *snapshot, uint32_t body, double weight,
                                   struct twist *sum) {
    const struct body_facts *facts = &snapshot->cache->bodies[body];
    if (!facts->has_dofs) {
        return;
    }
    double cvel[6];
    double centre[3];
    array_reals(&snapshot->data->cvel, snapshot->world, body, 6, cvel);
    array_reals(&snapshot->data->subtree_com, snapshot->world, facts->root, 3, centre);
    struct vec linear = vec_sub(vec_of(cvel + 3), vec_cross(vec_of(cvel), vec_of(centre)));
    sum->angular = vec_add_scaled(sum->angular, vec_of(cvel), weight);
    sum->linear = vec_add_scaled(sum->linear, linear, weight);
}

/* A flex touches with one vertex, or with an element, whose corners are then averaged. */
static bool add_flex_motion(const struct snapshot *snapshot, uint32_t row, size_t side,
                            uint32_t flex, double weight, struct twist *sum) {
    const struct model_arrays *model = &snapshot->cache->model;
    const struct contact_arrays *contact = &snapshot->data->contact;
    int64_t first_vertex = array_integer_or(&model->flex_vertadr, 0, flex, -1);
    int64_t first_corner = array_integer_or(&model->flex_elemdataadr, 0, flex, -1);
    if (!array_has(&contact->vert) || !array_has(&contact->elem) || first_vertex < 0) {
        return false;
    }
    int64_t vertex = array_integer(&contact->vert, 0, row, side);
    int64_t element = (int32_t)array_integer(&contact->elem, 0, row, side);
    int64_t corners = 1;
    if (vertex < 0) {
        corners += array_integer(&model->flex_dim, 0, flex, 0) & 3;
    }
    for (int64_t i = 0; i < corners; i++) {
        int64_t corner = vertex;
        if (vertex < 0) {
            corner =
                array_integer_or(&model->flex_elem, 0, first_corner + element * corners + i, -1);
        }
        int64_t body = array_integer_or(&model->flex_vertbodyid, 0, first_vertex + corner, -1);
        if (corner < 0 || (uint64_t)body >= snapshot->cache->body_count) {
            return false; /* an interpolated flex's vertices have no bodies */
        }
        add_body_motion(snapshot, (uint32_t)body, weight / (double)corners, sum);
    }
    return true;
}

static inline bool add_part_motion(const struct snapshot *snapshot, uint32_t row, size_t side,
                                   uint32_t part, struct twist *sum) {
    const struct model_cache *cache = snapshot->cache;
    double weight = side ? -1 : 1;
    if (part >= cache->geom_count) {
        return add_flex_motion(snapshot, row, side, part - cache->geom_count, weight, sum);
    }
    add_body_motion(snapshot, cache->filter.geoms[part].body, weight, sum);
    return true;
}

bool snapshot_relative_motion(const struct snapshot *snapshot, uint32_t row, uint32_t a, uint32_t b,
                              struct twist *out) {
    *out = (struct twist){0};
    if (!has_velocities(snapshot->data) || !add_part_motion(snapshot, row, 0, a, out)) {
        return false;
    }
    return add_part_motion(snapshot, row, 1, b, out);
}

bool snapshot_geom_velocity(const struct snapshot *snapshot, uint32_t geom, double linear_m_s[3],
                            double angular_rad_s[3]) {
    assert(geom < snapshot->cache->geom_count);
    uint32_t body = snapshot->cache->filter.geoms[geom].body;
    if (!has_velocities(snapshot->data) || snapshot->cache->bodies[body].on_mocap) {
        return false;
    }
    double origin[3];
    struct twist twist = {0};
    array_reals(&snapshot->data->geom_xpos, snapshot->world, geom, 3, origin);
    add_body_motion(snapshot, body, 1, &twist);
    struct vec linear = twist_velocity(&twist, vec_of(origin));
    for (int axis = 0; axis < 3; axis++) {
        linear_m_s[axis] = vec_at(linear, axis);
        angular_rad_s[axis] = vec_at(twist.angular, axis);
    }
    return true;
}
