#include "daemon/fleet_view.h"

#include "daemon/fleet_retention.h"
#include "daemon/net/socket.h"
#include "daemon/server.h"
#include "fleet/fleet_store.h"

static void log_health(void *context, const struct error *error) {
    (void)context;
    if (error) {
        log_line(LOG_ERROR, "cannot read the fleet, and will keep trying: %s", error->message);
    } else {
        log_line(LOG_INFO, "reading the fleet");
    }
}

static void wake_streams(void *api) {
    api_notify(api);
}

static void await_stop(const sigset_t *signals, const struct config *config, struct tokens *tokens,
                       struct api *api) {
    int number = 0;
    while (sigwait(signals, &number) == 0 && number == SIGHUP) {
        server_reload_tokens(config, tokens, api);
    }
    log_line(LOG_INFO, "stopping signal=%s", number == SIGINT ? "SIGINT" : "SIGTERM");
}

bool fleet_view_run(const struct config *config, struct api_options options, struct error *error) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    struct store *store = fleet_store_open(
        &(struct fleet_store_options){.uri = config->fleet, .health_changed = log_health}, error);
    if (!store) {
        return false;
    }
    options.store = store;
    struct fleet_upkeep *upkeep = NULL;
    struct api *api = NULL;
    if (fleet_retention_start(config, &upkeep, error)) {
        api = api_start(&options, error);
    }
    if (api) {
        char http[SOCKET_NAME_SIZE];
        log_line(LOG_INFO, "listening ingest=none http=%s version=%s",
                 socket_name(options.socket, http), SIMHEALTH_VERSION);
        fleet_store_follow(store, wake_streams, api);
        await_stop(&signals, config, options.tokens, api);
        fleet_store_follow(store, NULL, NULL);
        api_stop(api);
    }
    fleet_upkeep_stop(upkeep);
    fleet_store_close(store);
    return api != NULL;
}
