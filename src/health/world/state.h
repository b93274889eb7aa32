/* The inside of `struct world`, for src/health alone. Amounts that do not apply are NaN. */
#pragma once

#include "base/table.h"
#include "health/frame.h"
#include "health/world.h"
#include "health/world/timeline.h"

#define STATE_VERSION 1
/* Any two such times differ by less than a signed 64-bit count of nanoseconds can hold. */
#define MAX_TIME_NS INT64_C(4000000000000000000)
#define INCIDENT_CONTACTS 64
#define FIT_PATCHES_SHOWN 16
#define PAIR_HINTS 64

/* In the order in which it is named: a static part second. Either may be PART_NONE. */
struct pair {
    uint32_t a;
    uint32_t b;
};

#define NO_PAIR ((struct pair){PART_NONE, PART_NONE})

/* The same for both orders. */
static inline uint64_t pair_key(struct pair pair) {
    return unordered_key(pair.a, pair.b);
}

/* Whether it names two parts. */
static inline bool pair_is_whole(struct pair pair) {
    return pair.a != PART_NONE && pair.b != PART_NONE;
}

static inline double seconds_of(int64_t t_ns) {
    return (double)t_ns / 1e9;
}

struct seen {
    int64_t first_ns;
    int64_t last_ns;
    uint64_t checks;
    struct pair pair;
    double depth_m;
    char *detail;
};

/* How long, and for how many checks in a row past the hard depth. */
struct dwell {
    int64_t since_ns;
    uint32_t hard_run;
};

/* A pair that is past its limit. */
struct clock {
    struct pair pair;
    int64_t since_ns;
    double depth_m;
    double limit_m;
    uint32_t hard_run;
    float normal[3]; /* from the lower part index to the higher; zero if there is none */
};

/* The numbers are stored. */
enum rule {
    RULE_DWELL,
    RULE_HARD_DEPTH,
    RULE_REVERSED_NORMAL,
    RULE_NOT_FINITE,
    RULE_REPORTED,
    RULE_LEAN,
};

/* Outside the enum, so that the compiler names each switch that lacks a new rule. */
#define RULE_COUNT (RULE_LEAN + 1)

/* A contact, and what it was held to. */
struct overlap {
    struct pair pair;
    double depth_m;
    double thickness_m;
    double limit_m;
    double hard_depth_m;
};

struct failure {
    enum flag flag;
    enum rule rule;
    int64_t t_ns;
    uint64_t frame; /* the world's count of frames, once it had this one */
    struct overlap overlap;
    struct dwell dwell;
    int32_t reason_override;
    int32_t fit;
    double lean_ratio;
    char *detail;
    /* The most unequal touching masses at the failing pair. */
    struct pair heavy_on_light;
    double mass_ratio;
    /* The failing frame. */
    uint32_t contact_count;
    uint32_t kept_count;
    struct contact *kept;
};

struct patch {
    uint32_t rows;
    double deepest_m;
    double mean_m;
};

struct fit_state {
    double peak_lean_ratio;
    double peak_wall_penetration_m;
    uint64_t row_switches;
    /* The rest is about the latest check. */
    double allowed_lean_rad;
    double lean_ratio;
    double direction_rad;
    double wall_penetration_m;
    double wall_ratio;
    double one_row_ratio;
    bool leaning; /* past fail_ratio, since since_ns */
    int64_t since_ns;
    uint32_t opposed_rows; /* of the two opposed patches together; 0 without two */
    uint32_t patch_count;
    struct patch patches[FIT_PATCHES_SHOWN];
};

/* Members that every check touches come first. A reset keeps the arrays' memory. */
struct world {
    uint64_t frames;
    int64_t t_ns;
    int64_t start_ns;
    double max_depth_m;
    uint32_t flags;
    uint32_t seen_flags;
    struct world *next_changed;
    uint32_t clock_count;
    bool changed;
    uint8_t seen_count;
    uint8_t seen_capacity;
    uint8_t pair_count;
    struct overlap peak;
    struct timeline timeline;

    uint64_t episode;
    int64_t peak_ns;
    double peak_warn_m;
    struct seen *seen; /* one for each of seen_flags, in the order of their numbers */
    uint32_t index;
    uint32_t clock_capacity;
    struct clock *clocks;
    struct dwell shared_dwell; /* for `clock: "world"`, while there are clocks */
    struct failure *failure;
    struct fit_state *fits;
    uint32_t fit_count;

    /* The deepest flagged pairs, deepest first. */
    struct pair pairs[WORLD_FLAGGED_PAIRS];
    double pair_depth_m[WORLD_FLAGGED_PAIRS];
    uint32_t pair_flags[WORLD_FLAGGED_PAIRS];
    /* By pair_hint_index, where a pair was last found. A wrong hint only costs a search. */
    uint8_t pair_hints[PAIR_HINTS];
};

struct world *world_new(uint32_t index, uint32_t fit_count);
/* Clears the episode, but not its number. */
void world_clear(struct world *world);
bool world_reserve(struct world *world, size_t seen_count, size_t clock_count);
/* The flag's entry, begun at the world's latest time if it is new. Room must be reserved. */
struct seen *world_see(struct world *world, enum flag flag);
void world_flag_pair(struct world *world, const struct flagged_pair *flagged);
size_t world_memory_bytes(const struct world *world);
/* Whether every index in the world exists. */
bool world_matches_run(const struct world *world, const struct policy *policy, uint32_t part_count);

void fit_state_clear(struct fit_state *state);
void failure_free(struct failure *failure);

/* Where the flag's entry is in world->seen, or would go. */
static inline struct seen *world_seen_slot(const struct world *world, enum flag flag) {
    struct seen *slot = world->seen;
    /* Not a popcount, which is a call on plain x86-64. The common flags have low numbers. */
    for (uint32_t lower = world->seen_flags & (FLAG_BIT(flag) - 1); lower; lower &= lower - 1) {
        slot++;
    }
    return slot;
}

/* NULL if the episode has not seen the flag. Stale once it sees another. */
static inline const struct seen *world_seen(const struct world *world, enum flag flag) {
    return world->seen_flags & FLAG_BIT(flag) ? world_seen_slot(world, flag) : NULL;
}

/* The same for both orders. */
static inline uint32_t pair_hint_index(uint32_t a, uint32_t b) {
    return (a * b * 0x9e3779b1U + (a + b) * 0x85ebca77U) / (UINT32_MAX / PAIR_HINTS + 1);
}

/* Whether the flagged pairs are full of deeper ones, or plainly hold this warning already. */
static inline bool world_has_warned(const struct world *world, const uint8_t *record,
                                    double depth_m) {
    if (world->pair_count == WORLD_FLAGGED_PAIRS &&
        depth_m <= world->pair_depth_m[WORLD_FLAGGED_PAIRS - 1]) {
        return true;
    }
    uint32_t a = record_a(record);
    uint32_t b = record_b(record);
    uint8_t at = world->pair_hints[pair_hint_index(a, b)];
    struct pair kept = world->pairs[at];
    return at < world->pair_count &&
           ((kept.a == a && kept.b == b) || (kept.a == b && kept.b == a)) &&
           depth_m <= world->pair_depth_m[at] && world->pair_flags[at] & FLAG_BIT(FLAG_PEN_WARN);
}
