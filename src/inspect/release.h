/* MuJoCo releases as numbers that compare, and those at which contact rules changed. */
#pragma once

#include "base/error.h"

#define RELEASE(major, minor) (1000 * (major) + (minor))

enum {
    RELEASE_SUMS_MARGINS = RELEASE(3, 5),       /* before: the larger of the two geoms' */
    RELEASE_SKIPS_SHARED_DOFS = RELEASE(3, 7),  /* with a sparse Jacobian */
    RELEASE_GAP_BEYOND_MARGIN = RELEASE(3, 9),  /* before: the gap lay inside the margin */
    RELEASE_HAS_ADHESION = RELEASE(3, 11),      /* and the mid phase allows for the gap */
    RELEASE_DROPS_RIGID_PAIRS = RELEASE(3, 15), /* with a dense Jacobian too */
    RELEASE_TRUE_HEIGHTFIELDS = RELEASE(3, 16), /* before: their distances were too low */
    RELEASE_OVERRIDE_KEEPS_GAP = RELEASE(4, 2), /* before: not in the broad and mid phases */
    RELEASE_NEWEST_KNOWN = RELEASE(4, 2),
};

int release_installed(void);
/* Takes "3.6" or "3.6.0". The error's code is ERROR_BAD_VERSION. */
bool release_parse(const char *text, int *release, struct error *error);
