/*
 * Connecting. libpq can look up names, and try one host after another, only while it blocks. So it
 * does that on a thread of its own, which the caller may stop waiting for.
 */
#include "fleet/pg_wait.h"

#include "base/clock.h"

#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* pg_encode.c relies on it. */
#define OLDEST_SERVER 14
/* For each host of the URI, unless that or the environment says otherwise. */
#define CONNECT_TIMEOUT_S 10

/* Whichever of the two threads lets go of it last frees it. */
struct attempt {
    atomic_int holders;
    sem_t done;
    struct pg_conn *connection;
    char timeout_s[24];
    char name[64];
    char uri[];
};

/* An unescaped @, / or ? in a password would make libpq take the rest for a host, and print it. */
static bool has_stray_at_sign(const char *uri) {
    if (strncmp(uri, "postgresql://", 13) != 0 && strncmp(uri, "postgres://", 11) != 0) {
        return false;
    }
    const char *rest = strstr(uri, "//") + 2;
    rest += strcspn(rest, "@/?");
    return *rest && strchr(rest + 1, '@');
}

/* libpq and the server quote hosts, ports and names, where a slip may have put a password. */
static bool may_hide_a_password(const struct libpq_option *option) {
    const char *value = option->value;
    if (!value || strstr(option->keyword, "password")) {
        return false;
    }
    if (strcmp(option->keyword, "port") == 0) {
        return value[strspn(value, "0123456789, ")];
    }
    return strcasestr(value, "password=") || strstr(value, "://");
}

static bool is_well_formed(const char *uri) {
    /* libpq's own message would quote the text, password and all. */
    struct libpq_option *options = libpq.PQconninfoParse(uri, NULL);
    bool is_sound = options && !has_stray_at_sign(uri);
    for (const struct libpq_option *option = options; is_sound && option->keyword; option++) {
        is_sound = !may_hide_a_password(option);
    }
    libpq.PQconninfoFree(options);
    return is_sound;
}

bool pg_check_uri(const char *uri, struct error *error) {
    if (!libpq_load(error)) {
        return false;
    }
    if (!is_well_formed(uri)) {
        return error_set(
            error, ERROR_BAD_CONFIG,
            "expected a URI like postgresql://USER@HOST:PORT/DATABASE?NAME=VALUE, with only "
            "parameters that libpq knows; write any @, /, ? or %% within a part as %%40, %%2F, "
            "%%3F or %%25");
    }
    return true;
}

static void let_go(struct attempt *attempt) {
    if (atomic_fetch_sub(&attempt->holders, 1) > 1) {
        return;
    }
    libpq.PQfinish(attempt->connection);
    sem_destroy(&attempt->done);
    free(attempt);
}

static void *dial(void *context) {
    struct attempt *attempt = context;
    /* The URI overrides what stands before it. */
    const char *const keywords[] = {"connect_timeout", "fallback_application_name", "dbname",
                                    "client_encoding", NULL};
    const char *const values[] = {getenv("PGCONNECT_TIMEOUT") ? NULL : attempt->timeout_s,
                                  attempt->name, attempt->uri, "UTF8", NULL};
    attempt->connection = libpq.PQconnectdbParams(keywords, values, true);
    sem_post(&attempt->done);
    let_go(attempt);
    return NULL;
}

/* NULL without memory or a thread. */
static struct attempt *begin_attempt(const struct pg *pg, const char *uri, const char *purpose) {
    struct attempt *attempt = calloc(1, sizeof *attempt + strlen(uri) + 1);
    if (!attempt) {
        return NULL;
    }
    attempt->holders = 2;
    sem_init(&attempt->done, 0, 0);
    snprintf(attempt->timeout_s, sizeof attempt->timeout_s, "%" PRId64,
             smaller(pg->timeout_ms / 1000 + 1, CONNECT_TIMEOUT_S));
    snprintf(attempt->name, sizeof attempt->name, "simhealthd %s", purpose);
    memcpy(attempt->uri, uri, strlen(uri) + 1);
    pthread_t thread;
    if (pthread_create(&thread, NULL, dial, attempt) != 0) {
        free(attempt);
        return NULL;
    }
    pthread_detach(thread);
    return attempt;
}

static bool wait_for(struct pg *pg, struct attempt *attempt) {
    while (pg_may_wait(pg)) {
        int64_t until_us = clock_wall_us() + PG_WATCH_MS * 1000L;
        struct timespec until = {until_us / 1000000, until_us % 1000000 * 1000};
        if (sem_timedwait(&attempt->done, &until) == 0) {
            return true;
        }
    }
    return false;
}

static void ignore_notice(void *context, const char *message) {
    (void)context;
    (void)message;
}

static void set_up_session(struct pg *pg) {
    if (libpq.PQstatus(pg->connection) != LIBPQ_CONNECTION_OK) {
        pg_fail_with_message(pg, libpq.PQerrorMessage(pg->connection));
        return;
    }
    int release = libpq.PQserverVersion(pg->connection) / 10000;
    if (release < OLDEST_SERVER) {
        pg_fail(pg, ERROR_STORE_FAILING, "a fleet needs PostgreSQL %d or later, and this is %d",
                OLDEST_SERVER, release);
    }
    const char *encoding = libpq.PQparameterStatus(pg->connection, "server_encoding");
    if (encoding && strcmp(encoding, "UTF8") != 0 && strcmp(encoding, "SQL_ASCII") != 0) {
        pg_fail(pg, ERROR_STORE_FAILING,
                "a fleet needs a database whose encoding is UTF8, and this one's is %s", encoding);
    }
    libpq.PQsetNoticeProcessor(pg->connection, ignore_notice, NULL);
    libpq.PQsetnonblocking(pg->connection, true);
    /* The server's time-outs free whatever a vanished client held. */
    char settings[512];
    snprintf(settings, sizeof settings,
             "SET search_path = simhealth_data; SET jit = off;"
             " SET default_transaction_isolation = 'read committed';"
             " SET statement_timeout = %" PRId64 ";"
             " SET idle_in_transaction_session_timeout = %" PRId64 ";"
             " SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10;"
             " SET tcp_keepalives_count = 3",
             pg->timeout_ms, pg->timeout_ms);
    pg_exec(pg, settings);
}

bool pg_connect(struct pg *pg, const char *uri, const char *purpose, struct error *error) {
    pg_close(pg);
    if (!pg_check_uri(uri, error)) {
        return false;
    }
    struct attempt *attempt = begin_attempt(pg, uri, purpose);
    if (!attempt) {
        return error_no_memory(error);
    }
    if (wait_for(pg, attempt)) {
        pg->connection = attempt->connection;
        attempt->connection = NULL;
        set_up_session(pg);
    }
    let_go(attempt);
    if (pg->error.code) {
        *error = pg->error;
        pg_close(pg);
        return false;
    }
    return true;
}
