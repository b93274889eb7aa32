#include "inspect/bands.h"

#include <assert.h>

#include <math.h>

/* A distance this close to the edge of a band falls on whichever side rounding puts it. */
#define BOUNDARY_M 1e-12

const char *const band_names[] = {"active", "inactive", "outside", "boundary"};

/* The pair's margin or gap, from each geom's. */
static double combine(const struct array *values, int a, int b, int release) {
    if (release >= RELEASE_SUMS_MARGINS) {
        return real_at(values, a) + real_at(values, b);
    }
    return larger(real_at(values, a), real_at(values, b));
}

/* Only the geom with the higher priority counts; on a tie, both do. */
static double adhesion_n(const struct detail_arrays *details, int a, int b, int pair) {
    if (pair >= 0) {
        return array_real_or(&details->pair_adhesion, 0, pair, 0);
    }
    int a_leads = int_at(&details->geom_priority, a) - int_at(&details->geom_priority, b);
    double sum_n = 0;
    if (a_leads >= 0) {
        sum_n += array_real_or(&details->geom_adhesion, 0, a, 0);
    }
    if (a_leads <= 0) {
        sum_n += array_real_or(&details->geom_adhesion, 0, b, 0);
    }
    return sum_n;
}

struct bands bands_of(const struct scene *scene, int a, int b, int pair, int release) {
    const struct detail_arrays *details = &scene->details;
    assert(pair < (int)details->pair_margin.rows);
    struct bands bands = {
        .release = release,
        .pair = pair,
        .overridden = scene_enables(scene, scene->engine->enable_override),
    };
    if (release >= RELEASE_HAS_ADHESION) {
        bands.adhesion_n = adhesion_n(details, a, b, pair);
    }
    if (pair >= 0) {
        bands.own_margin_m = real_at(&details->pair_margin, pair);
        bands.gap_m = real_at(&scene->model.pair_gap, pair);
    } else {
        bands.own_margin_m = combine(&details->geom_margin, a, b, release);
        bands.gap_m = combine(&scene->model.geom_gap, a, b, release);
    }
    bands.margin_m = bands.overridden ? real_at(&details->o_margin, 0) : bands.own_margin_m;
    bands.detection_m = bands.activation_m = bands.margin_m;
    if (release >= RELEASE_GAP_BEYOND_MARGIN) {
        bands.detection_m += bands.gap_m;
    } else {
        bands.activation_m -= bands.gap_m;
    }
    if (bands.adhesion_n != 0) {
        bands.activation_m = bands.detection_m;
    }
    return bands;
}

enum band bands_place(const struct bands *bands, double distance_m) {
    if (fabs(distance_m - bands->detection_m) <= BOUNDARY_M) {
        return BAND_BOUNDARY;
    }
    if (!(distance_m < bands->detection_m)) {
        return BAND_OUTSIDE;
    }
    if (fabs(distance_m - bands->activation_m) <= BOUNDARY_M) {
        return BAND_BOUNDARY;
    }
    return distance_m < bands->activation_m ? BAND_ACTIVE : BAND_INACTIVE;
}
