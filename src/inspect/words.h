/* Phrases that explanations and findings share. */
#pragma once

#include "base/buf.h"
#include "engines/described/names.h"

#include <mujoco/mujoco.h>

struct figure {
    char text[32];
};

/* A length in millimetres, without the unit: use it as `millimetres(x).text`. */
struct figure millimetres(double length_m);
/* Appends the smallest change that makes the two geoms' masks match, as a clause. */
void words_put_mask_fix(struct buf *out, const mjModel *model, const struct part_names *names,
                        int a, int b);
/* Append "add <pair .../>" for two geoms, or "add <exclude .../>" for their bodies. */
void words_put_new_pair(struct buf *out, const mjModel *model, int a, int b);
void words_put_new_exclude(struct buf *out, const mjModel *model, int a, int b);
