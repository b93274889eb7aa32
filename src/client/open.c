/* simhealth_open: checks the options, makes the judge, and starts the sender or the recording. */
#include "client/run.h"

#include "base/clock.h"
#include "base/minmax.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

/* The size of simhealth_options in the first release. */
#define OLDEST_OPTIONS_BYTES offsetof(simhealth_options, launch)

static uint64_t random_u64(void) {
    uint64_t value = 0;
    if (getrandom(&value, sizeof value, GRND_NONBLOCK) != sizeof value) {
        int64_t seed[] = {clock_wall_us(), clock_monotonic_ns(), getpid()};
        value = hash_bytes(seed, sizeof seed);
    }
    return value;
}

/* Frees `text`. */
static cJSON *parse_written(struct buf *text, struct error *error) {
    cJSON *json = NULL;
    if (buf_check(text, error)) {
        json = json_parse((const char *)text->data, text->size, error);
    }
    buf_free(text);
    return json;
}

static void put_greeting(struct buf *out, const struct wire_open *open, const char *token) {
    buf_clear(out);
    wire_put_preamble(out);
    wire_put_open(out, WIRE_BINARY, open, token);
}

/*
 * An older daemon refuses subjects in `open`, but later they can be downgraded. A policy with
 * patterns needs them there all the same, or the daemon would warn that those match nothing.
 */
static size_t count_opening_parts(const struct policy *policy, struct wire_parts parts) {
    if (policy->override_count || policy->fit_count) {
        return parts.count;
    }
    size_t count = 0;
    while (count < parts.count && part_family(parts.items[count].kind) == PART_RIGID) {
        count++;
    }
    return count;
}

/* Parts that `open` cannot take, or has no room for, are left in open->parts to be sent after it.
 */
static bool write_greeting(simhealth_run *run, struct wire_open *open, const char *token,
                           struct error *error) {
    struct buf policy_text = {0};
    policy_put_portable_json(&policy_text, NULL, judge_policy(run->judge));
    cJSON *policy = parse_written(&policy_text, error);
    if (!policy) {
        return false;
    }
    struct buf *greeting = &run->sender.greeting;
    struct wire_open sent = *open;
    sent.policy = policy;
    sent.parts.count = count_opening_parts(judge_policy(run->judge), open->parts);
    put_greeting(greeting, &sent, token);
    if (greeting->size > WIRE_MAX_JSON_BYTES) {
        sent.parts.count = 0;
        put_greeting(greeting, &sent, token);
    }
    open->parts.items += sent.parts.count;
    open->parts.count -= sent.parts.count;
    cJSON_Delete(policy);
    if (greeting->size > WIRE_MAX_JSON_BYTES) {
        return error_set(error, ERROR_TOO_LARGE, "the policy and tags are past the limit of 4 MiB");
    }
    return buf_check(greeting, error);
}

/* The warnings about parts that a daemon would send in `opened`. */
static void log_own_warnings(const simhealth_run *run) {
    struct buf text = {0};
    struct error ignored;
    parts_put_warnings(&text, NULL, judge_parts(run->judge), judge_dt_s(run->judge));
    cJSON *warnings = parse_written(&text, &ignored);
    run_log_warnings(run, warnings);
    cJSON_Delete(warnings);
}

static bool start_sending(simhealth_run *run, const simhealth_options *options,
                          struct wire_open *open, struct error *error) {
    /* Tells this process's reconnections from another sender that uses the same run id. */
    char stream[33];
    snprintf(stream, sizeof stream, "%016" PRIx64 "%016" PRIx64, random_u64(), random_u64());
    open->run = run->id;
    open->resume = true;
    run->sender.has_launch = open->launch && *open->launch;
    const char *token = options->token && *options->token ? options->token : NULL;
    run->sender.server = strdup(options->server);
    if (!run->sender.server) {
        return error_no_memory(error);
    }
    if (!address_parse(options->server, &run->sender.address, error) ||
        !text_check("token", token, NAME_MAX_BYTES, error)) {
        return false;
    }
    open->stream = stream;
    bool written = write_greeting(run, open, token, error);
    open->stream = NULL;
    if (!written) {
        return false;
    }
    return sender_start(run, error);
}

static bool start_stream(simhealth_run *run, const simhealth_options *options,
                         struct wire_open *open, struct error *error) {
    if (options->record_path) {
        /* A generated id is left out of the file, so that each sending of it is a new run. */
        if (!write_greeting(run, open, NULL, error) ||
            !recorder_open(run, options->record_path, error)) {
            return false;
        }
    } else if (!start_sending(run, options, open, error)) {
        return false;
    }
    run_lock(run);
    stream_put_parts(run, open->parts);
    run_unlock(run);
    return true;
}

static bool start_run(simhealth_run *run, const simhealth_options *options,
                      const struct part *parts, struct error *error) {
    /* wire_check_open refuses too many tags, and those that are left empty here. */
    struct wire_tag tags[WIRE_MAX_TAGS] = {0};
    for (size_t i = 0; options->tags && i < smaller(options->tag_count, WIRE_MAX_TAGS); i++) {
        tags[i] = (struct wire_tag){options->tags[i].key, options->tags[i].value};
    }
    struct wire_open open = {.name = options->name,
                             .run = options->run,
                             .engine = options->engine,
                             .launch = options->launch,
                             .worlds = options->worlds,
                             .dt_s = options->dt_s,
                             .tags = tags,
                             .tag_count = options->tag_count,
                             .parts = {parts, options->part_count}};
    if (!wire_check_open(&open, error)) {
        return false;
    }
    struct policy *policy = policy_from_text(options->policy, options->profile, error);
    if (!policy) {
        return false;
    }
    struct judge_effects effects = {.context = run, .episode_ended = gap_keep_episode};
    run->judge = judge_new(policy, open.worlds, open.dt_s, &effects, error);
    if (!run->judge || !judge_set_parts(run->judge, parts, options->part_count, error)) {
        return false;
    }
    if (options->run) {
        snprintf(run->id, sizeof run->id, "%s", options->run);
    } else {
        wire_make_run_id(clock_wall_us(), random_u64(), run->id);
    }
    if (options->record_path || !options->server) {
        log_own_warnings(run);
    }
    if (options->record_path || options->server) {
        return start_stream(run, options, &open, error);
    }
    return true;
}

/* A program that was compiled with an older header gets the defaults for the members it lacks. */
static bool complete_options(const simhealth_options *given, simhealth_options *out,
                             struct error *error) {
    *out = simhealth_default_options();
    if (!given || given->struct_size < OLDEST_OPTIONS_BYTES ||
        given->struct_size % _Alignof(simhealth_options) != 0) {
        return error_set(error, ERROR_BAD_FIELD,
                         "options must come from simhealth_default_options()");
    }
    if (given->struct_size > sizeof *out) {
        return error_set(error, ERROR_BAD_FIELD,
                         "options come from a simhealth.h that is newer than this library (%s)",
                         SIMHEALTH_VERSION);
    }
    memcpy(out, given, given->struct_size);
    return true;
}

static simhealth_run *open_run(const simhealth_options *options, struct error *error) {
    simhealth_run *run = run_new(options);
    if (!run) {
        error_no_memory(error);
        return NULL;
    }
    struct part *parts = run_convert_parts(options->parts, options->part_count, error);
    if (!parts || !start_run(run, options, parts, error)) {
        run_free(run);
        run = NULL;
    }
    free(parts);
    return run;
}

simhealth_run *simhealth_open(const simhealth_options *options, simhealth_error *error) {
    struct error cause;
    simhealth_options complete;
    simhealth_run *run = NULL;
    if (complete_options(options, &complete, &cause)) {
        run = open_run(&complete, &cause);
    }
    if (!run) {
        client_export_error(&cause, error);
    }
    return run;
}
