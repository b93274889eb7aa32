#include "daemon/net/connection.h"

#include "base/clock.h"
#include "base/tcp.h"
#include "daemon/net/memory_budget.h"
#include "daemon/session/dispatch.h"
#include "daemon/session/parking.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* JSON is far slower to judge, so a turn takes less of it. */
#define JSON_READ_BYTES (32U << 10)
/* A sender that leaves this much of its replies unread is not read from. */
#define MAX_UNREAD_BYTES (256U << 10)
/* A connection past max-connections is sent an error, and closed after at most this long. */
#define SURPLUS_TIMEOUT_MS 1000
/*
 * When stopping, a sender that has been quiet for this long is closed. It has no input on the way,
 * so the close will not reset the stream and lose its last reply.
 */
#define QUIET_MS 50
/* How many times the kernel probes a silent peer before it drops it. */
#define KEEPALIVE_PROBES 4

static void on_poll(uv_poll_t *poll, int status, int events);

static uint64_t now_ms(const struct connection *connection) {
    return uv_now(&connection->server->loop);
}

static void on_closed(uv_handle_t *handle) {
    struct connection *connection = handle->data;
    wire_reader_free(connection->reader);
    buf_free(&connection->tail);
    buf_free(&connection->replies.bytes);
    free(connection);
}

static void close_now(struct connection *connection) {
    struct server *server = connection->server;
    assert(connection->phase == PHASE_FLUSHING || connection->phase == PHASE_LINGERING);
    assert(!connection->run && !connection->has_job);
    connection->phase = PHASE_CLOSED;
    if (connection->awaited) {
        LIST_REMOVE(connection, in_waiters);
    }
    LIST_REMOVE(connection, in_server);
    budget_charge(connection);
    counter_add(&server->counters.connections, -1);
    server->listener.surplus -= connection->surplus;
    uv_close((uv_handle_t *)&connection->poll, on_closed);
    close(connection->fd);
    listener_resume(&server->listener);
    server_check_stopped(server);
}

void connection_start(struct server *server, int fd, const struct sockaddr_storage *peer,
                      bool surplus) {
    struct connection *connection = calloc(1, sizeof *connection);
    struct wire_reader *reader = wire_reader_new();
    if (!connection || !reader || uv_poll_init_socket(&server->loop, &connection->poll, fd) != 0) {
        wire_reader_free(reader);
        free(connection);
        close(fd);
        return;
    }
    connection->server = server;
    connection->reader = reader;
    connection->surplus = surplus;
    connection->fd = fd;
    connection->poll.data = connection;
    connection->progress_ms = now_ms(connection);
    connection->address = *peer;
    socket_format(peer, connection->peer);
    uint32_t timeout_s = (uint32_t)server->config->timeout_s;
    tcp_tune(fd, timeout_s, (timeout_s + KEEPALIVE_PROBES - 1) / KEEPALIVE_PROBES);
    LIST_INSERT_HEAD(&server->connections, connection, in_server);
    counter_add(&server->counters.connections, 1);
    counter_add(&server->counters.connections_total, 1);
    server->listener.surplus += surplus;
    if (surplus && !parking_find_most_silent(server)) {
        struct error error;
        connection_refuse_surplus(connection, &error);
        connection_refuse(connection, &error);
    }
    connection_update(connection);
}

bool connection_refuse_surplus(const struct connection *connection, struct error *error) {
    return error_set(error, ERROR_TOO_MANY_CONNECTIONS,
                     "the daemon is at its limit of %" PRIu64 " connections",
                     connection->server->listener.capacity);
}

bool connection_must_wait(const struct connection *connection) {
    return connection->has_job || connection->rest_ends_ms ||
           connection->replies.bytes.size >= MAX_UNREAD_BYTES ||
           (connection->run && commit_is_behind(connection->run));
}

static void flush(struct connection *connection) {
    size_t ready = reply_queue_ready(&connection->replies);
    if (ready == 0) {
        return;
    }
    ssize_t sent = (ssize_t)ready;
    if (!connection->unwritable) {
        sent = send(connection->fd, connection->replies.bytes.data, ready, MSG_NOSIGNAL);
    }
    if (sent > 0) {
        reply_queue_sent(&connection->replies, (size_t)sent);
        connection->progress_ms = now_ms(connection);
    } else if (errno != EAGAIN && errno != EINTR) {
        connection->unwritable = true;
        reply_queue_sent(&connection->replies, ready);
    }
}

static void set_polling(struct connection *connection) {
    bool stalled = connection->phase == PHASE_READING && connection->stalled;
    int events = connection->at_end || stalled ? 0 : UV_READABLE;
    /* A stalled connection that may go on asks to write, only to be called at the next turn. */
    if (reply_queue_ready(&connection->replies) > 0 ||
        (stalled && !connection_must_wait(connection))) {
        events |= UV_WRITABLE;
    }
    if (events != connection->polled_events) {
        connection->polled_events = events;
        uv_poll_start(&connection->poll, events, on_poll);
    }
}

void connection_update(struct connection *connection) {
    if (connection->phase == PHASE_CLOSED) {
        return;
    }
    if (connection->run_closed && !connection->awaited && !connection->has_job) {
        connection_finish(connection);
    }
    flush(connection);
    assert(!connection->awaited == (connection->replies.hold_count == 0));
    if (connection->phase != PHASE_READING) {
        assert(!connection->run);
        buf_free(&connection->tail);
    }
    if (connection->phase == PHASE_FLUSHING && connection->replies.bytes.size == 0) {
        connection->phase = PHASE_LINGERING;
        shutdown(connection->fd, SHUT_WR);
    }
    if (connection->phase == PHASE_LINGERING && connection->at_end && !connection->has_job) {
        close_now(connection);
        return;
    }
    budget_charge(connection);
    set_polling(connection);
}

/* Makes `rest` the tail. It lies in the shared buffer or, with `in_tail`, at the old tail's end. */
static void keep_tail(struct connection *connection, const struct wire_input *rest, bool in_tail) {
    struct buf *tail = &connection->tail;
    if (in_tail && rest->size > CONNECTION_COPIED_TAIL_BYTES) {
        buf_drop_front(tail, tail->size - rest->size);
        return;
    }
    struct buf large = {0};
    if (in_tail) {
        large = *tail;
        *tail = (struct buf){0};
    }
    buf_clear(tail);
    buf_put(tail, rest->bytes, rest->size);
    buf_free(&large);
}

static void judge_input(struct connection *connection, const uint8_t *bytes, size_t size) {
    assert(connection->phase == PHASE_READING);
    bool in_tail = bytes == connection->tail.data;
    struct wire_input input = {bytes, size, connection->at_end};
    struct error error;
    connection->server->now_us = clock_wall_us();
    struct slice slice = slice_begin();
    bool ok = session_read(connection, &input, &slice, &error);
    if (ok) {
        keep_tail(connection, &input, in_tail);
        ok = buf_check(&connection->tail, &error);
    }
    if (!ok) {
        connection_refuse(connection, &error);
    } else if (connection->at_end && !connection->stalled) {
        connection_finish(connection);
    }
    slice_end(&slice, connection);
    budget_enforce(connection);
}

void connection_resume(struct connection *connection) {
    if (connection->phase == PHASE_READING) {
        const struct buf *tail = &connection->tail;
        judge_input(connection, tail->size ? tail->data : connection->server->read_buffer,
                    tail->size);
    }
    connection_update(connection);
}

/* False if there is nothing new, not even the end. */
static bool receive(struct connection *connection, uint8_t *into, size_t room, size_t *size) {
    ssize_t count = recv(connection->fd, into, room, 0);
    if (count > 0) {
        *size += (size_t)count;
        connection->read_ms = now_ms(connection);
        counter_add(&connection->server->counters.received_bytes_total, (uint64_t)count);
        return true;
    }
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        return false;
    }
    connection->at_end = true;
    if (count < 0) {
        connection->unwritable = true;
        connection_finish(connection);
    }
    return count == 0;
}

static void read_once(struct connection *connection) {
    struct buf *tail = &connection->tail;
    uint8_t *bytes = connection->server->read_buffer;
    size_t size = tail->size;
    if (connection->phase != PHASE_READING) {
        receive(connection, bytes, CONNECTION_READ_BYTES, &size);
        return;
    }
    bool binary = wire_reader_encoding(connection->reader) == WIRE_BINARY;
    size_t room = binary ? CONNECTION_READ_BYTES : JSON_READ_BYTES;
    if (size <= CONNECTION_COPIED_TAIL_BYTES) {
        if (size > 0) {
            memcpy(bytes, tail->data, size);
        }
        if (receive(connection, bytes + size, room, &size)) {
            judge_input(connection, bytes, size);
        }
    } else if (!buf_reserve(tail, room)) {
        struct error error;
        error_no_memory(&error);
        connection_refuse(connection, &error);
    } else if (receive(connection, tail->data + size, room, &tail->size)) {
        judge_input(connection, tail->data, tail->size);
    }
}

static void on_poll(uv_poll_t *poll, int status, int events) {
    struct connection *connection = poll->data;
    if (status < 0) {
        /* libuv has stopped polling. What arrived before the error can still be read. */
        connection->polled_events = 0;
        events = UV_READABLE;
    }
    if (connection->phase == PHASE_READING && connection->stalled) {
        connection_resume(connection);
        return;
    }
    if (events & UV_READABLE) {
        read_once(connection);
    }
    connection_update(connection);
}

static bool has_timed_out(const struct connection *connection) {
    const struct server *server = connection->server;
    uint64_t now = now_ms(connection);
    bool unread = reply_queue_ready(&connection->replies) > 0;
    if (connection->has_job || (connection->awaited && !unread)) {
        return false;
    }
    if (server->stopping) {
        return now >= server->stop_by_ms || (!unread && now - connection->read_ms >= QUIET_MS);
    }
    /* A paused simulator is normal, even in the middle of a message. */
    if ((connection->run || connection->parked || connection->rest_ends_ms) && !unread) {
        return false;
    }
    return now - connection->progress_ms >=
           (connection->surplus ? SURPLUS_TIMEOUT_MS : server->config->timeout_s * 1000);
}

void connection_sweep(struct connection *connection) {
    if (connection->tail.size == 0) {
        buf_free(&connection->tail);
    }
    if (!has_timed_out(connection)) {
        return;
    }
    if (connection->phase != PHASE_READING) {
        close_now(connection);
        return;
    }
    struct error error;
    if (connection->surplus) {
        connection_refuse_surplus(connection, &error);
    } else {
        error_set(&error, ERROR_TIMEOUT, "%s for %" PRIu64 " s",
                  reply_queue_ready(&connection->replies) > 0
                      ? "no reply was read"
                      : "no run is open, and no message came",
                  connection->server->config->timeout_s);
    }
    connection_refuse(connection, &error);
    connection_update(connection);
}
