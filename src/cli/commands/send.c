#include "cli/commands/commands.h"
#include "cli/commands/recording.h"
#include "cli/net/endpoint.h"
#include "cli/net/ingest_link.h"
#include "cli/output/world_view.h"
#include "wire/writer.h"

#include <inttypes.h>
#include <stdio.h>

/* Reading the recording pauses while this much waits for the socket. */
#define MAX_QUEUED_BYTES (1 << 20)

struct sender {
    const struct args *args;
    struct endpoint endpoint;
    struct recording recording;
    struct link link;
    enum wire_encoding encoding;

    uint64_t open_line;
    uint64_t lines_not_sent; /* what the daemon's line numbers fall short by */
    bool starved;            /* every whole message read so far has been taken */
    bool sent_close;
    bool sent_all;
    bool is_damaged; /* all that was sent is only what came before `damage` */
    struct error damage;

    uint64_t replies_due;
    char run[WIRE_MAX_RUN_ID_BYTES + 1]; /* "" until the daemon has opened it */
    uint64_t resumed_seq;                /* what an earlier send already stored */
    uint64_t durable_seq;
    bool closed;
    cJSON *health; /* the replies to the recording's own questions */
};

static void ask(struct sender *sender, const char *type) {
    size_t begun = wire_begin_json(&sender->link.out, sender->encoding, type);
    wire_end_json(&sender->link.out, sender->encoding, begun);
    sender->replies_due++;
}

static bool send_open(struct sender *sender, const struct wire_message *message,
                      struct error *error) {
    struct wire_open open = message->open;
    open.run = args_has(sender->args, "run") ? args_text(sender->args, "run") : open.run;
    open.push = false;
    sender->encoding = wire_reader_encoding(sender->recording.reader);
    sender->open_line = wire_reader_line(sender->recording.reader);
    sender->lines_not_sent = sender->open_line - 1;
    if (sender->encoding == WIRE_BINARY) {
        wire_put_preamble(&sender->link.out);
    }
    wire_put_open(&sender->link.out, sender->encoding, &open,
                  sender->endpoint.token[0] ? sender->endpoint.token : message->token);
    sender->replies_due++;
    return link_connect(&sender->link, sender->endpoint.server, error);
}

static void forward(struct sender *sender, const struct wire_message *message, struct cursor raw) {
    bool is_question =
        message->type == WIRE_HEALTH || message->type == WIRE_SYNC || message->type == WIRE_CLOSE;
    uint64_t seq = sender->recording.seq;
    if (is_question ? seq < sender->resumed_seq : seq <= sender->resumed_seq) {
        sender->lines_not_sent = wire_reader_line(sender->recording.reader) - 1;
        return;
    }
    buf_put(&sender->link.out, raw.at, raw.left);
    if (sender->encoding != WIRE_BINARY && raw.at[raw.left - 1] != '\n') {
        buf_put_u8(&sender->link.out, '\n');
    }
    sender->replies_due += is_question;
    sender->sent_close = message->type == WIRE_CLOSE;
}

/* Whatever ended the recording, all that came before is made durable. */
static bool finish(struct sender *sender, bool is_damaged, struct error *error) {
    if (!sender->open_line) {
        *error = sender->damage;
        return is_damaged ? false
                          : error_set(error, ERROR_BAD_FILE, "%s is empty", sender->recording.name);
    }
    sender->is_damaged = is_damaged;
    sender->sent_all = true;
    if (!sender->sent_close) {
        ask(sender, "sync");
    }
    return true;
}

static bool take_message(struct sender *sender, struct error *error) {
    struct recording *recording = &sender->recording;
    struct wire_message message;
    struct cursor raw;
    enum wire_result result = recording_next(recording, &message, &raw, &sender->damage);
    if (result == WIRE_NEED_MORE) {
        if (sender->open_line && !sender->sent_close) {
            buf_put(&sender->link.out, raw.at, raw.left);
        }
        sender->starved = true;
        return !recording->at_end || finish(sender, false, error);
    }
    if (sender->sent_close) {
        error_set(&sender->damage, ERROR_BAD_RECORDING,
                  "comes after close; a recording holds one run");
        recording_blame(recording, wire_reader_line(recording->reader), &sender->damage);
    }
    if (result == WIRE_REFUSED || sender->sent_close) {
        return finish(sender, true, error);
    }
    if (message.type == WIRE_OPEN) {
        return send_open(sender, &message, error);
    }
    forward(sender, &message, raw);
    return true;
}

static bool explain_refusal(const struct sender *sender, const cJSON *reply, struct error *error) {
    double line = json_get_number(reply, "line");
    bool retryable = cJSON_IsTrue(json_get(reply, "retryable"));
    error_set(error, retryable ? ERROR_UNREACHABLE : ERROR_REFUSED, "%s",
              view_text(reply, "message"));
    if (!sender->run[0]) {
        return error_context(error, "the daemon refused the run");
    }
    if (line > 1 && !retryable) {
        recording_blame(&sender->recording, (uint64_t)line + sender->lines_not_sent, error);
    }
    return false;
}

static void note_opened(struct sender *sender, const cJSON *reply) {
    const char *run = json_get_string(reply, "run");
    run = run ? run : args_text(sender->args, "run");
    snprintf(sender->run, sizeof sender->run, "%s", run ? run : "-");
    sender->resumed_seq = sender->durable_seq;
    if (sender->closed || sender->resumed_seq > 0) {
        print_note("%s holds %" PRIu64 " of these messages already; they are not sent again",
                   sender->run, sender->resumed_seq);
    }
    sender->sent_all = sender->closed;
    const cJSON *warning = NULL;
    cJSON_ArrayForEach(warning, json_get(reply, "warnings")) {
        print_note("warning: %s", cJSON_IsString(warning) ? warning->valuestring : "");
    }
}

static bool handle_reply(struct sender *sender, const cJSON *reply, struct error *error) {
    const char *type = view_text(reply, "type");
    double seq = json_get_number(reply, "seq");
    if (strcmp(type, "error") == 0) {
        return explain_refusal(sender, reply, error);
    }
    sender->replies_due -= sender->replies_due > 0;
    sender->durable_seq = seq >= 0 && seq < 0x1p63 ? (uint64_t)seq : sender->durable_seq;
    sender->closed = strcmp(type, "closed") == 0;
    if (!sender->run[0]) {
        note_opened(sender, reply);
    }
    return strcmp(type, "health") != 0 ||
           cJSON_AddItemToArray(sender->health, cJSON_Duplicate(reply, true)) ||
           error_no_memory(error);
}

static bool take_replies(struct sender *sender, struct error *error) {
    for (;;) {
        cJSON *reply = NULL;
        if (!wire_take_reply(&sender->link.in, sender->encoding, &reply, error)) {
            return error_set(error, ERROR_UNREACHABLE, "%s is not the ingest port of a simhealthd",
                             sender->endpoint.server);
        }
        if (!reply) {
            return true;
        }
        bool ok = handle_reply(sender, reply, error);
        cJSON_Delete(reply);
        if (!ok) {
            return false;
        }
    }
}

/* Nothing follows `open` until its reply has said where to go on from. */
static bool wants_messages(const struct sender *sender) {
    bool opening = sender->open_line && !sender->run[0];
    return !sender->sent_all && !opening && sender->link.out.size < MAX_QUEUED_BYTES;
}

static bool wait_for_bytes(struct sender *sender, struct error *error) {
    bool input_ready = true;
    if (sender->open_line && !sender->closed) {
        int input = wants_messages(sender) ? sender->recording.descriptor : -1;
        if (!link_exchange(&sender->link, input, &input_ready, error) ||
            !take_replies(sender, error)) {
            return false;
        }
    }
    if (!input_ready) {
        return true;
    }
    sender->starved = false;
    print_progress("Sending: %.1f MB", (double)sender->recording.bytes_read / 1e6);
    return recording_fill(&sender->recording, &sender->damage) || finish(sender, true, error);
}

static bool send_all(struct sender *sender, struct error *error) {
    bool ok = true;
    while (ok && !(sender->sent_all && sender->replies_due == 0)) {
        ok = wants_messages(sender) && !sender->starved ? take_message(sender, error)
                                                        : wait_for_bytes(sender, error);
    }
    return ok;
}

static void report(const struct sender *sender) {
    if (args_has(sender->args, "json")) {
        struct buf out = {0};
        json_begin_object(&out, NULL);
        json_put_string(&out, "run", sender->run);
        json_put_integer(&out, "seq", (int64_t)sender->durable_seq);
        json_put_bool(&out, "closed", sender->closed);
        json_put_tree(&out, "health", sender->health);
        json_end_object(&out);
        print_json(&out);
        return;
    }
    const cJSON *world = NULL;
    cJSON_ArrayForEach(world, sender->health) {
        world_view_print(world);
        print_newline();
    }
    print_line(STYLE_PLAIN, "Stored %" PRIu64 " message%s as run %s", sender->durable_seq,
               view_plural((double)sender->durable_seq), sender->run);
}

static int conclude(const struct sender *sender) {
    if (sender->is_damaged) {
        int status = print_error(&sender->damage);
        print_note("all before that is stored as run %s (%" PRIu64 " message%s)", sender->run,
                   sender->durable_seq, view_plural((double)sender->durable_seq));
        return status;
    }
    report(sender);
    if (!sender->closed) {
        print_note("%s has no close, so the run reads as disconnected", sender->recording.name);
    }
    return EXIT_DONE;
}

static int run_send(const struct args *args) {
    struct sender sender = {
        .args = args,
        .recording.descriptor = -1,
        .link.socket = -1,
        .health = cJSON_CreateArray(),
    };
    struct error error;
    const char *id = args_text(args, "run");
    bool ok =
        !id || wire_valid_run_id(id) ||
        error_set(&error, ERROR_BAD_USAGE,
                  "--run takes a letter or digit, then up to 127 of A-Za-z0-9._-, not '%s'", id);
    ok = ok && endpoint_from_args(&sender.endpoint, args, &error) &&
         recording_open(&sender.recording, args->operands[0], &error) && send_all(&sender, &error);
    int status = ok ? conclude(&sender) : print_error(&error);
    if (!ok && sender.run[0]) {
        print_note("run %s is only partly stored", sender.run);
    }
    recording_close(&sender.recording);
    link_close(&sender.link);
    cJSON_Delete(sender.health);
    return status;
}

static const struct option send_options[] = {
    {.name = "run",
     .kind = OPTION_TEXT,
     .value = "ID",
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
