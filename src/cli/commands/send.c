#include "cli/commands/commands.h"
#include "cli/input/policy_file.h"
#include "cli/net/upload.h"
#include "cli/output/world_view.h"

#include <inttypes.h>

static void put_rejudged_json(struct buf *out, const struct rejudge *rejudge) {
    json_begin_object(out, "rejudged");
    json_put_integer(out, "episodes", (int64_t)rejudge->episodes);
    json_put_integer(out, "invalid_episodes", (int64_t)rejudge->invalid_episodes);
    json_put_integer(out, "recorded_invalid_episodes", (int64_t)rejudge->recorded_invalid_episodes);
    findings_put_json(out, "lacks", &rejudge->lacking);
    json_end_object(out);
}

static void warn_of_lacks(const struct rejudge *rejudge) {
    const struct policy *recorded = judge_policy(rejudge->lacks.recorded);
    const struct policy *chosen = judge_policy(rejudge->lacks.chosen);
    if ((recorded->override_count && !chosen->override_count) ||
        (recorded->fit_count && !chosen->fit_count)) {
        print_note("the recorded policy is replaced whole, with its overrides and fits; to keep "
                   "those, give them in --policy");
    }
    for (size_t i = 0; i < rejudge->lacking.count; i++) {
        print_note("warning: %s", rejudge->lacking.items[i].message);
    }
    if (rejudge->lacking.count > 0) {
        print_note("read more: simhealth help %s", rejudge->lacking.items[0].code);
    }
}

static void report(const struct upload *upload, bool json) {
    if (json) {
        struct buf out = {0};
        json_begin_object(&out, NULL);
        json_put_string(&out, "run", upload->run);
        json_put_integer(&out, "seq", (int64_t)upload->durable_seq);
        json_put_bool(&out, "closed", upload->closed);
        json_put_tree(&out, "health", upload->health);
        if (upload->rejudge) {
            put_rejudged_json(&out, upload->rejudge);
        }
        json_end_object(&out);
        print_json(&out);
        return;
    }
    const cJSON *world = NULL;
    cJSON_ArrayForEach(world, upload->health) {
        world_view_print(world);
        print_newline();
    }
    const struct rejudge *rejudge = upload->rejudge;
    if (rejudge) {
        print_line(STYLE_PLAIN,
                   "Judged again: %" PRIu64 " of %" PRIu64 " episode%s INVALID, against %" PRIu64
                   " as recorded",
                   rejudge->invalid_episodes, rejudge->episodes,
                   view_plural((double)rejudge->episodes), rejudge->recorded_invalid_episodes);
    }
    print_line(STYLE_PLAIN, "Stored %" PRIu64 " message%s as run %s", upload->durable_seq,
               view_plural((double)upload->durable_seq), upload->run);
}

static int conclude(const struct upload *upload, bool json) {
    if (upload->rejudge) {
        warn_of_lacks(upload->rejudge);
    }
    if (upload->is_damaged) {
        int status = print_error(&upload->damage);
        print_note("all before that is stored as run %s (%" PRIu64 " message%s)", upload->run,
                   upload->durable_seq, view_plural((double)upload->durable_seq));
        return status;
    }
    report(upload, json);
    if (!upload->closed) {
        print_note("%s has no close, so the run reads as disconnected",
                   upload->recording.source.name);
    }
    return EXIT_DONE;
}

static int send_file(const struct args *args, struct rejudge *rejudge) {
    struct endpoint endpoint;
    struct error error;
    const char *id = args_text(args, "run");
    if (id && !wire_valid_run_id(id)) {
        error_set(&error, ERROR_BAD_USAGE,
                  "--run takes a letter or digit, then up to 127 of A-Za-z0-9._-, not '%s'", id);
        return print_error(&error);
    }
    if (!endpoint_from_args(&endpoint, args, &error)) {
        return print_error(&error);
    }
    struct upload upload;
    int status;
    if (upload_run(&upload, &endpoint, args->operands[0], id, rejudge, &error)) {
        status = conclude(&upload, args_has(args, "json"));
    } else {
        status = print_error(&error);
        if (upload.run[0]) {
            print_note("run %s is only partly stored", upload.run);
        }
    }
    upload_free(&upload);
    return status;
}

static int run_send(const struct args *args) {
    const char *profile = args_text(args, "profile");
    if (!profile && !args_has(args, "policy")) {
        return send_file(args, NULL);
    }
    struct buf room = {0};
    const char *policy;
    struct rejudge rejudge = {0};
    struct error error;
    int status;
    if (policy_file_read(args, &room, &policy, &error) &&
        rejudge_init(&rejudge, policy, profile, &error)) {
        status = send_file(args, &rejudge);
    } else {
        status = print_error(&error);
    }
    rejudge_free(&rejudge);
    buf_free(&room);
    return status;
}

static const struct option send_options[] = {
    {"run", OPTION_TEXT, "ID",
     .help = "store it under this id (default: the recorded one, or a new one)"},
    {"profile", OPTION_CHOICE, "standard|precision|training",
     .help = "judge it again under this profile, as a new run"},
    {"policy", OPTION_PATH, "FILE", .help = "the same for a policy in JSON"},
    {0},
};

const struct command send_command = {
    .name = "send",
    .operands = {"FILE"},
    .summary = "send a recorded stream to the daemon",
    .description = "Sends a recorded run, binary or JSON lines, and ends once it is durable. A "
                   "FILE of - is standard input. If a message is bad or cut short, all before it "
                   "is stored and the error names it.",
    .example = "simhealth send grasp.stream --run grasp-7\n"
               "simhealth send grasp.stream --profile precision\n"
               "./my-simulator | simhealth send -",
    .options = {send_options, endpoint_options},
    .run = run_send,
};
