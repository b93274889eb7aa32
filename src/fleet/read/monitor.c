/*
 * The thread that watches the database, for its health and for new events. It polls, since a
 * standby passes on no NOTIFY. While it cannot read, snapshots fail at once instead of each waiting
 * for a connection.
 */
#include "fleet/read/read.h"

#include "base/clock.h"
#include "base/condition.h"
#include "fleet/migrate.h"

#define LOOK_EVERY_NS (200 * NS_PER_MS)
#define RETRY_EVERY_NS (500 * NS_PER_MS)
/* A later release may migrate the schema beyond what this one can read. */
#define CHECK_SCHEMA_EVERY_NS (5 * NS_PER_S)
#define TIMEOUT_MS 5000

struct monitor {
    struct fleet_store *store;
    struct pg pg;
    int64_t check_schema_ns;
    int64_t last_event;
};

static bool refuse_as_stopping(struct error *error) {
    return error_set(error, ERROR_SHUTTING_DOWN, "the daemon is stopping");
}

bool fleet_is_readable(struct fleet_store *store, struct error *error) {
    pthread_mutex_lock(&store->mutex);
    bool is_readable = !store->stopping && !store->failure.code;
    if (store->stopping) {
        refuse_as_stopping(error);
    } else if (store->failure.code) {
        error_set(error, ERROR_STORE_FAILING, "%s", store->failure.message);
    }
    pthread_mutex_unlock(&store->mutex);
    return is_readable;
}

static void watch(void *context, struct error *error) {
    struct fleet_store *store = context;
    pthread_mutex_lock(&store->mutex);
    if (store->stopping) {
        refuse_as_stopping(error);
    }
    pthread_mutex_unlock(&store->mutex);
}

/* If this role may not migrate, the check's own words say what to do. */
static bool check_schema(struct monitor *monitor, struct error *error) {
    if (clock_monotonic_ns() < monitor->check_schema_ns) {
        return true;
    }
    struct error ignored;
    if (!fleet_check_schema(&monitor->pg, error) && !fleet_migrate(&monitor->pg, &ignored)) {
        return false;
    }
    monitor->check_schema_ns = clock_monotonic_ns() + CHECK_SCHEMA_EVERY_NS;
    return true;
}

static bool look(struct monitor *monitor, int64_t *last_event, struct error *error) {
    struct fleet_store *store = monitor->store;
    if (!monitor->pg.connection) {
        if (!pg_connect(&monitor->pg, store->options.uri, "view", error)) {
            return false;
        }
        monitor->check_schema_ns = 0;
        pthread_mutex_lock(&store->mutex);
        store->session++;
        pthread_mutex_unlock(&store->mutex);
    }
    if (!check_schema(monitor, error)) {
        return false;
    }
    *last_event = pg_integer(&monitor->pg, "SELECT last_event FROM counters");
    return pg_end(&monitor->pg, error);
}

static void report(struct monitor *monitor, int64_t last_event, const struct error *failure) {
    struct fleet_store *store = monitor->store;
    pthread_mutex_lock(&store->mutex);
    bool has_changed = !store->has_looked || !failure->code != !store->failure.code;
    bool is_news = has_changed && !store->stopping;
    if (store->wake && (has_changed || last_event != monitor->last_event)) {
        store->wake(store->wake_context);
    }
    store->failure = *failure;
    store->has_looked = true;
    pthread_cond_broadcast(&store->change);
    pthread_mutex_unlock(&store->mutex);
    monitor->last_event = last_event;
    if (is_news) {
        store->options.health_changed(store->options.context, failure->code ? failure : NULL);
    }
}

/* False on stopping. */
static bool pause_for(struct fleet_store *store, int64_t pause_ns) {
    int64_t until_ns = clock_monotonic_ns() + pause_ns;
    pthread_mutex_lock(&store->mutex);
    while (!store->stopping && condition_wait_until(&store->change, &store->mutex, until_ns)) {
    }
    bool stopping = store->stopping;
    pthread_mutex_unlock(&store->mutex);
    return !stopping;
}

void *fleet_monitor_main(void *store) {
    struct monitor monitor = {
        .store = store, .pg = {.timeout_ms = TIMEOUT_MS, .watch = watch, .watch_context = store}};
    for (int64_t pause_ns = 0; pause_for(store, pause_ns);) {
        struct error failure = {0};
        int64_t last_event = monitor.last_event;
        pause_ns = LOOK_EVERY_NS;
        if (look(&monitor, &last_event, &failure)) {
            failure.code = ERROR_NONE;
        } else {
            pause_ns = RETRY_EVERY_NS;
        }
        report(&monitor, last_event, &failure);
    }
    pg_close(&monitor.pg);
    return NULL;
}
