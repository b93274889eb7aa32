/* Phrases that explanations and findings share. Each appends to `out`; names are not escaped. */
#pragma once

#include "base/buf.h"
#include "inspect/scene.h"

struct figure {
    char text[32];
};

/* A length in millimetres, without the unit. `millimetres(x).text` lasts for one statement. */
struct figure millimetres(double length_m);
/* The smallest change that makes the two geoms' masks match, as a clause. */
void words_put_mask_fix(struct buf *out, const struct scene *scene, int a, int b);
/* "add <pair .../>" for the two geoms. */
void words_put_new_pair(struct buf *out, const struct scene *scene, int a, int b);
/* "add <exclude .../>" for their bodies. */
void words_put_new_exclude(struct buf *out, const struct scene *scene, int a, int b);
