/* simhealthd: reads its settings, opens both ports and the store, and serves until a signal. */
#include "daemon/early_stop.h"
#include "daemon/fleet_retention.h"
#include "daemon/fleet_view.h"
#include "daemon/net/socket.h"
#include "daemon/server.h"
#include "fleet/ship/shipper.h"
#include "web/assets.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

/* A flag, the config file or the tokens file is wrong. */
#define EXIT_USAGE 2
/* Blocks this large are mapped one by one, so that a large commit gives its memory back. */
#define MAPPED_BYTES (1 << 20)
#define MEMORY_RETRY_US 10000

static void on_committed(void *context, struct store_batch *batch, const struct error *error) {
    (void)batch;
    struct server *server = context;
    committer_report(&server->committer, error);
}

static void on_caught_up(void *context) {
    committer_report_caught_up(&((struct server *)context)->committer);
}

static void on_store_warning(void *context, const char *message) {
    (void)context;
    log_line(LOG_WARNING, "%s", message);
}

static void on_api_line(void *context, const char *line) {
    (void)context;
    log_line(LOG_INFO, "%s", line);
}

static void on_shipper_line(void *context, bool is_warning, const char *line) {
    (void)context;
    log_line(is_warning ? LOG_WARNING : LOG_INFO, "%s", line);
}

static struct shipping_status read_shipping(void *context) {
    return shipper_status(((struct server *)context)->shipper);
}

static void release_run(void *context, const struct run_row *run) {
    closer_park(&((struct server *)context)->closer, run);
}

static void read_counters(void *context, struct api_counters *out) {
    const struct server *server = context;
    const struct counters *counters = &server->counters;
    *out = (struct api_counters){
        .connections = counters->connections,
        .connections_total = counters->connections_total,
        .refusals_total = counters->refusals_total,
        .received_bytes_total = counters->received_bytes_total,
        .frames_total = counters->frames_total,
        .contacts_total = counters->contacts_total,
        .memory_bytes = counters->memory_bytes,
        .memory_limit_bytes = server->config->max_memory_bytes,
    };
}

static struct store *open_store(struct server *server, struct error *error) {
    const struct config *config = server->config;
    struct store_options options = {
        .path = config->db,
        .keep_episodes = config->keep_episodes,
        .keep_failures = config->keep_failures,
        .thin_old_failures = config->thin_old_failures,
        .max_bytes = config->max_store_bytes,
        .max_age_s = (int64_t)config->max_age_s,
        .attachment_bytes = config->max_attachment_bytes,
        .ships = config->ship != NULL,
        .context = server,
        .committed = on_committed,
        .caught_up = on_caught_up,
        .warn = on_store_warning,
    };
    return store_open(&options, error);
}

static bool start_shipping(struct server *server, struct store *store, struct error *error) {
    const struct config *config = server->config;
    if (!config->ship) {
        return true;
    }
    struct ship_options options = {
        .store = store,
        .uri = config->ship,
        .name = config->ship_name,
        .as_new = config->ship_as_new,
        .rate_hz = (int64_t)config->ship_rate_hz,
        .timeout_s = (int64_t)config->timeout_s,
        .log = on_shipper_line,
    };
    server->shipper = shipper_start(&options, error);
    return server->shipper != NULL;
}

static bool serve_store(struct server *server, struct store *store, struct api_options options,
                        struct error *error) {
    char ingest[SOCKET_NAME_SIZE];
    options.store = store;
    options.ingest = socket_name(server->listener.fd, ingest);
    options.context = server;
    options.read_counters = read_counters;
    options.release_run = release_run;
    options.read_shipping = server->shipper ? read_shipping : NULL;
    struct api *api = api_start(&options, error);
    if (!api) {
        return false;
    }
    char http[SOCKET_NAME_SIZE];
    log_line(LOG_INFO, "listening ingest=%s http=%s version=%s db=%s", ingest,
             socket_name(options.socket, http), SIMHEALTH_VERSION, server->config->db);
    bool ok = server_run(server, store, api, error);
    api_stop(api);
    return ok;
}

static int listen_at(const struct config *config, const char *flag, const char *address,
                     struct error *error) {
    int fd = socket_listen(address, !config->tokens && !config->no_auth, error);
    if (fd < 0) {
        error_context(error, "cannot listen on %s (%s)", address, flag);
    }
    return fd;
}

/* The ports come first, so that a mistake in one leaves no new database behind. */
static bool serve_host(const struct config *config, struct api_options options,
                       struct error *error) {
    int ingest_socket = listen_at(config, "--listen", config->listen, error);
    if (ingest_socket < 0) {
        return false;
    }
    options.socket = listen_at(config, "--http", config->http, error);
    if (options.socket < 0) {
        return false;
    }
    struct server server;
    early_stop_begin();
    if (!server_init(&server, config, options.tokens, ingest_socket, error)) {
        early_stop_end();
        return false;
    }
    struct store *store = open_store(&server, error);
    early_stop_end();
    bool ok = false;
    if (store) {
        struct fleet_upkeep *upkeep = NULL;
        if (start_shipping(&server, store, error) &&
            fleet_retention_start(config, &upkeep, error)) {
            ok = serve_store(&server, store, options, error);
        }
        fleet_upkeep_stop(upkeep);
        shipper_stop(server.shipper);
        store_close(store);
    }
    server_close(&server);
    return ok;
}

static bool serve_fleet(const struct config *config, struct api_options options,
                        struct error *error) {
    options.socket = listen_at(config, "--http", config->http, error);
    if (options.socket < 0) {
        return false;
    }
    return fleet_view_run(config, options, error);
}

static bool serve(const struct config *config, struct tokens *tokens, struct error *error) {
    struct api_file *files = calloc(web_asset_count, sizeof *files);
    if (!files) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < web_asset_count; i++) {
        const struct web_asset *asset = &web_assets[i];
        files[i] = (struct api_file){asset->path, asset->content_type, asset->bytes, asset->size};
    }
    struct api_options options = {
        .tokens = tokens,
        .cors_origins = config->cors_origins,
        .host_names = config->host_names,
        .files = files,
        .file_count = web_asset_count,
        .log = on_api_line,
    };
    bool ok =
        config->fleet ? serve_fleet(config, options, error) : serve_host(config, options, error);
    free(files);
    return ok;
}

/* libuv aborts if it cannot grow its table of descriptors, so wait until there is memory. */
static void *realloc_patiently(void *block, size_t size) {
    void *grown = NULL;
    while (!(grown = realloc(block, size))) {
        usleep(MEMORY_RETRY_US);
    }
    return grown;
}

static int run(const struct config *config, struct error *error) {
    signal(SIGPIPE, SIG_IGN);
    /* A file size limit then fails the write, like a full disk. */
    signal(SIGXFSZ, SIG_IGN);
    mallopt(M_MMAP_THRESHOLD, MAPPED_BYTES);
    uv_replace_allocator(malloc, realloc_patiently, calloc, free);
    struct tokens *tokens = NULL;
    if (config->tokens) {
        tokens = tokens_load(config->tokens, error);
        if (!tokens) {
            return EXIT_USAGE;
        }
    }
    bool ok = serve(config, tokens, error);
    tokens_free(tokens);
    if (ok) {
        log_line(LOG_INFO, "stopped");
        return EXIT_SUCCESS;
    }
    return error->code == ERROR_NEEDS_TOKENS ? EXIT_USAGE : EXIT_FAILURE;
}

static int act(const struct config *config, struct error *error) {
    if (config->action == CONFIG_SERVE) {
        return run(config, error);
    }
    struct buf text = {0};
    if (config->action == CONFIG_HELP) {
        config_put_help(&text);
    } else {
        buf_puts(&text, "simhealthd " SIMHEALTH_VERSION "\n");
    }
    fputs(buf_text(&text), stdout);
    buf_free(&text);
    return EXIT_SUCCESS;
}

int main(int argc, char **argv) {
    struct config config;
    struct error error;
    int status = EXIT_USAGE;
    server_hold_hangups(true);
    if (config_load(&config, argc, argv, &error)) {
        status = act(&config, &error);
    }
    if (status != EXIT_SUCCESS) {
        log_line(LOG_ERROR, "%s", error.message);
    }
    config_free(&config);
    return status;
}
