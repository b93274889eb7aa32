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

void words_put_mask_fix(struct buf *out, const mjModel *model, const struct part_names *names,
                        int a, int b) {
    const int *type = model->geom_contype;
    const int *affinity = model->geom_conaffinity;
    if (affinity[b]) {
        buf_printf(out, "set contype=\"%d\" on %s", with_lowest_bit(type[a], affinity[b]),
                   names->parts[a]);
    } else if (type[b]) {
        buf_printf(out, "set conaffinity=\"%d\" on %s", with_lowest_bit(affinity[a], type[b]),
                   names->parts[a]);
    } else if (type[a] || affinity[a]) {
        words_put_mask_fix(out, model, names, b, a);
    } else {
        buf_printf(out, "set contype=\"1\" on %s and conaffinity=\"1\" on %s", names->parts[a],
                   names->parts[b]);
    }
}

void words_put_new_pair(struct buf *out, const mjModel *model, int a, int b) {
    const char *name_a = mj_id2name(model, mjOBJ_GEOM, a);
    const char *name_b = mj_id2name(model, mjOBJ_GEOM, b);
    if (name_a && name_b) {
        buf_printf(out, "add <pair geom1=\"%s\" geom2=\"%s\"/>", name_a, name_b);
    } else {
        buf_puts(out, "name both geoms and add a <pair> for them");
    }
}

void words_put_new_exclude(struct buf *out, const mjModel *model, int a, int b) {
    const char *name_a = mj_id2name(model, mjOBJ_BODY, model->geom_bodyid[a]);
    const char *name_b = mj_id2name(model, mjOBJ_BODY, model->geom_bodyid[b]);
    if (name_a && name_b) {
        buf_printf(out, "add <exclude body1=\"%s\" body2=\"%s\"/>", name_a, name_b);
    } else {
        buf_puts(out, "name both bodies and add an <exclude> for them");
    }
}
