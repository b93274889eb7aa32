/* Judging a quiet stretch: first the checks that may refuse it, then its steps. */
#include "health/stretch.h"

#include "health/judge/check.h"

/* With a shorter step, rounding to nanoseconds could look like a gap. */
#define MIN_DT_NS 10
/* Of a float. */
#define NEGATIVE_ZERO_BITS 0x80000000U
#define INFINITY_BITS 0x7f800000U

bool stretch_check_step_count(size_t count, struct error *error) {
    if (count < 1 || count > STRETCH_MAX_STEPS) {
        return error_set(error, ERROR_BAD_FIELD, "depths_m must hold 1 to %d depths",
                         STRETCH_MAX_STEPS);
    }
    return true;
}

static struct contact stretch_contact(const struct stretch *stretch, uint32_t index) {
    return (struct contact){
        .a = stretch->peak_a,
        .b = stretch->peak_b,
        .fields = isnan(stretch->peak_thickness_m) ? 0 : CONTACT_THICKNESS,
        .dist_m = -stretch_depth_m(stretch, index),
        .thickness_m = stretch->peak_thickness_m,
    };
}

struct frame stretch_frame(const struct stretch *stretch, uint32_t index, double dt_s,
                           uint8_t room[STRETCH_FRAME_BYTES]) {
    struct contact contact = stretch_contact(stretch, index);
    struct frame frame = {.world = stretch->world,
                          .t_s = stretch_time_s(stretch, index, dt_s),
                          .records = room,
                          .details = room + CONTACT_RECORD_BYTES};
    if (contact.dist_m < 0) {
        contact_pack(&contact, room, room + CONTACT_RECORD_BYTES);
        frame.contact_count = 1;
        frame.details_size = contact_detail_bytes(contact.fields);
    }
    return frame;
}

static int64_t time_ns(const struct judge *judge, const struct stretch *stretch, uint32_t index) {
    return nanoseconds_of(stretch_time_s(stretch, index, judge->dt_s));
}

static bool check_times(const struct judge *judge, const struct stretch *stretch,
                        struct error *error) {
    if (judge->dt_ns < MIN_DT_NS) {
        return error_set(error, ERROR_BAD_FIELD,
                         "a stretch needs a run whose dt_s is given, and is 1e-8 or more");
    }
    if (stretch->first_step > STRETCH_MAX_STEP_NUMBER ||
        stretch_time_s(stretch, stretch->step_count - 1, judge->dt_s) > seconds_of(MAX_TIME_NS)) {
        return error_set(error, ERROR_BAD_FIELD,
                         "first_step must be at most 2^40, and the stretch end within 4e9 seconds");
    }
    const struct world *world = judge_find_world(judge, stretch->world);
    if (world && world->frames > 0 && time_ns(judge, stretch, 0) - world->t_ns > judge->gap_ns) {
        return error_set(error, ERROR_BAD_FIELD,
                         "first_step leaves a gap after the frame at %g s, so the stretch is not "
                         "quiet; send that step as a frame",
                         seconds_of(world->t_ns));
    }
    return true;
}

/* Floats that are not negative are in the order of their bits. Any other has higher bits than the
 * largest that is finite, so one pass without a branch finds the deepest and checks them all. */
static uint32_t depth_bits(const struct stretch *stretch, uint32_t index) {
    uint32_t bits = load_u32(stretch->depths_m + index * sizeof(float));
    return bits == NEGATIVE_ZERO_BITS ? 0 : bits;
}

static uint32_t first_step_reaching(const struct stretch *stretch, uint32_t bits) {
    uint32_t index = 0;
    while (depth_bits(stretch, index) < bits) {
        index++;
    }
    return index;
}

static bool find_deepest(const struct stretch *stretch, float *deepest_m, struct error *error) {
    uint32_t highest = 0;
    for (uint32_t i = 0; i < stretch->step_count; i++) {
        highest = larger(depth_bits(stretch, i), highest);
    }
    if (highest >= INFINITY_BITS) {
        return error_set(error, ERROR_BAD_FIELD, "depths_m[%u] must be finite and not negative",
                         first_step_reaching(stretch, INFINITY_BITS));
    }
    memcpy(deepest_m, &highest, sizeof highest);
    return true;
}

static bool check_peak(const struct parts *parts, const struct stretch *stretch, double depth_m,
                       struct error *error) {
    if (stretch->peak_a >= parts->count || stretch->peak_b >= parts->count) {
        return error_set(error, ERROR_BAD_FIELD, "peak: a and b must be among the run's %u parts",
                         parts->count);
    }
    if (stretch->peak_thickness_m < 0) {
        return error_set(error, ERROR_BAD_FIELD, "peak: thickness_m must not be negative");
    }
    double quiet_m =
        parts_quiet_depth_m(parts, stretch->peak_a, stretch->peak_b, stretch->peak_thickness_m);
    if (depth_m > quiet_m) {
        return error_set(error, ERROR_BAD_FIELD,
                         "peak: %.100s and %.100s overlap by %g m, and are quiet only up to %g m; "
                         "send that step as a frame",
                         parts_at(parts, stretch->peak_a)->name,
                         parts_at(parts, stretch->peak_b)->name, depth_m, quiet_m);
    }
    return true;
}

static void note_peak(struct judge *judge, struct world *world, const struct stretch *stretch,
                      float depth_m) {
    uint32_t deepest = first_step_reaching(stretch, load_u32(&depth_m));
    uint8_t record[CONTACT_RECORD_BYTES];
    uint8_t details[CONTACT_MAX_DETAIL_BYTES];
    struct contact contact = stretch_contact(stretch, deepest);
    contact_pack(&contact, record, details);
    struct frame frame = {.contact_count = 1, .records = record, .details = details};
    /* Not zeroed, as in judge_frame. */
    struct check check;
    check.judge = judge;
    check.frame = &frame;
    world->peak = check_overlap_at(&check, 0);
    world->peak_ns = time_ns(judge, stretch, deepest);
    world->peak_warn_m = parts_rule(&judge->parts, contact.a, contact.b).warn_m;
}

/* The world's time must be that of the last step. */
static void add_to_timeline(const struct judge *judge, struct world *world,
                            const struct stretch *stretch) {
    struct timeline *timeline = &world->timeline;
    uint32_t count = stretch->step_count;
    int64_t first_ns = time_ns(judge, stretch, 0) - world->start_ns;
    /* The steps are evenly spaced but for rounding, which is less than an eighth of a tick. So if
     * the first and the last keep to their ticks, each one between is nearest to its own. */
    if (timeline->tick_ns == judge->dt_ns &&
        timeline_keeps_to_ticks(timeline, first_ns, world->t_ns - world->start_ns, count)) {
        uint32_t deepest = timeline_note_ticks(timeline, first_ns, stretch->depths_m, count);
        if (deepest < count) {
            timeline->open_peak_ns = time_ns(judge, stretch, deepest) - world->start_ns;
        }
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        timeline_note(timeline, time_ns(judge, stretch, i) - world->start_ns,
                      stretch_depth_m(stretch, i));
    }
}

/* The world has had the first step as a frame without contacts. */
static void add_steps(struct judge *judge, struct world *world, const struct stretch *stretch) {
    uint32_t further = stretch->step_count - 1;
    world->frames += further;
    world->t_ns = time_ns(judge, stretch, further);
    add_to_timeline(judge, world, stretch);
    world->max_depth_m = stretch_depth_m(stretch, further);
    if (world->flags) {
        world->warned_checks += further;
    }
    judge->totals.frames += further;
    judge->totals.contacts += stretch->contact_count;
}

bool judge_stretch(struct judge *judge, const struct stretch *stretch, struct error *error) {
    float deepest_m = 0;
    if (!judge_check_world(judge, stretch->world, error) ||
        !stretch_check_step_count(stretch->step_count, error) ||
        !check_times(judge, stretch, error) || !find_deepest(stretch, &deepest_m, error)) {
        return false;
    }
    if (deepest_m > 0 && !check_peak(&judge->parts, stretch, deepest_m, error)) {
        return false;
    }
    /* This does all that only a first quiet frame can: it may begin an episode, and drops clocks,
     * passing flags and the fits' readings. Nothing after it can fail. */
    struct frame first = {.world = stretch->world, .t_s = stretch_time_s(stretch, 0, judge->dt_s)};
    if (!judge_frame(judge, &first, error)) {
        return false;
    }
    struct world *world = judge_find_world(judge, stretch->world);
    add_steps(judge, world, stretch);
    if (deepest_m > world->peak.depth_m) {
        note_peak(judge, world, stretch, deepest_m);
    }
    return true;
}
