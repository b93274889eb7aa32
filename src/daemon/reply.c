/* What a connection is told, and when. */
#include "daemon/connection.h"
#include "wire/writer.h"

#include <inttypes.h>

struct buf *connection_begin_reply(struct connection *connection, const char *type) {
    struct buf *out = &connection->output.bytes;
    connection->reply_start = out->size;
    connection->reply_begun = wire_begin_json(out, wire_reader_encoding(connection->reader), type);
    return out;
}

void connection_end_reply(struct connection *connection) {
    struct buf *out = &connection->output.bytes;
    wire_end_json(out, wire_reader_encoding(connection->reader), connection->reply_begun);
    if (out->failed) {
        out->size = connection->reply_start;
    }
}

void connection_hold(struct connection *connection, struct live_run *run) {
    uint64_t ticket = commit_ticket(run);
    if (ticket > run->durable_ticket) {
        output_hold(&connection->output, ticket);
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
    output_release(&connection->output, connection->awaited->durable_ticket);
    if (connection->output.hold_count == 0) {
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
    connection->output.bytes.failed = false;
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
    connection_finish(connection);
    /* The error's seq is a promise like any other. */
    if (run) {
        connection_hold(connection, run);
    }
    put_error(connection, error, run ? run->progress.seq : 0);
}

void connection_revoke(struct connection *connection, struct live_run *run,
                       const struct error *error) {
    output_revoke(&connection->output);
    stop_waiting(connection);
    connection_finish(connection);
    put_error(connection, error, run->durable_seq);
    connection_update(connection);
}
