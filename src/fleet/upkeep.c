#include "fleet/upkeep.h"

#include "base/clock.h"
#include "fleet/migrate.h"
#include "store/upkeep/removal_log.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define TIMEOUT_MS 300000
/* The pause before trying to lead doubles from the first of these to the second. */
#define FIRST_RETRY_MS 250
#define LAST_RETRY_MS 60000
/* A view whose limits have yet to be stored pauses no longer, since others work by the old ones. */
#define LIMITS_RETRY_MS 1000
/* Planning takes no more than one part in this many of the time, with and without work to do. */
#define BUSY_PLANNING_PARTS 10
#define IDLE_PLANNING_PARTS 100
#define IDLE_PAUSE_MS 2000
#define BUSY_PAUSE_MS 100
#define WARN_EVERY_NS (3600 * NS_PER_S)

struct fleet_upkeep {
    const char *uri;
    struct fleet_limits limits;
    bool is_view;
    char told_fleet[64];         /* the identity of the fleet that has been given the limits */
    struct store_options log_to; /* only `warn` and its context */
    void (*inform)(void *context, const char *message);
    pthread_t thread;
    int stop_fd;
    struct pg pg;
    struct removal_log removals;
    int64_t size_warning_due_ns;
    int64_t problem_warning_due_ns;
};

/* False if it is to stop. */
static bool pause_ms(const struct fleet_upkeep *upkeep, int64_t ms) {
    struct pollfd stop = {.fd = upkeep->stop_fd, .events = POLLIN};
    return poll(&stop, 1, (int)ms) <= 0;
}

static void watch_for_stop(void *context, struct error *error) {
    if (!pause_ms(context, 0)) {
        error_set(error, ERROR_SHUTTING_DOWN, "stopping");
    }
}

static bool is_warning_due(int64_t *due_ns) {
    if (clock_monotonic_ns() < *due_ns) {
        return false;
    }
    *due_ns = clock_monotonic_ns() + WARN_EVERY_NS;
    return true;
}

/* The SQL views name flags by these rows, so a new flag needs no migration. */
static void name_flags(struct pg *pg) {
    for (int64_t flag = pg_integer(pg, "SELECT count(*) FROM flag_names"); flag < FLAG_COUNT;
         flag++) {
        pg_run(pg, "INSERT INTO flag_names VALUES ($1, $2) ON CONFLICT DO NOTHING", PG_INT(flag),
               PG_TEXT(flag_names[flag]));
    }
}

#define LIMIT_OR_NULL(value) PG_INT_IF((value) != FLEET_LIMIT_UNCHANGED, value)

static bool changes_any(const struct fleet_limits *limits) {
    return limits->keep_episodes != FLEET_LIMIT_UNCHANGED ||
           limits->keep_failures != FLEET_LIMIT_UNCHANGED ||
           limits->max_store_bytes != FLEET_LIMIT_UNCHANGED ||
           limits->max_age_s != FLEET_LIMIT_UNCHANGED;
}

static void store_limits(struct pg *pg, const struct fleet_limits *limits) {
    pg_run(pg,
           "UPDATE retention SET keep_episodes = coalesce($1, keep_episodes),"
           " keep_failures = coalesce($2, keep_failures), max_store = coalesce($3, max_store),"
           " max_age_s = coalesce($4, max_age_s)",
           LIMIT_OR_NULL(limits->keep_episodes), LIMIT_OR_NULL(limits->keep_failures),
           LIMIT_OR_NULL(limits->max_store_bytes), LIMIT_OR_NULL(limits->max_age_s));
}

/* Once for each fleet: a database that is made anew must not fall back on the defaults. */
static void tell_limits(struct fleet_upkeep *upkeep, bool may_write) {
    struct pg *pg = &upkeep->pg;
    const char *found = pg_text(pg, "SELECT identity FROM counters");
    if (!found || strcmp(found, upkeep->told_fleet) == 0) {
        return;
    }
    char identity[sizeof upkeep->told_fleet];
    snprintf(identity, sizeof identity, "%s", found);
    if (changes_any(&upkeep->limits) && may_write) {
        store_limits(pg, &upkeep->limits);
    } else if (changes_any(&upkeep->limits)) {
        store_warn(&upkeep->log_to, "limits are unchanged, because this view may only read");
    }
    const char *line = pg_text(
        pg, "SELECT format('limits are now keep-episodes=%s keep-failures=%s max-store=%s"
            " max-age=%ss', keep_episodes, keep_failures, max_store, max_age_s) FROM retention");
    if (line) {
        upkeep->inform(upkeep->log_to.context, line);
        memcpy(upkeep->told_fleet, identity, sizeof identity);
    }
}

/* Failing to reach the database is not logged here: the shipper or the view does that. */
static bool try_to_lead(struct fleet_upkeep *upkeep) {
    struct pg *pg = &upkeep->pg;
    struct error error;
    if (!pg_connect(pg, upkeep->uri, "retention", &error) || !fleet_check_schema(pg, &error)) {
        return false;
    }
    bool may_write = pg_integer(pg, "SELECT has_table_privilege('retention', 'UPDATE')"
                                    " AND current_setting('transaction_read_only') = 'off'");
    if (upkeep->is_view) {
        tell_limits(upkeep, may_write);
    }
    if (!may_write) {
        return false;
    }
    name_flags(pg);
    /* A leader that hangs loses its session, and so the lock. Its number is "simr" in ASCII. */
    pg_exec(pg, "SET idle_session_timeout = '5min'");
    bool leads = pg_integer(pg, "SELECT pg_try_advisory_lock(1936289138)");
    return pg_end(pg, &error) && leads;
}

static void write_log_if_due(struct fleet_upkeep *upkeep) {
    if (removal_log_due_ns(&upkeep->removals) <= clock_monotonic_ns()) {
        removal_log_write(&upkeep->removals, &upkeep->log_to);
    }
}

static void plan(struct fleet_upkeep *upkeep) {
    if (pg_integer(&upkeep->pg, "SELECT retention_plan()") &&
        is_warning_due(&upkeep->size_warning_due_ns)) {
        store_warn(&upkeep->log_to, "history is over max-store, but what is left is pinned or "
                                    "connected; unpin or delete runs, or raise the limit");
    }
}

/* False if there was nothing to do, and after an error. */
static bool step(struct fleet_upkeep *upkeep) {
    enum {
        HAS_WORKED,
        RUN_ID,
        PROBLEM,
        REASON,
        EPISODES,
        FAILURES,
        RUNS
    };
    struct pg_rows row = pg_query(
        &upkeep->pg, "SELECT has_worked, run_id, problem, (removed).* FROM retention_step()");
    if (!pg_next(&row)) {
        return false;
    }
    const char *run_id = pg_get_text(&row, RUN_ID);
    const char *problem = pg_get_text(&row, PROBLEM);
    uint64_t reason = (uint64_t)pg_get_integer(&row, REASON);
    if (run_id && problem && is_warning_due(&upkeep->problem_warning_due_ns)) {
        store_warn(&upkeep->log_to, "retention passes over run \"%s\": %s", run_id, problem);
    }
    if (run_id && reason < LOSS_REASON_COUNT) {
        struct removal removal = {.episodes = (uint64_t)pg_get_integer(&row, EPISODES),
                                  .failures = (uint64_t)pg_get_integer(&row, FAILURES),
                                  .runs = (uint64_t)pg_get_integer(&row, RUNS)};
        removal_log_add(&upkeep->removals, (enum loss_reason)reason, run_id, removal);
    }
    write_log_if_due(upkeep);
    return pg_get_integer(&row, HAS_WORKED);
}

/* Until an error, or the stop. Each statement is a transaction, so no lock waits on the network. */
static void lead(struct fleet_upkeep *upkeep) {
    struct error error = {0};
    int64_t pause = 0;
    while (pg_end(&upkeep->pg, &error) && pause_ms(upkeep, smaller(pause, LAST_RETRY_MS))) {
        int64_t began_ns = clock_monotonic_ns();
        plan(upkeep);
        int64_t planning_ms = (clock_monotonic_ns() - began_ns) / NS_PER_MS;
        pause = larger(IDLE_PAUSE_MS, planning_ms * IDLE_PLANNING_PARTS);
        while (step(upkeep) && pause_ms(upkeep, 0)) {
            pause = larger(BUSY_PAUSE_MS, planning_ms * BUSY_PLANNING_PARTS);
        }
    }
    bool is_refusal = error.code == ERROR_STORE_FAILING && upkeep->pg.connection;
    if (is_refusal && is_warning_due(&upkeep->problem_warning_due_ns)) {
        store_warn(&upkeep->log_to, "retention has failed, and will try again: %s", error.message);
    }
}

static void *work(void *context) {
    struct fleet_upkeep *upkeep = context;
    pthread_setname_np(pthread_self(), "fleet-upkeep");
    int64_t retry_ms = FIRST_RETRY_MS;
    while (pause_ms(upkeep, retry_ms)) {
        if (try_to_lead(upkeep)) {
            lead(upkeep);
            removal_log_write(&upkeep->removals, &upkeep->log_to);
        }
        pg_close(&upkeep->pg);
        retry_ms = smaller(2 * retry_ms, LAST_RETRY_MS);
        if (upkeep->is_view && !upkeep->told_fleet[0]) {
            retry_ms = smaller(retry_ms, LIMITS_RETRY_MS);
        }
    }
    return NULL;
}

struct fleet_upkeep *fleet_upkeep_start(const struct fleet_upkeep_options *options,
                                        struct error *error) {
    struct fleet_upkeep *upkeep = calloc(1, sizeof *upkeep);
    if (!upkeep) {
        error_no_memory(error);
        return NULL;
    }
    *upkeep = (struct fleet_upkeep){
        .uri = options->uri,
        .is_view = options->limits,
        .inform = options->inform,
        .log_to = {.warn = options->warn, .context = options->context},
        .stop_fd = eventfd(0, EFD_CLOEXEC),
        .pg = {.timeout_ms = TIMEOUT_MS, .watch = watch_for_stop, .watch_context = upkeep},
    };
    if (options->limits) {
        upkeep->limits = *options->limits;
    }
    int failure = errno;
    if (upkeep->stop_fd >= 0) {
        failure = pthread_create(&upkeep->thread, NULL, work, upkeep);
        if (!failure) {
            return upkeep;
        }
        close(upkeep->stop_fd);
    }
    free(upkeep);
    error_set(error, ERROR_NO_MEMORY, "cannot start the fleet's retention: %s", strerror(failure));
    return NULL;
}

void fleet_upkeep_stop(struct fleet_upkeep *upkeep) {
    if (!upkeep) {
        return;
    }
    eventfd_write(upkeep->stop_fd, 1);
    pthread_join(upkeep->thread, NULL);
    close(upkeep->stop_fd);
    free(upkeep);
}
