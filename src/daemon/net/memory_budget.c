#include "daemon/net/memory_budget.h"

#include "daemon/session/parking.h"

#include <assert.h>

/* An idle connection without a run holds less than this. */
#define MODEST_BYTES 4096
#define MIB (1024.0 * 1024.0)

static size_t held_bytes(const struct connection *connection) {
    if (connection->phase != PHASE_READING) {
        return 0;
    }
    return sizeof *connection + connection->tail.capacity + connection->replies.bytes.capacity +
           wire_reader_memory_bytes(connection->reader) +
           (connection->run ? live_memory_bytes(connection->run) : 0);
}

void budget_charge(struct connection *connection) {
    assert(connection->charged_bytes <= connection->server->counters.memory_bytes);
    size_t bytes = held_bytes(connection);
    counter_add(&connection->server->counters.memory_bytes,
                (uint64_t)bytes - connection->charged_bytes);
    connection->charged_bytes = bytes;
}

/*
 * Whoever ranks highest is refused first. A peer needs no token to send a large unfinished first
 * message, so that ranks above every run.
 */
static uint64_t rank(const struct connection *connection) {
    bool first_to_go = !connection->run && connection->charged_bytes > MODEST_BYTES;
    return connection->charged_bytes + (first_to_go ? UINT64_MAX / 2 : 0);
}

static struct connection *find_largest(struct connection *connection) {
    struct connection *largest = connection;
    struct connection *each = NULL;
    LIST_FOREACH(each, &connection->server->connections, in_server) {
        if (rank(each) > rank(largest)) {
            largest = each;
        }
    }
    return largest;
}

void budget_enforce(struct connection *connection) {
    struct server *server = connection->server;
    budget_charge(connection);
    parking_free_memory(server, server->config->max_memory_bytes);
    while (server->counters.memory_bytes > server->config->max_memory_bytes) {
        struct connection *largest = find_largest(connection);
        assert(largest->charged_bytes > 0);
        struct error error;
        error_set(&error, ERROR_MEMORY_LIMIT,
                  "the daemon is past its max-memory of %.0f MiB; this connection holds %.1f MiB",
                  (double)server->config->max_memory_bytes / MIB,
                  (double)largest->charged_bytes / MIB);
        connection_refuse(largest, &error);
        connection_update(largest);
    }
}

bool budget_admit(const struct live_run *run, struct error *error) {
    struct server *server = run->server;
    uint64_t budget = server->config->max_memory_bytes;
    size_t needed = live_memory_bytes(run);
    uint64_t kept = run->progress.seq == 0 ? budget / 8 : 0;
    if (needed <= budget - kept) {
        parking_free_memory(server, budget - kept - needed);
    }
    if (server->counters.memory_bytes + needed > budget - kept) {
        return error_set(error, ERROR_MEMORY_LIMIT,
                         "the daemon's max-memory of %.0f MiB has no room for this run's %.1f MiB",
                         (double)budget / MIB, (double)needed / MIB);
    }
    return true;
}
