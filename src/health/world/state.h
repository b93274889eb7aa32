/*
 * The inside of `struct world`, for src/health alone. A world owns every array and string that it
 * points to. Times are nanoseconds of simulated time, and amounts that do not apply are NaN.
 */
#pragma once

#include "base/table.h"
#include "health/frame.h"
#include "health/world.h"
#include "health/world/timeline.h"

/* The first byte of an encoded world. Each world takes the oldest form that can hold it. */
#define STATE_VERSION_PLAIN 1
#define STATE_VERSION_OUTCOME 2
#define STATE_VERSION_READINGS 3
/* A world times this many subjects at once. Another gets its turn when one of them is dropped. */
#define WORLD_MAX_HOLDS 64
/* Any two such times differ by less than a signed 64-bit count of nanoseconds can hold. */
#define MAX_TIME_NS INT64_C(4000000000000000000)
/* A failure keeps this many of its frame's contacts, the deepest. */
#define INCIDENT_CONTACTS 64
/* A fit keeps this many of its wall patches, the deepest. */
#define FIT_PATCHES_SHOWN 16
/* Slots in a world's hash of its flagged pairs: four for each, so that few collide. */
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

/* In the record's own order. */
static inline struct pair record_pair(const uint8_t *record) {
    return (struct pair){record_a(record), record_b(record)};
}

/* Whether it names two parts. */
static inline bool pair_is_whole(struct pair pair) {
    return pair.a != PART_NONE && pair.b != PART_NONE;
}

static inline double seconds_of(int64_t t_ns) {
    return (double)t_ns / 1e9;
}

/* An episode's record of one flag. The pair and depth are those of its deepest check. */
struct seen {
    int64_t first_ns;
    int64_t last_ns;
    uint64_t checks;
    struct pair pair;
    double depth_m;
    char *detail;
};

/* When a pair went past its limit, and its count of checks in a row past its hard depth. */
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

/* A subject whose readings of one measure have been past their threshold, and the latest one. */
struct hold {
    enum measure measure;
    struct pair pair;
    int64_t since_ns;
    int64_t last_ns;
    double amount;
    double threshold;
};

/* NULL is an empty one. */
struct hold_list {
    uint32_t count;
    uint32_t capacity;
    struct hold items[];
};

/* Which rule made a failure. The numbers are stored. */
enum rule {
    RULE_DWELL,
    RULE_HARD_DEPTH,
    RULE_REVERSED_NORMAL,
    RULE_NOT_FINITE,
    RULE_REPORTED,
    RULE_LEAN,
    RULE_READING,
    RULE_ESCALATED, /* a warning about contacts or a fit, which the policy escalates */
};

/* Outside the enum, so that the compiler names each switch that lacks a new rule. */
#define RULE_COUNT (RULE_ESCALATED + 1)

/* A contact, and what it was held to. */
struct overlap {
    struct pair pair;
    double depth_m;
    double thickness_m;
    double limit_m;
    double hard_depth_m;
};

/* An episode's first INVALID or escalated flag, and the evidence for it. */
struct failure {
    enum flag flag;
    enum rule rule;
    int64_t t_ns;
    uint64_t frame; /* the world's count of frames, once it had this one */
    struct overlap overlap;
    struct dwell dwell;
    int32_t reason_override; /* an index into the policy, or -1 */
    int32_t fit;             /* likewise */
    double lean_ratio;
    struct hold hold; /* only for RULE_READING */
    char *detail;
    /* The most unequal touching masses at the failing pair. */
    struct pair heavy_on_light;
    double mass_ratio;
    /* The failing frame. */
    uint32_t contact_count;
    uint32_t kept_count;
    struct contact *kept;
};

/* Wall contacts of a fit that face the same way. */
struct patch {
    uint32_t rows; /* their count */
    double deepest_m;
    double mean_m;
};

/* docs/fits.md defines these. */
struct fit_state {
    double peak_lean_ratio;
    double peak_wall_penetration_m;
    /* From here on, all but row_switches is about the latest check. */
    double allowed_lean_rad;
    double lean_ratio;
    double direction_rad;
    double wall_penetration_m;
    double wall_ratio;
    double one_row_ratio;
    uint64_t row_switches;
    bool leaning; /* past fail_ratio, since since_ns */
    int64_t since_ns;
    uint32_t opposed_rows; /* of the two opposed patches together; 0 without two */
    uint32_t patch_count;
    struct patch patches[FIT_PATCHES_SHOWN];
};

/* The doubles at the start of a fit_state are encoded as they lie, so their order is fixed. */
#define FIT_AMOUNT_BYTES (8 * sizeof(double))
_Static_assert(offsetof(struct fit_state, row_switches) == FIT_AMOUNT_BYTES, "see proto/wire.md");

/* What outcome_encode writes, for one value or more. */
struct outcome {
    uint32_t size;
    uint8_t bytes[];
};

/* Members that every check touches come first. A reset keeps the arrays' memory. */
struct world {
    uint64_t frames;
    int64_t t_ns;
    int64_t start_ns;
    double max_depth_m;
    uint32_t flags;
    uint32_t seen_flags;
    uint32_t index;
    uint32_t clock_capacity;
    uint32_t clock_count;
    bool changed; /* as its page has it, where this is quicker to read */
    uint8_t seen_count;
    uint8_t seen_capacity;
    uint8_t pair_count;
    uint64_t warned_checks; /* those that left it other than OK */
    struct overlap peak;
    struct timeline timeline;

    uint64_t episode;
    int64_t peak_ns;
    double peak_warn_m;
    struct seen *seen; /* one for each of seen_flags, in the order of their numbers */
    struct clock *clocks;
    struct dwell shared_dwell; /* for `clock: "world"`, while there are clocks */
    struct hold_list *holds;   /* only those for which world_still_holds are running */
    struct hold_list *worst;   /* one for each measure that has raised its flag, first come first */
    struct failure *failure;
    struct outcome *outcome; /* NULL if it is empty */
    struct fit_state *fits;
    uint32_t fit_count;

    /* The deepest flagged pairs, deepest first. */
    double pair_depth_m[WORLD_FLAGGED_PAIRS];
    struct pair pairs[WORLD_FLAGGED_PAIRS];
    uint32_t pair_flags[WORLD_FLAGGED_PAIRS];
    /* By pair_hint_index, where a pair was last found, in four bits each. A wrong hint only costs a
     * search. */
    uint32_t pair_hints[PAIR_HINTS / 8];
};

/* A world before its first frame, or NULL without memory. Free it with world_free. */
struct world *world_new(uint32_t index, uint32_t fit_count);
/* Clears the episode, but not its number. */
void world_clear(struct world *world);
/* Makes room for this many seen flags and clocks in all. False without memory. */
bool world_reserve(struct world *world, size_t seen_count, size_t clock_count);
/* The flag's entry, begun at `t_ns` if it is new. Room must be reserved. Moves other entries. */
struct seen *world_see(struct world *world, enum flag flag, int64_t t_ns);
/* Adds flags and a depth to a pair. A full list drops its shallowest pair for a deeper one. */
void world_flag_pair(struct world *world, const struct flagged_pair *flagged);
/* The world and all that it owns, without the allocator's overhead. */
size_t world_memory_bytes(const struct world *world);
/* Whether the run has every part, override and fit that the world refers to. */
bool world_matches_run(const struct world *world, const struct policy *policy, uint32_t part_count);

/* What a state that does not give `warned_checks` stands for: the fewest that `seen` allows. */
uint64_t world_least_warned_checks(const struct world *world);

/* Makes room for this many holds in all. False without memory. */
bool hold_list_reserve(struct hold_list **list, uint32_t count);
/* Replaces the list's holds. Room must be reserved. */
void hold_list_set(struct hold_list *list, const struct hold *holds, uint32_t count);
size_t hold_list_memory_bytes(const struct hold_list *list);
/* The measures that have raised a flag in this episode, a bit for each. */
uint32_t world_raised_measures(const struct world *world);
/* Keeps the hold if it is its measure's worst. Its flag must be seen, and room reserved. */
void world_note_worst(struct world *world, const struct hold *hold);
/* The worst that has raised the flag, or NULL. */
const struct hold *world_worst_hold(const struct world *world, enum flag flag);

/* What the world's outcome would be with these values, for the caller to free; NULL if empty.
 * `world` may be NULL. The errors are those of judge_note. */
bool outcome_merge(const struct world *world, const struct outcome_value *values, size_t count,
                   struct outcome **out, struct error *error);

/* To the state before any reading. */
void fit_state_clear(struct fit_state *state);
/* Accepts NULL. */
void failure_free(struct failure *failure);

static inline uint32_t hold_list_count(const struct hold_list *list) {
    return list ? list->count : 0;
}

/* Amounts in different units compare by how many times their thresholds they are. */
static inline bool hold_is_worse(const struct hold *hold, const struct hold *other) {
    return hold->amount / hold->threshold > other->amount / other->threshold;
}

/* Holds lapse by this test alone, so that a frame without readings need not look at them. */
static inline bool world_still_holds(const struct world *world, const struct hold *hold) {
    return world->t_ns - hold->last_ns <= (int64_t)(READING_LAPSE_S * 1e9);
}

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

_Static_assert(WORLD_FLAGGED_PAIRS == 16, "a hint has four bits");

static inline uint32_t world_pair_hint(const struct world *world, uint32_t index) {
    return world->pair_hints[index / 8] >> index % 8 * 4 & 15;
}

static inline bool world_lists_pair_at(const struct world *world, uint32_t at, struct pair pair) {
    struct pair kept = world->pairs[at];
    return at < world->pair_count &&
           ((kept.a == pair.a && kept.b == pair.b) || (kept.a == pair.b && kept.b == pair.a));
}

/* True only if a PEN_WARN at this depth would change nothing in the flagged pairs. It looks in
 * one place, so it may also be false then. */
static inline bool world_has_warned(const struct world *world, struct pair pair, double depth_m) {
    if (world->pair_count == WORLD_FLAGGED_PAIRS &&
        depth_m <= world->pair_depth_m[WORLD_FLAGGED_PAIRS - 1]) {
        return true;
    }
    uint32_t at = world_pair_hint(world, pair_hint_index(pair.a, pair.b));
    return world_lists_pair_at(world, at, pair) && depth_m <= world->pair_depth_m[at] &&
           world->pair_flags[at] & FLAG_BIT(FLAG_PEN_WARN);
}
