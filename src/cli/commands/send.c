#include "cli/commands/commands.h"
#include "cli/net/upload.h"
#include "cli/output/world_view.h"

#include <inttypes.h>

static void report(const struct upload *upload, bool json) {
    if (json) {
        struct buf out = {0};
        json_begin_object(&out, NULL);
        json_put_string(&out, "run", upload->run);
        json_put_integer(&out, "seq", (int64_t)upload->durable_seq);
        json_put_bool(&out, "closed", upload->closed);
        json_put_tree(&out, "health", upload->health);
        json_end_object(&out);
        print_json(&out);
        return;
    }
    const cJSON *world = NULL;
    cJSON_ArrayForEach(world, upload->health) {
        world_view_print(world);
        print_newline();
    }
    print_line(STYLE_PLAIN, "Stored %" PRIu64 " message%s as run %s", upload->durable_seq,
               view_plural((double)upload->durable_seq), upload->run);
}

static int conclude(const struct upload *upload, bool json) {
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

static int run_send(const struct args *args) {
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
    if (upload_run(&upload, &endpoint, args->operands[0], id, &error)) {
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

static const struct option send_options[] = {
    {"run", OPTION_TEXT, "ID",
     .help = "store it under this id (default: the recorded one, or a new one)"},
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
               "./my-simulator | simhealth send -",
    .options = {send_options, endpoint_options},
    .run = run_send,
};
