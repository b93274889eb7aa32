/*
 * One world's whole judge state for its current episode: clocks, seen flags, peak, failure, fits,
 * timeline, outcome and the failing frame. An ended episode is a world as it was when it ended.
 *
 * A live world belongs to its judge, and is read on the judge's thread. One from world_decode
 * belongs to the caller, on any thread. Lack of memory while writing shows in `out->failed`.
 */
#pragma once

#include "health/flag.h"
#include "health/outcome.h"
#include "health/parts.h"

/* An episode remembers this many of its flagged pairs, the deepest. */
#define WORLD_FLAGGED_PAIRS 16

struct world;

/* The numbers are stored and sent. */
enum ended_by {
    ENDED_BY_RESET,
    ENDED_BY_REWIND, /* a frame came that was earlier than the one before */
    ENDED_BY_CLOSE,
    ENDED_BY_COUNT,
};

extern const char *const ended_by_names[ENDED_BY_COUNT];

/* What a store indexes and adds up. A peak that does not apply is NaN. */
struct world_summary {
    uint32_t world;
    uint64_t episode;
    uint64_t frames;
    double t_s;
    enum status status;
    enum status worst_status;
    uint32_t flags;
    uint32_t seen_flags;
    bool failed_at_latest_frame;
    enum flag failure_flag; /* FLAG_COUNT if there is no failure */
    uint32_t failure_a;     /* PART_NONE if there is no failure, or it names no part */
    uint32_t failure_b;
    double peak_penetration_m;
    double peak_limit_m;    /* what the peak's pair was held to */
    double peak_lean_ratio; /* the largest over its fits */
    double peak_wall_penetration_m;
};

/* The flags that a pair has met in an episode, and its greatest depth. A static part is `b`. */
struct flagged_pair {
    uint32_t a;
    uint32_t b;
    uint32_t flags;
    double depth_m;
};

/* The part of a summary that a simulator asks for at every step. */
struct world_verdict {
    uint64_t episode;
    uint64_t frames;
    enum status status;
    uint32_t flags;
    uint32_t seen_flags;
    bool failed_at_latest_frame;
};

/* Cheap enough for every step. Both give copies, which never go stale. */
struct world_verdict world_get_verdict(const struct world *world);
struct world_summary world_summarize(const struct world *world);
/* The episode's deepest flagged pairs, deepest first. Returns their count. */
size_t world_flagged_pairs(const struct world *world, struct flagged_pair out[WORLD_FLAGGED_PAIRS]);
/* What a flag that the episode has seen is about, as in the World's `seen`. Parts may be PART_NONE.
 */
struct flagged_pair world_seen_pair(const struct world *world, enum flag flag);
/* When the episode first saw the flag, or NaN if it has not. */
double world_first_seen_s(const struct world *world, enum flag flag);
/* The same as a count of frames, from 1, or 0 if it has not. It is worked out from the times, so it
 * is exact if the frames were evenly spaced. */
uint64_t world_first_seen_frame(const struct world *world, enum flag flag);
/* The outcome's values, all finite and in the order of their names. Returns their count. The names
 * go stale when the world changes. `world` may be NULL. */
size_t world_outcome(const struct world *world, struct outcome_value out[OUTCOME_MAX_VALUES]);
/* Empties the outcome. False if it was empty. */
bool world_forget_outcome(struct world *world);

/* Takes out what release 0.1.0 would refuse, but for the outcome. False if there was nothing. */
bool world_forget_readings(struct world *world);

/* Appends the versioned form that is stored, and sent in a gap. See proto/wire.md. */
void world_encode(const struct world *world, struct buf *out);
/* Safe on any bytes (ERROR_BAD_STATE). Free the result with world_free. */
struct world *world_decode(const uint8_t *bytes, size_t size, struct error *error);
/* Accepts NULL. */
void world_free(struct world *world);

/* What turns a world's indices into words. A name need only stay valid until the next call. */
struct world_names {
    const struct policy *policy;
    const char *(*part_name)(void *context, uint32_t index); /* NULL if there is none */
    void *context;
};

/*
 * These write members into an object that the caller has begun, so that it can add its own.
 * docs/world.md describes them. For the World, a NULL `world` is one that never had a frame.
 */
void world_put_json(struct buf *out, uint32_t index, const struct world *world,
                    const struct world_names *names);
/* "outcome": an object, which may be empty. */
void world_put_outcome_json(struct buf *out, const struct world *world);
/* "failure": an object, or null. */
void world_put_failure_json(struct buf *out, const struct world *world,
                            const struct world_names *names);
/* "problem": a sentence, or null. */
void world_put_problem(struct buf *out, const struct world *world, const struct world_names *names);
/* "world", "episode", "points": [{"t_s", "depth_m"}], "stretch_s", and the peak's "warn_m",
 * "limit_m" and "hard_depth_m". */
void world_put_timeline_json(struct buf *out, const struct world *world,
                             const struct world_names *names);
/* "world", "episode", "t_s", "failure", "problem", "contact_count" and the deepest "contacts". */
void world_put_incident_json(struct buf *out, const struct world *world,
                             const struct world_names *names);
