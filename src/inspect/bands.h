/*
 * Where a pair's margin and gap come from, and the bands of distance that they set, by the rules of
 * any release. These are plain values and pure functions.
 */
#pragma once

#include "inspect/scene.h"

enum band {
    BAND_ACTIVE,   /* a contact with a force */
    BAND_INACTIVE, /* the gap band: a contact record without one */
    BAND_OUTSIDE,
    BAND_BOUNDARY, /* exactly between two of those */
};

extern const char *const band_names[];

struct bands {
    int release;
    int pair;            /* the explicit pair that supplies the numbers, or -1 for the geoms */
    bool overridden;     /* margin_m is o_margin */
    double own_margin_m; /* what it would be otherwise */
    double margin_m;
    double gap_m;
    double adhesion_n;   /* unless 0, the gap band is active too */
    double activation_m; /* a contact is active below this */
    double detection_m;  /* and recorded within this */
};

/* `pair` is an explicit pair of the two geoms, or -1. */
struct bands bands_of(const struct scene *scene, int a, int b, int pair, int release);
/* By distance alone. NaN, for a distance that cannot be measured, is outside. */
enum band bands_place(const struct bands *bands, double distance_m);
