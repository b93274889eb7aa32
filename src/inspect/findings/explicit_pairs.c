/* Explicit pairs that undo what the rest of the model asks for. */
#include "inspect/findings/detectors.h"

#include "inspect/bands.h"

static void report_exclude(struct finding_groups *groups, int a, int b) {
    const struct scene *scene = groups->scene;
    if (collision_excluded(&scene->filter, a, b)) {
        finding_groups_add(
            groups, FINDING_PAIR_OVERRIDES_EXCLUDE, 0, a, b,
            "%s and %s collide although an <exclude> names their bodies, %s and %s, because "
            "a <pair> beats an <exclude>. Remove the <pair> to part them, or the <exclude> "
            "if they should touch.",
            geom_name(scene, a), geom_name(scene, b), geom_body_name(scene, a),
            geom_body_name(scene, b));
    }
}

static void report_margin(struct finding_groups *groups, int pair, int a, int b) {
    const struct scene *scene = groups->scene;
    struct bands geoms = bands_of(scene, a, b, -1, scene->engine->release);
    static const char *const attributes[] = {"margin", "gap"};
    double lost_m[2] = {0};
    if (real_at(&scene->details.pair_margin, pair) == 0 && !geoms.overridden) {
        lost_m[0] = geoms.margin_m;
    }
    if (real_at(&scene->model.pair_gap, pair) == 0) {
        lost_m[1] = geoms.gap_m;
    }
    if (lost_m[0] == 0 && lost_m[1] == 0) {
        return;
    }
    struct buf lost = {0};
    for (int i = 0; i < 2; i++) {
        if (lost_m[i] != 0) {
            buf_printf(&lost, "%s%s=\"%.6g\"", lost.size ? " " : "", attributes[i], lost_m[i]);
        }
    }
    finding_groups_add(
        groups, FINDING_PAIR_DROPS_MARGIN, hash_bytes(lost_m, sizeof lost_m), a, b,
        "%s and %s would have %s, but their <pair> leaves that at 0, and a <pair> never "
        "takes it from its geoms. Set %s on the <pair>.",
        geom_name(scene, a), geom_name(scene, b), buf_text(&lost), buf_text(&lost));
    groups->failed |= lost.failed;
    buf_free(&lost);
}

void explicit_pairs_report(struct finding_groups *groups) {
    const struct scene *scene = groups->scene;
    if (scene->switches.contacts_off) {
        return;
    }
    for (int pair = 0; (size_t)pair < scene->model.pair_geom1.rows; pair++) {
        report_exclude(groups, int_at(&scene->model.pair_geom1, pair),
                       int_at(&scene->model.pair_geom2, pair));
    }
    for (int pair = 0; (size_t)pair < scene->model.pair_geom1.rows; pair++) {
        report_margin(groups, pair, int_at(&scene->model.pair_geom1, pair),
                      int_at(&scene->model.pair_geom2, pair));
    }
}
