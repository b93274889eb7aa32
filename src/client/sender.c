/* The sender thread: it connects, reports an outage, and tries again until the run is done. */
#include "client/sender.h"

#include "base/clock.h"
#include "base/tcp.h"
#include "client/dial.h"
#include "client/fork_gate.h"

#include <assert.h>
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

/* For each of the daemon's addresses. */
#define CONNECT_TIMEOUT_MS 5000
/* A daemon whose host has vanished is given up on after twice this silence, and dialled again. */
#define IDLE_S 15
#define PROBE_INTERVAL_S 5

void sender_wake(const simhealth_run *run) {
    eventfd_write(run->sender.wake_fd, 1);
}

static void log_trouble(const simhealth_run *run, const struct error *error, const char *outlook) {
    struct error line;
    error_set(&line, error->code, "%s; judging goes on here%s", error->message, outlook);
    run_log(run, line.message);
}

/* Moves ended episodes to the spool's file, and closes the file once they have been delivered. */
static void tend_spool(simhealth_run *run) {
    struct spool *spool = &run->gap.episodes;
    struct error error = {0};
    run_lock(run);
    struct spool_block *block = spool_next_to_move(spool);
    while (block && !run->sender.stopping) {
        run_unlock(run);
        bool written = spool_write(spool, block, &error);
        run_lock(run);
        if (!written) {
            break;
        }
        spool_free_oldest_bytes(spool);
        block = spool_next_to_move(spool);
    }
    bool is_spent = spool_file_is_spent(spool);
    bool is_news = error.code && !run->sender.spool_logged;
    run->sender.spool_logged |= is_news;
    run_unlock(run);
    if (is_spent) {
        spool_close_file(spool);
    }
    if (is_news) {
        log_trouble(run, &error, ", but if the outage lasts, some will be missing from history");
    }
}

int sender_poll(simhealth_run *run, int fd, short events, int timeout_ms) {
    tend_spool(run);
    struct pollfd fds[] = {{.fd = fd, .events = events},
                           {.fd = run->sender.wake_fd, .events = POLLIN}};
    fork_gate_leave();
    poll(fds, COUNT_OF(fds), timeout_ms);
    fork_gate_enter();
    if (fds[1].revents) {
        eventfd_read(run->sender.wake_fd, &(eventfd_t){0});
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

static bool wait_until_writable(void *context, int fd, int timeout_ms) {
    return sender_poll(context, fd, POLLOUT, timeout_ms) != 0;
}

static void end_lookup(void *context) {
    simhealth_run *run = context;
    run_lock(run);
    assert(run->sender.resolving);
    run->sender.resolving = false;
    pthread_cond_broadcast(&run->progress);
    run_unlock(run);
}

bool sender_is_done(const simhealth_run *run) {
    return run->sender.stopping || run->closed || !stream_is_live(run);
}

static void will_retry(simhealth_run *run, const struct conversation *ended) {
    run_lock(run);
    run->link = SIMHEALTH_RETRYING;
    run->trouble = ended->error;
    run->sender.failed_attempt = ended->opened ? 0 : run->sender.attempts_begun;
    pthread_cond_broadcast(&run->progress);
    run_unlock(run);
}

static void report_refusal(simhealth_run *run, struct conversation *ended) {
    error_context(&ended->error, "simhealthd at %s refused the run", run->sender.server);
    if (!ended->mendable) {
        log_trouble(run, &ended->error, "");
        run_lock(run);
        stream_give_up(run, &ended->error);
        run_unlock(run);
        return;
    }
    if (!ended->retry->refusal_logged) {
        log_trouble(run, &ended->error, ", and the stream will catch up if that is mended");
        ended->retry->refusal_logged = ended->retry->outage_logged = true;
    }
    will_retry(run, ended);
}

static void report_outage(simhealth_run *run, struct conversation *ended) {
    struct retry_state *retry = ended->retry;
    error_context(&ended->error, "cannot reach simhealthd at %s", run->sender.server);
    /*
     * A connection that breaks is logged only if the next attempt fails too, or it keeps breaking.
     */
    if (!retry->outage_logged && (!ended->opened || retry->pause_ms >= LAST_RETRY_MS)) {
        log_trouble(run, &ended->error, ", and the stream will catch up");
        retry->outage_logged = true;
    }
    will_retry(run, ended);
}

static void attempt(simhealth_run *run, struct retry_state *retry) {
    struct conversation conversation = {.run = run, .retry = retry};
    const struct dial_control control = {end_lookup, wait_until_writable, is_stopping, run};
    conversation.fd =
        dial_tcp(&run->sender.address, CONNECT_TIMEOUT_MS, &control, &conversation.error);
    if (conversation.fd >= 0) {
        tcp_tune(conversation.fd, IDLE_S, PROBE_INTERVAL_S);
        converse(&conversation);
        /* A forked child may still hold the socket open. */
        shutdown(conversation.fd, SHUT_RDWR);
        close(conversation.fd);
    }
    buf_free(&conversation.replies);
    buf_free(&conversation.request);
    buf_free(&conversation.pieces);
    run_lock(run);
    bool ended = sender_is_done(run);
    run_unlock(run);
    if (ended) {
        return;
    }
    if (conversation.error.code == ERROR_REFUSED) {
        report_refusal(run, &conversation);
    } else {
        report_outage(run, &conversation);
    }
}

/* False once there is nothing more to do. */
static bool wait_to_attempt(simhealth_run *run, int wait_ms) {
    /* Vary the pause by a quarter, so that simulators do not all reconnect at the same moment. */
    int64_t wait_ns = wait_ms * (750000 + clock_monotonic_ns() % 500000);
    int64_t deadline_ns = clock_monotonic_ns() + wait_ns;
    run_lock(run);
    while (!sender_is_done(run) && !run->sender.retry_now) {
        int64_t left_ns = deadline_ns - clock_monotonic_ns();
        if (left_ns <= 0) {
            break;
        }
        run_unlock(run);
        sender_poll(run, -1, 0, (int)(left_ns / NS_PER_MS) + 1);
        run_lock(run);
    }
    bool wanted = !sender_is_done(run);
    if (wanted) {
        run->sender.retry_now = false;
        run->sender.resolving = true;
        run->sender.attempts_begun++;
    }
    run_unlock(run);
    return wanted;
}

static void *run_sender(void *context) {
    simhealth_run *run = context;
    struct retry_state retry = {.pause_ms = FIRST_RETRY_MS};
    for (int wait_ms = 0; wait_to_attempt(run, wait_ms);) {
        attempt(run, &retry);
        wait_ms = retry.pause_ms;
        retry.pause_ms = smaller(wait_ms * 2, LAST_RETRY_MS);
    }
    run_lock(run);
    bool abandoned = run->sender.abandoned;
    run_unlock(run);
    if (abandoned) {
        run_free(run);
    }
    fork_gate_leave();
    return NULL;
}

bool sender_start(simhealth_run *run, struct error *error) {
    assert(!run->has_sender && run->sender.greeting.size > 0);
    if (!gap_init(run)) {
        return error_no_memory(error);
    }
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
    /* On the new thread's behalf, since it is at work before it reaches run_sender. */
    fork_gate_enter();
    int cause = pthread_create(&run->sender.thread, NULL, run_sender, run);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    if (cause) {
        fork_gate_leave();
        return error_set(error, ERROR_NO_RESOURCES, "cannot start a thread: %s", strerror(cause));
    }
    pthread_setname_np(run->sender.thread, "simhealth-send");
    return true;
}
