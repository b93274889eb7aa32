#include "daemon/session/parking.h"

#include "base/minmax.h"
#include "daemon/net/memory_budget.h"

#include <assert.h>
#include <stdlib.h>

#define STALE_MS (RUN_STALE_AFTER_US / 1000)
/* A sender whose resume left its run parked has this long to send something. */
#define PARKED_GRACE_MS 1000

static bool is_waiting(const struct connection *connection) {
    return connection->stalled || connection->has_job || connection->awaited;
}

void parking_park(struct connection *connection) {
    struct live_run *run = connection->run;
    if (is_waiting(connection) || commit_ticket(run) != run->durable_ticket) {
        return;
    }
    connection->parked = live_stub(run);
    if (connection->parked) {
        live_detach(run, RUN_DISCONNECTED);
        connection_update(connection);
    }
}

/* Its run, parked or not, if that has been silent for long enough to give way. */
static const struct live_run *silent_run(const struct connection *connection) {
    const struct live_run *run = connection->parked ? connection->parked : connection->run;
    if (!run || is_waiting(connection)) {
        return NULL;
    }
    uint64_t silent_ms = uv_now(&connection->server->loop) - run->heard_ms;
    uint64_t limit_ms = smaller(connection->server->config->timeout_s * 1000, STALE_MS);
    if (connection->parked) {
        limit_ms = PARKED_GRACE_MS;
    }
    return silent_ms >= limit_ms ? run : NULL;
}

void parking_free_memory(struct server *server, uint64_t bytes) {
    struct connection *each = LIST_FIRST(&server->connections);
    for (; each && server->counters.memory_bytes > bytes; each = LIST_NEXT(each, in_server)) {
        if (each->run && silent_run(each)) {
            parking_park(each);
        }
    }
}

struct connection *parking_find_most_silent(struct server *server) {
    struct connection *found = NULL;
    uint64_t heard_ms = UINT64_MAX;
    struct connection *each = NULL;
    LIST_FOREACH(each, &server->connections, in_server) {
        const struct live_run *run = silent_run(each);
        if (run && run->heard_ms <= heard_ms) {
            heard_ms = run->heard_ms;
            found = each;
        }
    }
    return found;
}

bool parking_take_place(struct connection *surplus) {
    struct connection *silent = parking_find_most_silent(surplus->server);
    if (!silent) {
        return false;
    }
    assert(surplus->surplus && !silent->surplus);
    surplus->surplus = false;
    silent->surplus = true;
    struct error error;
    error_set(&error, ERROR_TOO_MANY_CONNECTIONS,
              "the daemon is at its limit of connections, and this one was silent the longest; "
              "resume the run to go on");
    connection_refuse(silent, &error);
    connection_update(silent);
    return true;
}

struct wake_job {
    struct job job;
    struct live_run *run; /* until it is attached */
    struct store_claim claim;
};

/* Meanwhile the run may have been resumed by another connection, or deleted and its id reused. */
static bool is_as_left(const struct live_run *stub, const char *token_name, const char *stream,
                       uint64_t seq) {
    return seq == stub->progress.seq && strcmp(token_name, stub->token_name) == 0 &&
           live_has_stream(stub, stream);
}

static bool is_claim_as_left(const struct wake_job *wake) {
    const struct store_claim *claim = &wake->claim;
    return claim->may_go_on && is_as_left(wake->run, claim->owner, claim->stream, claim->seq);
}

static bool refuse_changed(const struct live_run *stub, struct error *error) {
    return error_set(error, ERROR_TIMEOUT,
                     "run %s was deleted or taken over while this connection was silent", stub->id);
}

static bool read_claim(struct job *job, struct store *store, struct error *error) {
    struct wake_job *wake = (struct wake_job *)job;
    struct judge_effects effects = live_effects(wake->run);
    if (!store_claim(store, wake->run->id, &effects, &wake->claim, error)) {
        return false;
    }
    return !is_claim_as_left(wake) || store_reopen(&wake->claim, error);
}

static bool attach(struct connection *connection, struct live_run *run, struct error *error) {
    if (!budget_admit(run, error)) {
        return false;
    }
    live_attach(run, connection);
    commit_hurry(run);
    return true;
}

static bool answer_claim(struct job *job, struct error *error) {
    struct wake_job *wake = (struct wake_job *)job;
    if (!is_claim_as_left(wake)) {
        return refuse_changed(wake->run, error);
    }
    wake->run->judge = wake->claim.judge;
    wake->run->journal = wake->claim.journal;
    wake->claim.judge = NULL;
    wake->claim.journal = NULL;
    if (!attach(job->connection, wake->run, error)) {
        return false;
    }
    wake->run = NULL;
    return true;
}

static void free_job(struct job *job) {
    struct wake_job *wake = (struct wake_job *)job;
    if (wake->run) {
        live_free(wake->run);
    }
    store_journal_free(wake->claim.journal);
    judge_free(wake->claim.judge);
    free(wake->claim.stream);
    free(wake);
}

/* For a run that is still in memory, since the commit that parks it is not over. */
static bool take_back(struct connection *connection, struct live_run *run, struct error *error) {
    bool is_free = live_is_ready(run) && run->progress.state == RUN_DISCONNECTED;
    if (!is_free ||
        !is_as_left(connection->parked, run->token_name, run->stream, run->progress.seq)) {
        return refuse_changed(connection->parked, error);
    }
    if (!attach(connection, run, error)) {
        return false;
    }
    live_free(connection->parked);
    connection->parked = NULL;
    return true;
}

bool parking_wake(struct connection *connection, struct error *error) {
    struct live_run *run = live_find(connection->server, connection->parked->id);
    if (run) {
        return take_back(connection, run, error);
    }
    struct wake_job *wake = calloc(1, sizeof *wake);
    if (!wake || !live_register(connection->parked, error)) {
        free(wake);
        return error_no_memory(error);
    }
    wake->job = (struct job){.read = read_claim, .answer = answer_claim, .free = free_job};
    wake->run = connection->parked;
    connection->parked = NULL;
    job_start(&wake->job, connection);
    return true;
}
