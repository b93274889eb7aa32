/* The short calls on an open run. */
#include "client/run.h"

#include <stdio.h>

const char *simhealth_version(void) {
    return SIMHEALTH_VERSION;
}

const char *simhealth_run_id(const simhealth_run *run) {
    return run->id;
}

const struct judge *client_judge(const simhealth_run *run) {
    return run->judge;
}

bool client_export_error(const struct error *error, simhealth_error *out) {
    if (out) {
        snprintf(out->code, sizeof out->code, "%s", error_code_name(error->code));
        snprintf(out->message, sizeof out->message, "%s", error->code ? error->message : "");
    }
    return false;
}

bool client_import_error(const simhealth_error *error, struct error *out) {
    return error_set(out, error_code_named(error->code), "%s", error->message);
}

void run_log(const simhealth_run *run, const char *message) {
    if (run->log) {
        run->log(run->log_context, message);
    }
}

void run_log_warnings(const simhealth_run *run, const cJSON *warnings) {
    for (const cJSON *item = warnings ? warnings->child : NULL; item; item = item->next) {
        if (cJSON_IsString(item)) {
            run_log(run, item->valuestring);
        }
    }
}

struct part *run_convert_parts(const simhealth_part *given, size_t count, struct error *error) {
    if (count > PARTS_MAX || (count && !given)) {
        error_set(error, ERROR_BAD_FIELD, "parts must point to at most %u parts", PARTS_MAX);
        return NULL;
    }
    struct part *parts = calloc(count + 1, sizeof *parts);
    if (!parts) {
        error_no_memory(error);
    }
    for (size_t i = 0; parts && i < count; i++) {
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
    stream_admit(run);
    bool set = converted && judge_set_parts(run->judge, converted, count, &cause);
    if (set) {
        stream_put_parts(run, (struct wire_parts){converted, count});
    }
    run_unlock(run);
    free(converted);
    return set || client_export_error(&cause, error);
}

bool simhealth_reset(simhealth_run *run, uint32_t world, simhealth_error *error) {
    struct error cause;
    run_lock(run);
    stream_admit(run);
    bool reset = judge_reset(run->judge, world, &cause);
    if (reset) {
        buf_clear(&run->message);
        wire_put_reset(&run->message, world);
        stream_put(run, CHUNK_BATCH, &run->message, 1);
    }
    run_unlock(run);
    return reset || client_export_error(&cause, error);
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
    run_unlock(run);
    return exists || client_export_error(&cause, error);
}

char *simhealth_world_json(simhealth_run *run, uint32_t world, simhealth_error *error) {
    struct error cause;
    char *text = NULL;
    run_lock(run);
    if (judge_check_world(run->judge, world, &cause)) {
        struct buf out = {0};
        struct world_names names = judge_names(run->judge);
        json_begin_object(&out, NULL);
        world_put_json(&out, world, judge_world(run->judge, world), &names);
        json_end_object(&out);
        text = buf_take_text(&out);
        error_no_memory(&cause);
    }
    run_unlock(run);
    if (!text) {
        client_export_error(&cause, error);
    }
    return text;
}
