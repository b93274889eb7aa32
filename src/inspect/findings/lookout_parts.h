/* The parts of a lookout, one for each kind of finding. Each starts as {0}, and only reads. */
#pragma once

#include "inspect/findings/detectors.h"
#include "inspect/findings/lookout.h"

/* What they share at one step. */
struct look {
    const struct scene *scene; /* the user's own model and data */
    const struct lookout_step *step;
    struct finding_groups *groups;
    uint16_t *reported; /* for each part, a bit for each finding_kind */
};

static inline bool look_has_reported(const struct look *look, enum finding_kind kind, int part) {
    return look->reported[part] >> kind & 1;
}

/* True only the first time that it is asked about this kind and part. */
static inline bool look_is_news(const struct look *look, enum finding_kind kind, int part) {
    bool is_news = !look_has_reported(look, kind, part);
    look->reported[part] |= (uint16_t)(1U << kind);
    return is_news;
}

/* A primitive has the size that the model gives it now, even if that changed in mid-episode. */
struct shape look_shape(const struct look *look, int geom);

/* ---- stale_bounds.c ---- */

/* Measuring meshes and heightfields takes time, and is needed only if they may have changed. */
void stale_bounds_look(const struct look *look, bool measure_assets);

/* ---- proportions.c: implausible_scale and implausible_inertia ---- */

void proportions_look(const struct look *look);

/* ---- jammed_joints.c: permanent_overlap, however shallow ---- */

struct jams {
    struct buf suspects; /* the pairs that have been jammed at each step so far */
    uint32_t steps;
};

/* Suspects the pairs that are jammed at this step. */
void jams_begin(struct jams *jams, const struct look *look);
/* Call at each step while there are suspects. */
void jams_follow(struct jams *jams, const struct look *look);

/* ---- mocap_contacts.c ---- */

struct mocap_contacts {
    struct mocap_body *bodies; /* those that carry a geom which collides */
    size_t count;
};

/* False if memory is short. */
bool mocap_contacts_init(struct mocap_contacts *mocaps, const struct scene *scene);
/* Call at each step, if `count` is not 0. */
void mocap_contacts_follow(struct mocap_contacts *mocaps, const struct look *look);
/* For a trial, in which nothing moves them: reports those that hold something in a grip. */
void mocap_grips_look(const struct look *look);

/* ---- understated_depths.c ---- */

struct understated_depths {
    struct table sightings; /* for each pair, how often it was deeper than its contacts said */
    int next_row;           /* the pairs in contact take turns */
    struct touch next_pair; /* and so do all the others */
};

/* Measures a few pairs. True if one looks wrong, and is not yet sure. */
bool understated_depths_look(struct understated_depths *depths, const struct look *look);
