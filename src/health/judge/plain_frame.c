/*
 * The quick path. Most frames are an episode's next step, hold nothing but contacts without
 * details, and either meet no flag or only warn as before. Such a frame needs no check, since it
 * changes only a few counts in its world. Any other goes through the rules.
 */
#include "health/judge/check.h"

/* Whether it follows the world's latest frame without a gap, and is no deeper than the peak. */
static inline bool goes_on(const struct judge *judge, const struct world *world, double t_s,
                           double depth_m) {
    if (!world || world->frames == 0 || !is_time(t_s)) {
        return false;
    }
    int64_t step_ns = nanoseconds_of(t_s) - world->t_ns;
    return step_ns >= 0 && step_ns <= judge->gap_ns && depth_m <= world->peak.depth_m;
}

/* Whether it meets PEN_WARN and no other flag, and has no new pair or depth to record for that. */
static inline bool only_warns_again(const struct parts *parts, const struct world *world,
                                    const struct frame *frame, double depth_m) {
    const struct seen *seen = world_seen(world, FLAG_PEN_WARN);
    if (!seen || !(depth_m <= seen->depth_m) || !parts_all_only_warn_at(parts, depth_m)) {
        return false;
    }
    const uint8_t *end = frame_record(frame, frame->contact_count);
    for (const uint8_t *record = frame->records; record < end;) {
        double pair_m = 0;
        const uint8_t *next = records_of_pair(record, end, &pair_m);
        if (pair_m > parts->quiet_m && !world_has_warned(world, record_pair(record), pair_m)) {
            return false;
        }
        record = next;
    }
    return true;
}

/* False, with nothing changed, if the frame needs a check. */
static inline bool pass_quickly(struct judge *judge, const struct frame *frame) {
    struct frame_scan scan = frame_scan(frame, judge->parts.count);
    struct world *world = judge_find_world(judge, frame->world);
    if (!scan.all_finite || !scan.parts_exist || scan.fields || judge->policy->fit_count ||
        !goes_on(judge, world, frame->t_s, scan.depth_m)) {
        return false;
    }
    int64_t t_ns = nanoseconds_of(frame->t_s);
    uint32_t raised = 0;
    if (scan.depth_m > judge->parts.quiet_m) {
        if (!only_warns_again(&judge->parts, world, frame, scan.depth_m)) {
            return false;
        }
        raised = FLAG_BIT(FLAG_PEN_WARN);
        struct seen *seen = world_seen_slot(world, FLAG_PEN_WARN);
        seen->last_ns = t_ns;
        seen->checks++;
    }
    judge_count_check(judge, world, frame, t_ns, scan.depth_m, raised);
    return true;
}

bool judge_plain_frame(struct judge *judge, uint32_t world, double t_s, const uint8_t *records,
                       uint32_t count, struct error *error) {
    struct frame frame = {.world = world, .t_s = t_s, .records = records, .contact_count = count};
    if (pass_quickly(judge, &frame)) {
        return true;
    }
    /* A second one, so that the first can stay in registers. */
    struct frame checked = {
        .world = world, .t_s = t_s, .records = records, .contact_count = count, .details = records};
    return judge_check_frame(judge, &checked, error);
}
