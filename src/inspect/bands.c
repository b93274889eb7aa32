#include "inspect/bands.h"

#include "engines/described/release.h"

#include <math.h>

/* Equal but for rounding, which decides the outcome there. */
#define BOUNDARY_M 1e-12

const char *const band_names[] = {"active", "inactive", "outside", "boundary"};

static double combine(double a, double b, int release) {
    return release >= RELEASE_SUMS_MARGINS ? a + b : fmax(a, b);
}

static double adhesion_n(const mjModel *model, int a, int b, int pair) {
#if mjVERSION_HEADER >= 3011000
    if (pair >= 0) {
        return model->pair_adhesion[pair];
    }
    int a_leads = model->geom_priority[a] - model->geom_priority[b];
    return (a_leads >= 0 ? model->geom_adhesion[a] : 0) +
           (a_leads <= 0 ? model->geom_adhesion[b] : 0);
#else
    (void)model, (void)a, (void)b, (void)pair;
    return 0;
#endif
}

struct bands bands_of(const mjModel *model, int a, int b, int pair, int release) {
    struct bands bands = {
        .release = release,
        .pair = pair,
        .overridden = model->opt.enableflags & mjENBL_OVERRIDE,
        .adhesion_n = release >= RELEASE_HAS_ADHESION ? adhesion_n(model, a, b, pair) : 0,
    };
    if (pair >= 0) {
        bands.own_margin_m = model->pair_margin[pair];
        bands.gap_m = model->pair_gap[pair];
    } else {
        bands.own_margin_m = combine(model->geom_margin[a], model->geom_margin[b], release);
        bands.gap_m = combine(model->geom_gap[a], model->geom_gap[b], release);
    }
    bands.margin_m = bands.overridden ? model->opt.o_margin : bands.own_margin_m;
    bool gap_beyond = release >= RELEASE_GAP_BEYOND_MARGIN;
    bands.detection_m = gap_beyond ? bands.margin_m + bands.gap_m : bands.margin_m;
    bands.activation_m = gap_beyond ? bands.margin_m : bands.margin_m - bands.gap_m;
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
