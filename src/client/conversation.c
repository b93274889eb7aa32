/* The protocol over one connection: open, write the outbox, ask for acknowledgements, close. */
#include "client/sender.h"

#include "base/clock.h"
#include "wire/feature.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

/* The longest that a message waits for its batch to fill. */
#define FLUSH_MS 100
/* A daemon that has not answered `open` by then is dialled again. */
#define OPENING_TIMEOUT_NS (60 * NS_PER_S)
/* The least room for one read of replies. */
#define READ_BYTES 4096

/* With the lock. Past half of the buffer, acknowledgements are needed soon. */
static bool is_crowded(const simhealth_run *run) {
    return run->outbox.buffered_bytes > run->buffer_bytes / 2;
}

static void begin_request(struct conversation *conversation, const char *type, bool patient) {
    struct buf *request = &conversation->request;
    buf_clear(request);
    size_t begun = wire_begin_json(request, WIRE_BINARY, type);
    if (patient) {
        json_put_bool(request, "patient", true);
    }
    wire_end_json(request, WIRE_BINARY, begun);
    conversation->span =
        (struct outbox_span){request->data, request->size, conversation->sent_seq, 0};
}

/*
 * With the lock. A patient sync is answered at the daemon's next regular commit, and an urgent one
 * brings a commit forward. At most one of each is unanswered at a time.
 */
static void choose_next_write(struct conversation *conversation) {
    simhealth_run *run = conversation->run;
    assert(conversation->opened && !conversation->close_sent);
    assert(conversation->sent_seq <= run->seq);
    bool crowded = is_crowded(run);
    gap_close_if_due(run);
    conversation->catching_up = run->catch_up.sending;
    if (conversation->catching_up) {
        return;
    }
    struct outbox_span unsent = outbox_next(&run->outbox);
    bool is_awaited = run->sender.waiters > 0 || run->gap.open;
    bool urgent = crowded || (is_awaited && unsent.size == 0);
    uint64_t awaited_seq = urgent ? conversation->urged_seq : conversation->asked_seq;
    if (run->sender.closing && unsent.size == 0 && !run->gap.open) {
        conversation->close_sent = conversation->retry->close_sent = true;
        begin_request(conversation, "close", false);
    } else if (conversation->sent_seq > run->durable_seq && awaited_seq <= run->durable_seq) {
        conversation->asked_seq = conversation->sent_seq;
        if (urgent) {
            conversation->urged_seq = conversation->sent_seq;
        }
        begin_request(conversation, "sync", !urgent);
        conversation->more_follows = !urgent && unsent.size > 0;
    } else {
        conversation->span = unsent;
        conversation->outbox_bytes = unsent.size;
    }
}

/* With the lock. */
static void finish_write(struct conversation *conversation) {
    assert(conversation->written == conversation->span.size);
    if (conversation->outbox_bytes > 0) {
        outbox_mark_sent(&conversation->run->outbox, conversation->outbox_bytes);
        conversation->sent_seq = conversation->span.seq_after;
    }
    conversation->span = (struct outbox_span){0};
    conversation->written = 0;
    conversation->outbox_bytes = 0;
    conversation->more_follows = false;
    if (conversation->opened && !conversation->close_sent) {
        choose_next_write(conversation);
    }
}

/* Without the lock. The catch-up's seq is fixed while it is being sent. */
static void take_catch_up(struct conversation *conversation) {
    struct buf *pieces = &conversation->pieces;
    buf_clear(pieces);
    bool is_last = false;
    while (pieces->size == 0 && !pieces->failed) {
        is_last = catch_up_take_next(conversation->run, pieces);
    }
    if (is_last) {
        conversation->sent_seq = conversation->run->catch_up.seq;
    }
    conversation->span =
        (struct outbox_span){pieces->data, pieces->size, conversation->sent_seq, 0};
}

/* For when something is first lost to an older daemon. A run that loses nothing is not told. */
static void log_lacking(struct conversation *conversation) {
    if (conversation->lacking && !conversation->retry->lacking_logged) {
        struct buf text = {0};
        wire_put_lacking_warning(&text, conversation->run->sender.server, conversation->lacking);
        /* grasp_m came in the same release as readings. */
        if (conversation->lacking & WIRE_FEATURE_READINGS &&
            judge_policy(conversation->run->judge)->grasp_m > 0) {
            buf_puts(&text,
                     "; it may store as INVALID a grasp that the training profile takes here");
        }
        const char *message = buf_text(&text);
        if (!text.failed) {
            conversation->retry->lacking_logged = true;
            run_log(conversation->run, message);
        }
        buf_free(&text);
    }
}

/* The outbox keeps the messages as they were, since the next daemon may be a newer one. */
static void downgrade_span(struct conversation *conversation) {
    struct outbox_span *span = &conversation->span;
    struct buf *copy = &conversation->request;
    buf_clear(copy);
    struct wire_receiver receiver = {conversation->lacking, judge_dt_s(conversation->run->judge),
                                     span->stored_steps};
    if (wire_downgrade_all(copy, span->bytes, span->size, receiver)) {
        *span = (struct outbox_span){copy->data, copy->size, span->seq_after, 0};
        log_lacking(conversation);
    }
}

static void take_opened(struct conversation *conversation, const cJSON *reply) {
    if (!conversation->retry->warnings_logged) {
        conversation->retry->warnings_logged = true;
        run_log_warnings(conversation->run, json_get(reply, "warnings"));
    }
    /* Once a daemon has the subjects under other names, it must get them so after its upgrade too.
     */
    conversation->lacking = wire_lacking_features(reply) | conversation->retry->still_lacking;
    conversation->retry->still_lacking = conversation->lacking & WIRE_FEATURE_SUBJECTS;
    if (conversation->lacking & WIRE_FEATURE_GROUPS && conversation->run->sender.has_launch) {
        log_lacking(conversation);
    }
}

static bool take_refusal(struct conversation *conversation, const cJSON *reply) {
    const char *message = json_get_string(reply, "message");
    const char *code = json_get_string(reply, "code");
    /*
     * Only this process knows the run's stream id. So the connection that superseded this one is an
     * earlier attempt of its own that reached the daemon late, and trying again will succeed.
     */
    enum error_code known = code ? error_code_named(code) : ERROR_NONE;
    conversation->mendable =
        known == ERROR_UNAUTHORIZED || known == ERROR_FORBIDDEN || known == ERROR_RUN_DAMAGED;
    bool retryable = known == ERROR_SUPERSEDED || cJSON_IsTrue(json_get(reply, "retryable"));
    error_set(&conversation->error, retryable ? ERROR_UNREACHABLE : ERROR_REFUSED, "%s (%s)",
              message ? message : "refused", code ? code : "no code");
    if (!conversation->opened) {
        wire_explain_refused_open(code, &conversation->error);
    }
    return false;
}

/* With the lock. False ends the conversation. */
static bool take_progress(struct conversation *conversation, const char *type, double seq) {
    simhealth_run *run = conversation->run;
    bool is_closed = strcmp(type, "closed") == 0;
    bool is_opened = strcmp(type, "opened") == 0 && !conversation->opened;
    if (!is_closed && !is_opened && strcmp(type, "ack") != 0) {
        return true;
    }
    if (is_closed && !(conversation->retry->close_sent && seq == (double)run->seq)) {
        return error_set(&conversation->error, ERROR_REFUSED, "run %s is already closed", run->id);
    }
    /* Only `opened` may go back, from a daemon with an older store. A missing seq is NaN. */
    double least_seq = is_opened ? 0 : (double)run->durable_seq;
    if (!(seq >= least_seq && seq <= (double)run->seq)) {
        return error_set(&conversation->error, ERROR_BAD_REPLY,
                         "it acknowledged what was never sent");
    }
    if (is_opened) {
        conversation->opened = true;
        conversation->sent_seq = (uint64_t)seq;
        stream_resume(run, (uint64_t)seq);
    } else {
        conversation->retry->pause_ms = FIRST_RETRY_MS;
        conversation->retry->outage_logged = false;
        conversation->retry->refusal_logged = false;
        run->closed = is_closed;
        stream_acknowledge(run, (uint64_t)seq);
    }
    run->link = SIMHEALTH_CONNECTED;
    run->trouble.code = ERROR_NONE;
    return true;
}

static bool take_reply(struct conversation *conversation, const cJSON *reply) {
    const char *type = json_get_string(reply, "type");
    if (strcmp(type, "error") == 0) {
        return take_refusal(conversation, reply);
    }
    /* This comes first, so that its warnings are out by the time that a waiting sync returns. */
    if (strcmp(type, "opened") == 0) {
        take_opened(conversation, reply);
    }
    if (strcmp(type, "ack") == 0 || strcmp(type, "closed") == 0) {
        attach_note_quota(conversation->run, json_get_number(reply, "over_quota_bytes"));
    }
    run_lock(conversation->run);
    double missing = json_get_number(reply, "missing_attachments");
    if (missing > 0 && missing != conversation->missing_attachments) {
        /* The daemon has removed content that was sent, so none can be relied on any more. */
        table_clear(&conversation->run->sent_attachments);
        conversation->missing_attachments = missing;
    }
    bool taken = take_progress(conversation, type, json_get_number(reply, "seq"));
    run_unlock(conversation->run);
    return taken;
}

static bool read_replies(struct conversation *conversation) {
    struct buf *in = &conversation->replies;
    if (!buf_reserve(in, READ_BYTES)) {
        return error_no_memory(&conversation->error);
    }
    ssize_t size = recv(conversation->fd, in->data + in->size, in->capacity - in->size, 0);
    if (size < 0 && errno == EAGAIN) {
        return true;
    }
    if (size <= 0) {
        return error_set(&conversation->error, ERROR_UNREACHABLE, "%s",
                         size == 0 ? "the connection was closed" : strerror(errno));
    }
    in->size += (size_t)size;
    cJSON *reply = NULL;
    while (wire_take_reply(in, WIRE_BINARY, &reply, &conversation->error)) {
        if (!reply) {
            return true;
        }
        bool taken = take_reply(conversation, reply);
        cJSON_Delete(reply);
        if (!taken) {
            break;
        }
    }
    return false;
}

/*
 * Whether to write again without a pause. After the batch that is still being filled there is one,
 * or the thread would send each frame by itself.
 */
static bool has_more_at_once(struct conversation *conversation) {
    simhealth_run *run = conversation->run;
    run_lock(run);
    bool more = conversation->outbox_bytes == 0 || run->outbox.unsent->next ||
                run->sender.waiters > 0 || is_crowded(run);
    run_unlock(run);
    return more;
}

/* A failed write is left for the read to report, since the daemon's reason may be waiting there. */
static bool write_and_wait(struct conversation *conversation) {
    size_t left = conversation->span.size - conversation->written;
    short events = POLLIN;
    int timeout_ms = FLUSH_MS;
    if (left > 0) {
        int flags = conversation->more_follows ? MSG_NOSIGNAL | MSG_MORE : MSG_NOSIGNAL;
        ssize_t sent =
            send(conversation->fd, conversation->span.bytes + conversation->written, left, flags);
        conversation->written += (size_t)larger(sent, 0);
        if (conversation->written < conversation->span.size) {
            events |= POLLOUT;
        } else if (has_more_at_once(conversation)) {
            timeout_ms = 0;
        }
    }
    if (sender_poll(conversation->run, conversation->fd, events, timeout_ms) & ~POLLOUT) {
        return read_replies(conversation);
    }
    return true;
}

void converse(struct conversation *conversation) {
    simhealth_run *run = conversation->run;
    int64_t opening_deadline_ns = clock_monotonic_ns() + OPENING_TIMEOUT_NS;
    conversation->span =
        (struct outbox_span){run->sender.greeting.data, run->sender.greeting.size, 0, 0};
    do {
        run_lock(run);
        bool dropping = run->dropped_frames > 0;
        bool ended = sender_is_done(run);
        bool is_written = conversation->written == conversation->span.size;
        if (!ended && is_written) {
            finish_write(conversation);
        }
        run_unlock(run);
        if (ended) {
            return;
        }
        if (is_written && conversation->catching_up) {
            take_catch_up(conversation);
        }
        if (!buf_check(&conversation->pieces, &conversation->error)) {
            return;
        }
        bool is_of_run = conversation->outbox_bytes > 0 || conversation->catching_up;
        if (is_written && is_of_run && (conversation->lacking || conversation->span.stored_steps)) {
            downgrade_span(conversation);
        }
        if (dropping && !conversation->retry->dropping_logged &&
            !conversation->retry->outage_logged) {
            run_log(run, "simhealthd is not keeping up, so some frames are judged only here, "
                         "and it gets their verdicts");
        }
        conversation->retry->dropping_logged |= dropping;
        if (!buf_check(&conversation->request, &conversation->error)) {
            return;
        }
        if (!conversation->opened && clock_monotonic_ns() > opening_deadline_ns) {
            error_set(&conversation->error, ERROR_UNREACHABLE, "no answer");
            return;
        }
    } while (write_and_wait(conversation));
}
