#include "daemon/net/turns.h"

#include "base/clock.h"
#include "base/minmax.h"
#include "daemon/net/connection.h"

/* More than a full read of ordinary frames takes. */
#define SLICE_NS (5 * NS_PER_MS)
/* This is CPU time, so that a busy machine does not make every connection rest. */
#define OVERRUN_NS (20 * NS_PER_MS)
/* The pause that follows an overrun is its length divided by this. */
#define WORK_PER_PAUSE 2
/* A sender that overruns once is not kept longer than this by many that always do. */
#define MAX_REST_MS 5000

static void on_timer(uv_timer_t *timer);

static void schedule(struct turns *turns) {
    const struct connection *first = TAILQ_FIRST(&turns->resting);
    if (first) {
        uint64_t now_ms = uv_now(turns->timer.loop);
        uv_timer_start(&turns->timer, on_timer, larger(first->rest_ends_ms, now_ms + 1) - now_ms,
                       0);
    }
}

static void on_timer(uv_timer_t *timer) {
    struct turns *turns = timer->data;
    struct connection *first = TAILQ_FIRST(&turns->resting);
    if (first && first->rest_ends_ms <= uv_now(timer->loop)) {
        turns_forget(first);
        connection_update(first);
    }
    schedule(turns);
}

void turns_init(struct turns *turns, uv_loop_t *loop) {
    TAILQ_INIT(&turns->resting);
    turns->timer.data = turns;
    uv_timer_init(loop, &turns->timer);
}

void turns_forget(struct connection *connection) {
    if (connection->rest_ends_ms) {
        connection->rest_ends_ms = 0;
        TAILQ_REMOVE(&connection->server->turns.resting, connection, in_resting);
    }
}

struct slice slice_begin(void) {
    return (struct slice){clock_monotonic_ns(), clock_thread_cpu_ns()};
}

bool slice_is_over(const struct slice *slice, const struct connection *connection) {
    const struct server *server = connection->server;
    /* The loop's time stands still within a turn, so no turn has a second overrun. */
    if (server->turns.overrun_turn_ms == uv_now(&server->loop)) {
        return true;
    }
    return clock_monotonic_ns() - slice->wall_ns >= SLICE_NS;
}

void slice_end(const struct slice *slice, struct connection *connection) {
    int64_t wall_ns = clock_monotonic_ns() - slice->wall_ns;
    if (wall_ns < OVERRUN_NS || clock_thread_cpu_ns() - slice->cpu_ns < OVERRUN_NS) {
        return;
    }
    struct turns *turns = &connection->server->turns;
    turns->overrun_turn_ms = uv_now(turns->timer.loop);
    if (connection->phase != PHASE_READING) {
        return;
    }
    /* It leaves time for whoever goes on before it to overrun as far, and then for a pause. */
    uint64_t took_ms = (uint64_t)(wall_ns / NS_PER_MS);
    turns_forget(connection);
    const struct connection *last = TAILQ_LAST(&turns->resting, rest_queue);
    uint64_t from_ms = larger(last ? last->rest_ends_ms : 0, turns->overrun_turn_ms);
    connection->rest_ends_ms =
        smaller(from_ms + took_ms + took_ms / WORK_PER_PAUSE, turns->overrun_turn_ms + MAX_REST_MS);
    TAILQ_INSERT_TAIL(&turns->resting, connection, in_resting);
    schedule(turns);
}
