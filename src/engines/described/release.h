/*
 * MuJoCo releases as numbers that compare, and the one table of those at which its behaviour
 * changed. Ask `engine->release >= RELEASE_SOMETHING`. An engine that is not MuJoCo has
 * RELEASE_NONE, which is before them all, so no fix of MuJoCo's is taken on trust from it.
 *
 * What a release merely lacks is not listed here: that array is absent, or that bit is 0.
 */
#pragma once

#include "base/error.h"

#define RELEASE(major, minor) (1000 * (major) + (minor))
#define RELEASE_MAJOR(release) ((release) / 1000)
#define RELEASE_MINOR(release) ((release) % 1000)

enum {
    RELEASE_NONE = 0,
    /* The first whose rules for margin and gap are known here. */
    RELEASE_OLDEST_KNOWN = RELEASE(2, 0),
    /* The first that simhealth runs on. */
    RELEASE_OLDEST_SUPPORTED = RELEASE(3, 3),
    /* A pair's margin and gap are the sums of its geoms'. Before, they were the larger. */
    RELEASE_SUMS_MARGINS = RELEASE(3, 5),
    /* With a sparse Jacobian, geoms that move as one get no constraint. */
    RELEASE_SKIPS_SHARED_DOFS = RELEASE(3, 7),
    /* The gap band lies beyond the margin. Before, it lay inside it. */
    RELEASE_GAP_BEYOND_MARGIN = RELEASE(3, 9),
    /* A collider writes mjPreContacts. Before, it wrote mjContacts. Each starts with `dist`. */
    RELEASE_HAS_PRE_CONTACTS = RELEASE(3, 9),
    /* Geoms and pairs have adhesion, and the mid phase allows for the gap band. */
    RELEASE_HAS_ADHESION = RELEASE(3, 11),
    /* Geoms that move as one get no constraint with a dense Jacobian either. */
    RELEASE_DROPS_RIGID_PAIRS = RELEASE(3, 15),
    /* Distances to a heightfield are right. Before, a margin made them too low. */
    RELEASE_TRUE_HEIGHTFIELDS = RELEASE(3, 16),
    /* Of more than 50 contacts with a heightfield, those kept hold the geom up. Before, not. */
    RELEASE_SPREADS_CAPPED_CONTACTS = RELEASE(4, 1),
    /* The broad and mid phases allow for the gap band when o_margin overrides the margin. */
    RELEASE_OVERRIDE_KEEPS_GAP = RELEASE(4, 2),
    RELEASE_NEWEST_KNOWN = RELEASE(4, 2),
    /* The first whose mjLogMessage may be laid out otherwise than the Python package expects. */
    RELEASE_LOG_LAYOUT_UNKNOWN = RELEASE_NEWEST_KNOWN + 1,
};

/* The number for what mj_version() returns. */
int release_from_version(int version);
/*
 * Reads a user's "3.6" or "3.6.0". It may be any known release, or any up to the `installed` one.
 * Fails with ERROR_BAD_VERSION.
 */
bool release_parse(const char *text, int installed, int *release, struct error *error);
