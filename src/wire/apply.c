/* What messages mean to a judge, whichever encoding they came in. */
#include "wire/message.h"

#include <inttypes.h>

bool wire_find_fit(const struct judge *judge, const char *name, uint32_t *fit,
                   struct error *error) {
    int index = policy_find_fit(judge_policy(judge), name);
    if (index < 0) {
        return error_set(error, ERROR_UNKNOWN_FIT, "the policy has no fit named \"%.100s\"", name);
    }
    *fit = (uint32_t)index;
    return true;
}

/* The parts that a JSON frame or stretch names for the first time stay only if it is accepted. */
static bool apply_steps(struct judge *judge, const struct wire_message *message,
                        struct error *error) {
    uint32_t part_count = parts_count(judge_parts(judge));
    if (!judge_set_parts(judge, message->parts.items, message->parts.count, error)) {
        return false;
    }
    bool accepted = message->type == WIRE_FRAME ? judge_frame(judge, &message->frame, error)
                                                : judge_stretch(judge, &message->stretch, error);
    if (!accepted) {
        judge_truncate_parts(judge, part_count);
    }
    return accepted;
}

/* The pieces can be repeated without harm, so only the end moves seq. */
static bool apply_gap(struct judge *judge, const struct wire_gap *gap, uint64_t *seq,
                      struct error *error) {
    switch (gap->piece) {
    case WIRE_GAP_PARTS:
        return judge_set_parts(judge, gap->parts.items, gap->parts.count, error);
    case WIRE_GAP_EPISODE:
        return judge_adopt_episode(judge, gap->state, gap->state_size, gap->whole, gap->ended_by,
                                   error);
    case WIRE_GAP_WORLD:
        return judge_adopt_world(judge, gap->state, gap->state_size, gap->whole, error);
    default:
        if (gap->seq < *seq) {
            return error_set(error, ERROR_BAD_FIELD,
                             "a gap's seq is %" PRIu64 ", but the run is already at %" PRIu64,
                             gap->seq, *seq);
        }
        *seq = gap->seq;
        judge_set_totals(judge, gap->totals);
        return true;
    }
}

static bool apply_counted(struct judge *judge, const struct wire_message *message,
                          struct error *error) {
    switch (message->type) {
    case WIRE_PARTS:
        return judge_set_parts(judge, message->parts.items, message->parts.count, error);
    case WIRE_FRAME:
    case WIRE_STRETCH:
        return apply_steps(judge, message, error);
    case WIRE_RESET:
        return judge_reset(judge, message->reset.world, error);
    case WIRE_FINDING:
        return true;
    case WIRE_NOTE:
        return judge_note(judge, message->note.world, message->note.values, message->note.count,
                          error);
    case WIRE_ATTACHMENT:
        return judge_check_world(judge, message->attachment.world, error);
    default:
        return error_set(error, ERROR_BAD_MESSAGE, "this message is not for a judge");
    }
}

bool wire_apply(struct judge *judge, const struct wire_message *message, uint64_t *seq,
                struct error *error) {
    if (message->type == WIRE_GAP) {
        return apply_gap(judge, &message->gap, seq, error);
    }
    if (!apply_counted(judge, message, error)) {
        return false;
    }
    *seq += message->type == WIRE_STRETCH ? message->stretch.step_count : 1;
    return true;
}
