#include "cli/input/rejudge.h"

#include "clip/clip.h"
#include "collect/replay/replay.h"
#include "wire/writer.h"

#include <assert.h>

static void count_one(void *count, const struct world *world) {
    (void)world;
    ++*(uint64_t *)count;
}

bool rejudge_init(struct rejudge *rejudge, const char *text, const char *profile,
                  struct error *error) {
    *rejudge = (struct rejudge){
        .recorded_effects = {.context = &rejudge->recorded_invalid_episodes, .failed = count_one}};
    struct policy *policy = policy_from_text(text, profile, error);
    if (!policy) {
        return false;
    }
    struct buf json = {0};
    policy_put_portable_json(&json, NULL, policy);
    policy_free(policy);
    if (buf_check(&json, error)) {
        rejudge->policy = json_parse((const char *)json.data, json.size, error);
    }
    buf_free(&json);
    return rejudge->policy != NULL;
}

void rejudge_free(struct rejudge *rejudge) {
    findings_free(&rejudge->lacking);
    cJSON_Delete(rejudge->policy);
    judge_free(rejudge->judge);
    table_free(&rejudge->frozen);
}

bool rejudge_open(struct rejudge *rejudge, const struct judge *recorded, struct wire_open *open,
                  struct error *error) {
    /* With the recorded id it would clash with the original, and in its group be counted twice. */
    open->run = open->stream = open->launch = NULL;
    open->resume = false;
    open->policy = rejudge->policy;
    struct judge_effects effects = {.context = &rejudge->invalid_episodes, .failed = count_one};
    rejudge->judge = wire_open_judge(open, &effects, error);
    rejudge->lacks = (struct lacks){.recorded = recorded, .chosen = rejudge->judge};
    return rejudge->judge != NULL;
}

/* All 0 for a world that has had no frame. */
static struct world_verdict verdict_of(const struct judge *judge, uint32_t index) {
    const struct world *world = judge_world(judge, index);
    return world ? world_get_verdict(world) : (struct world_verdict){0};
}

static bool put_parts(struct rejudge *rejudge, struct wire_parts parts, struct buf *out,
                      struct error *error) {
    if (!judge_set_parts(rejudge->judge, parts.items, parts.count, error)) {
        return false;
    }
    if (parts.count > 0) {
        wire_put_all_parts(out, WIRE_BINARY, parts);
    }
    return true;
}

static bool put_reset(struct rejudge *rejudge, uint32_t world, struct buf *out,
                      struct error *error) {
    wire_put_reset(out, world);
    return judge_reset(rejudge->judge, world, error);
}

static bool put_frame(struct rejudge *rejudge, const struct frame *frame, struct buf *out,
                      struct error *error) {
    if (!judge_frame(rejudge->judge, frame, error)) {
        return false;
    }
    rejudge->episodes += verdict_of(rejudge->judge, frame->world).frames == 1;
    wire_put_frame(out, frame);
    return true;
}

/* A sender need not carry out `on_fail`, so an episode was frozen only if no frame follows. */
static bool note_freezing(struct rejudge *rejudge, uint32_t world, uint32_t steps,
                          struct error *error) {
    const struct judge *recorded = rejudge->lacks.recorded;
    struct world_verdict verdict = verdict_of(recorded, world);
    bool was_frozen = table_get(&rejudge->frozen, world) == 1;
    bool would_go_on = verdict_of(rejudge->judge, world).status != STATUS_INVALID ||
                       judge_policy(rejudge->judge)->on_fail == ON_FAIL_RECORD;
    bool freezes = verdict.failed_at_latest_frame && would_go_on &&
                   judge_policy(recorded)->on_fail != ON_FAIL_RECORD;
    rejudge->lacks.frozen_episodes += freezes;
    rejudge->lacks.frozen_episodes -= was_frozen && verdict.frames > steps;
    if (freezes != was_frozen && !table_put(&rejudge->frozen, world, freezes)) {
        return error_no_memory(error);
    }
    return true;
}

/* A fit reading goes by its place in the policy, and here the fit with its name takes it. */
static bool put_recorded_frame(struct rejudge *rejudge, struct frame frame, struct buf *out,
                               struct error *error) {
    struct fit_reading fits[POLICY_MAX_FITS];
    uint32_t count = 0;
    assert(frame.fit_count <= POLICY_MAX_FITS);
    for (uint32_t i = 0; i < frame.fit_count; i++) {
        const char *name = judge_policy(rejudge->lacks.recorded)->fits[frame.fits[i].fit].name;
        int index = policy_find_fit(judge_policy(rejudge->judge), name);
        if (index >= 0) {
            fits[count] = frame.fits[i];
            fits[count++].fit = (uint32_t)index;
        }
    }
    frame.fits = fits;
    frame.fit_count = count;
    if (!put_frame(rejudge, &frame, out, error)) {
        return false;
    }
    lacks_note_frame(&rejudge->lacks, &frame);
    return note_freezing(rejudge, frame.world, 1, error);
}

/* A stretch that is no longer quiet has to be judged step by step. */
static bool put_stretch(struct rejudge *rejudge, const struct stretch *stretch, struct buf *out,
                        struct error *error) {
    struct error not_quiet;
    rejudge->lacks.quiet_steps += stretch->step_count;
    if (judge_stretch(rejudge->judge, stretch, &not_quiet)) {
        uint64_t frames = verdict_of(rejudge->judge, stretch->world).frames;
        rejudge->episodes += frames == stretch->step_count;
        wire_put_stretch(out, stretch);
        return true;
    }
    for (uint32_t i = 0; i < stretch->step_count; i++) {
        uint8_t room[STRETCH_FRAME_BYTES];
        struct frame frame = stretch_frame(stretch, i, judge_dt_s(rejudge->judge), room);
        if (!put_frame(rejudge, &frame, out, error)) {
            return false;
        }
    }
    return true;
}

/* An empty frame with DATA_GAP stands for the old verdict on a world or an ended episode. */
static bool put_lost_state(struct rejudge *rejudge, const struct wire_gap *gap, struct buf *out,
                           struct error *error) {
    struct world *world = world_decode(gap->state, gap->state_size, error);
    if (!world) {
        return false;
    }
    struct world_summary lost = world_summarize(world);
    world_free(world);
    if (lost.frames == 0 || lost.episode < verdict_of(rejudge->judge, lost.world).episode) {
        return true;
    }
    struct fault fault = {.flag = FLAG_DATA_GAP, .a = PART_NONE, .b = PART_NONE, .detail = ""};
    struct frame frame = {.world = lost.world, .t_s = lost.t_s, .faults = &fault, .fault_count = 1};
    if (!put_frame(rejudge, &frame, out, error)) {
        return false;
    }
    if (gap->piece == WIRE_GAP_EPISODE) {
        return put_reset(rejudge, lost.world, out, error);
    }
    return true;
}

static bool put_gap(struct rejudge *rejudge, const struct wire_gap *gap, struct buf *out,
                    struct error *error) {
    switch (gap->piece) {
    case WIRE_GAP_PARTS:
        return put_parts(rejudge, gap->parts, out, error);
    case WIRE_GAP_END:
        rejudge->lacks.lost_frames +=
            gap->totals.frames - smaller(rejudge->recorded_frames, gap->totals.frames);
        return true;
    default:
        return put_lost_state(rejudge, gap, out, error);
    }
}

/* Whether the world's present episode has failed in the same way under both policies, or not. */
static bool fails_alike(const struct rejudge *rejudge, uint32_t index, uint64_t episode) {
    const struct world *recorded = judge_world(rejudge->lacks.recorded, index);
    const struct world *chosen = judge_world(rejudge->judge, index);
    if (!recorded || !chosen || world_get_verdict(chosen).episode != episode) {
        return false;
    }
    enum flag flag = world_summarize(chosen).failure_flag;
    if (flag != world_summarize(recorded).failure_flag) {
        return false;
    }
    return flag == FLAG_COUNT ||
           world_first_seen_s(chosen, flag) == world_first_seen_s(recorded, flag);
}

/* False for what shows a failure or a flag that is no longer there. A model is always kept. */
static bool still_applies(const struct rejudge *rejudge, const struct wire_attachment *attachment) {
    const char *name = attachment->name;
    enum flag flag;
    if (strcmp(name, REPLAY_STATES_NAME) == 0 || strcmp(name, CLIP_STEPS_NAME) == 0) {
        return fails_alike(rejudge, attachment->world, attachment->episode);
    }
    if (strncmp(name, CLIP_FLAG_PREFIX, strlen(CLIP_FLAG_PREFIX)) == 0 &&
        flag_parse(name + strlen(CLIP_FLAG_PREFIX), &flag)) {
        return verdict_of(rejudge->judge, attachment->world).seen_flags & FLAG_BIT(flag);
    }
    return true;
}

static void put_finding(const struct finding *finding, struct buf *out) {
    size_t begun = wire_begin_json(out, WIRE_BINARY, "finding");
    finding_put_members(out, finding);
    wire_end_json(out, WIRE_BINARY, begun);
}

static void put_health(const struct wire_message *message, struct buf *out) {
    size_t begun = wire_begin_json(out, WIRE_BINARY, "health");
    json_put_integer(out, "world", message->health.world);
    json_put_string(out, "run", message->health.run);
    wire_end_json(out, WIRE_BINARY, begun);
}

static bool put_message(struct rejudge *rejudge, const struct wire_message *message,
                        struct buf *out, struct error *error) {
    switch (message->type) {
    case WIRE_FRAME:
        return put_recorded_frame(rejudge, message->frame, out, error);
    case WIRE_STRETCH:
        if (!put_stretch(rejudge, &message->stretch, out, error)) {
            return false;
        }
        return note_freezing(rejudge, message->stretch.world, message->stretch.step_count, error);
    case WIRE_RESET:
        return put_reset(rejudge, message->reset.world, out, error);
    case WIRE_GAP:
        return put_gap(rejudge, &message->gap, out, error);
    case WIRE_CLOSE:
        if (!rejudge_finish(rejudge, out, error)) {
            return false;
        }
        wire_end_json(out, WIRE_BINARY, wire_begin_json(out, WIRE_BINARY, "close"));
        break;
    case WIRE_NOTE:
        wire_put_note(out, &message->note);
        break;
    case WIRE_FINDING:
        put_finding(&message->finding, out);
        break;
    case WIRE_ATTACHMENT:
        if (still_applies(rejudge, &message->attachment)) {
            wire_put_attachment(out, &message->attachment);
        }
        break;
    case WIRE_HEALTH:
        put_health(message, out);
        break;
    case WIRE_SYNC:
        wire_end_json(out, WIRE_BINARY, wire_begin_json(out, WIRE_BINARY, "sync"));
        break;
    case WIRE_OPEN:
    case WIRE_PARTS:
        break;
    }
    return true;
}

bool rejudge_put(struct rejudge *rejudge, const struct wire_message *message, struct buf *out,
                 struct error *error) {
    assert(rejudge->judge && message->type != WIRE_OPEN);
    if (!put_parts(rejudge, message->parts, out, error) ||
        !put_message(rejudge, message, out, error)) {
        return false;
    }
    rejudge->recorded_frames = judge_totals(rejudge->lacks.recorded).frames;
    return buf_check(out, error);
}

bool rejudge_finish(struct rejudge *rejudge, struct buf *out, struct error *error) {
    if (rejudge->is_finished) {
        return true;
    }
    rejudge->is_finished = true;
    if (!lacks_list(&rejudge->lacks, &rejudge->lacking)) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < rejudge->lacking.count; i++) {
        put_finding(&rejudge->lacking.items[i], out);
    }
    return buf_check(out, error);
}
