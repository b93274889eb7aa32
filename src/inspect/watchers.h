/*
 * The parts of an inspector, one for each kind of finding. A watcher starts as {0}, is shown
 * frames, and enters what it saw in a ledger. Running out of memory sets the setting's `failed`.
 */
#pragma once

#include "health/parts.h"
#include "inspect/ledger.h"

/* What they all share. */
struct setting {
    const mjModel *model;
    mjData *scratch;
    const struct parts *parts; /* or NULL */
    bool failed;
};

/* One pair's contacts in one frame. */
struct touch {
    uint32_t world;
    uint64_t frame; /* the world's, from 0 */
    int a;
    int b;
    double dist_m; /* the nearest */
    bool active;   /* one of them is */
    bool in_gap;   /* all of them are */
    const mjContact *contacts;
    int count;
};

/* How deep the pair may go without a warning. */
double setting_warn_m(const struct setting *setting, int a, int b);
/* The scratch data, with the two geoms where `data` has them, for measuring their distance. */
mjData *setting_pose_pair(const struct setting *setting, const mjData *data, int a, int b);

/* pair_overrides_exclude and pair_drops_margin, which need no frames. */
void explicit_pairs_report(struct ledger *ledger);

/* inactive_contact and permanent_overlap: a pair in the same state, frame after frame. */
struct streaks {
    struct buf records;
    struct table by_pair;
};

void gaps_observe(struct streaks *gaps, struct setting *setting, const struct touch *touch);
void overlaps_observe(struct streaks *overlaps, struct setting *setting, const struct touch *touch);
/* After each frame's touches: sleeping bodies lose their contacts, but stay where they are. */
void streaks_carry_sleepers(struct streaks *streaks, const mjModel *model, const mjData *data,
                            uint32_t world, uint64_t frame);
/* `frames` has each world's count. */
void gaps_report(const struct streaks *gaps, const uint64_t *frames, struct ledger *ledger);
void overlaps_report(const struct streaks *overlaps, struct setting *setting,
                     const uint64_t *frames, struct ledger *ledger);
void streaks_free(struct streaks *streaks);
/* Whether some pose that their joints allow has the two geoms apart. */
bool joints_can_part(const mjModel *model, mjData *scratch, int a, int b);

/* cannot_collide. */
struct ghosts {
    struct buf trees;
    struct buf movers;
    struct buf solids;
    struct table paired;
    double *trails; /* for each world and mover, where it was last tested */
    double *times_s;
};

void ghosts_init(struct ghosts *ghosts, struct setting *setting, uint32_t worlds);
void ghosts_observe(struct ghosts *ghosts, struct setting *setting, uint32_t world, uint64_t frame,
                    const mjData *data);
void ghosts_report(const struct ghosts *ghosts, struct ledger *ledger);
void ghosts_free(struct ghosts *ghosts);

/* concave_mesh. */
struct hulls {
    struct hull_mesh *meshes;
    struct hull_touch *geoms;
    struct table tried;
};

void hulls_observe(struct hulls *hulls, struct setting *setting, const mjData *data,
                   const struct touch *touch);
void hulls_report(const struct hulls *hulls, struct ledger *ledger);
void hulls_free(struct hulls *hulls);
