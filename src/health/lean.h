/* A fit in words: how far its peg leans in its bore, and what lets it. */
#pragma once

#include "base/buf.h"

/* The members of a World's fit, as docs/fits.md defines them. What does not apply is NaN. */
struct lean {
    double allowed_lean_rad;
    double lean_ratio;
    double peak_lean_ratio;
    double direction_rad;
    double wall_penetration_m;
    double wall_ratio;
    double one_row_ratio;
    double warn_ratio;
    double fail_ratio;
};

/* Appends a few whole sentences. */
void lean_put_words(struct buf *out, const struct lean *fit);
