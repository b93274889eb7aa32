/*
 * The parts of an inspector, one for each kind of finding. A detector starts as {0}, observes
 * frames, and at the end reports what it saw to the finding groups. Running out of memory sets the
 * inspection's `failed`. Any of them may call the engine, so the inspector holds an engine_guard.
 */
#pragma once

#include "inspect/findings/finding_groups.h"

/* What the detectors share. */
struct inspection {
    struct scene scene;        /* its data is scratch */
    const struct parts *parts; /* or NULL */
    uint64_t *frame_counts;    /* how many each world has had */
    bool failed;
};

/* One frame of one world. */
struct observation {
    uint32_t world;
    uint64_t number; /* from 0, in that world */
    const struct data_arrays *data;
};

/* One pair's contacts in one frame. */
struct touch {
    int a;
    int b;
    int first; /* row of the data's contacts */
    int count;
    double dist_m;    /* the nearest */
    bool active;      /* one of them is */
    bool in_gap_band; /* all of them are */
};

/* The engine lists one pair's contacts together, here from row `first` and before row `end`. */
struct touch touch_read(const struct contact_arrays *contacts, int first, int end);
/* How deep the pair may go without a warning. */
double inspection_warn_m(const struct inspection *inspection, int a, int b);
/* Puts the two geoms of the scratch data where `data` has them, for measuring their distance. */
void inspection_place_pair(const struct inspection *inspection, const struct data_arrays *data,
                           int a, int b);

/* ---- explicit_pairs.c: pair_overrides_exclude and pair_drops_margin ---- */

/* These need no frames. */
void explicit_pairs_report(struct finding_groups *groups);

/* ---- lasting_contacts.c: inactive_contact and permanent_overlap ---- */

/* Pairs that are in the same state, frame after frame. */
struct lasting_contacts {
    struct buf records;
    struct table by_pair;
};

/* Counts the frames that a pair spends in the gap band. */
void inactive_contacts_observe(struct lasting_contacts *inactive, struct inspection *inspection,
                               const struct observation *frame, const struct touch *touch);
/* Counts the frames that a pair stays too deep, if it started so. */
void overlaps_observe(struct lasting_contacts *overlaps, struct inspection *inspection,
                      const struct observation *frame, const struct touch *touch);
/* After each frame's touches: sleeping bodies lose their contacts, but stay where they are. */
void overlaps_carry_sleepers(struct lasting_contacts *overlaps, const struct scene *scene,
                             const struct observation *frame);
/* Reports the pairs that stayed long enough. */
void inactive_contacts_report(const struct lasting_contacts *inactive,
                              const struct inspection *inspection, struct finding_groups *groups);
/* Reports the pairs that stayed to the end, and that no joint can part. */
void overlaps_report(const struct lasting_contacts *overlaps, struct inspection *inspection,
                     struct finding_groups *groups);
void lasting_contacts_free(struct lasting_contacts *contacts);
/* Equal for the overlaps of copies of one robot, which are one finding. */
uint64_t overlap_cause(const struct scene *scene, int a, int b);
/* Whole sentences on how to end an overlap. A static geom is `b`. */
void overlap_put_fix(struct buf *out, const struct scene *scene, int a, int b);

/* ---- joint_poses.c ---- */

/* A longer chain of joints is taken to be able to part anything. */
#define CHAIN_MAX_JOINTS 32

struct joint_chain {
    int joints[CHAIN_MAX_JOINTS];
    int count;
};

/* Adds the joints on the way from one geom to the other. False if either can go anywhere. */
bool joints_between(const struct scene *scene, int a, int b, struct joint_chain *chain);
/* Whether some pose that their joints allow has the two geoms apart. */
bool joints_can_part(const struct scene *scene, int a, int b);

/* ---- mask_misses.c: cannot_collide ---- */

struct mask_misses {
    struct buf trees;      /* struct body_tree */
    struct buf movers;     /* the geoms of free bodies that are watched */
    struct buf solids;     /* the geoms that collide with anything */
    struct table paired;   /* the trees that an explicit pair joins */
    struct vec *tested_at; /* for each world and mover, where it was last tested */
    double *times_s;       /* for each world, at its latest frame */
};

/* Chooses the geoms to watch, of which most models have none. */
void mask_misses_init(struct mask_misses *misses, struct inspection *inspection, uint32_t worlds);
/* Tests the movers that have gone far enough since their last test. */
void mask_misses_observe(struct mask_misses *misses, const struct inspection *inspection,
                         const struct observation *frame);
/* Reports one pair for each tree of bodies that went into something. */
void mask_misses_report(const struct mask_misses *misses, struct finding_groups *groups);
void mask_misses_free(struct mask_misses *misses);

/* ---- concave_meshes.c: concave_mesh ---- */

struct concave_meshes {
    struct measured_mesh *meshes; /* NULL until a mesh is touched */
    struct hull_touch *geoms;     /* likewise */
    struct table tried;           /* each mesh geom and other geom whose contact was measured */
};

/* Measures a mesh when it is first touched, and how far from it each other geom meets its hull. */
void concave_meshes_observe(struct concave_meshes *concave, struct inspection *inspection,
                            const struct observation *frame, const struct touch *touch);
/* Reports the touched meshes whose hull is much larger, or was met far from the mesh. */
void concave_meshes_report(const struct concave_meshes *concave, struct finding_groups *groups);
void concave_meshes_free(struct concave_meshes *concave);
