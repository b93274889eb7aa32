#include "geometry/sweep/surface.h"

#include "geometry/heightfield.h"
#include "geometry/mesh_internal.h"

#include <assert.h>

struct path {
    struct vec from;
    struct vec travel;
    double rise_m[2];
    const struct mesh *mesh;
    struct surface_hits hits;
};

static void note_hit(struct path *path, double t, struct vec normal, bool enters) {
    struct surface_hit hit = {t, vec_unit(normal), enters};
    struct surface_hits *hits = &path->hits;
    if (!hits->any || t < hits->first.t) {
        hits->first = hit;
    }
    if (!hits->any || t >= hits->last.t) {
        hits->last = hit;
    }
    hits->any = true;
}

static void try_triangle(void *context, uint32_t index) {
    struct path *path = context;
    const struct triangle *triangle = &path->mesh->triangles[index];
    struct vec normal = triangle_normal(triangle);
    double before = vec_dot(normal, vec_sub(path->from, triangle->corners[0]));
    double after = before + vec_dot(normal, path->travel);
    if ((before < 0) != (after < 0) && triangle_meets_line(triangle, path->from, path->travel)) {
        note_hit(path, before / (before - after), normal, after < 0);
    }
}

/* How far a point is above the terrain, and the terrain's normal under it. */
static double height_above_m(const struct heightfield *field, struct vec point,
                             struct vec *normal) {
    uint32_t column = heightfield_cell(point.x, field->size[0], field->columns);
    uint32_t row = heightfield_cell(point.y, field->size[1], field->rows);
    struct triangle triangle = heightfield_triangle(field, row, column, 0);
    struct vec offset = vec_sub(point, triangle.corners[0]);
    if (vec_cross(vec_sub(triangle.corners[2], triangle.corners[0]), offset).z > 0) {
        triangle = heightfield_triangle(field, row, column, 1);
    }
    *normal = triangle_normal(&triangle);
    return vec_dot(*normal, offset) / normal->z;
}

/* Cuts the path down to what lies over the base. An end that is not cut keeps a zero normal. */
static bool clip_to_field(const struct heightfield *field, const struct path *path,
                          struct surface_hit *in, struct surface_hit *out) {
    struct vec low = {-field->size[0], -field->size[1], -field->size[3] - path->rise_m[0]};
    struct vec travels = path->travel;
    travels.z += path->rise_m[1] - path->rise_m[0];
    struct vec high = {field->size[0], field->size[1], INFINITY};
    *in = (struct surface_hit){.t = 0};
    *out = (struct surface_hit){.t = 1};
    for (int axis = 0; axis < 3; axis++) {
        double travel = vec_at(travels, axis);
        double to_low = vec_at(vec_sub(low, path->from), axis);
        double to_high = vec_at(vec_sub(high, path->from), axis);
        if (travel == 0) {
            if (to_low > 0 || to_high < 0) {
                return false;
            }
            continue;
        }
        struct vec ahead = vec_scale(vec_axis(axis), copysign(1, travel));
        double t_in = smaller(to_low / travel, to_high / travel);
        double t_out = larger(to_low / travel, to_high / travel);
        if (t_in > in->t) {
            *in = (struct surface_hit){.t = t_in, .normal = vec_scale(ahead, -1)};
        }
        if (t_out < out->t) {
            *out = (struct surface_hit){.t = t_out, .normal = ahead};
        }
    }
    return in->t <= out->t;
}

/* Looks twice in each cell for a change between above the terrain and below it. */
static void walk_field(const struct heightfield *field, struct path *path) {
    struct surface_hit in;
    struct surface_hit out;
    if (field->rows < 2 || field->columns < 2 || !clip_to_field(field, path, &in, &out)) {
        return;
    }
    struct vec span = vec_abs(vec_scale(path->travel, out.t - in.t));
    double half_cells =
        span.x / field->size[0] * field->columns + span.y / field->size[1] * field->rows;
    uint32_t looks = 1 + (uint32_t)smaller(half_cells, 2.0 * (field->rows + field->columns));
    double t_step = (out.t - in.t) / looks;
    struct vec normal;
    double before = height_above_m(field, vec_add_scaled(path->from, path->travel, in.t), &normal);
    if (before < 0 && in.t > 0) {
        note_hit(path, in.t, in.normal, true);
    }
    for (uint32_t look = 1; look <= looks; look++) {
        double t = in.t + t_step * look;
        double after = height_above_m(field, vec_add_scaled(path->from, path->travel, t), &normal);
        if ((before < 0) != (after < 0)) {
            t -= t_step * after / (after - before);
            height_above_m(field, vec_add_scaled(path->from, path->travel, t), &normal);
            note_hit(path, smaller(t, out.t), normal, after < 0);
        }
        before = after;
    }
    if (before < 0 && out.t < 1) {
        note_hit(path, out.t, out.normal, false);
    }
}

struct surface_hits surface_find_hits(const struct shape *shape, struct surface_point from,
                                      struct surface_point to) {
    struct path path = {.from = from.pos,
                        .travel = vec_sub(to.pos, from.pos),
                        .rise_m = {from.rise_m, to.rise_m},
                        .mesh = shape->mesh};
    if (shape->kind == SHAPE_HEIGHTFIELD) {
        walk_field(shape->heightfield, &path);
    } else {
        assert(shape->kind == SHAPE_SDF);
        box_tree_query(&shape->mesh->tree, box_between(from.pos, to.pos), try_triangle, &path);
    }
    return path.hits;
}
