#include "daemon/session/dispatch.h"

#include "base/minmax.h"
#include "daemon/session/parking.h"

#include <assert.h>

/* The fast path stops to look at the clock after this much. */
#define FRAME_WINDOW_BYTES (16U << 10)

void session_acknowledge(struct connection *connection, struct live_run *run, const char *type) {
    connection_hold(connection, run);
    struct buf *out = connection_begin_reply(connection, type);
    json_put_integer(out, "seq", (int64_t)run->progress.seq);
    if (run->quota.dropped_bytes > 0) {
        json_put_integer(out, "over_quota_bytes", (int64_t)run->quota.dropped_bytes);
    }
    if (run->quota.missing > 0) {
        json_put_integer(out, "missing_attachments", (int64_t)run->quota.missing);
    }
    connection_end_reply(connection);
}

static bool authorize(struct connection *connection, const struct wire_message *message,
                      struct error *error) {
    if (connection->caller.role == ROLE_NONE) {
        connection->caller = tokens_identify(connection->server->tokens, message->token);
    }
    if (connection->caller.role == ROLE_NONE) {
        return error_set(error, ERROR_UNAUTHORIZED,
                         message->token ? "the token is not one of this daemon's"
                                        : "this daemon needs a \"token\" in the first message");
    }
    if (connection->caller.role != ROLE_WRITE && message->type != WIRE_HEALTH) {
        return error_set(error, ERROR_FORBIDDEN, "a read token may only ask for health");
    }
    return true;
}

static bool apply(struct live_run *run, const struct wire_message *message, struct error *error) {
    if (!wire_apply(run->judge, message, &run->progress.seq, error)) {
        return false;
    }
    if (message->type == WIRE_FINDING) {
        store_journal_finding(run->journal, &message->finding);
    }
    if (message->type == WIRE_ATTACHMENT) {
        const struct wire_attachment *from = &message->attachment;
        struct store_piece piece = {from->world,      from->episode, from->name,  from->hash,
                                    from->total_size, from->offset,  from->bytes, from->size};
        store_journal_piece(run->journal, &piece);
        if (piece.offset == 0) {
            quota_count(&run->quota, run->server->config->max_attachment_bytes, piece.total_size);
        }
    }
    live_note_activity(run, true);
    return true;
}

static bool act_on_run(struct connection *connection, const struct wire_message *message,
                       struct error *error) {
    struct live_run *run = connection->run;
    switch (message->type) {
    case WIRE_SYNC:
        session_acknowledge(connection, run, "ack");
        if (!message->sync.patient) {
            commit_hurry(run);
        }
        live_note_activity(run, false);
        return true;
    case WIRE_CLOSE:
        live_detach(run, RUN_CLOSED);
        session_acknowledge(connection, run, "closed");
        connection->run_closed = true;
        return true;
    default:
        return apply(run, message, error);
    }
}

static bool act(struct connection *connection, const struct wire_message *message,
                struct error *error) {
    if (!authorize(connection, message, error)) {
        return false;
    }
    /* Only a sender that may write, and means to, can cost another its connection. */
    if (connection->surplus && !(message->type == WIRE_OPEN && parking_take_place(connection))) {
        return connection_refuse_surplus(connection, error);
    }
    if (connection->run_closed) {
        return error_set(error, ERROR_NOT_OPEN,
                         "one connection carries one run, and this one's is already closed");
    }
    if (message->type == WIRE_OPEN && connection->run) {
        return error_set(error, ERROR_ALREADY_OPEN,
                         "one connection carries one run, and this one's is already open");
    }
    if (message->type == WIRE_OPEN) {
        return session_open(connection, &message->open, error);
    }
    if (message->type == WIRE_HEALTH) {
        return session_health(connection, message->health.run, message->health.world, error);
    }
    if (!connection->run) {
        return error_set(error, ERROR_NOT_OPEN, "no run is open; send \"open\" first");
    }
    return act_on_run(connection, message, error);
}

/* The fast path: judges the binary frames at the front of `input`, straight from its bytes. */
static bool apply_frames(struct connection *connection, struct wire_input *input,
                         struct error *error) {
    struct live_run *run = connection->run;
    assert(run->owner == connection && !run->lent);
    uint64_t before = run->progress.seq;
    struct wire_input window = {.bytes = input->bytes,
                                .size = smaller(input->size, FRAME_WINDOW_BYTES)};
    bool ok = wire_apply_frames(connection->reader, &window, run->judge, &run->progress.seq, error);
    input->size -= (size_t)(window.bytes - input->bytes);
    input->bytes = window.bytes;
    if (run->progress.seq != before) {
        live_note_activity(run, true);
    }
    return ok;
}

bool session_read(struct connection *connection, struct wire_input *input,
                  const struct slice *slice, struct error *error) {
    while (connection->phase == PHASE_READING) {
        if (connection->replies.bytes.failed) {
            return error_no_memory(error);
        }
        if (connection->parked && input->size && !parking_wake(connection, error)) {
            return false;
        }
        connection->stalled =
            connection_must_wait(connection) || (input->size && slice_is_over(slice, connection));
        if (connection->stalled) {
            return true;
        }
        if (connection->run && !apply_frames(connection, input, error)) {
            return false;
        }
        struct wire_message message;
        const struct judge *judge = connection->run ? connection->run->judge : NULL;
        enum wire_result result = wire_read(connection->reader, input, judge, &message, error);
        if (result == WIRE_NEED_MORE) {
            return buf_check(&connection->replies.bytes, error);
        }
        if (result == WIRE_REFUSED || !act(connection, &message, error)) {
            return false;
        }
    }
    return true;
}
