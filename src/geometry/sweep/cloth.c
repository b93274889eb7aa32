#include "geometry/sweep/cloth.h"

#include "geometry/box_tree.h"
#include "geometry/convex/convex.h"
#include "geometry/triangle.h"

#include <assert.h>

/* A geom gets probes at the ends of an axis that is more than this many times its thickness. */
#define LONG_RATIO 2
/* Triangles overlap by this share of their height, so that no probe slips between two. */
#define SEAM_SHARE 0.02
/* Over this cosine with the cloth's normal, a probe is behind the cloth, and not beside it. */
#define BEHIND 0.5
/* A step that is this many times as long as the motion before it explains is a teleport. */
#define JUMP_RATIO 3

/* One point of one geom, as it stands to one cloth. */
struct probe {
    uint32_t geom;
    uint32_t cloth;
    struct vec local; /* in the geom's frame */
    struct vec at;
    double travel_m;    /* in the step that led here */
    double clearance_m; /* the cloth is at least this far away */
    int layers;         /* of cloth that it has gone through, and not yet come clear of */
    struct vec onward;  /* the normal of those layers, towards the side that it is now on */
    uint32_t steps;     /* since it went through the first */
    double speed_m_s;   /* then */
};

/* One cloth in one step. */
struct cloth_step {
    const struct sweep_cloth *cloth;
    const struct vec *before;
    const double *now;
    struct box box;
    double travel_m; /* the furthest that a vertex went */
    double earlier_travel_m;
};

/* What a probe finds when it looks at the triangles. */
struct sighting {
    struct vec onward; /* the sum of the normals of those that it went through, facing its way */
    double distance_m;
    struct vec away;   /* from the nearest point */
    struct vec normal; /* of the nearest triangle, facing either way */
};

void cloth_tracks_free(struct cloth_tracks *tracks) {
    buf_free(&tracks->vertices);
    buf_free(&tracks->travels);
    buf_free(&tracks->probes);
}

static const double *vertices_of(const struct sweep_step *step, const struct sweep_cloth *cloth) {
    return step->cloth_vertices + 3 * (size_t)cloth->first_vertex;
}

static void add_probe(struct buf *probes, struct probe probe, const struct pose *pose,
                      struct vec local) {
    probe.local = local;
    probe.at = pose_to_world(pose, local);
    buf_put(probes, &probe, sizeof probe);
}

static void add_probes(struct buf *probes, struct probe probe, const struct sweep_step *step) {
    const struct shape *shape = &step->shapes[probe.geom];
    struct pose pose = poses_get(&step->poses, probe.geom);
    struct convex solid = convex_of_shape(shape, &POSE_IDENTITY, 0);
    struct vec middle = convex_middle(shape, &POSE_IDENTITY).centre;
    add_probe(probes, probe, &pose, middle);
    for (int end = 0; end < 6; end++) {
        struct vec axis = vec_scale(vec_axis(end / 2), end % 2 ? -1 : 1);
        struct vec arm = vec_sub(convex_support(&solid, axis), middle);
        double reach_m = vec_dot(arm, axis);
        if (!shape->mesh) {
            arm = vec_scale(axis, reach_m); /* the middle of a box's face, not a corner */
        }
        if (reach_m > LONG_RATIO * shape->inner_m) {
            add_probe(probes, probe, &pose,
                      vec_add_scaled(middle, arm, 1 - shape->inner_m / reach_m));
        }
    }
}

/* The others have no middle, or it may lie in a hole. */
static bool is_convex(const struct shape *shape) {
    return shape->kind != SHAPE_PLANE && shape->kind != SHAPE_HEIGHTFIELD &&
           shape->kind != SHAPE_SDF;
}

bool cloth_tracks_start(struct cloth_tracks *tracks, const struct sweep_geom *geoms,
                        uint32_t geom_count, const struct sweep_step *step) {
    buf_clear(&tracks->vertices);
    buf_clear(&tracks->travels);
    buf_clear(&tracks->probes);
    for (uint32_t i = 0; i < step->cloth_count; i++) {
        const struct sweep_cloth *cloth = &step->cloths[i];
        double travel_m = 0;
        buf_put(&tracks->vertices, vertices_of(step, cloth),
                cloth->vertex_count * sizeof(struct vec));
        buf_put(&tracks->travels, &travel_m, sizeof travel_m);
        for (uint32_t geom = 0; geom < geom_count; geom++) {
            if (geoms[geom].collides && is_convex(&step->shapes[geom])) {
                add_probes(&tracks->probes, (struct probe){.geom = geom, .cloth = i}, step);
            }
        }
    }
    return !tracks->vertices.failed && !tracks->travels.failed && !tracks->probes.failed;
}

static double box_distance_m(struct box box, struct vec point) {
    struct vec outside = vec_max(vec_sub(box.low, point), vec_sub(point, box.high));
    return vec_length(vec_max(outside, vec_all(0)));
}

static bool covers(const struct triangle *triangle, struct vec point) {
    struct triangle wider;
    const struct vec *corners = triangle->corners;
    struct vec centre = vec_scale(vec_add(vec_add(corners[0], corners[1]), corners[2]), 1.0 / 3);
    for (int i = 0; i < 3; i++) {
        wider.corners[i] = vec_add_scaled(corners[i], vec_sub(corners[i], centre), 3 * SEAM_SHARE);
    }
    return triangle_meets_line(&wider, point, triangle_normal(triangle));
}

/*
 * The triangle's normal towards the side where the probe ended, or zero if it did not go through.
 * Both triangles are as seen from the probe, which is therefore at the origin.
 */
static struct vec way_through(const struct triangle *before, const struct triangle *now) {
    double height_before = -vec_dot(triangle_normal(before), before->corners[0]);
    double height_now = -vec_dot(triangle_normal(now), now->corners[0]);
    /* A triangle that turned over changed sides without being crossed. */
    if ((height_before < 0) == (height_now < 0) ||
        vec_dot(triangle_normal(before), triangle_normal(now)) <= 0) {
        return vec_all(0);
    }
    double t = height_before / (height_before - height_now);
    struct triangle then;
    for (int i = 0; i < 3; i++) {
        then.corners[i] =
            vec_add_scaled(before->corners[i], vec_sub(now->corners[i], before->corners[i]), t);
    }
    if (!covers(&then, vec_all(0))) {
        return vec_all(0);
    }
    return vec_scale(vec_unit(triangle_normal(&then)), height_now < 0 ? -1 : 1);
}

static void keep_if_nearer(struct sighting *sighting, const struct triangle *triangle) {
    const struct vec origin = {0};
    struct convex point = convex_of_points(&origin, 1);
    struct convex face = convex_of_points(triangle->corners, 3);
    struct separation separation = {0};
    convex_distance(&point, &face, 1e-3 * sighting->distance_m, &separation);
    if (separation.distance_m <= sighting->distance_m) {
        sighting->distance_m = separation.distance_m;
        sighting->away = separation.normal;
        sighting->normal = vec_unit(triangle_normal(triangle));
    }
}

static double nearest_vertex_m(const struct cloth_step *cloth, struct vec point) {
    double squared = INFINITY;
    for (size_t i = 0; i < cloth->cloth->vertex_count; i++) {
        struct vec offset = vec_sub(vec_of(cloth->now + 3 * i), point);
        squared = smaller(vec_dot(offset, offset), squared);
    }
    return sqrt(squared);
}

/* The engine makes no contact between a geom and a triangle that is pinned to its body. */
static bool is_pinned_to(const struct sweep_cloth *cloth, const int32_t corners[3], uint32_t body) {
    return cloth->vertex_bodies[corners[0]] == body || cloth->vertex_bodies[corners[1]] == body ||
           cloth->vertex_bodies[corners[2]] == body;
}

/* `moved_m` bounds how far the probe and any vertex moved against each other. */
static struct sighting look(const struct cloth_step *cloth, uint32_t body, struct vec from,
                            struct vec to, double moved_m) {
    struct sighting sighting = {.distance_m = 1.001 * nearest_vertex_m(cloth, to)};
    for (size_t i = 0; i < cloth->cloth->triangle_count; i++) {
        const int32_t *corners = cloth->cloth->corners + 3 * i;
        struct triangle now;
        for (int k = 0; k < 3; k++) {
            now.corners[k] = vec_sub(vec_of(cloth->now + 3 * (size_t)corners[k]), to);
        }
        struct box box = box_join(box_between(now.corners[0], now.corners[1]),
                                  (struct box){now.corners[2], now.corners[2]});
        double least_m = box_distance_m(box, vec_all(0));
        if (least_m <= sighting.distance_m) {
            keep_if_nearer(&sighting, &now);
        }
        if (least_m <= moved_m && !is_pinned_to(cloth->cloth, corners, body)) {
            struct triangle before;
            for (int k = 0; k < 3; k++) {
                before.corners[k] = vec_sub(cloth->before[corners[k]], from);
            }
            sighting.onward = vec_add(sighting.onward, way_through(&before, &now));
        }
    }
    return sighting;
}

/* `earlier` is the probe a step ago. Neither jump counts unless it is longer than `slack_m`. */
static bool was_teleported(const struct probe *probe, const struct probe *earlier,
                           const struct cloth_step *cloth, const struct sweep_step *step,
                           double slack_m) {
    if (step->is_direct) {
        return false;
    }
    double linear[3];
    double angular[3];
    double expected_m = earlier->travel_m;
    if (step->velocity(step->context, probe->geom, linear, angular)) {
        double speed_m_s =
            vec_length(vec_of(linear)) + vec_length(vec_of(angular)) * vec_length(probe->local);
        expected_m = larger(speed_m_s * step->dt_s, expected_m);
    }
    return probe->travel_m > slack_m + JUMP_RATIO * expected_m ||
           cloth->travel_m > slack_m + JUMP_RATIO * (cloth->earlier_travel_m + expected_m);
}

static void count_layers(struct probe *probe, const struct sighting *sighting, double speed_m_s) {
    if (vec_length(sighting->onward) > 0) {
        if (probe->layers == 0) {
            probe->onward = vec_unit(sighting->onward);
            probe->steps = 0;
            probe->speed_m_s = speed_m_s;
        }
        probe->layers += vec_dot(sighting->onward, probe->onward) > 0 ? 1 : -1;
    }
    if (probe->layers > 0 && probe->steps++ > 0) {
        /* The cloth may turn while the probe is in it. */
        probe->onward =
            vec_scale(sighting->normal, copysign(1, vec_dot(sighting->normal, probe->onward)));
    }
    assert(probe->layers >= 0);
}

/* Returns whether it has just come clear behind the cloth. */
static bool advance_probe(struct probe *probe, const struct cloth_step *cloth, uint32_t body,
                          const struct sweep_step *step) {
    const struct probe earlier = *probe;
    struct pose pose = poses_get(&step->poses, probe->geom);
    probe->at = pose_to_world(&pose, probe->local);
    probe->travel_m = vec_length(vec_sub(probe->at, earlier.at));
    double moved_m = probe->travel_m + cloth->travel_m;
    probe->clearance_m -= moved_m;
    if (probe->clearance_m > 0 && probe->layers == 0) {
        return false;
    }
    probe->clearance_m = box_distance_m(cloth->box, probe->at);
    if (probe->clearance_m > moved_m && probe->layers == 0) {
        return false;
    }
    double reach_m = step->shapes[probe->geom].inner_m + cloth->cloth->radius_m;
    if (!isfinite(moved_m) || !step->may_collide(step->context, probe->geom, cloth->cloth->part) ||
        was_teleported(probe, &earlier, cloth, step, reach_m)) {
        probe->clearance_m = 0;
        probe->layers = 0;
        return false;
    }
    struct sighting sighting = look(cloth, body, earlier.at, probe->at, moved_m);
    probe->clearance_m = sighting.distance_m;
    count_layers(probe, &sighting, larger(probe->travel_m, cloth->travel_m) / step->dt_s);
    if (probe->layers == 0 || sighting.distance_m <= reach_m) {
        return false;
    }
    probe->layers = 0;
    /* One that went through in a single step may be far off by now, in any forward direction. */
    return vec_dot(sighting.away, probe->onward) > (probe->steps == 1 ? 0 : BEHIND);
}

static void measure_cloth(struct cloth_step *cloth) {
    double squared = 0;
    cloth->box = BOX_EMPTY;
    for (size_t i = 0; i < cloth->cloth->vertex_count; i++) {
        struct vec vertex = vec_of(cloth->now + 3 * i);
        struct vec travel = vec_sub(vertex, cloth->before[i]);
        squared = larger(vec_dot(travel, travel), squared);
        cloth->box = box_join(cloth->box, (struct box){vertex, vertex});
    }
    cloth->travel_m = sqrt(squared);
}

void cloth_tracks_advance(struct cloth_tracks *tracks, const struct sweep_geom *geoms,
                          const struct sweep_step *step, struct buf *crossings) {
    assert(tracks->travels.size == step->cloth_count * sizeof(double));
    struct vec *before = (struct vec *)tracks->vertices.data;
    double *travels_m = (double *)tracks->travels.data;
    struct probe *probes = (struct probe *)tracks->probes.data;
    size_t probe_count = tracks->probes.size / sizeof *probes;
    size_t next = 0;
    for (uint32_t i = 0; i < step->cloth_count; i++) {
        struct cloth_step cloth = {.cloth = &step->cloths[i],
                                   .before = before,
                                   .now = vertices_of(step, &step->cloths[i]),
                                   .earlier_travel_m = travels_m[i]};
        measure_cloth(&cloth);
        uint32_t reported = UINT32_MAX;
        for (; next < probe_count && probes[next].cloth == i; next++) {
            struct probe *probe = &probes[next];
            if (advance_probe(probe, &cloth, geoms[probe->geom].body, step) &&
                probe->geom != reported) {
                struct sweep_crossing crossing = {probe->geom, cloth.cloth->part, probe->speed_m_s,
                                                  probe->steps};
                buf_put(crossings, &crossing, sizeof crossing);
                reported = probe->geom;
            }
        }
        travels_m[i] = cloth.travel_m;
        memcpy(before, cloth.now, cloth.cloth->vertex_count * sizeof *before);
        before += cloth.cloth->vertex_count;
    }
}
