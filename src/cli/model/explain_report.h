/* What `simhealth explain` found, and its two ways of printing that. */
#pragma once

#include "inspect/predict.h"

#include <stddef.h>

struct explanation {
    struct scene scene;
    int keyframe; /* or MUJOCO_NO_KEYFRAME */
    double t_s;
    int as_release;           /* 0 without --as-version */
    struct prediction *pairs; /* nearest first; at least one */
    size_t count;
};

/* The pair's bands under the rules of --as-version. */
static inline struct bands explanation_bands_as(const struct explanation *explanation,
                                                const struct prediction *pair) {
    return bands_of(explanation->scene.model, pair->a, pair->b, pair->bands.pair,
                    explanation->as_release);
}

void explanation_print(const struct explanation *explanation);
void explanation_print_json(const struct explanation *explanation);
/* The bands and the distance on a line, nearly to scale. */
void explanation_print_ruler(const struct bands *bands, double distance_m);
