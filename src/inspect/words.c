#include "inspect/words.h"

#include <math.h>
#include <stdio.h>

struct figure millimetres(double length_m) {
    /* To the nanometre, which hides rounding; adding 0 turns -0 into 0. */
    double length_mm = round(length_m * 1e9) / 1e6 + 0.0;
    struct figure figure;
    if (fabs(length_mm) >= 1e3 && fabs(length_mm) < 1e12) {
        snprintf(figure.text, sizeof figure.text, "%.0f", length_mm);
    } else {
        snprintf(figure.text, sizeof figure.text, "%.4g", length_mm);
    }
    return figure;
}

static int with_lowest_bit(int mask, int of) {
    return (int)((unsigned)mask | ((unsigned)of & -(unsigned)of));
}

void words_put_mask_fix(struct buf *out, const struct scene *scene, int a, int b) {
    const int *type = scene->switches.contype;
    const int *affinity = scene->switches.conaffinity;
    if (affinity[b]) {
        buf_printf(out, "set contype=\"%d\" on %s", with_lowest_bit(type[a], affinity[b]),
                   geom_name(scene, a));
    } else if (type[b]) {
        buf_printf(out, "set conaffinity=\"%d\" on %s", with_lowest_bit(affinity[a], type[b]),
                   geom_name(scene, a));
    } else if (type[a] || affinity[a]) {
        words_put_mask_fix(out, scene, b, a);
    } else {
        buf_printf(out, "set contype=\"1\" on %s and conaffinity=\"1\" on %s", geom_name(scene, a),
                   geom_name(scene, b));
    }
}

void words_put_new_pair(struct buf *out, const struct scene *scene, int a, int b) {
    const char *name_a = model_given_name(&scene->model, &scene->model.name_geomadr, a);
    const char *name_b = model_given_name(&scene->model, &scene->model.name_geomadr, b);
    if (name_a && name_b) {
        buf_printf(out, "add <pair geom1=\"%s\" geom2=\"%s\"/>", name_a, name_b);
    } else {
        buf_puts(out, "name both geoms and add a <pair> for them");
    }
}

void words_put_new_exclude(struct buf *out, const struct scene *scene, int a, int b) {
    const char *name_a =
        model_given_name(&scene->model, &scene->model.name_bodyadr, geom_body(scene, a));
    const char *name_b =
        model_given_name(&scene->model, &scene->model.name_bodyadr, geom_body(scene, b));
    if (name_a && name_b) {
        buf_printf(out, "add <exclude body1=\"%s\" body2=\"%s\"/>", name_a, name_b);
    } else {
        buf_puts(out, "name both bodies and add an <exclude> for them");
    }
}
