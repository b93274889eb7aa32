/*
 * The judge of one run: a step function from frames to verdicts, with no I/O, clock or global.
 * The client and the daemon each run one, and get the same verdicts from the same frames.
 *
 * A judge has no lock, so only one thread may use it at a time. It keeps no pointer to an argument
 * unless that is said, and what it returns is its own and lasts until judge_free. A call that fails
 * has changed nothing: the error is ERROR_BAD_FIELD, ERROR_NO_MEMORY or one that is named here.
 */
#pragma once

#include "health/frame.h"
#include "health/world.h"

/* Far more than one GPU simulates. Only the worlds that get a frame take memory. */
#define JUDGE_MAX_WORLDS (1U << 20)

/* How a judge tells its owner of changes. Each may be NULL. They must not call back into the judge,
 * or keep `world`. */
struct judge_effects {
    void *context;
    /* The episode sees `flag` for the first time. */
    void (*flag_seen)(void *context, const struct world *world, enum flag flag);
    /* The episode has just turned INVALID. */
    void (*failed)(void *context, const struct world *world);
    /* Called before the world is cleared. */
    void (*episode_ended)(void *context, const struct world *world, enum ended_by ended_by);
};

/* Over all worlds and episodes of the run. */
struct judge_totals {
    uint64_t frames;
    uint64_t contacts;
};

struct judge;

/* Takes `policy`, even on failure. `dt_s` is 0 if it is not known. `effects` may be NULL. */
struct judge *judge_new(struct policy *policy, uint32_t world_count, double dt_s,
                        const struct judge_effects *effects, struct error *error);
/* Calls no effect. Accepts NULL. */
void judge_free(struct judge *judge);

/* Appends parts, or replaces those of the same name. The strings are copied. ERROR_TOO_LARGE past
 * PARTS_MAX, or if matching them with the policy takes too long. */
bool judge_set_parts(struct judge *judge, const struct part *parts, size_t count,
                     struct error *error);
/* Removes the latest appended parts, which no world may have seen, until `count` are left. */
void judge_truncate_parts(struct judge *judge, uint32_t count);
/* Runs every rule on a world's next frame; one that goes back in time begins a new episode.
 * ERROR_BAD_MESSAGE if its details have the wrong size, ERROR_UNKNOWN_FIT for a fit. */
bool judge_frame(struct judge *judge, const struct frame *frame, struct error *error);
/* The same, a little quicker, for a frame that holds only `count` contacts without details. */
bool judge_plain_frame(struct judge *judge, uint32_t world, double t_s, const uint8_t *records,
                       uint32_t count, struct error *error);
/* A hint that this world comes soon, and those after it in their order. Thousands of worlds are too
 * many for the processor's cache. */
void judge_prefetch(const struct judge *judge, uint32_t world);
/*
 * Merges values into the outcome of the world's current episode. One that is not finite removes its
 * name, and so does a seed that may have been rounded. ERROR_TOO_LARGE past OUTCOME_MAX_VALUES.
 */
bool judge_note(struct judge *judge, uint32_t world, const struct outcome_value *values,
                size_t count, struct error *error);
/* Ends the world's episode. If that has had no frame, it only empties the outcome. */
bool judge_reset(struct judge *judge, uint32_t world, struct error *error);
/* Ends every episode that has a frame. The worlds keep their final state. */
void judge_close(struct judge *judge);

/* What the judge was given. */
const struct policy *judge_policy(const struct judge *judge);
const struct parts *judge_parts(const struct judge *judge);
uint32_t judge_world_count(const struct judge *judge);
double judge_dt_s(const struct judge *judge);
/* Refuses a world that the run does not have. */
bool judge_check_world(const struct judge *judge, uint32_t world, struct error *error);
/* NULL for a world that never had a frame or a note. Each of those, and a reset, changes it. */
const struct world *judge_world(const struct judge *judge, uint32_t world);
/* For writing this judge's worlds as JSON. */
struct world_names judge_names(const struct judge *judge);
/* Counts accepted frames only. */
struct judge_totals judge_totals(const struct judge *judge);
/* The heap that it holds, near enough for a budget, in constant time. */
size_t judge_memory_bytes(const struct judge *judge);

/* Either function may be NULL. They must not change the judge. */
struct judge_visitor {
    void *context;
    void (*part)(void *context, uint32_t index, const struct part *part);
    void (*world)(void *context, const struct world *world);
};
/* Visits the parts and worlds that changed since the last such call, the worlds in their order. */
void judge_take_changes(struct judge *judge, const struct judge_visitor *visitor);

/*
 * Taking up a stored run: set its parts in index order, restore each world from its encoded form,
 * set the totals, and drop the changes. No effect is called. A state that is damaged, or is of
 * another run, gives ERROR_BAD_STATE, here and below.
 */
bool judge_restore_world(struct judge *judge, const uint8_t *state, size_t size,
                         struct error *error);
void judge_set_totals(struct judge *judge, struct judge_totals totals);

/*
 * In place of frames, taking another judge's word for a world or for an episode that ended. Unless
 * it is `whole`, it gets DATA_GAP. The effects are called for whatever is new. Repeating either
 * changes nothing.
 */
bool judge_adopt_world(struct judge *judge, const uint8_t *state, size_t size, bool whole,
                       struct error *error);
bool judge_adopt_episode(struct judge *judge, const uint8_t *state, size_t size, bool whole,
                         enum ended_by ended_by, struct error *error);
/* Records the failing frame again, once the sender has added the fields that are only shown. */
void judge_amend_incident(struct judge *judge, const struct frame *frame);
