#include "collect/snapshot.h"

#include "collect/rotation.h"

bool snapshot_poses_in_place(const struct data_arrays *data) {
    return array_is_packed(&data->geom_xpos, data->geom_xpos.type, 3) &&
           array_is_packed(&data->geom_xmat, data->geom_xpos.type, 9);
}

void snapshot_find_poses(struct snapshot *snapshot, double *room) {
    const struct data_arrays *data = snapshot->data;
    uint32_t world = snapshot->world;
    if (!room) {
        snapshot->poses = (struct poses){
            .pos = array_row(&data->geom_xpos, world, 0),
            .mat = array_row(&data->geom_xmat, world, 0),
            .is_float = data->geom_xpos.type == ARRAY_F32,
        };
        return;
    }
    double *mats = room + 3 * (size_t)snapshot->scenery->geom_count;
    for (uint32_t geom = 0; geom < snapshot->scenery->geom_count; geom++) {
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
    if (part >= snapshot->scenery->geom_count) {
        return flex_width_m;
    }
    struct pose pose = poses_get(&snapshot->poses, part);
    return shape_width_m(&snapshot->shapes[part], pose.mat, direction);
}

static bool has_velocities(const struct data_arrays *data) {
    return array_has(&data->cvel) && array_has(&data->subtree_com);
}

/* Adds `weight` times the velocity of the point of a body that is now at `point`. */
static inline void add_velocity(const struct snapshot *snapshot, uint32_t body,
                                const double point[3], double weight, double sum[3]) {
    const struct body_facts *facts = &snapshot->scenery->bodies[body];
    if (!facts->has_dofs) {
        return;
    }
    double v[6]; /* turning, then moving */
    double centre[3];
    array_reals(&snapshot->data->cvel, snapshot->world, body, 6, v);
    array_reals(&snapshot->data->subtree_com, snapshot->world, facts->root, 3, centre);
    double arm[3] = {point[0] - centre[0], point[1] - centre[1], point[2] - centre[2]};
    sum[0] += weight * (v[3] + v[1] * arm[2] - v[2] * arm[1]);
    sum[1] += weight * (v[4] + v[2] * arm[0] - v[0] * arm[2]);
    sum[2] += weight * (v[5] + v[0] * arm[1] - v[1] * arm[0]);
}

/* A flex touches with one vertex, or with an element, whose corners are then averaged. */
static bool add_flex_velocity(const struct snapshot *snapshot, uint32_t row, size_t side,
                              uint32_t flex, const double point[3], double weight, double sum[3]) {
    const struct model_arrays *model = &snapshot->scenery->model;
    const struct contact_arrays *contact = &snapshot->data->contact;
    int64_t first_vertex = array_integer_or(&model->flex_vertadr, 0, flex, -1);
    int64_t first_corner = array_integer_or(&model->flex_elemdataadr, 0, flex, -1);
    if (!array_has(&contact->vert) || !array_has(&contact->elem) || first_vertex < 0) {
        return false;
    }
    int64_t vertex = array_integer(&contact->vert, 0, row, side);
    int64_t element = (int32_t)array_integer(&contact->elem, 0, row, side);
    int64_t corners = vertex >= 0 ? 1 : (array_integer(&model->flex_dim, 0, flex, 0) & 3) + 1;
    for (int64_t i = 0; i < corners; i++) {
        int64_t corner = vertex >= 0 ? vertex
                                     : array_integer_or(&model->flex_elem, 0,
                                                        first_corner + element * corners + i, -1);
        int64_t body = array_integer_or(&model->flex_vertbodyid, 0, first_vertex + corner, -1);
        if (corner < 0 || (uint64_t)body >= snapshot->scenery->body_count) {
            return false; /* an interpolated flex's vertices have no bodies */
        }
        add_velocity(snapshot, (uint32_t)body, point, weight / (double)corners, sum);
    }
    return true;
}

bool snapshot_closing_m_s(const struct snapshot *snapshot, uint32_t row, uint32_t a, uint32_t b,
                          double *out) {
    const struct scenery *scenery = snapshot->scenery;
    if (!has_velocities(snapshot->data)) {
        return false;
    }
    double point[3];
    double normal[3];
    double relative[3] = {0};
    array_reals(&snapshot->data->contact.pos, 0, row, 3, point);
    array_reals(&snapshot->data->contact.frame, 0, row, 3, normal);
    for (size_t side = 0; side < 2; side++) {
        uint32_t part = side ? b : a;
        double weight = side ? -1 : 1;
        if (part < scenery->geom_count) {
            add_velocity(snapshot, scenery->geoms[part].body, point, weight, relative);
        } else if (!add_flex_velocity(snapshot, row, side, part - scenery->geom_count, point,
                                      weight, relative)) {
            return false;
        }
    }
    *out = relative[0] * normal[0] + relative[1] * normal[1] + relative[2] * normal[2];
    return true;
}

bool snapshot_geom_velocity(const struct snapshot *snapshot, uint32_t geom, double linear_m_s[3],
                            double angular_rad_s[3]) {
    uint32_t body = snapshot->scenery->geoms[geom].body;
    if (!has_velocities(snapshot->data) || snapshot->scenery->bodies[body].on_mocap) {
        return false;
    }
    double origin[3];
    array_reals(&snapshot->data->geom_xpos, snapshot->world, geom, 3, origin);
    array_reals(&snapshot->data->cvel, snapshot->world, body, 3, angular_rad_s);
    linear_m_s[0] = linear_m_s[1] = linear_m_s[2] = 0;
    add_velocity(snapshot, body, origin, 1, linear_m_s);
    return true;
}
