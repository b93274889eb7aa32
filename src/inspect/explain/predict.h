/*
 * Why two geoms do or do not make contact. A prediction goes through MuJoCo's checks one by one and
 * says what they should lead to, beside what the engine really did. It is a plain value.
 */
#pragma once

#include "inspect/bands.h"
#include "inspect/stale.h"

/* In the engine's order. */
enum check {
    CHECK_DISABLED,
    CHECK_ZERO_MASKS,
    CHECK_BROAD_PHASE,
    CHECK_SAME_WELD,
    CHECK_NO_DOF,
    CHECK_SLEEP,
    CHECK_PARENT_CHILD,
    CHECK_BODY_MASKS,
    CHECK_EXCLUDE,
    CHECK_EXPLICIT_PAIR,
    CHECK_GEOM_MASKS,
    CHECK_BOUNDS,
    CHECK_COLLIDER,
    CHECK_DISTANCE,
    CHECK_ARENA,
    CHECK_COUNT,
};

enum check_result {
    RESULT_PASS,
    RESULT_BLOCKS,   /* it drops the pair whatever their distance */
    RESULT_APART,    /* it drops the pair at this distance */
    RESULT_BYPASSED, /* it would block, but an explicit pair does not face it */
    RESULT_SKIPPED,  /* it has no say here */
};

extern const char *const check_names[CHECK_COUNT];
extern const char *const check_result_names[];

enum outcome {
    OUTCOME_NONE,
    OUTCOME_RECORD, /* contact records, but no constraint */
    OUTCOME_ACTIVE,
    OUTCOME_FATAL, /* the engine stops with an error */
};

extern const char *const outcome_names[];

/* Why the outcome may not be the one that checks and band imply. */
enum caveat {
    CAVEAT_NONE,
    CAVEAT_COLLIDER,    /* the collider's own measure puts them in another band */
    CAVEAT_PRUNED,      /* this release's broad or mid phase leaves out the gap band */
    CAVEAT_RIGID,       /* nothing moves one against the other */
    CAVEAT_NO_ROOM,     /* the arena had no room for constraints */
    CAVEAT_SPECULATIVE, /* they are fast enough for a speculative contact, at any distance */
    CAVEAT_STALE,       /* one of them has outgrown the bounds that it was compiled with */
};

struct prediction {
    int a;
    int b;
    double distance_m; /* NaN if it cannot be measured */
    double collider_m; /* for CAVEAT_COLLIDER; infinite if it finds nothing */
    struct bands bands;
    enum band band;
    enum check_result checks[CHECK_COUNT];
    enum check blocked_by; /* the first that blocks, or CHECK_COUNT */
    enum outcome expected;
    enum caveat caveat;
    int stale_geom; /* these two are for CAVEAT_STALE */
    struct stale_bound stale;
    bool certain; /* false on a boundary, at speculative speed or after another pair's error */
    /* From the engine. */
    enum outcome actual;
    int contacts;
    int active_contacts;
    double force_n;
};

/* For an evaluated scene. It calls the engine, so it belongs inside an engine_guard. */
struct prediction predict(const struct scene *scene, int a, int b);

/* The name of the first check that blocks, or NULL. */
static inline const char *prediction_blocker(const struct prediction *prediction) {
    return prediction->blocked_by == CHECK_COUNT ? NULL : check_names[prediction->blocked_by];
}

/* False where the engine did something else than was predicted for certain. */
static inline bool prediction_holds(const struct prediction *prediction) {
    return !prediction->certain || prediction->expected == prediction->actual;
}
