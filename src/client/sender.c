/* The library's thread: it connects, resumes, writes the outbox and reads acknowledgements. */
#include "client/run.h"

#include "base/clock.h"
#include "client/dial.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* The longest that a message waits for its batch to fill. */
#define FLUSH_MS 100
#define FIRST_RETRY_MS 20
#define LAST_RETRY_MS 2000
#define OPENING_TIMEOUT_NS INT64_C(60000000000)
#define READ_BYTES 4096
#define CONNECT_TIMEOUT_MS 5000
/* A daemon whose host has vanished is given up on after about this long, and dialled again. */
#define DEAD_PEER_S 30

/* What the thread remembers from one connection to the next. */
struct history {
    int retry_ms;
    bool close_sent;
    bool warnings_logged;
    bool outage_logged;
    bool dropping_logged;
};

struct connection {
    simhealth_run *run;
    struct history *history;
    int fd;
    bool opened;
    bool close_sent;
    bool refused;
    struct error error;
    struct buf replies;
    struct buf request;
    /* What is being written: the greeting, a request, or a span of the outbox. */
    struct outbox_span span;
    size_t written;
    bool from_outbox;
    uint64_t sent_seq;
    uint64_t asked_seq; /* the latest sync covers this much */
    uint64_t urged_seq; /* and the latest that was not patient, this much */
};

void sender_wake(const simhealth_run *run) {
    eventfd_write(run->sender.wake_fd, 1);
}

static int sender_poll(const simhealth_run *run, int fd, short events, int timeout_ms) {
    struct pollfd fds[] = {{.fd = fd, .events = events},
                           {.fd = run->sender.wake_fd, .events = POLLIN}};
    eventfd_t wakes = 0;
    if (poll(fds, COUNT_OF(fds), timeout_ms) > 0 && fds[1].revents) {
        eventfd_read(run->sender.wake_fd, &wakes);
    }
    return fds[0].revents;
}

static bool is_stopping(void *context) {
    simhealth_run *run = context;
    run_lock(run);
    bool stopping = run->sender.stopping;
    run_unlock(run);
    return stopping;
}

static void end_lookup(void *context) {
    simhealth_run *run = context;
    run_lock(run);
    run->sender.resolving = false;
    pthread_cond_broadcast(&run->progress);
    run_unlock(run);
}

static void set_option(int fd, int level, int name, int value) {
    setsockopt(fd, level, name, &value, sizeof value);
}

static int sender_dial(simhealth_run *run, struct error *error) {
    const struct dial_control control = {run->sender.wake_fd, end_lookup, is_stopping, run};
    int fd = dial_tcp(&run->sender.address, CONNECT_TIMEOUT_MS, &control, error);
    if (fd >= 0) {
        set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
        set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
        set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, DEAD_PEER_S / 2);
        set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, DEAD_PEER_S / 6);
        set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, DEAD_PEER_S * 1000);
    }
    return fd;
}

static bool has_reached_end(const simhealth_run *run) {
    return run->sender.stopping || run->closed || !stream_is_live(run);
}

static bool is_crowded(const simhealth_run *run) {
    return run->outbox.buffered_bytes > run->buffer_bytes / 2;
}

static void begin_request(struct connection *connection, const char *type, bool patient) {
    struct buf *request = &connection->request;
    buf_clear(request);
    size_t begun = wire_begin_json(request, WIRE_BINARY, type);
    if (patient) {
        json_put_bool(request, "patient", true);
    }
    wire_end_json(request, WIRE_BINARY, begun);
    connection->span = (struct outbox_span){request->data, request->size, connection->sent_seq};
}

/* With the lock. One sync is outstanding at a time, and one more if the need becomes urgent. */
static void choose_next_write(struct connection *connection) {
    simhealth_run *run = connection->run;
    bool crowded = is_crowded(run);
    if (run->gap.open && !crowded) {
        gap_close(run);
    }
    struct outbox_span unsent = outbox_next(&run->outbox);
    bool urgent = crowded || (run->sender.waiters > 0 && unsent.size == 0);
    uint64_t awaited_seq = urgent ? connection->urged_seq : connection->asked_seq;
    if (run->sender.closing && unsent.size == 0 && !run->gap.open) {
        connection->close_sent = connection->history->close_sent = true;
        begin_request(connection, "close", false);
    } else if (connection->sent_seq > run->durable_seq && awaited_seq <= run->durable_seq) {
        connection->asked_seq = connection->sent_seq;
        connection->urged_seq = urgent ? connection->sent_seq : connection->urged_seq;
        begin_request(connection, "sync", !urgent);
    } else {
        connection->span = unsent;
        connection->from_outbox = unsent.size > 0;
    }
}

/* With the lock. */
static void finish_write(struct connection *connection) {
    if (connection->from_outbox) {
        outbox_mark_sent(&connection->run->outbox, connection->span.size);
        connection->sent_seq = connection->span.seq_after;
    }
    connection->span = (struct outbox_span){0};
    connection->written = 0;
    connection->from_outbox = false;
    if (connection->opened && !connection->close_sent) {
        choose_next_write(connection);
    }
}

static bool take_refusal(struct connection *connection, const cJSON *reply) {
    const char *message = json_get_string(reply, "message");
    const char *code = json_get_string(reply, "code");
    /* Only this process knows the stream, so a late `open` of its own has taken the run over. */
    bool by_itself = code && error_code_named(code) == ERROR_SUPERSEDED;
    connection->refused = !by_itself && !cJSON_IsTrue(json_get(reply, "retryable"));
    return error_set(&connection->error, connection->refused ? ERROR_REFUSED : ERROR_UNREACHABLE,
                     "%s (%s)", message ? message : "refused", code ? code : "no code");
}

/* With the lock. False ends the connection. */
static bool take_progress(struct connection *connection, const char *type, double seq) {
    simhealth_run *run = connection->run;
    bool is_closed = strcmp(type, "closed") == 0;
    bool is_opened = strcmp(type, "opened") == 0 && !connection->opened;
    if (!is_closed && !is_opened && strcmp(type, "ack") != 0) {
        return true;
    }
    connection->refused =
        is_closed && !(connection->history->close_sent && seq == (double)run->seq);
    if (connection->refused) {
        return error_set(&connection->error, ERROR_REFUSED, "run %s is already closed", run->id);
    }
    if (!(seq >= (is_opened ? 0 : (double)run->durable_seq) && seq <= (double)run->seq)) {
        return error_set(&connection->error, ERROR_BAD_REPLY,
                         "it acknowledged what was never sent");
    }
    if (is_opened) {
        connection->opened = true;
        connection->sent_seq = (uint64_t)seq;
        stream_resume(run, (uint64_t)seq);
    } else {
        connection->history->retry_ms = FIRST_RETRY_MS;
        connection->history->outage_logged = false;
        run->closed = is_closed;
        stream_acknowledge(run, (uint64_t)seq);
    }
    run->link = SIMHEALTH_CONNECTED;
    run->trouble.code = ERROR_NONE;
    return true;
}

static bool take_reply(struct connection *connection, const cJSON *reply) {
    const char *type = json_get_string(reply, "type");
    if (strcmp(type, "error") == 0) {
        return take_refusal(connection, reply);
    }
    /* Before anyone who waits for the opening is woken. */
    if (strcmp(type, "opened") == 0 && !connection->history->warnings_logged) {
        connection->history->warnings_logged = true;
        run_log_warnings(connection->run, json_get(reply, "warnings"));
    }
    run_lock(connection->run);
    bool taken = take_progress(connection, type, json_get_number(reply, "seq"));
    run_unlock(connection->run);
    return taken;
}

static bool read_replies(struct connection *connection) {
    struct buf *in = &connection->replies;
    if (!buf_reserve(in, READ_BYTES)) {
        return error_no_memory(&connection->error);
    }
    ssize_t size = recv(connection->fd, in->data + in->size, in->capacity - in->size, 0);
    if (size <= 0) {
        return (size < 0 && errno == EAGAIN) ||
               error_set(&connection->error, ERROR_UNREACHABLE, "%s",
                         size == 0 ? "the connection was closed" : strerror(errno));
    }
    in->size += (size_t)size;
    cJSON *reply = NULL;
    while (wire_take_reply(in, WIRE_BINARY, &reply, &connection->error)) {
        if (!reply) {
            return true;
        }
        bool taken = take_reply(connection, reply);
        cJSON_Delete(reply);
        if (!taken) {
            break;
        }
    }
    return false;
}

/* Without a pause after the newest batch, the thread would chase a simulator frame by frame. */
static bool has_more_at_once(struct connection *connection) {
    simhealth_run *run = connection->run;
    run_lock(run);
    bool more = !connection->from_outbox || run->outbox.unsent->next || run->sender.waiters > 0 ||
                is_crowded(run);
    run_unlock(run);
    return more;
}

/* A failed write is left for the read to report, since the daemon's reason may be waiting there. */
static bool write_and_wait(struct connection *connection) {
    size_t left = connection->span.size - connection->written;
    ssize_t sent = left ? send(connection->fd, connection->span.bytes + connection->written, left,
                               MSG_NOSIGNAL)
                        : 0;
    connection->written += sent > 0 ? (size_t)sent : 0;
    bool blocked = connection->written < connection->span.size;
    int timeout_ms = left && !blocked && has_more_at_once(connection) ? 0 : FLUSH_MS;
    int came = sender_poll(connection->run, connection->fd, blocked ? POLLIN | POLLOUT : POLLIN,
                           timeout_ms);
    return !(came & ~POLLOUT) || read_replies(connection);
}

static void converse(struct connection *connection) {
    simhealth_run *run = connection->run;
    int64_t opening_deadline_ns = clock_monotonic_ns() + OPENING_TIMEOUT_NS;
    connection->span =
        (struct outbox_span){run->sender.greeting.data, run->sender.greeting.size, 0};
    do {
        run_lock(run);
        bool dropping = run->dropped_frames > 0;
        bool ended = has_reached_end(run);
        if (!ended && connection->written == connection->span.size) {
            finish_write(connection);
        }
        run_unlock(run);
        if (ended) {
            return;
        }
        if (dropping && !connection->history->dropping_logged &&
            !connection->history->outage_logged) {
            run_log(run, "simhealthd is not keeping up, so some frames are judged only here; their "
                         "worlds get DATA_GAP");
        }
        connection->history->dropping_logged |= dropping;
        if (connection->request.failed) {
            error_no_memory(&connection->error);
            return;
        }
        if (!connection->opened && clock_monotonic_ns() > opening_deadline_ns) {
            error_set(&connection->error, ERROR_UNREACHABLE, "no answer");
            return;
        }
    } while (write_and_wait(connection));
}

/* A connection that breaks is only an outage once the next attempt has failed too. */
static void report_trouble(struct connection *connection) {
    simhealth_run *run = connection->run;
    struct history *history = connection->history;
    struct error *error = &connection->error;
    bool is_news =
        connection->refused ||
        (!history->outage_logged && (!connection->opened || history->retry_ms >= LAST_RETRY_MS));
    error_context(error,
                  connection->refused ? "simhealthd at %s refused the run"
                                      : "cannot reach simhealthd at %s",
                  run->sender.server);
    if (is_news) {
        struct error told;
        error_set(&told, error->code, "%s; judging goes on here%s", error->message,
                  connection->refused ? "" : ", and the stream will catch up");
        run_log(run, told.message);
        history->outage_logged = true;
    }
    run_lock(run);
    if (connection->refused) {
        stream_give_up(run, error);
    } else {
        run->link = SIMHEALTH_RETRYING;
        run->trouble = *error;
        run->sender.attempts_failed = connection->opened ? 0 : run->sender.attempts_begun;
        pthread_cond_broadcast(&run->progress);
    }
    run_unlock(run);
}

static void attempt(simhealth_run *run, struct history *history) {
    struct connection connection = {.run = run, .history = history};
    connection.fd = sender_dial(run, &connection.error);
    if (connection.fd >= 0) {
        converse(&connection);
        /* A forked child may still hold the socket open. */
        shutdown(connection.fd, SHUT_RDWR);
        close(connection.fd);
    }
    buf_free(&connection.replies);
    buf_free(&connection.request);
    run_lock(run);
    bool ended = has_reached_end(run);
    run_unlock(run);
    if (!ended) {
        report_trouble(&connection);
    }
}

/* False once there is nothing more to do. */
static bool wait_to_attempt(simhealth_run *run, int wait_ms) {
    /* Spread out, so that a restarted daemon is not met by every simulator at once. */
    int64_t wait_ns = wait_ms * (750000 + clock_monotonic_ns() % 500000);
    int64_t deadline_ns = clock_monotonic_ns() + wait_ns;
    for (;;) {
        run_lock(run);
        bool ended = has_reached_end(run);
        int64_t left_ns = run->sender.retry_now ? 0 : deadline_ns - clock_monotonic_ns();
        if (!ended && left_ns <= 0) {
            run->sender.retry_now = false;
            run->sender.resolving = true;
            run->sender.attempts_begun++;
        }
        run_unlock(run);
        if (ended || left_ns <= 0) {
            return !ended;
        }
        sender_poll(run, -1, 0, (int)(left_ns / 1000000) + 1);
    }
}

static void *run_sender(void *context) {
    simhealth_run *run = context;
    struct history history = {.retry_ms = FIRST_RETRY_MS};
    for (int wait_ms = 0; wait_to_attempt(run, wait_ms);) {
        attempt(run, &history);
        wait_ms = history.retry_ms;
        history.retry_ms = wait_ms * 2 < LAST_RETRY_MS ? wait_ms * 2 : LAST_RETRY_MS;
    }
    run_lock(run);
    bool abandoned = run->sender.abandoned;
    run_unlock(run);
    if (abandoned) {
        run_free(run);
    }
    return NULL;
}

bool sender_start(simhealth_run *run, struct error *error) {
    run->sender.wake_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (run->sender.wake_fd < 0) {
        return error_set(error, ERROR_NO_RESOURCES, "cannot make an event: %s", strerror(errno));
    }
    /* The program's signals are for its own threads. */
    sigset_t all;
    sigset_t usual;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &usual);
    run->link = SIMHEALTH_CONNECTING;
    run->has_sender = true;
    int cause = pthread_create(&run->sender.thread, NULL, run_sender, run);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (cause) {
        return error_set(error, ERROR_NO_RESOURCES, "cannot start a thread: %s", strerror(cause));
    }
    pthread_setname_np(run->sender.thread, "simhealth-send");
    return true;
}
