/*
 * Sharing the loop's time. A connection is judged for a short slice in each turn. One message can
 * overrun that by far, so a connection that does then rests, and such connections go on one at a
 * time, with pauses in which the others are served. Loop thread only.
 */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>
#include <uv.h>

struct connection;

struct turns {
    uv_timer_t timer;
    TAILQ_HEAD(rest_queue, connection) resting; /* in the order in which they go on */
    uint64_t overrun_turn_ms; /* the loop's time in the latest turn that had an overrun */
};

/* When a connection's slice began. */
struct slice {
    int64_t wall_ns;
    int64_t cpu_ns;
};

void turns_init(struct turns *turns, uv_loop_t *loop);
/* Ends its rest early, if it has one, without resuming it. */
void turns_forget(struct connection *connection);

struct slice slice_begin(void);
/* Whether the connection must leave its next message for a later turn. */
bool slice_is_over(const struct slice *slice, const struct connection *connection);
/* Makes the connection rest if it overran. */
void slice_end(const struct slice *slice, struct connection *connection);
