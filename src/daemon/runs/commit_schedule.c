#include "daemon/runs/commit_schedule.h"

#include "base/minmax.h"
#include "daemon/net/connection.h"

#include <assert.h>

/* After a long regular commit the writer rests, so that it costs a bounded share of the time. */
#define REST_PER_DURATION 8
#define MAX_REST_MS 2000
/*
 * A commit writes each changed world whole, however little it changed. So a run waits a millisecond
 * for this many worlds in its last commit, but no longer than a person would wait for a failure.
 */
#define WORLDS_PER_MS 4
#define MAX_PACE_MS 1000
/* A judge this large is lent to the writer: a copy would take too much memory, and too long. */
#define LENT_JUDGE_BYTES (16U << 20)
/* Senders are told nothing of a brief fault, only once a batch has failed this many times. */
#define FAILURES_BEFORE_TROUBLE 3
/* The pause before a failed batch is tried again grows up to this. */
#define MAX_RETRY_MS 1000
/* What may wait for the writer: an equal share of the total for each run, within these bounds. */
#define BACKLOG_BYTES (32U << 20)
#define MIN_RUN_BACKLOG_BYTES (32U << 10)
#define MAX_RUN_BACKLOG_BYTES (4U << 20)
/* Of the 2 KiB that a world may cost, what a large run's judge and backlog may take together. */
#define BYTES_PER_WORLD 1536

static void on_timer(uv_timer_t *timer);

static void schedule(struct committer *committer) {
    if (!TAILQ_EMPTY(&committer->changed) && !committer->batch) {
        uint64_t now_ms = uv_now(&committer->server->loop);
        uint64_t due_ms = smaller(committer->regular_ms, committer->urgent_ms);
        uv_timer_start(&committer->timer, on_timer, larger(due_ms, now_ms) - now_ms, 0);
    }
}

static size_t allowed_backlog(const struct live_run *run) {
    uint64_t total = smaller(run->server->config->max_memory_bytes / 8, BACKLOG_BYTES);
    return smaller(larger(total / run->server->run_count, MIN_RUN_BACKLOG_BYTES),
                   MAX_RUN_BACKLOG_BYTES);
}

/*
 * A backlog also forces a commit of the run's worlds, so it must grow with them, or they would all
 * be written for every few episodes. It never takes the memory that a sender would be refused for.
 */
static bool has_room_for_large_backlog(const struct live_run *run, size_t bytes) {
    const struct server *server = run->server;
    if (run->judge_bytes < LENT_JUDGE_BYTES || bytes >= run->judge_bytes / 2) {
        return false;
    }
    /* Not all that it declared: those that have had no frame yet will need their own share. */
    size_t worlds = store_journal_batched_worlds(run->journal);
    return run->judge_bytes + bytes < worlds * BYTES_PER_WORLD &&
           server->counters.memory_bytes + bytes < server->config->max_memory_bytes;
}

bool commit_is_behind(const struct live_run *run) {
    size_t bytes = store_journal_bytes(run->journal);
    if (run->lent) {
        return true;
    }
    return bytes >= MIN_RUN_BACKLOG_BYTES && bytes >= allowed_backlog(run) &&
           !has_room_for_large_backlog(run, bytes);
}

void commit_soon(struct live_run *run) {
    struct committer *committer = &run->server->committer;
    if (!run->changed) {
        assert(run->registered);
        bool first = TAILQ_EMPTY(&committer->changed);
        run->changed = true;
        run->urgent_ms = UINT64_MAX;
        TAILQ_INSERT_TAIL(&committer->changed, run, in_queue);
        if (first) {
            schedule(committer);
        }
    }
    size_t bytes = store_journal_bytes(run->journal);
    if (bytes >= allowed_backlog(run) / 2 && !has_room_for_large_backlog(run, bytes)) {
        commit_hurry(run);
    }
}

static void commit_by(struct live_run *run, uint64_t due_ms) {
    struct committer *committer = &run->server->committer;
    if (run->changed && due_ms < run->urgent_ms) {
        run->urgent_ms = due_ms;
        committer->urgent_ms = smaller(committer->urgent_ms, due_ms);
        schedule(committer);
    }
}

void commit_hurry(struct live_run *run) {
    commit_by(run, 0);
}

void commit_failure(struct live_run *run) {
    commit_soon(run);
    run->has_failure = true;
    commit_by(run, run->next_failure_ms);
}

uint64_t commit_ticket(const struct live_run *run) {
    return run->batched_ticket + run->changed;
}

static void fail_waiters(struct live_run *run, const struct error *error) {
    while (!LIST_EMPTY(&run->waiters)) {
        connection_revoke(LIST_FIRST(&run->waiters), run, error);
    }
}

/* Part of what the run accepted is lost, so its sender must go on from what is durable. */
static void fall_back(struct live_run *run, const struct error *error) {
    log_line(LOG_WARNING, "fell back to its last commit run=%s: %s", run->id, error->message);
    if (run->owner) {
        connection_revoke(run->owner, run, error);
    }
    fail_waiters(run, error);
    judge_free(run->judge);
    run->judge = NULL;
    run->progress.seq = run->batched_seq;
    run->progress.state = RUN_DISCONNECTED;
}

static bool hand_over(struct store_batch *batch, struct live_run *run, struct error *error) {
    run->judge_bytes = run->judge ? judge_memory_bytes(run->judge) : 0;
    run->lent = run->judge_bytes >= LENT_JUDGE_BYTES;
    if (run->lent) {
        return store_batch_lend(batch, run->journal, run->judge, &run->progress, error);
    }
    return store_batch_add(batch, run->journal, run->judge, &run->progress, error);
}

static void set_pace(struct live_run *run, uint64_t now_ms) {
    uint64_t pace_ms = store_journal_batched_worlds(run->journal) / WORLDS_PER_MS;
    run->next_regular_ms = now_ms + smaller(pace_ms, MAX_PACE_MS);
    if (run->has_failure) {
        run->next_failure_ms = larger(run->next_regular_ms, now_ms + COMMIT_INTERVAL_MS);
    }
}

/* False if memory is too short even to record that the run fell back. It then stays queued. */
static bool add_to_batch(struct committer *committer, struct live_run *run) {
    assert(run->changed && run->batched_ticket == run->durable_ticket);
    size_t bytes_before = store_batch_bytes(committer->batch);
    struct error error;
    while (!hand_over(committer->batch, run, &error)) {
        if (!run->judge) {
            return false;
        }
        fall_back(run, &error);
    }
    TAILQ_REMOVE(&committer->changed, run, in_queue);
    run->batched_bytes = store_batch_bytes(committer->batch) - bytes_before;
    committer->holds_large_runs |= run->batched_bytes > STORE_SMALL_BATCH_BYTES;
    set_pace(run, committer->started_ms);
    run->changed = run->has_failure = false;
    run->batched_ticket++;
    run->batched_seq = run->progress.seq;
    run->quota.unbatched_bytes = 0;
    run->next_in_batch = committer->batched;
    committer->batched = run;
    return true;
}

static bool is_large(const struct live_run *run) {
    return larger(run->batched_bytes, store_journal_bytes(run->journal)) > STORE_SMALL_BATCH_BYTES;
}

/* False if memory is too short for a run that is due. */
static bool fill_batch(struct committer *committer) {
    assert(!committer->batched && committer->failures == 0);
    uint64_t now_ms = uv_now(&committer->server->loop);
    committer->started_ms = now_ms;
    committer->batch_is_regular = committer->regular_ms <= now_ms;
    bool holds_large_runs = committer->holds_large_runs;
    uint64_t urgent_ms = UINT64_MAX;
    struct live_run *next = NULL;
    for (struct live_run *run = TAILQ_FIRST(&committer->changed); run; run = next) {
        next = TAILQ_NEXT(run, in_queue);
        if (committer->batch_is_regular && run->next_regular_ms <= now_ms) {
            run->urgent_ms = 0;
        }
        if (holds_large_runs && is_large(run)) {
            continue;
        }
        if (run->urgent_ms > now_ms) {
            urgent_ms = smaller(urgent_ms, run->urgent_ms);
        } else if (!add_to_batch(committer, run)) {
            return false;
        }
    }
    committer->urgent_ms = urgent_ms;
    return true;
}

static void drop_batch(struct committer *committer) {
    if (committer->batch) {
        store_batch_clear(committer->batch);
        committer->spare = committer->batch;
    }
    committer->batch = NULL;
    committer->batched = NULL;
}

static void free_spare(struct committer *committer) {
    store_batch_free(committer->spare);
    committer->spare = NULL;
}

static void wake_owner(struct live_run *run) {
    if (run->owner && run->owner->stalled) {
        connection_resume(run->owner);
    }
}

static void on_timer(uv_timer_t *timer) {
    struct committer *committer = timer->data;
    if (committer->batch) {
        assert(committer->failures > 0);
        store_submit(committer->server->store, committer->batch);
        return;
    }
    committer->batch = committer->spare ? committer->spare : store_batch_new();
    committer->spare = NULL;
    bool had_memory = committer->batch && fill_batch(committer);
    if (!committer->batched) {
        drop_batch(committer);
        if (!had_memory) {
            uv_timer_start(timer, on_timer, COMMIT_INTERVAL_MS, 0);
            return;
        }
        if (committer->batch_is_regular) {
            committer->regular_ms = committer->started_ms + COMMIT_INTERVAL_MS;
        }
        schedule(committer);
        return;
    }
    store_submit(committer->server->store, committer->batch);
    for (struct live_run *run = committer->batched; run; run = run->next_in_batch) {
        wake_owner(run);
    }
}

/* The run's batch is durable. This is the only place that lets an acknowledgement go. */
static void settle(struct live_run *run) {
    assert(run->batched_ticket == run->durable_ticket + 1);
    run->durable_ticket = run->batched_ticket;
    run->lent = false;
    struct error refusal;
    if (run->judge && store_journal_is_refused(run->journal, &refusal)) {
        /* The store has dropped this run's part of the batch. */
        run->batched_seq = run->durable_seq;
        fall_back(run, &refusal);
    }
    run->durable_seq = run->batched_seq;
    quota_settle(&run->quota, run->server->config->max_attachment_bytes,
                 store_journal_attachment_bytes(run->journal));
    run->quota.missing = store_journal_missing_attachments(run->journal);
    struct connection *next = NULL;
    for (struct connection *each = LIST_FIRST(&run->waiters); each; each = next) {
        next = LIST_NEXT(each, in_waiters);
        connection_release(each);
    }
    wake_owner(run);
    if (!run->owner && !run->changed) {
        live_free(run);
    }
}

static void on_success(struct committer *committer) {
    api_notify(committer->server->api);
    if (committer->failures > 0) {
        log_line(LOG_INFO, "the store takes commits again");
        committer->failures = 0;
    }
    if (committer->batch_is_regular) {
        uint64_t took_ms = uv_now(&committer->server->loop) - committer->started_ms;
        uint64_t rest_ms = smaller(took_ms * REST_PER_DURATION, MAX_REST_MS);
        committer->regular_ms =
            committer->started_ms + larger(took_ms + rest_ms, COMMIT_INTERVAL_MS);
    }
    struct live_run *next = committer->batched;
    drop_batch(committer);
    while (next) {
        struct live_run *run = next;
        next = run->next_in_batch;
        settle(run);
    }
    if (committer->server->run_count == 0) {
        free_spare(committer);
    }
    schedule(committer);
}

/* The batch is kept and tried again, so nothing that was accepted is lost if the disk recovers. */
static void on_failure(struct committer *committer) {
    if (committer->failures++ == 0) {
        log_line(LOG_ERROR, "cannot commit, and will keep trying: %s", committer->outcome.message);
    }
    error_set(&committer->trouble, ERROR_STORE_UNAVAILABLE, "the daemon cannot write its store: %s",
              committer->outcome.message);
    if (committer_trouble(committer)) {
        for (struct live_run *run = committer->batched; run; run = run->next_in_batch) {
            fail_waiters(run, &committer->trouble);
        }
        struct live_run *next = NULL;
        for (struct live_run *run = TAILQ_FIRST(&committer->changed); run; run = next) {
            next = TAILQ_NEXT(run, in_queue);
            fail_waiters(run, &committer->trouble);
        }
    }
    const struct server *server = committer->server;
    if (server->stopping && LIST_EMPTY(&server->connections) && committer_trouble(committer)) {
        committer->has_given_up = true;
        return;
    }
    uint64_t pause_ms = smaller(committer->failures * COMMIT_INTERVAL_MS, MAX_RETRY_MS);
    uv_timer_start(&committer->timer, on_timer, pause_ms, 0);
}

static void on_done(uv_async_t *async) {
    struct committer *committer = async->data;
    if (atomic_exchange(&committer->has_outcome, false)) {
        assert(committer->batch && committer->batched);
        if (committer->outcome.code) {
            on_failure(committer);
        } else {
            on_success(committer);
        }
        server_check_stopped(committer->server);
    }
    if (atomic_exchange(&committer->has_caught_up, false) && committer->holds_large_runs) {
        committer->holds_large_runs = false;
        /* Some of them may be due, and the next look at the queue finds out. */
        committer->urgent_ms = 0;
        schedule(committer);
    }
}

int committer_init(struct committer *committer, struct server *server) {
    committer->server = server;
    committer->timer.data = committer->done.data = committer;
    committer->urgent_ms = UINT64_MAX;
    TAILQ_INIT(&committer->changed);
    uv_timer_init(&server->loop, &committer->timer);
    return uv_async_init(&server->loop, &committer->done, on_done);
}

void committer_report(struct committer *committer, const struct error *error) {
    assert(!committer->has_outcome);
    assert(!error || error->code != ERROR_NONE);
    committer->outcome = error ? *error : (struct error){0};
    committer->has_outcome = true;
    uv_async_send(&committer->done);
}

void committer_report_caught_up(struct committer *committer) {
    committer->has_caught_up = true;
    uv_async_send(&committer->done);
}

const struct error *committer_trouble(const struct committer *committer) {
    return committer->failures >= FAILURES_BEFORE_TROUBLE ? &committer->trouble : NULL;
}

void committer_stop(struct committer *committer) {
    drop_batch(committer);
    free_spare(committer);
}
