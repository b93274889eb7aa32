/*
 * The HTTP side: routes, the event stream, metrics and the dashboard's files. It answers on threads
 * of its own, from any store that fills in the table of store/reader.h.
 */
#pragma once

#include "api/tokens.h"
#include "store/shipping.h"

/* The limits on HTTP connections are shares of this. Each takes a descriptor and a thread. */
#define API_MAX_CONNECTIONS 256

/* A file of the dashboard, served at exactly this path and without a token. */
struct api_file {
    const char *path;
    const char *content_type;
    const void *bytes;
    size_t size;
};

/* For /metrics. Totals count from the daemon's start. */
struct api_counters {
    uint64_t connections;
    uint64_t connections_total;
    uint64_t refusals_total; /* error replies sent */
    uint64_t received_bytes_total;
    uint64_t frames_total;
    uint64_t contacts_total;
    uint64_t memory_bytes;
    uint64_t memory_limit_bytes;
};

/* What it points to must outlive the api. */
struct api_options {
    struct store *store;
    int socket;            /* listening; the api closes it, even if it fails to start */
    struct tokens *tokens; /* NULL if none is needed */
    const char *ingest;    /* HOST:PORT, where simulators connect; NULL for a fleet's view */
    /* Comma-separated lists, or NULL. */
    const char *cors_origins; /* such as "https://grafana.example", or "*" */
    const char *host_names;   /* that a loopback socket answers to besides loopback's own */
    const struct api_file *files;
    size_t file_count;
    void *context;
    /* Any thread may call these four. A fleet's view has only the first. */
    void (*log)(void *context, const char *line);
    void (*read_counters)(void *context, struct api_counters *out);
    /* Asks the daemon to let go of a silent run, so that the store can close it. */
    void (*release_run)(void *context, const struct run_row *run);
    struct shipping_status (*read_shipping)(void *context); /* NULL unless the daemon ships */
};

struct api;

static inline bool api_serves_fleet(const struct api_options *options) {
    return !options->ingest;
}

/* Serves until api_stop, which frees it. NULL (ERROR_NO_MEMORY) if it cannot start. */
struct api *api_start(const struct api_options *options, struct error *error);
/* Wakes the event streams. Call it from any thread after each commit; it does not wait. */
void api_notify(struct api *api);
/* Ends the streams and waits for the requests in progress. Call it before store_close. */
void api_stop(struct api *api);

/*
 * For the wire's `health` message; it blocks, so call it from a worker. Writes a stored World's
 * members into a begun object. `run` is an id, or a name for its newest run. ERROR_NOT_FOUND says
 * whether the run or the world is missing.
 */
bool api_put_world(struct store *store, const char *run, uint32_t world, struct buf *out,
                   struct error *error);
