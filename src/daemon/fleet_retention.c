#include "daemon/fleet_retention.h"

#include "daemon/log.h"

static void log_news(void *context, const char *message) {
    (void)context;
    log_line(LOG_INFO, "in the fleet, %s", message);
}

static void log_warning(void *context, const char *message) {
    (void)context;
    log_line(LOG_WARNING, "in the fleet, %s", message);
}

static int64_t limit_of(const struct config *config, const char *name, uint64_t value) {
    if (!config_was_given(config, name)) {
        return FLEET_LIMIT_UNCHANGED;
    }
    return (int64_t)value;
}

bool fleet_retention_start(const struct config *config, struct fleet_upkeep **out,
                           struct error *error) {
    const char *uri = config->fleet ? config->fleet : config->ship;
    if (!uri) {
        return true;
    }
    struct fleet_limits limits = {
        .keep_episodes = limit_of(config, "keep-episodes", config->keep_episodes),
        .keep_failures = limit_of(config, "keep-failures", config->keep_failures),
        .max_store_bytes = limit_of(config, "max-store", config->max_store_bytes),
        .max_age_s = limit_of(config, "max-age", config->max_age_s),
    };
    struct fleet_upkeep_options options = {.uri = uri, .inform = log_news, .warn = log_warning};
    if (config->fleet) {
        options.limits = &limits;
    }
    *out = fleet_upkeep_start(&options, error);
    return *out != NULL;
}
