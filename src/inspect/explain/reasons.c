#include "inspect/explain/reasons.h"

#include "inspect/words.h"

#include <assert.h>
#include <math.h>

static const char *const outcome_phrases[] = {
    "no contact",
    "a contact record without force",
    "active contact",
    "the engine stops with an error",
};

/* Why a check drops the pair, or why it passes. Those without words here give figures instead. */
static const struct {
    const char *blocks;
    const char *passes;
} phrases[CHECK_COUNT] = {
    [CHECK_DISABLED] = {"a disable flag switches all contacts off",
                        "the contact and constraint flags are on"},
    [CHECK_ZERO_MASKS] = {"a body has no geom with a contype or conaffinity",
                          "each body has a geom with a contype or conaffinity"},
    [CHECK_BROAD_PHASE] = {"the boxes of the broad and mid phases are apart",
                           "the boxes of the broad and mid phases meet"},
    [CHECK_SAME_WELD] = {"no joint lies between them", "they are not welded together"},
    [CHECK_NO_DOF] = {"no joint moves either of them", "a joint moves at least one of them"},
    [CHECK_SLEEP] = {"sleep is enabled and neither is awake", "sleep does not part them"},
    [CHECK_PARENT_CHILD] = {"they are parent and child", "the parent filter does not part them"},
    [CHECK_BODY_MASKS] = {"their masks do not match", NULL},
    [CHECK_EXCLUDE] = {"an <exclude> names their bodies", "no <exclude> names their bodies"},
    [CHECK_GEOM_MASKS] = {"their masks do not match", NULL},
    [CHECK_BOUNDS] = {"their bounding spheres are beyond the detection distance",
                      "their bounding spheres are within the detection distance"},
    [CHECK_COLLIDER] = {"MuJoCo has no collider for these two shapes", NULL},
    [CHECK_ARENA] = {"the arena is full, and contacts were dropped", "there is room for contacts"},
};

static const char *shape_name(const struct scene *scene, int geom) {
    static const char *const names[] = {"plane",    "heightfield", "sphere", "capsule", "ellipsoid",
                                        "cylinder", "box",         "mesh",   "SDF"};
    size_t type = geom_kind(scene, geom);
    return type < COUNT_OF(names) ? names[type] : "shape";
}

void reasons_put_summary(struct buf *out, const struct prediction *p) {
    buf_puts(out, outcome_phrases[p->actual]);
    if (!prediction_holds(p)) {
        buf_puts(out, ", against the prediction");
    } else if (p->caveat == CAVEAT_STALE) {
        buf_puts(out, ", as the collision bounds are stale");
    } else if (p->blocked_by != CHECK_COUNT) {
        assert(phrases[p->blocked_by].blocks);
        buf_printf(out, ", as %s", phrases[p->blocked_by].blocks);
    } else if (!isnan(p->distance_m)) {
        struct figure size = millimetres(fabs(p->distance_m));
        buf_printf(out, ", %s mm %s", size.text, p->distance_m < 0 ? "deep" : "apart");
    }
}

static void put_masks(struct buf *out, const struct array *types, const struct array *affinities,
                      int a, int b) {
    int type_a = int_at(types, a);
    int type_b = int_at(types, b);
    int affinity_a = int_at(affinities, a);
    int affinity_b = int_at(affinities, b);
    buf_printf(out, "contype & conaffinity, each way: %d & %d = %d, %d & %d = %d", type_a,
               affinity_b, type_a & affinity_b, type_b, affinity_a, type_b & affinity_a);
}

static void put_distance(struct buf *out, const struct prediction *p) {
    if (isnan(p->distance_m)) {
        buf_puts(out, "MuJoCo finds no distance between them");
        return;
    }
    buf_printf(out, "%s mm is %s the detection distance of %s mm", millimetres(p->distance_m).text,
               p->band == BAND_OUTSIDE ? "beyond" : "within",
               millimetres(p->bands.detection_m).text);
}

void reasons_put_check(struct buf *out, const struct scene *scene, const struct prediction *p,
                       enum check check) {
    bool passes = p->checks[check] == RESULT_PASS;
    if (p->checks[check] == RESULT_SKIPPED) {
        buf_puts(out, p->bands.pair >= 0 ? "an explicit pair does not face it"
                                         : "not measured, as it makes no difference here");
        return;
    }
    switch (check) {
    case CHECK_BODY_MASKS:
        put_masks(out, &scene->model.body_contype, &scene->model.body_conaffinity,
                  geom_body(scene, p->a), geom_body(scene, p->b));
        break;
    case CHECK_EXPLICIT_PAIR:
        buf_puts(out, p->bands.pair >= 0 ? "a <pair> names them, and stands in for the dynamic pair"
                                         : "no <pair> names them");
        break;
    case CHECK_GEOM_MASKS:
        put_masks(out, &scene->model.geom_contype, &scene->model.geom_conaffinity, p->a, p->b);
        break;

    case CHECK_COLLIDER:
        buf_printf(out, "MuJoCo has %s collider for %s against %s", passes ? "a" : "no",
                   shape_name(scene, p->a), shape_name(scene, p->b));
        break;
    case CHECK_DISTANCE:
        put_distance(out, p);
        break;
    default:
        assert(phrases[check].passes);
        buf_puts(out, passes ? phrases[check].passes : phrases[check].blocks);
    }
}

static void put_caveat(struct buf *out, const struct scene *scene, const struct prediction *p) {
    switch (p->caveat) {
    case CAVEAT_NONE:
        if (p->band == BAND_BOUNDARY && p->blocked_by == CHECK_COUNT) {
            buf_puts(out, "Exactly on a boundary, the collider and rounding decide.");
        }
        break;
    case CAVEAT_COLLIDER:
        buf_printf(out, "The collider for %s against %s does not go by the surface distance: it ",
                   shape_name(scene, p->a), shape_name(scene, p->b));
        if (isinf(p->collider_m)) {
            buf_puts(out, "finds no point here.");
        } else {
            buf_printf(out, "reads %s mm here.", millimetres(p->collider_m).text);
        }
        break;
    case CAVEAT_PRUNED:
        buf_puts(out, "This release's broad or mid phase drops them before the collider is asked, "
                      "as it allows for less than the detection distance.");
        break;
    case CAVEAT_RIGID:
        buf_puts(out, "No joint moves one against the other, so no force can act between them.");
        break;
    case CAVEAT_NO_ROOM:
        buf_puts(out, "The arena had no room for constraints, so no contact has a force.");
        break;
    case CAVEAT_STALE:
        buf_puts(out, "The collision bounds are stale: ");
        stale_put_cause(out, scene, p->stale_geom, p->stale);
        buf_puts(out, ". So the engine drops the pair before it measures their distance.");
        break;
    case CAVEAT_SPECULATIVE:
        buf_puts(out, "One of them is fast enough for a speculative contact, which can be active "
                      "at any distance.");
        break;
    }
}

static void put_space(struct buf *out, size_t start) {
    if (out->size > start) {
        buf_puts(out, " ");
    }
}

void reasons_put_note(struct buf *out, const struct scene *scene, const struct prediction *p) {
    size_t start = out->size;
    put_caveat(out, scene, p);
    if (!prediction_holds(p)) {
        put_space(out, start);
        buf_printf(out, "The prediction (%s) and the engine (%s) disagree. Trust the engine.",
                   outcome_phrases[p->expected], outcome_phrases[p->actual]);
    }
    if (scene->fatal.code) {
        put_space(out, start);
        buf_printf(out, "MuJoCo stopped before it worked out forces: %s", scene->fatal.message);
    }
}
