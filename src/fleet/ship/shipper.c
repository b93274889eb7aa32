/* The shipper's thread: batches at a steady rate, faster to catch up, and patience if it fails. */
#include "fleet/ship/batch.h"

#include "base/clock.h"
#include "base/condition.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LONGEST_PAUSE_NS NS_PER_S
#define FIRST_RETRY_NS (250 * NS_PER_MS)
#define LAST_RETRY_NS (4 * NS_PER_S)
/* How long a stop waits for the rest to be shipped. */
#define STOP_GRACE_NS (5 * NS_PER_S)
/* Past this lag, retention no longer expects the rest to follow soon. */
#define BEHIND_NS (10 * NS_PER_S)
#define REPEAT_WARNING_NS (600 * NS_PER_S)
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-"

enum turn {
    TURN_CAUGHT_UP,
    TURN_HAS_MORE,
    TURN_FAILED,
};

struct shipper {
    struct ship_options options;
    char hostname[HOST_NAME_SIZE];
    pthread_t thread;
    _Atomic int64_t stop_by_ns;   /* or 0 until it is to stop */
    _Atomic int64_t caught_up_ns; /* the fleet has all that the store had then */

    /* The thread's own. */
    struct uplink uplink;
    bool is_announced;      /* the log says that it is shipping */
    int64_t retry_ns;       /* the pause after the last failure, or 0 after a success */
    int64_t warning_due_ns; /* for a failure that goes on */
    int64_t read_ns;        /* when the cursor last set out for the store's end */
    int64_t counted_ns;     /* when the losses were last read */

    pthread_mutex_t mutex; /* guards the status, which only the thread changes */
    pthread_cond_t stopping;
    struct shipping_status status;
};

bool ship_check_name(const char *name, struct error *error) {
    if (strlen(name) >= HOST_NAME_SIZE || name[strspn(name, NAME_CHARACTERS)]) {
        return error_set(error, ERROR_BAD_CONFIG,
                         "expected at most %d letters, digits, dots, dashes and underscores",
                         HOST_NAME_SIZE - 1);
    }
    return true;
}

static void read_hostname(char *name) {
    if (gethostname(name, HOST_NAME_SIZE) != 0 || !*name) {
        snprintf(name, HOST_NAME_SIZE, "unknown");
    }
    while (*(name += strspn(name, NAME_CHARACTERS))) {
        *name = '_';
    }
}

static int64_t lag_ns(const struct shipper *shipper) {
    int64_t caught_up_ns = shipper->caught_up_ns;
    return clock_monotonic_ns() - caught_up_ns;
}

struct shipping_status shipper_status(struct shipper *shipper) {
    pthread_mutex_lock(&shipper->mutex);
    struct shipping_status status = shipper->status;
    pthread_mutex_unlock(&shipper->mutex);
    status.lag_ns = lag_ns(shipper);
    return status;
}

static bool is_refused(const struct shipper *shipper) {
    return shipper->status.failure.code == ERROR_IN_USE;
}

static bool is_out_of_time(const struct shipper *shipper) {
    int64_t stop_by_ns = shipper->stop_by_ns;
    return stop_by_ns && clock_monotonic_ns() > stop_by_ns;
}

/* Tells retention how shipping goes, and shows what it has had to remove. */
static void note_losses(struct shipper *shipper, struct store_losses lost) {
    store_note_behind(shipper->options.store,
                      shipper->status.failure.code || lag_ns(shipper) > BEHIND_NS);
    pthread_mutex_lock(&shipper->mutex);
    shipper->status.lost = lost;
    pthread_mutex_unlock(&shipper->mutex);
    shipper->counted_ns = clock_monotonic_ns();
}

/* For while no batch reads them. */
static void read_losses(struct shipper *shipper) {
    struct store *store = shipper->options.store;
    struct store_head head;
    struct snapshot *snapshot = store->ops->begin(store, READER_FOR_METRICS);
    shipping_head(snapshot, &head);
    if (!store->ops->end(snapshot, &(struct error){0})) {
        head.lost = shipper->status.lost;
    }
    note_losses(shipper, head.lost);
}

static void watch(void *context, struct error *error) {
    struct shipper *shipper = context;
    if (is_out_of_time(shipper)) {
        error_set(error, ERROR_SHUTTING_DOWN, "PostgreSQL has not answered in time");
    } else if (clock_monotonic_ns() - shipper->counted_ns > 2 * LONGEST_PAUSE_NS) {
        read_losses(shipper);
    }
}

static void set_failure(struct shipper *shipper, const struct error *error) {
    pthread_mutex_lock(&shipper->mutex);
    shipper->status.failure = *error;
    pthread_mutex_unlock(&shipper->mutex);
}

static void note_failure(struct shipper *shipper, const struct error *error) {
    struct uplink *uplink = &shipper->uplink;
    bool is_news = strcmp(error->message, shipper->status.failure.message) != 0;
    uplink_close(uplink);
    shipper->retry_ns = smaller(larger(2 * shipper->retry_ns, FIRST_RETRY_NS), LAST_RETRY_NS);
    if (error->code == ERROR_BUSY) {
        shipper->retry_ns = smaller(shipper->retry_ns, LONGEST_PAUSE_NS);
    }
    set_failure(shipper, error);
    shipper->is_announced = false;
    if (is_refused(shipper)) {
        uplink_log(uplink, true, "shipping has stopped: %s", error->message);
    } else if (is_news || clock_monotonic_ns() >= shipper->warning_due_ns) {
        uplink_log(uplink, true, "cannot ship yet: %s", error->message);
        shipper->warning_due_ns = clock_monotonic_ns() + REPEAT_WARNING_NS;
    }
}

static void note_success(struct shipper *shipper) {
    if (!shipper->is_announced) {
        uplink_log(&shipper->uplink, false, "shipping host=%s", shipper->options.name);
        set_failure(shipper, &(struct error){0});
    }
    shipper->is_announced = true;
    shipper->retry_ns = 0;
}

static enum turn take_turn(struct shipper *shipper, bool is_stopping) {
    struct uplink *uplink = &shipper->uplink;
    struct error error;
    if (!uplink->is_open && !uplink_open(uplink, &error)) {
        note_failure(shipper, &error);
        return TURN_FAILED;
    }
    if (!uplink->is_settling) {
        shipper->read_ns = clock_monotonic_ns();
    }
    struct store_mark before = uplink->cursor;
    bool has_more = false;
    if (!batch_ship(uplink, lag_ns(shipper) / 1000, is_stopping, &has_more, &error)) {
        note_failure(shipper, &error);
        return TURN_FAILED;
    }
    /* A batch that gets nowhere may come before the same failure again. */
    if (!has_more || memcmp(&before, &uplink->cursor, sizeof before) != 0) {
        note_success(shipper);
    }
    if (!has_more) {
        shipper->caught_up_ns = shipper->read_ns;
    }
    note_losses(shipper, uplink->lost);
    return has_more ? TURN_HAS_MORE : TURN_CAUGHT_UP;
}

static void pause_for(struct shipper *shipper, int64_t pause_ns) {
    int64_t end_ns = clock_monotonic_ns() + pause_ns;
    pthread_mutex_lock(&shipper->mutex);
    while (!shipper->stop_by_ns &&
           condition_wait_until(&shipper->stopping, &shipper->mutex, end_ns)) {
    }
    pthread_mutex_unlock(&shipper->mutex);
}

/* A connection that turns out to be lost is made again once. */
static void ship_the_rest(struct shipper *shipper) {
    int tries_left = shipper->uplink.is_open ? 2 : 1;
    while (tries_left > 0 && !is_refused(shipper) && !is_out_of_time(shipper)) {
        enum turn turn = take_turn(shipper, true);
        if (turn == TURN_CAUGHT_UP) {
            return;
        }
        tries_left -= turn == TURN_FAILED;
    }
    if (!is_refused(shipper)) {
        uplink_log(&shipper->uplink, true,
                   "stopped before the fleet had everything; the next start ships the rest");
    }
}

static void *ship(void *context) {
    struct shipper *shipper = context;
    pthread_setname_np(pthread_self(), "shipper");
    int64_t retry_at_ns = 0;
    while (!shipper->stop_by_ns) {
        int64_t pause_ns = NS_PER_S / shipper->options.rate_hz;
        if (!is_refused(shipper) && clock_monotonic_ns() >= retry_at_ns) {
            enum turn turn = take_turn(shipper, false);
            if (turn == TURN_HAS_MORE) {
                pause_ns = 0;
            } else if (turn == TURN_FAILED) {
                pause_ns = smaller(shipper->retry_ns, LONGEST_PAUSE_NS);
                retry_at_ns = clock_monotonic_ns() + shipper->retry_ns;
            }
        }
        if (shipper->status.failure.code) {
            read_losses(shipper);
        }
        pause_for(shipper, pause_ns);
    }
    ship_the_rest(shipper);
    uplink_close(&shipper->uplink);
    return NULL;
}

static void free_shipper(struct shipper *shipper) {
    pthread_cond_destroy(&shipper->stopping);
    pthread_mutex_destroy(&shipper->mutex);
    free(shipper);
}

struct shipper *shipper_start(const struct ship_options *options, struct error *error) {
    struct shipper *shipper = calloc(1, sizeof *shipper);
    if (!shipper) {
        error_no_memory(error);
        return NULL;
    }
    shipper->options = *options;
    if (!options->name) {
        read_hostname(shipper->hostname);
        shipper->options.name = shipper->hostname;
    }
    shipper->caught_up_ns = clock_monotonic_ns();
    shipper->uplink.options = &shipper->options;
    shipper->uplink.pg = (struct pg){
        .timeout_ms = options->timeout_s * 1000, .watch = watch, .watch_context = shipper};
    condition_init(&shipper->stopping);
    pthread_mutex_init(&shipper->mutex, NULL);
    int code = pthread_create(&shipper->thread, NULL, ship, shipper);
    if (code != 0) {
        error_set(error, ERROR_CANNOT_START, "cannot start a thread: %s", strerror(code));
        free_shipper(shipper);
        return NULL;
    }
    return shipper;
}

void shipper_stop(struct shipper *shipper) {
    if (!shipper) {
        return;
    }
    pthread_mutex_lock(&shipper->mutex);
    shipper->stop_by_ns = clock_monotonic_ns() + STOP_GRACE_NS;
    pthread_cond_signal(&shipper->stopping);
    pthread_mutex_unlock(&shipper->mutex);
    pthread_join(shipper->thread, NULL);
    free_shipper(shipper);
}
