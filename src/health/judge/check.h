/*
 * Judging one frame, in two stages so that a refused frame changes nothing. First the check_*
 * functions read the frame and the world as it was, and fill in a `struct check`. Then check_apply
 * allocates what it needs and writes the result into the world.
 */
#pragma once

#include "health/judge.h"
#include "health/judge/frame_scan.h"
#include "health/policy/parts_table.h"
#include "health/world/state.h"

#define WORLDS_PER_PAGE 256

/* The best evidence for one flag at one check. */
struct hit {
    struct overlap overlap; /* beyond pair and depth, set only for a flag that can fail a world */
    enum rule rule;
    struct dwell dwell;
    int32_t fit;
    double lean_ratio;
    const struct fault *fault; /* the first that gives a detail */
};

/* A pair that is past its limit at this check. */
struct deep_pair {
    struct clock clock;
    struct overlap deepest;
    struct overlap deepest_past_hard; /* its depth is 0 if there is none */
    int64_t dwell_ns;
    double normal_depth_m; /* of the contact that `normal` came from; 0 if none did */
    double normal[3];
};

/* A contact that is past its limit and has a normal. */
struct deep_normal {
    uint32_t deep_pair;
    double normal[3];
};

/* Arrays that are reused from check to check. */
struct scratch {
    size_t capacity; /* in contacts */
    struct flagged_pair *flagged;
    struct deep_pair *deep_pairs;
    struct deep_normal *normals;
    struct table deep_pair_by_key;
    struct buf walls;
    struct fit_state *fits;
};

struct judge {
    struct parts parts;
    struct policy *policy;
    uint32_t world_count;
    double dt_s;
    int64_t dt_ns;
    int64_t gap_ns; /* frames further apart than this have a gap between them */
    struct world ***pages;
    struct world *first_changed;
    struct judge_totals totals;
    struct judge_effects effects;
    struct scratch scratch;
    size_t world_bytes;
};

struct check {
    struct judge *judge;
    const struct frame *frame;
    const struct world *before; /* NULL if this frame begins an episode */
    int64_t t_ns;
    double depth_m;
    uint32_t met; /* the flags whose condition is met; only their hits are set */
    size_t flagged_count;
    size_t deep_pair_count;
    size_t normal_count;
    struct dwell shared_dwell;
    /* For a flag that can fail a world: the hit that its failure would name. */
    struct hit hits[FLAG_COUNT];
    /* PEN_FAIL's deepest contact, which the order of rules can keep from being the one named. */
    struct overlap deepest_pen_fail;
};

bool check_contacts(struct check *check, struct frame_scan scan, struct error *error);
bool check_faults(struct check *check, struct error *error);
/* After the faults, since a gap suspends the test for a reversed normal. */
void check_clocks(struct check *check);
bool check_fits(struct check *check, struct error *error);
bool check_apply(struct check *check, struct world *world, struct error *error);

/* Notes that `flag` is met. True if this is its deepest evidence so far, and now in its hit. */
bool check_hit(struct check *check, enum flag flag, struct pair pair, double depth_m);
/* The contact at `index`, with what it is held to. */
struct overlap check_overlap_at(const struct check *check, uint32_t index);

struct failure *failure_new(const struct check *check, uint32_t raised);
bool failure_keep_frame(struct failure *failure, const struct frame *frame,
                        const struct parts *parts);

struct world *judge_find_world(const struct judge *judge, uint32_t index);
struct world *judge_make_world(struct judge *judge, uint32_t index, struct error *error);
void judge_end_episode(struct judge *judge, struct world *world, enum ended_by ended_by);
/* Calls the effects for flags that the episode now sees for the first time. */
void judge_announce(const struct judge *judge, const struct world *world, uint32_t seen_before);

static inline void judge_mark_changed(struct judge *judge, struct world *world) {
    if (!world->changed) {
        world->changed = true;
        world->next_changed = judge->first_changed;
        judge->first_changed = world;
    }
}

/* What every check does to its world, however quiet. */
static inline void judge_count_check(struct judge *judge, struct world *world,
                                     const struct frame *frame, int64_t t_ns, double depth_m) {
    world->frames++;
    world->t_ns = t_ns;
    world->max_depth_m = depth_m;
    world->flags &= ~FLAGS_FOR_ONE_CHECK;
    world->clock_count = 0;
    judge->totals.frames++;
    judge->totals.contacts += frame->contact_count;
    judge_mark_changed(judge, world);
    timeline_note(&world->timeline, t_ns - world->start_ns, depth_m);
}

static inline int64_t nanoseconds_of(double t_s) {
    return llrint(t_s * 1e9);
}

static inline struct pair pair_named(const struct parts *parts, uint32_t a, uint32_t b) {
    bool swap = a != PART_NONE && b != PART_NONE && parts->limits[a].is_static &&
                !parts->limits[b].is_static;
    return swap ? (struct pair){b, a} : (struct pair){a, b};
}

static inline double dot(const double u[3], const double v[3]) {
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2];
}

/* Scales to length `sign`. False if `given` is zero or not finite. */
static inline bool direction_of(const double given[3], double sign, double out[3]) {
    double squared = dot(given, given);
    if (!isnormal(squared)) {
        return false;
    }
    /* A unit vector keeps its exact digits, which matter at a threshold. */
    double scale = fabs(squared - 1) < 1e-12 ? sign : sign / sqrt(squared);
    for (int i = 0; i < 3; i++) {
        out[i] = given[i] * scale;
    }
    return true;
}
