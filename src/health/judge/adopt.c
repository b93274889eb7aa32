/* Taking in worlds that were judged elsewhere: by an earlier daemon, or by a client on its own. */
#include "health/judge/check.h"

#include <assert.h>
#include <stdlib.h>

static const char gap_detail[] =
    "frames did not reach the daemon; the simulator judged them itself";

/* Gives the world DATA_GAP, at most once for each frame. False without memory. */
static bool mark_gap(const struct policy *policy, struct world *world) {
    const struct seen *earlier = world_seen(world, FLAG_DATA_GAP);
    if (world->frames == 0 || policy->ignore & FLAG_BIT(FLAG_DATA_GAP) ||
        (earlier && earlier->last_ns == world->t_ns)) {
        return true;
    }
    if (!world_reserve(world, (size_t)world->seen_count + !earlier, 0)) {
        return false;
    }
    struct seen *seen = world_see(world, FLAG_DATA_GAP, world->t_ns);
    seen->last_ns = world->t_ns;
    seen->checks++;
    if (!seen->detail) {
        seen->detail = strdup(gap_detail);
    }
    world->flags |= FLAG_BIT(FLAG_DATA_GAP);
    return true;
}

/* Decodes a world for this run, and finds or makes the one that it would replace. */
static struct world *receive(struct judge *judge, const uint8_t *state, size_t size,
                             struct world **own, struct error *error) {
    struct world *given = world_decode(state, size, error);
    if (!given) {
        return NULL;
    }
    *own = NULL;
    if (given->index >= judge->world_count ||
        !world_matches_run(given, judge->policy, judge->parts.count)) {
        error_set(error, ERROR_BAD_STATE, "a world's state names what this run does not have");
    } else {
        *own = judge_find_world(judge, given->index);
        if (!*own) {
            *own = judge_make_world(judge, given->index, error);
        }
    }
    if (!*own) {
        world_free(given);
        return NULL;
    }
    return given;
}

/* Swaps their contents. `own` keeps its address, and its mark among the changes. */
static void exchange(struct judge *judge, struct world *own, struct world *given) {
    assert(own->index == given->index && own->fit_count == given->fit_count);
    judge->world_bytes += world_memory_bytes(given) - world_memory_bytes(own);
    struct world old = *own;
    *own = *given;
    *given = old;
    own->changed = old.changed;
    judge_mark_changed(judge, own);
}

bool judge_restore_world(struct judge *judge, const uint8_t *state, size_t size,
                         struct error *error) {
    struct world *own = NULL;
    struct world *given = receive(judge, state, size, &own, error);
    if (!given) {
        return false;
    }
    exchange(judge, own, given);
    world_free(given);
    return true;
}

static void replace(struct judge *judge, struct world *own, struct world *given) {
    uint32_t seen_before = own->seen_flags;
    if (given->episode > own->episode && own->frames > 0) {
        /* The sender had no room to keep this episode's end, so it ends as this judge last saw it.
         */
        judge->world_bytes -= world_memory_bytes(own);
        mark_gap(judge->policy, own);
        judge->world_bytes += world_memory_bytes(own);
        judge_announce(judge, own, seen_before);
        judge_end_episode(judge, own, ENDED_BY_RESET);
        seen_before = 0;
    }
    exchange(judge, own, given);
    judge_announce(judge, own, seen_before);
}

/* `ended_by` is ENDED_BY_COUNT for an episode that is still going on. */
static bool adopt(struct judge *judge, const uint8_t *state, size_t size, bool whole,
                  enum ended_by ended_by, struct error *error) {
    struct world *own = NULL;
    struct world *given = receive(judge, state, size, &own, error);
    if (!given) {
        return false;
    }
    bool is_old = given->episode < own->episode ||
                  (given->episode == own->episode && given->frames < own->frames);
    if (!is_old) {
        if (!whole && !mark_gap(judge->policy, given)) {
            world_free(given);
            return error_no_memory(error);
        }
        replace(judge, own, given);
        if (ended_by != ENDED_BY_COUNT && own->frames > 0) {
            judge_end_episode(judge, own, ended_by);
        }
    }
    world_free(given);
    return true;
}

bool judge_adopt_world(struct judge *judge, const uint8_t *state, size_t size, bool whole,
                       struct error *error) {
    return adopt(judge, state, size, whole, ENDED_BY_COUNT, error);
}

bool judge_adopt_episode(struct judge *judge, const uint8_t *state, size_t size, bool whole,
                         enum ended_by ended_by, struct error *error) {
    if (ended_by != ENDED_BY_RESET && ended_by != ENDED_BY_REWIND) {
        return error_set(error, ERROR_BAD_FIELD, "an episode in a gap ends by reset or rewind");
    }
    return adopt(judge, state, size, whole, ended_by, error);
}

void judge_amend_incident(struct judge *judge, const struct frame *frame) {
    struct world *world = judge_find_world(judge, frame->world);
    if (world && world->failure && world->failure->frame == world->frames) {
        /* Without memory the frame stays as it was first kept. */
        failure_keep_frame(world->failure, frame, &judge->parts);
    }
}
