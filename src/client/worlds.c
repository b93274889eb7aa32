/* The calls on a run's parts and worlds, other than a frame: parts, notes, resets and verdicts. */
#include "client/run.h"

/* A World with no failure, as JSON, fits in this many. */
#define USUAL_WORLD_BYTES 1000

struct part *run_convert_parts(const simhealth_part *given, size_t count, struct error *error) {
    if (count > PARTS_MAX || (count && !given)) {
        error_set(error, ERROR_BAD_FIELD, "parts must point to at most %u parts", PARTS_MAX);
        return NULL;
    }
    struct part *parts = calloc(count + 1, sizeof *parts);
    if (!parts) {
        error_no_memory(error);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        parts[i] =
            (struct part){given[i].name,        given[i].body,   (enum part_kind)given[i].kind,
                          given[i].thickness_m, given[i].size_m, given[i].soft_m,
                          given[i].mass_kg};
    }
    return parts;
}

bool simhealth_set_parts(simhealth_run *run, const simhealth_part *parts, size_t count,
                         simhealth_error *error) {
    struct error cause;
    struct part *converted = run_convert_parts(parts, count, &cause);
    run_lock(run);
    stream_admit(run, GAP_PARTS);
    bool set = converted && judge_set_parts(run->judge, converted, count, &cause);
    if (set) {
        stream_put_parts(run, (struct wire_parts){converted, count});
    }
    free(converted);
    return run_end_call(run, set, &cause, error);
}

static bool note(simhealth_run *run, uint32_t world, const simhealth_value *given, size_t count,
                 struct error *error) {
    struct outcome_value values[OUTCOME_MAX_VALUES];
    if (count && !given) {
        return error_set(error, ERROR_BAD_FIELD, "values is NULL, but not its count");
    }
    if (!outcome_check_count(count, error)) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = (struct outcome_value){given[i].name, given[i].value};
    }
    stream_admit(run, world);
    if (!judge_note(run->judge, world, values, count, error)) {
        return false;
    }
    buf_clear(&run->message);
    wire_put_note(&run->message, &(struct wire_note){world, values, count});
    stream_put(run, CHUNK_BATCH, &run->message, 1);
    return true;
}

bool simhealth_note(simhealth_run *run, uint32_t world, const simhealth_value *values, size_t count,
                    simhealth_error *error) {
    struct error cause;
    run_lock(run);
    bool noted = note(run, world, values, count, &cause);
    return run_end_call(run, noted, &cause, error);
}

bool simhealth_reset(simhealth_run *run, uint32_t world, simhealth_error *error) {
    struct error cause;
    run_lock(run);
    stream_admit(run, world);
    bool reset = judge_reset(run->judge, world, &cause);
    if (reset) {
        buf_clear(&run->message);
        wire_put_reset(&run->message, world);
        stream_put(run, CHUNK_BATCH, &run->message, 1);
    }
    return run_end_call(run, reset, &cause, error);
}

simhealth_verdict run_verdict(const simhealth_run *run, uint32_t world) {
    static const simhealth_action actions[ON_FAIL_COUNT] = {[ON_FAIL_FREEZE] = SIMHEALTH_FREEZE,
                                                            [ON_FAIL_RAISE] = SIMHEALTH_RAISE,
                                                            [ON_FAIL_RECORD] = SIMHEALTH_GO_ON};
    const struct world *found = judge_world(run->judge, world);
    if (!found) {
        return (simhealth_verdict){.status = SIMHEALTH_UNKNOWN};
    }
    struct world_verdict verdict = world_get_verdict(found);
    return (simhealth_verdict){
        .status = (simhealth_status)verdict.status,
        .action = verdict.status == STATUS_INVALID ? actions[judge_policy(run->judge)->on_fail]
                                                   : SIMHEALTH_GO_ON,
        .flags = verdict.flags,
        .seen_flags = verdict.seen_flags,
        .just_failed = verdict.failed_at_latest_frame,
        .episode = verdict.episode,
        .frames = verdict.frames,
    };
}

bool simhealth_get_verdict(simhealth_run *run, uint32_t world, simhealth_verdict *verdict,
                           simhealth_error *error) {
    struct error cause;
    run_lock(run);
    bool exists = judge_check_world(run->judge, world, &cause);
    *verdict = run_verdict(run, world);
    return run_end_call(run, exists, &cause, error);
}

char *simhealth_world_json(simhealth_run *run, uint32_t world, simhealth_error *error) {
    struct error cause;
    char *text = NULL;
    run_lock(run);
    if (judge_check_world(run->judge, world, &cause)) {
        struct buf out = {0};
        buf_reserve(&out, USUAL_WORLD_BYTES);
        struct world_names names = judge_names(run->judge);
        json_begin_object(&out, NULL);
        world_put_json(&out, world, judge_world(run->judge, world), &names);
        json_end_object(&out);
        text = buf_take_text(&out);
        if (!text) {
            error_no_memory(&cause);
        }
    }
    run_end_call(run, text != NULL, &cause, error);
    return text;
}
