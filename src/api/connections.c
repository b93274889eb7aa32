#include "api/connections.h"

#include "base/clock.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#define MOST_WORKING (API_MAX_CONNECTIONS * 3 / 4)
#define LOG_INTERVAL_NS (10 * NS_PER_S)

enum phase {
    PHASE_WAITING,
    PHASE_WORKING,
    PHASE_DROPPED,
};

struct http_connection {
    TAILQ_ENTRY(http_connection) in_waiting;
    enum phase phase;
    int socket;
};

void connections_init(struct connections *all, const struct api_options *options) {
    *all = (struct connections){.options = options};
    pthread_mutex_init(&all->mutex, NULL);
    TAILQ_INIT(&all->waiting);
}

void connections_destroy(struct connections *all) {
    assert(all->waiting_count == 0 && all->working_count == 0);
    pthread_mutex_destroy(&all->mutex);
}

/* With the mutex. One that was dropped stays so. */
static void set_phase(struct connections *all, struct http_connection *connection,
                      enum phase phase) {
    if (connection->phase == PHASE_DROPPED) {
        return;
    }
    if (connection->phase == PHASE_WAITING) {
        TAILQ_REMOVE(&all->waiting, connection, in_waiting);
        all->waiting_count--;
    } else {
        all->working_count--;
    }
    connection->phase = phase;
    if (phase == PHASE_WAITING) {
        TAILQ_INSERT_TAIL(&all->waiting, connection, in_waiting);
        all->waiting_count++;
    } else if (phase == PHASE_WORKING) {
        all->working_count++;
    }
}

/* With the mutex. Returns how many have been dropped in all, if it is time to say so; else 0. */
static uint64_t drop_longest_waiting(struct connections *all) {
    struct http_connection *longest = TAILQ_FIRST(&all->waiting);
    assert(longest != NULL);
    shutdown(longest->socket, SHUT_RDWR);
    set_phase(all, longest, PHASE_DROPPED);
    all->dropped++;
    if (clock_monotonic_ns() < all->next_log_ns) {
        return 0;
    }
    all->next_log_ns = clock_monotonic_ns() + LOG_INTERVAL_NS;
    return all->dropped;
}

struct http_connection *connections_add(struct connections *all, int socket) {
    struct http_connection *connection = malloc(sizeof *connection);
    if (!connection) {
        return NULL;
    }
    *connection = (struct http_connection){.phase = PHASE_WAITING, .socket = socket};
    uint64_t dropped = 0;
    pthread_mutex_lock(&all->mutex);
    if (all->waiting_count + all->working_count >= CONNECTIONS_MOST_KEPT) {
        dropped = drop_longest_waiting(all);
    }
    TAILQ_INSERT_TAIL(&all->waiting, connection, in_waiting);
    all->waiting_count++;
    pthread_mutex_unlock(&all->mutex);
    if (dropped) {
        char line[160];
        snprintf(line, sizeof line,
                 "the HTTP port is crowded, so connections that are idle or slow to send their "
                 "request are dropped; %" PRIu64 " so far",
                 dropped);
        all->options->log(all->options->context, line);
    }
    return connection;
}

static void move(struct connections *all, struct http_connection *connection, enum phase phase) {
    if (connection) {
        pthread_mutex_lock(&all->mutex);
        set_phase(all, connection, phase);
        pthread_mutex_unlock(&all->mutex);
    }
}

void connections_remove(struct connections *all, struct http_connection *connection) {
    move(all, connection, PHASE_DROPPED);
    free(connection);
}

void connections_wait_anew(struct connections *all, struct http_connection *connection) {
    move(all, connection, PHASE_WAITING);
}

bool connections_begin_work(struct connections *all, struct http_connection *connection,
                            struct error *error) {
    pthread_mutex_lock(&all->mutex);
    bool has_room = all->working_count < MOST_WORKING;
    if (has_room && connection) {
        set_phase(all, connection, PHASE_WORKING);
    }
    pthread_mutex_unlock(&all->mutex);
    if (!has_room) {
        return error_set(error, ERROR_BUSY, "%d requests are being answered already", MOST_WORKING);
    }
    return true;
}
