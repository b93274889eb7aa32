/*
 * The inside of the judge, for src/health alone. A check is the judging of one frame, in two stages
 * so that a refused frame changes nothing. First the rules read the frame and the world as it was,
 * and fill in a `struct check`. Then check_apply allocates what it needs and writes the world.
 *
 * A check lives on the stack of judge_frame, and borrows the frame and the judge's scratch arrays.
 * Errors are those of judge_frame.
 */
#pragma once

#include "health/judge.h"
#include "health/judge/frame_scan.h"
#include "health/policy/parts_table.h"
#include "health/world/state.h"

/* Worlds are found through pages of pointers, so a run pays only for the pages that it uses. */
#define WORLDS_PER_PAGE 256
/* One contact can put its pair on the flagged list three times: by depth, normal and clock. */
#define FLAGGED_PER_CONTACT 3
/* A judge remembers 64 pairs, each in the place that this many bits of its hash choose. */
#define KNOWN_PAIR_BITS 6
/* A check's first few deep pairs are found faster by searching than by hashing. */
#define UNHASHED_DEEP_PAIRS 8

/* The best evidence for one flag at one check. Members that its rule does not use are unset. */
struct hit {
    struct overlap overlap; /* beyond pair and depth, set only for a flag that can fail a world */
    enum rule rule;
    struct dwell dwell;
    int32_t fit;
    double lean_ratio;
    const struct fault *fault; /* the first that gives a detail */
    const struct hold *hold;   /* in scratch.worst */
};

/* A pair that touched lately. The same few mostly touch again, in every world. */
struct known_pair {
    uint64_t tag; /* one more than a record's parts, in their order; 0 for none */
    uint64_t key; /* from pair_key */
    struct pair named;
    int64_t dwell_ns;
    struct pair_limits limits;
};

/* A pair that is past its limit at this check. */
struct deep_pair {
    uint64_t key; /* from pair_key */
    struct clock clock;
    struct overlap deepest;
    struct overlap deepest_past_hard; /* if there is none, its depth is 0 and the rest unset */
    int64_t dwell_ns;
    double grasp_m;        /* up to this depth its clock stays at 0 */
    double normal_depth_m; /* of the contact that `normal` came from; 0 if none did */
    double normal[3];
};

/* The normal of a contact that is past its limit, other than the one that its pair keeps. */
struct deep_normal {
    struct deep_pair *deep;
    double normal[3];
};

/* A contact of a pad, which is the thinner of its two parts and can move. */
struct press {
    uint64_t pad_body; /* a key that the parts of one body share */
    double depth_m;
    double push[3];   /* from the pad into the other part; all 0 if that is not known */
    uint32_t earlier; /* the press before this one on the same body, or TABLE_NONE */
};

/* Arrays that are reused from check to check. */
struct scratch {
    size_t capacity; /* in contacts */
    struct flagged_pair *flagged;
    struct deep_pair *deep_pairs;
    struct deep_normal *normals;
    struct press *presses;         /* by the index of the contact */
    struct table deep_pair_by_key; /* all but the first UNHASHED_DEEP_PAIRS */
    struct table last_press_by_body;
    struct buf walls;       /* one fit's wall contacts */
    struct fit_state *fits; /* each fit's state after this check */
    struct hold holds[WORLD_MAX_HOLDS];
    struct hold worst[MEASURE_COUNT]; /* set only for the check's `met_measures` */
};

struct world_page {
    uint64_t changed[WORLDS_PER_PAGE / 64]; /* a bit for each, for the next judge_take_changes */
    struct world *worlds[];
};

struct judge {
    struct parts parts;
    struct policy *policy;
    uint32_t world_count;
    uint32_t failing_flags; /* the INVALID ones, and those that the policy escalates */
    uint32_t lasting_flags; /* those, and any other that lasts until the reset */
    double dt_s;
    int64_t dt_ns;
    int64_t gap_ns; /* frames further apart than this have a gap between them */
    struct world_page **pages;
    struct judge_totals totals;
    struct judge_effects effects;
    struct scratch scratch;
    struct known_pair known_pairs[1 << KNOWN_PAIR_BITS]; /* emptied when any part changes */
    size_t world_bytes; /* the pages, and world_memory_bytes of every world */
};

struct check {
    struct judge *judge;
    const struct frame *frame;
    const struct world *before; /* NULL if this frame begins an episode */
    int64_t t_ns;
    double depth_m;
    uint32_t met; /* the flags whose condition is met; only their hits are set */
    uint32_t met_measures;
    uint32_t hold_count; /* in scratch.holds; set only if the frame has readings */
    size_t flagged_count;
    size_t deep_pair_count;
    size_t normal_count;
    struct dwell shared_dwell;
    /* For a flag that can fail a world: the hit that its failure would name. */
    struct hit hits[FLAG_COUNT];
    /* The deepest contact that met PEN_FAIL. Its hit may be a shallower one, past its hard depth.
     */
    struct overlap deepest_pen_fail;
};

/* The rules, in the order in which they run. */

/* First, since the sender knows more of a blow-up than a distance that is not finite tells. */
bool check_faults(struct check *check, struct error *error);
/* Sets depth_m, and gathers the deep pairs. */
bool check_contacts(struct check *check, struct error *error);
/* Needs a deep pair. DATA_GAP must be noted first, since it suspends the reversed-normal rule. */
void check_clocks(struct check *check);
/* Fills scratch.fits, for fits without a reading too. */
bool check_fits(struct check *check, struct error *error);
/* Fills scratch.holds and scratch.worst. */
bool check_readings(struct check *check, struct error *error);
/* Writes the check into its world, and calls the effects. Fails only for lack of memory. */
bool check_apply(struct check *check, struct world *world, struct error *error);

/* Sets `grasp_m` for each deep pair that is a pad and what it holds. */
void check_grasps(struct check *check);
/* Notes the packed normal of one of the pair's contacts. The pair keeps its deepest one's. */
void check_note_normal(struct check *check, struct deep_pair *deep, struct pair pair,
                       const uint8_t *normal, double depth_m);
/* Zeroes the normal of a pair whose contacts point against each other, as a peg's in its bore do.
 */
void check_drop_opposed_normals(struct check *check);
/* Compares the pair's normal with the one that its clock kept from the check before. */
void check_reversed_normal(struct check *check, const struct deep_pair *deep,
                           const struct clock *before);

/* These refuse what a sender got wrong. `read_fits` has a bit for each fit read so far. */
bool validate_contacts(const struct frame *frame, struct frame_scan scan, uint32_t part_count,
                       struct error *error);
bool validate_fault(const struct fault *fault, uint32_t part_count, struct error *error);
bool validate_reading(const struct reading *reading, uint32_t part_count, struct error *error);
bool validate_fit_reading(const struct policy *policy, const struct fit_reading *reading,
                          uint64_t *read_fits, struct error *error);

/* Notes that `flag` is met. True if this is its deepest evidence so far, and now in its hit. */
bool check_hit(struct check *check, enum flag flag, struct pair pair, double depth_m);
/* The contact at `index`, with what it is held to. */
struct overlap check_overlap_at(const struct check *check, uint32_t index);

/* The failure for the first in order of the raised failing flags. NULL without memory. */
struct failure *failure_new(const struct check *check, uint32_t raised);
/* Copies the frame's deepest contacts. Without memory it returns false and keeps the old ones. */
bool failure_keep_frame(struct failure *failure, const struct frame *frame,
                        const struct parts *parts);

/* As judge_frame, without the quick path. */
bool judge_check_frame(struct judge *judge, const struct frame *frame, struct error *error);
/* Adds a world that the run has, and that was not made yet. The judge owns it. */
struct world *judge_make_world(struct judge *judge, uint32_t index, struct error *error);
/* Calls the effect and, unless the run is closing, clears the world for its next episode. */
void judge_end_episode(struct judge *judge, struct world *world, enum ended_by ended_by);
/* Calls the effects for flags that the episode now sees for the first time. */
void judge_announce(const struct judge *judge, const struct world *world, uint32_t seen_before);

/* NULL for a world that was never made, or that the run does not have. */
static inline struct world *judge_find_world(const struct judge *judge, uint32_t index) {
    if (index >= judge->world_count || !judge->pages[index / WORLDS_PER_PAGE]) {
        return NULL;
    }
    return judge->pages[index / WORLDS_PER_PAGE]->worlds[index % WORLDS_PER_PAGE];
}

/* NULL if the pair is not past its limit at this check. */
static inline struct deep_pair *check_find_deep_pair(const struct check *check, uint64_t key) {
    const struct scratch *scratch = &check->judge->scratch;
    for (size_t i = 0; i < smaller(check->deep_pair_count, UNHASHED_DEEP_PAIRS); i++) {
        if (scratch->deep_pairs[i].key == key) {
            return &scratch->deep_pairs[i];
        }
    }
    if (check->deep_pair_count <= UNHASHED_DEEP_PAIRS) {
        return NULL;
    }
    uint32_t index = table_get(&scratch->deep_pair_by_key, key);
    return index == TABLE_NONE ? NULL : &scratch->deep_pairs[index];
}

/* Lists the pair with `flag`, for the world's flagged pairs. */
static inline void check_flag_deep_pair(struct check *check, const struct deep_pair *deep,
                                        enum flag flag) {
    struct flagged_pair *list = check->judge->scratch.flagged;
    struct pair pair = deep->deepest.pair;
    list[check->flagged_count++] =
        (struct flagged_pair){pair.a, pair.b, FLAG_BIT(flag), deep->deepest.depth_m};
}

/* Lists the world for the next judge_take_changes. */
static inline void judge_mark_changed(struct judge *judge, struct world *world) {
    if (!world->changed) {
        world->changed = true;
        struct world_page *page = judge->pages[world->index / WORLDS_PER_PAGE];
        uint32_t slot = world->index % WORLDS_PER_PAGE;
        page->changed[slot / 64] |= UINT64_C(1) << slot % 64;
    }
}

/* What every check does to its world, however quiet. */
static inline void judge_count_check(struct judge *judge, struct world *world,
                                     const struct frame *frame, int64_t t_ns, double depth_m,
                                     uint32_t raised) {
    world->frames++;
    world->t_ns = t_ns;
    world->max_depth_m = depth_m;
    world->flags = (world->flags & judge->lasting_flags) | raised;
    world->warned_checks += world->flags != 0;
    world->clock_count = 0;
    judge->totals.frames++;
    judge->totals.contacts += frame->contact_count;
    judge_mark_changed(judge, world);
    timeline_note(&world->timeline, t_ns - world->start_ns, depth_m);
}

static inline bool is_time(double t_s) {
    return fabs(t_s) <= seconds_of(MAX_TIME_NS);
}

static inline int64_t nanoseconds_of(double t_s) {
    return llrint(t_s * 1e9);
}

/* The pair in the order in which people read it: a static part second. */
static inline struct pair pair_named(const struct parts *parts, uint32_t a, uint32_t b) {
    bool swap = a != PART_NONE && b != PART_NONE && parts->limits[a].is_static &&
                !parts->limits[b].is_static;
    return swap ? (struct pair){b, a} : (struct pair){a, b};
}

static inline double dot(const double u[3], const double v[3]) {
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2];
}

/* Scales to length 1, and multiplies by `sign`. False if `given` is zero or not finite. */
static inline bool direction_of(const double given[3], double sign, double out[3]) {
    double squared = dot(given, given);
    if (!isnormal(squared)) {
        return false;
    }
    /* A unit vector keeps its exact digits, which matter at a threshold. */
    double scale = fabs(squared - 1) < 1e-12 ? sign : sign / sqrt(squared);
    out[0] = given[0] * scale;
    out[1] = given[1] * scale;
    out[2] = given[2] * scale;
    return true;
}
