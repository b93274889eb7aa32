/* Waiting until the daemon or the recording has what a run was given, and closing the run. */
#include "client/run.h"

#include "base/clock.h"
#include "base/condition.h"
#include "base/minmax.h"

#include <assert.h>

/* A longer timeout would overflow the deadline. */
#define LONGEST_WAIT_S 1e9
/* How long a close waits for a name look-up to end: time enough for a numeric address. */
#define RESOLVER_GRACE_S 0.1

/* A negative or NaN timeout counts as 0. */
static int64_t deadline_after(double timeout_s) {
    double wait_s = smaller(larger(timeout_s, 0.0), LONGEST_WAIT_S);
    return clock_monotonic_ns() + (int64_t)(wait_s * 1e9);
}

/* Releases the lock while it waits. False once the deadline has passed. */
static bool wait_for_progress(simhealth_run *run, int64_t deadline_ns) {
    return condition_wait_until(&run->progress, &run->lock, deadline_ns);
}

static void report_delivery(const simhealth_run *run, bool timed_out, simhealth_delivery *out) {
    assert(run->durable_seq <= run->seq);
    if (!out) {
        return;
    }
    *out = (simhealth_delivery){.link = stream_is_turned_away(run) ? SIMHEALTH_REFUSED : run->link,
                                .seq = run->seq,
                                .durable_seq = run->durable_seq,
                                .dropped_frames = run->dropped_frames,
                                .buffered_bytes = run->outbox.buffered_bytes};
    struct error trouble = run->trouble;
    if (timed_out && !trouble.code) {
        error_set(&trouble, ERROR_TIMED_OUT, "simhealthd at %s did not acknowledge in time",
                  run->sender.server);
    }
    client_export_error(&trouble, &out->trouble);
}

void simhealth_get_delivery(simhealth_run *run, simhealth_delivery *delivery) {
    run_lock(run);
    report_delivery(run, false, delivery);
    run_unlock(run);
}

static void hurry_sender(simhealth_run *run) {
    assert(run->has_sender);
    run->sender.waiters++;
    run->sender.retry_now = run->link != SIMHEALTH_CONNECTED;
    sender_wake(run);
}

/*
 * A call may give up when an attempt to connect that began after it has failed. The run's very
 * first attempt counts too, since waiting for a second could take as long again.
 */
static uint64_t count_stale_attempts(const simhealth_run *run) {
    return run->link == SIMHEALTH_CONNECTING ? 0 : run->sender.attempts_begun;
}

static bool is_delivered(const simhealth_run *run, uint64_t seq) {
    if (run->link != SIMHEALTH_CONNECTED) {
        return run->link == SIMHEALTH_LOCAL;
    }
    return run->durable_seq >= seq && !gap_keeps_item_from(&run->gap, seq);
}

bool simhealth_sync(simhealth_run *run, double timeout_s, simhealth_delivery *delivery) {
    int64_t deadline_ns = deadline_after(timeout_s);
    run_lock(run);
    uint64_t seq = run->seq;
    if (run->has_sender) {
        uint64_t stale_attempts = count_stale_attempts(run);
        hurry_sender(run);
        while (!is_delivered(run, seq) && stream_is_live(run) &&
               run->sender.failed_attempt <= stale_attempts &&
               wait_for_progress(run, deadline_ns)) {
        }
        assert(run->sender.waiters > 0);
        run->sender.waiters--;
    } else if (stream_is_live(run)) {
        recorder_flush(run);
    }
    bool delivered = is_delivered(run, seq);
    report_delivery(run, !delivered, delivery);
    run_unlock(run);
    return delivered;
}

/* Releases the lock, and frees the run or leaves that to its thread. */
static void stop_sender(simhealth_run *run) {
    int64_t grace_end_ns = deadline_after(RESOLVER_GRACE_S);
    pthread_t thread = run->sender.thread;
    assert(run->sender.closing && !run->sender.stopping);
    run->sender.stopping = true;
    sender_wake(run);
    while (run->sender.resolving && wait_for_progress(run, grace_end_ns)) {
    }
    bool abandoned = run->sender.resolving;
    run->sender.abandoned = abandoned;
    run_unlock(run);
    if (abandoned) {
        pthread_detach(thread);
    } else {
        pthread_join(thread, NULL);
        run_free(run);
    }
}

bool simhealth_close(simhealth_run *run, double timeout_s, simhealth_delivery *delivery) {
    if (!run) {
        return true;
    }
    int64_t deadline_ns = deadline_after(timeout_s);
    run_lock(run);
    if (run->has_sender) {
        run->sender.closing = true;
        uint64_t stale_attempts = count_stale_attempts(run);
        hurry_sender(run);
        while (!run->closed && stream_is_live(run) && wait_for_progress(run, deadline_ns)) {
            if (stream_is_turned_away(run) && run->sender.failed_attempt > stale_attempts) {
                break;
            }
        }
    } else if (stream_is_live(run)) {
        recorder_finish(run);
    }
    bool delivered = run->closed || run->link == SIMHEALTH_LOCAL;
    report_delivery(run, !delivered, delivery);
    if (run->has_sender) {
        stop_sender(run);
    } else {
        run_unlock(run);
        run_free(run);
    }
    return delivered;
}
