/* A connection's replies: writing them, holding them until a commit, and its last, an error. */
#include "daemon/net/connection.h"
#include "wire/writer.h"

#include <assert.h>
#include <inttypes.h>

struct buf *connection_begin_reply(struct connection *connection, const char *type) {
    struct buf *out = &connection->replies.bytes;
    connection->reply_start = out->size;
    connection->reply_begun = wire_begin_json(out, wire_reader_encoding(connection->reader), type);
    return out;
}

void connection_end_reply(struct connection *connection) {
    struct buf *out = &connection->replies.bytes;
    wire_end_json(out, wire_reader_encoding(connection->reader), connection->reply_begun);
    if (out->failed) {
        out->size = connection->reply_start;
    }
}

void connection_hold(struct connection *connection, struct live_run *run) {
    assert(!connection->awaited || connection->awaited == run);
    uint64_t ticket = commit_ticket(run);
    if (ticket > run->durable_ticket) {
        reply_queue_hold(&connection->replies, ticket);
        if (!connection->awaited) {
            connection->awaited = run;
            LIST_INSERT_HEAD(&run->waiters, connection, in_waiters);
        }
    }
}

static void stop_waiting(struct connection *connection) {
    if (connection->awaited) {
        connection->awaited = NULL;
        LIST_REMOVE(connection, in_waiters);
    }
}

void connection_release(struct connection *connection) {
    assert(connection->awaited && connection->phase != PHASE_CLOSED);
    reply_queue_release(&connection->replies, connection->awaited->durable_ticket);
    if (connection->replies.hold_count == 0) {
        stop_waiting(connection);
    }
    connection->progress_ms = uv_now(&connection->server->loop);
    connection_update(connection);
}

void connection_finish(struct connection *connection) {
    if (connection->phase == PHASE_READING) {
        connection->phase = PHASE_FLUSHING;
        connection->progress_ms = uv_now(&connection->server->loop);
        if (connection->run) {
            live_detach(connection->run, RUN_DISCONNECTED);
        }
        if (connection->parked) {
            live_free(connection->parked);
            connection->parked = NULL;
        }
        turns_forget(connection);
    }
}

static void put_error(struct connection *connection, const struct error *error, uint64_t seq) {
    struct server *server = connection->server;
    uint64_t line = wire_reader_line(connection->reader);
    counter_add(&server->counters.refusals_total, 1);
    if (!server->stopping && log_allowed(&server->log_limit)) {
        log_line(LOG_WARNING, "refused peer=%s line=%" PRIu64 " code=%s: %s", connection->peer,
                 line, error_code_name(error->code), error->message);
    }
    connection->replies.bytes.failed = false;
    struct buf *out = connection_begin_reply(connection, "error");
    json_put_string(out, "code", error_code_name(error->code));
    json_put_string(out, "message", error->message);
    json_put_integer(out, "line", (int64_t)line);
    json_put_integer(out, "seq", (int64_t)seq);
    json_put_bool(out, "retryable", error_code_is_retryable(error->code));
    connection_end_reply(connection);
}

void connection_refuse(struct connection *connection, const struct error *error) {
    if (connection->phase != PHASE_READING) {
        return;
    }
    struct live_run *run = connection->run ? connection->run : connection->awaited;
    uint64_t parked_seq = connection->parked ? connection->parked->durable_seq : 0;
    connection_finish(connection);
    /* The error's seq acknowledges messages, so it too must wait until they are durable. */
    if (run) {
        connection_hold(connection, run);
    }
    put_error(connection, error, run ? run->progress.seq : parked_seq);
}

void connection_revoke(struct connection *connection, struct live_run *run,
                       const struct error *error) {
    assert(connection->run == run || connection->awaited == run);
    reply_queue_revoke(&connection->replies);
    stop_waiting(connection);
    connection_finish(connection);
    put_error(connection, error, run->durable_seq);
    connection_update(connection);
}
