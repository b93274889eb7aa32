/* Meshes that were touched, and collide as a hull much larger than themselves. */
#include "inspect/findings/detectors.h"

#include "inspect/distance.h"
#include "inspect/findings/concavity.h"
#include "inspect/words.h"

#include <assert.h>
#include <stdlib.h>

/* The volume of the hull over that of the mesh. */
#define MUCH_LARGER 1.5
/* Distances between hull and mesh, as shares of the geom's bounding radius. */
#define NOTICEABLE 0.05 /* with less, it is a convex shell, however hollow inside */
#define FAR_TOUCH 0.1   /* a contact this far out is enough on its own */
#define FAR_OPEN 0.25   /* stands in for the volume of a mesh that is not closed */
/* How many contacts are measured against one mesh. Each try reads all of its faces. */
#define TRIES_PER_MESH 64

struct measured_mesh {
    bool measured;
    int tries;
    struct concavity concavity;
};

/* The geom that met the hull furthest from the mesh. */
struct hull_touch {
    bool touched;
    int by;
    double off_mesh_m; /* from the mesh to where it met the hull */
};

static int mesh_of(const struct scene *scene, int geom) {
    return int_at(&scene->model.geom_dataid, geom);
}

/* The least distance from the mesh at which the contacts meet its hull. */
static double touch_off_mesh_m(const struct scene *scene, const struct data_arrays *data,
                               const struct touch *touch, int geom) {
    const struct contact_arrays *contacts = &data->contact;
    struct pose pose = geom_pose(data, geom);
    /* A contact lies midway between the two surfaces, and its normal points from a to b. */
    double to_surface = geom == touch->a ? -0.5 : 0.5;
    double off_mesh_m = INFINITY;
    for (int row = touch->first; row < touch->first + touch->count; row++) {
        struct vec point = vec_add_scaled(vec_sub(vector_at(&contacts->pos, row), vec_of(pose.pos)),
                                          vector_at(&contacts->frame, row),
                                          real_at(&contacts->dist, row) * to_surface);
        off_mesh_m = smaller(off_mesh_m, concavity_distance_m(&scene->model, mesh_of(scene, geom),
                                                              mat_to_local(pose.mat, point)));
    }
    return off_mesh_m;
}

/* A speculative contact has a made-up distance, and so says nothing of where the surfaces are. */
static bool is_real(const struct inspection *inspection, const struct data_arrays *data,
                    const struct touch *touch, int geom) {
    inspection_place_pair(inspection, data, touch->a, touch->b);
    double true_m = distance_surface_m(&inspection->scene, touch->a, touch->b);
    return fabs(true_m - touch->dist_m) < NOTICEABLE * geom_radius_m(&inspection->scene, geom);
}

static void observe_side(struct concave_meshes *concave, struct inspection *inspection,
                         const struct data_arrays *data, const struct touch *touch, int geom,
                         int other) {
    const struct scene *scene = &inspection->scene;
    if (!concave->geoms && !inspection->failed) {
        concave->meshes = calloc(scene->model.mesh_vertadr.rows, sizeof *concave->meshes);
        concave->geoms = calloc((size_t)scene->geom_count, sizeof *concave->geoms);
    }
    if (!concave->meshes || !concave->geoms) {
        inspection->failed = true;
        return;
    }
    struct measured_mesh *mesh = &concave->meshes[mesh_of(scene, geom)];
    if (!mesh->measured) {
        mesh->concavity = concavity_of(&scene->model, mesh_of(scene, geom));
        mesh->measured = true;
    }
    if (mesh->concavity.standoff_m < NOTICEABLE * geom_radius_m(scene, geom)) {
        return;
    }
    struct hull_touch *worst = &concave->geoms[geom];
    if (!worst->touched) {
        *worst = (struct hull_touch){.touched = true, .by = other};
    }
    uint64_t key = (uint64_t)geom << 32 | (uint64_t)other;
    if (mesh->tries < TRIES_PER_MESH && table_get(&concave->tried, key) == TABLE_NONE) {
        mesh->tries++;
        if (!is_real(inspection, data, touch, geom)) {
            return;
        }
        inspection->failed |= !table_put(&concave->tried, key, 0);
        double off_mesh_m = touch_off_mesh_m(scene, data, touch, geom);
        /* The points of a deep overlap say nothing about where the surface was met. */
        if (off_mesh_m > larger(worst->off_mesh_m, -touch->dist_m)) {
            worst->by = other;
            worst->off_mesh_m = off_mesh_m;
        }
    }
}

void concave_meshes_observe(struct concave_meshes *concave, struct inspection *inspection,
                            const struct observation *frame, const struct touch *touch) {
    if (touch->active && geom_kind(&inspection->scene, touch->a) == SHAPE_MESH) {
        observe_side(concave, inspection, frame->data, touch, touch->a, touch->b);
    }
    if (touch->active && geom_kind(&inspection->scene, touch->b) == SHAPE_MESH) {
        observe_side(concave, inspection, frame->data, touch, touch->b, touch->a);
    }
}

static bool was_met_off_mesh(const struct concave_meshes *concave, const struct scene *scene,
                             int geom) {
    return concave->geoms[geom].off_mesh_m >= NOTICEABLE * geom_radius_m(scene, geom);
}

static void report_hull(const struct concave_meshes *concave, struct finding_groups *groups,
                        int geom) {
    const struct hull_touch *touch = &concave->geoms[geom];
    int mesh = mesh_of(groups->scene, geom);
    assert(concave->meshes[mesh].measured);
    const struct concavity *concavity = &concave->meshes[mesh].concavity;
    double radius_m = geom_radius_m(groups->scene, geom);
    bool is_closed = !isnan(concavity->volume_ratio);
    bool is_larger = concavity->volume_ratio >= MUCH_LARGER ||
                     (!is_closed && concavity->standoff_m >= FAR_OPEN * radius_m);
    if (!is_larger && touch->off_mesh_m < FAR_TOUCH * radius_m) {
        return;
    }
    struct buf facts = {0};
    if (is_closed && is_larger) {
        buf_printf(&facts, "has %.1f times its volume and ", concavity->volume_ratio);
    }
    buf_printf(&facts, "lies as far as %s mm from its surface; %s touched it",
               millimetres(larger(concavity->standoff_m, touch->off_mesh_m)).text,
               geom_name(groups->scene, touch->by));
    /* Hulls touched only where they lie on the mesh are one finding: a fallen robot has many. */
    uint64_t cause = UINT64_MAX;
    if (was_met_off_mesh(concave, groups->scene, geom)) {
        buf_printf(&facts, " %s mm from the mesh", millimetres(touch->off_mesh_m).text);
        cause = (uint64_t)mesh;
    }
    finding_groups_add(
        groups, FINDING_CONCAVE_MESH, cause, geom, touch->by,
        "%s collides as its convex hull, which %s. If the hollow matters, split the mesh "
        "into convex pieces, or use type=\"sdf\".",
        geom_name(groups->scene, geom), buf_text(&facts));
    groups->failed |= facts.failed;
    buf_free(&facts);
}

void concave_meshes_report(const struct concave_meshes *concave, struct finding_groups *groups) {
    /* Those whose hull made a difference come first. */
    for (int off_mesh = 1; concave->geoms && off_mesh >= 0; off_mesh--) {
        for (int geom = 0; geom < groups->scene->geom_count; geom++) {
            if (concave->geoms[geom].touched &&
                was_met_off_mesh(concave, groups->scene, geom) == off_mesh) {
                report_hull(concave, groups, geom);
            }
        }
    }
}

void concave_meshes_free(struct concave_meshes *concave) {
    free(concave->meshes);
    free(concave->geoms);
    table_free(&concave->tried);
}
