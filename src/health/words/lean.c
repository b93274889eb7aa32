#include "health/lean.h"

#include <math.h>

/* A smaller share of the lean than this would be printed as 0%. */
#define MIN_SHARE 0.005

static double degrees(double radians) {
    return radians * 180 / M_PI;
}

/* The ratios are multiples of the allowed lean, so their differences give angles. */
static void put_lean_cause(struct buf *out, const struct lean *fit) {
    double allowed_deg = degrees(fit->allowed_lean_rad);
    double excess_deg = allowed_deg * (fit->lean_ratio - 1);
    double wall_deg = allowed_deg * (fit->wall_ratio - 1);
    double splitting_deg = wall_deg - allowed_deg * (fit->one_row_ratio - 1);
    /* fmax turns an absent penetration, NaN, into 0. */
    double wall_um = 1e6 * fmax(0, fit->wall_penetration_m);
    if (excess_deg <= 0) {
        buf_printf(out, " Wall penetration is %.1f µm.", wall_um);
        return;
    }
    buf_printf(out, " That is %.3f° too far. Wall penetration, %.1f µm at its deepest,", excess_deg,
               wall_um);
    if (isnan(wall_deg)) {
        buf_puts(out, " cannot be turned into a lean without two opposing patches of contact.");
        return;
    }
    buf_printf(out, " accounts for %.3f° (%.0f%%).", wall_deg, 100 * wall_deg / excess_deg);
    if (splitting_deg > MIN_SHARE * wall_deg) {
        buf_printf(out,
                   " If one row carried each patch, %.3f° of that (%.0f%%) would go, leaving a "
                   "ratio of %.3f, but only in an engine that splits a patch's stiffness among its "
                   "rows. MuJoCo does not.",
                   splitting_deg, 100 * splitting_deg / wall_deg, fit->one_row_ratio);
    } else {
        buf_puts(out, " None of that would go if one row carried each patch.");
    }
}

void lean_put_words(struct buf *out, const struct lean *fit) {
    double ratio = fit->lean_ratio;
    double peak = fit->peak_lean_ratio;
    double allowed_deg = degrees(fit->allowed_lean_rad);
    double direction_deg = degrees(fit->direction_rad);
    if (isnan(ratio) && isnan(peak)) {
        buf_puts(out, "The peg was never seated.");
    } else if (isnan(ratio)) {
        buf_puts(out, "The peg is not seated now.");
    } else {
        buf_printf(out, "The peg leans %.3f°", ratio * allowed_deg);
        if (!isnan(direction_deg)) {
            buf_printf(out, " toward %ld°", (lround(direction_deg) % 360 + 360) % 360);
        }
        buf_printf(out, ", %.3f times the %.3f° that its bore allows.", ratio, allowed_deg);
        put_lean_cause(out, fit);
    }
    if (!isnan(peak)) {
        buf_printf(out, " The ratio peaked at %.3f; it warns past %g and fails past %g.", peak,
                   fit->warn_ratio, fit->fail_ratio);
    }
}
