/* Meshes that were touched, and collide as a hull much larger than themselves. */
#include "inspect/watchers.h"

#include "inspect/concavity.h"
#include "inspect/distance.h"
#include "inspect/words.h"

#include <math.h>
#include <stdlib.h>

#define MUCH_LARGER 1.5
/* Distances between hull and mesh, as shares of the geom's bounding radius. */
#define NOTICEABLE 0.05 /* less is a convex shell, however hollow */
#define FAR_TOUCH 0.1   /* a contact this far out is enough on its own */
#define FAR_OPEN 0.25   /* stands in for the volume of a mesh that is not closed */
/* Each try reads the whole mesh. */
#define TRIES_PER_MESH 64

struct hull_mesh {
    bool measured;
    int tries;
    struct concavity concavity;
};

/* The geom that met the hull furthest from the mesh. */
struct hull_touch {
    bool touched;
    int by;
    double gap_m;
};

/* The least distance from the mesh at which the contacts meet its hull. */
static double touch_gap_m(const mjModel *model, const mjData *data, const struct touch *touch,
                          int geom) {
    double gap_m = INFINITY;
    for (int i = 0; i < touch->count; i++) {
        const mjContact *contact = &touch->contacts[i];
        double point[3];
        double local[3];
        mju_sub3(point, contact->pos, data->geom_xpos + 3 * geom);
        mju_addToScl3(point, contact->frame, contact->dist * (geom == touch->a ? -0.5 : 0.5));
        mju_mulMatTVec3(local, data->geom_xmat + 9 * geom, point);
        gap_m = fmin(gap_m, concavity_distance_m(model, model->geom_dataid[geom], local));
    }
    return gap_m;
}

/* A speculative contact has a made-up distance, and so says nothing of where the surfaces are. */
static bool is_real(const struct setting *setting, const mjData *data, const struct touch *touch,
                    int geom) {
    mjData *scratch = setting_pose_pair(setting, data, touch->a, touch->b);
    double true_m = distance_surface_m(setting->model, scratch, touch->a, touch->b);
    return fabs(true_m - touch->dist_m) < NOTICEABLE * setting->model->geom_rbound[geom];
}

static void observe_side(struct hulls *hulls, struct setting *setting, const mjData *data,
                         const struct touch *touch, int geom, int other) {
    const mjModel *model = setting->model;
    struct hull_mesh *mesh = &hulls->meshes[model->geom_dataid[geom]];
    if (!mesh->measured) {
        mesh->concavity = concavity_of(model, model->geom_dataid[geom]);
        mesh->measured = true;
    }
    if (mesh->concavity.standoff_m < NOTICEABLE * model->geom_rbound[geom]) {
        return;
    }
    struct hull_touch *worst = &hulls->geoms[geom];
    if (!worst->touched) {
        *worst = (struct hull_touch){.touched = true, .by = other};
    }
    uint64_t key = (uint64_t)geom << 32 | (uint64_t)other;
    if (mesh->tries < TRIES_PER_MESH && table_get(&hulls->tried, key) == TABLE_NONE) {
        mesh->tries++;
        if (!is_real(setting, data, touch, geom)) {
            return;
        }
        setting->failed |= !table_put(&hulls->tried, key, 0);
        double gap_m = touch_gap_m(model, data, touch, geom);
        /* The points of a deep overlap say nothing about where the surface was met. */
        if (gap_m > fmax(worst->gap_m, -touch->dist_m)) {
            worst->by = other;
            worst->gap_m = gap_m;
        }
    }
}

void hulls_observe(struct hulls *hulls, struct setting *setting, const mjData *data,
                   const struct touch *touch) {
    const mjModel *model = setting->model;
    for (int side = 0; touch->active && side < 2; side++) {
        int geom = side ? touch->b : touch->a;
        if (model->geom_type[geom] != mjGEOM_MESH) {
            continue;
        }
        if (!hulls->geoms && !setting->failed) {
            hulls->meshes = calloc((size_t)model->nmesh, sizeof *hulls->meshes);
            hulls->geoms = calloc((size_t)model->ngeom, sizeof *hulls->geoms);
        }
        if (!hulls->meshes || !hulls->geoms) {
            setting->failed = true;
            return;
        }
        observe_side(hulls, setting, data, touch, geom, side ? touch->a : touch->b);
    }
}

static bool was_met_off_mesh(const struct hulls *hulls, const mjModel *model, int geom) {
    return hulls->geoms[geom].gap_m >= NOTICEABLE * model->geom_rbound[geom];
}

static void report_hull(const struct hulls *hulls, struct ledger *ledger, int geom) {
    const struct hull_touch *touch = &hulls->geoms[geom];
    int mesh = ledger->model->geom_dataid[geom];
    const struct concavity *concavity = &hulls->meshes[mesh].concavity;
    double radius_m = ledger->model->geom_rbound[geom];
    bool is_closed = !isnan(concavity->volume_ratio);
    bool is_larger = is_closed ? concavity->volume_ratio >= MUCH_LARGER
                               : concavity->standoff_m >= FAR_OPEN * radius_m;
    if (!is_larger && touch->gap_m < FAR_TOUCH * radius_m) {
        return;
    }
    struct buf facts = {0};
    if (is_closed && is_larger) {
        buf_printf(&facts, "has %.1f times its volume and ", concavity->volume_ratio);
    }
    buf_printf(&facts, "lies as far as %s mm from its surface; %s touched it",
               millimetres(fmax(concavity->standoff_m, touch->gap_m)).text,
               ledger->names->parts[touch->by]);
    if (was_met_off_mesh(hulls, ledger->model, geom)) {
        buf_printf(&facts, " %s mm from the mesh", millimetres(touch->gap_m).text);
    }
    /* A fallen robot has many hulls that were met only where the mesh is too. They count as one. */
    uint64_t cause = was_met_off_mesh(hulls, ledger->model, geom) ? (uint64_t)mesh : UINT64_MAX;
    ledger_add(ledger, FINDING_CONCAVE_MESH, cause, geom, touch->by,
               "%s collides as its convex hull, which %s. If the hollow matters, split the mesh "
               "into convex pieces, or use type=\"sdf\".",
               ledger->names->parts[geom], buf_text(&facts));
    ledger->failed |= facts.failed;
    buf_free(&facts);
}

void hulls_report(const struct hulls *hulls, struct ledger *ledger) {
    /* Those whose hull made a difference come first. */
    for (int off_mesh = 1; hulls->geoms && off_mesh >= 0; off_mesh--) {
        for (int geom = 0; geom < ledger->model->ngeom; geom++) {
            if (hulls->geoms[geom].touched &&
                was_met_off_mesh(hulls, ledger->model, geom) == off_mesh) {
                report_hull(hulls, ledger, geom);
            }
        }
    }
}

void hulls_free(struct hulls *hulls) {
    free(hulls->meshes);
    free(hulls->geoms);
    table_free(&hulls->tried);
}
