#include "cli/net/upload.h"

#include "cli/output/view.h"
#include "wire/feature.h"
#include "wire/writer.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

/* Reading the recording pauses while this much waits for the socket. */
#define MAX_QUEUED_BYTES (1 << 20)

static bool send_open(struct upload *upload, const struct wire_message *message,
                      struct error *error) {
    assert(!upload->sent_open);
    struct wire_open open = message->open;
    upload->encoding = wire_reader_encoding(upload->recording.reader);
    if (upload->rejudge) {
        if (!rejudge_open(upload->rejudge, upload->recording.judge, &open, error)) {
            return false;
        }
        upload->encoding = WIRE_BINARY;
        upload->lines_differ = true;
    }
    if (upload->chosen_run) {
        open.run = upload->chosen_run;
    }
    open.push = false;
    upload->has_launch = open.launch && *open.launch;
    upload->sent_open = true;
    upload->lines_not_sent = wire_reader_line(upload->recording.reader) - 1;
    if (upload->encoding == WIRE_BINARY) {
        wire_put_preamble(&upload->link.out);
    }
    wire_put_open(&upload->link.out, upload->encoding, &open,
                  upload->endpoint->token[0] ? upload->endpoint->token : message->token);
    upload->replies_due++;
    return ingest_link_connect(&upload->link, upload->endpoint->server, error);
}

static void warn_of_loss(struct upload *upload) {
    if (upload->lacking && !upload->warned_of_loss) {
        struct buf text = {0};
        wire_put_lacking_warning(&text, upload->endpoint->server, upload->lacking);
        print_note("warning: %s", buf_text(&text));
        buf_free(&text);
    }
    upload->warned_of_loss = true;
}

static bool is_question(const struct wire_message *message) {
    return message->type == WIRE_HEALTH || message->type == WIRE_SYNC ||
           message->type == WIRE_CLOSE;
}

static void note_sent(struct upload *upload, const struct wire_message *message) {
    upload->replies_due += is_question(message);
    upload->sent_close = message->type == WIRE_CLOSE;
}

static void send_rewritten(struct upload *upload) {
    struct buf *rewritten = &upload->rewritten;
    struct wire_receiver receiver = {upload->lacking, judge_dt_s(upload->recording.judge), 0};
    if (wire_downgrade_all(&upload->link.out, rewritten->data, rewritten->size, receiver)) {
        warn_of_loss(upload);
    } else {
        buf_put(&upload->link.out, rewritten->data, rewritten->size);
    }
    buf_clear(rewritten);
}

static bool forward_rejudged(struct upload *upload, const struct wire_message *message,
                             struct error *error) {
    if (!rejudge_put(upload->rejudge, message, &upload->rewritten, error)) {
        return recording_blame(&upload->recording, wire_reader_line(upload->recording.reader),
                               error);
    }
    send_rewritten(upload);
    note_sent(upload, message);
    return true;
}

static void forward(struct upload *upload, const struct wire_message *message, struct cursor raw) {
    assert(upload->run[0] && raw.left > 0);
    uint64_t seq = upload->recording.seq;
    /* A question has no seq of its own, so one that follows the last stored message is new. */
    if (seq < upload->resumed_seq || (seq == upload->resumed_seq && !is_question(message))) {
        upload->lines_not_sent = wire_reader_line(upload->recording.reader) - 1;
        return;
    }
    uint32_t steps = message->type == WIRE_STRETCH ? message->stretch.step_count : 1;
    struct wire_receiver receiver = {upload->lacking, judge_dt_s(upload->recording.judge), 0};
    if (message->type == WIRE_STRETCH && seq - steps < upload->resumed_seq) {
        receiver.stored_steps = (uint32_t)(upload->resumed_seq - (seq - steps));
    }
    if (wire_downgrade(&upload->link.out, upload->encoding, message, receiver)) {
        /* From here on, the daemon's count of messages is not the file's. */
        upload->lines_differ |= steps > 1;
        warn_of_loss(upload);
        return;
    }
    buf_put(&upload->link.out, raw.at, raw.left);
    if (upload->encoding != WIRE_BINARY && raw.at[raw.left - 1] != '\n') {
        buf_put_u8(&upload->link.out, '\n');
    }
    note_sent(upload, message);
}

/* At the end of the recording, or at damage: asks the daemon to make all so far durable. */
static bool finish(struct upload *upload, bool is_damaged, struct error *error) {
    if (!upload->sent_open && is_damaged) {
        *error = upload->damage;
        return false;
    }
    if (!upload->sent_open) {
        return error_set(error, ERROR_BAD_FILE, "%s is empty", upload->recording.source.name);
    }
    upload->is_damaged = is_damaged;
    upload->sent_all = true;
    if (upload->rejudge) {
        if (!rejudge_finish(upload->rejudge, &upload->rewritten, error)) {
            return false;
        }
        send_rewritten(upload);
    }
    if (!upload->sent_close) {
        size_t begun = wire_begin_json(&upload->link.out, upload->encoding, "sync");
        wire_end_json(&upload->link.out, upload->encoding, begun);
        upload->replies_due++;
    }
    return true;
}

static bool take_message(struct upload *upload, struct error *error) {
    assert(!upload->sent_all && !upload->needs_input);
    struct recording *recording = &upload->recording;
    struct wire_message message;
    struct cursor raw;
    enum wire_result result = recording_next(recording, &message, &raw, &upload->damage);
    if (result == WIRE_NEED_MORE) {
        /* Blank lines are sent too, so that the daemon's line numbers stay in step. */
        if (upload->sent_open && !upload->sent_close && !upload->rejudge) {
            buf_put(&upload->link.out, raw.at, raw.left);
        }
        upload->needs_input = true;
        if (recording->source.at_end) {
            return finish(upload, false, error);
        }
        return true;
    }
    if (upload->sent_close) {
        error_set(&upload->damage, ERROR_BAD_RECORDING,
                  "comes after close; a recording holds one run");
        recording_blame(recording, wire_reader_line(recording->reader), &upload->damage);
    }
    if (result == WIRE_REFUSED || upload->sent_close) {
        return finish(upload, true, error);
    }
    if (upload->encoding != WIRE_BINARY && wire_frame_needs(&message, upload->lacking)) {
        error_set(&upload->damage, ERROR_REFUSED,
                  "has %s that simhealthd at %s is too old to take; upgrade it",
                  message.type == WIRE_STRETCH ? "a stretch" : "readings or a flag",
                  upload->endpoint->server);
        recording_blame(recording, wire_reader_line(recording->reader), &upload->damage);
        return finish(upload, true, error);
    }
    if (message.type == WIRE_OPEN) {
        return send_open(upload, &message, error);
    }
    if (upload->rejudge) {
        return forward_rejudged(upload, &message, error);
    }
    forward(upload, &message, raw);
    return true;
}

static bool explain_refusal(const struct upload *upload, const cJSON *reply, struct error *error) {
    double line = json_get_number(reply, "line");
    bool retryable = cJSON_IsTrue(json_get(reply, "retryable"));
    error_set(error, retryable ? ERROR_UNREACHABLE : ERROR_REFUSED, "%s",
              view_text(reply, "message"));
    if (!upload->run[0]) {
        wire_explain_refused_open(json_get_string(reply, "code"), error);
        return error_context(error, "the daemon refused the run");
    }
    if (line > 1 && !retryable && !upload->lines_differ) {
        recording_blame(&upload->recording, (uint64_t)line + upload->lines_not_sent, error);
    }
    return false;
}

static void note_opened(struct upload *upload, const cJSON *reply) {
    const char *run = json_get_string(reply, "run");
    if (!run) {
        run = upload->chosen_run;
    }
    snprintf(upload->run, sizeof upload->run, "%s", run ? run : "-");
    upload->resumed_seq = upload->durable_seq;
    if (upload->closed || upload->resumed_seq > 0) {
        print_note("%s holds %" PRIu64 " of these messages already; they are not sent again",
                   upload->run, upload->resumed_seq);
    }
    upload->sent_all = upload->closed;
    upload->lacking = wire_lacking_features(reply);
    if (!upload->closed && upload->has_launch && upload->lacking & WIRE_FEATURE_GROUPS) {
        warn_of_loss(upload);
    }
    const cJSON *warning = NULL;
    cJSON_ArrayForEach(warning, json_get(reply, "warnings")) {
        print_note("warning: %s", cJSON_IsString(warning) ? warning->valuestring : "");
    }
}

static bool handle_reply(struct upload *upload, const cJSON *reply, struct error *error) {
    double seq = json_get_number(reply, "seq");
    if (view_is(reply, "type", "error")) {
        return explain_refusal(upload, reply, error);
    }
    if (upload->replies_due > 0) {
        upload->replies_due--;
    }
    if (seq >= 0 && seq < 0x1p63) {
        upload->durable_seq = (uint64_t)seq;
    }
    upload->closed = view_is(reply, "type", "closed");
    if (!upload->run[0]) {
        note_opened(upload, reply);
    }
    if (view_is(reply, "type", "health") &&
        !cJSON_AddItemToArray(upload->health, cJSON_Duplicate(reply, true))) {
        return error_no_memory(error);
    }
    return true;
}

static bool take_replies(struct upload *upload, struct error *error) {
    for (;;) {
        cJSON *reply = NULL;
        if (!wire_take_reply(&upload->link.in, upload->encoding, &reply, error)) {
            return error_set(error, ERROR_UNREACHABLE, "%s is not the ingest port of a simhealthd",
                             upload->endpoint->server);
        }
        if (!reply) {
            return true;
        }
        bool ok = handle_reply(upload, reply, error);
        cJSON_Delete(reply);
        if (!ok) {
            return false;
        }
    }
}

/* Nothing follows `open` until its reply has said where to go on from. */
static bool wants_messages(const struct upload *upload) {
    bool opening = upload->sent_open && !upload->run[0];
    return !upload->sent_all && !opening && upload->link.out.size < MAX_QUEUED_BYTES;
}

static bool wait_for_bytes(struct upload *upload, struct error *error) {
    bool input_ready = true;
    if (upload->sent_open && !upload->closed) {
        int input = wants_messages(upload) ? upload->recording.source.descriptor : -1;
        if (!ingest_link_exchange(&upload->link, input, &input_ready, error) ||
            !take_replies(upload, error)) {
            return false;
        }
    }
    if (!input_ready) {
        return true;
    }
    upload->needs_input = false;
    print_progress("Sending: %.1f MB", (double)upload->recording.source.bytes_read / 1e6);
    if (!source_fill(&upload->recording.source, &upload->damage)) {
        return finish(upload, true, error);
    }
    return true;
}

bool upload_run(struct upload *upload, const struct endpoint *endpoint, const char *path,
                const char *run, struct rejudge *rejudge, struct error *error) {
    *upload = (struct upload){
        .health = cJSON_CreateArray(),
        .recording.source.descriptor = -1,
        .endpoint = endpoint,
        .chosen_run = run,
        .rejudge = rejudge,
        .link.socket = -1,
    };
    if (rejudge) {
        upload->recording.effects = rejudge->recorded_effects;
    }
    bool ok = recording_open(&upload->recording, path, error);
    while (ok && (!upload->sent_all || upload->replies_due > 0)) {
        if (wants_messages(upload) && !upload->needs_input) {
            ok = take_message(upload, error);
        } else {
            ok = wait_for_bytes(upload, error);
        }
    }
    return ok;
}

void upload_free(struct upload *upload) {
    recording_close(&upload->recording);
    ingest_link_close(&upload->link);
    buf_free(&upload->rewritten);
    cJSON_Delete(upload->health);
}
