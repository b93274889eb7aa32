/*
 * Closing runs whose senders have gone quiet. The closer's own thread does that after
 * `close-after`, and HTTP's threads when an operator asks. Either first has the loop park a
 * connected run.
 */
#pragma once

#include "store/reader.h"

#include <pthread.h>
#include <uv.h>

struct server;

struct closer {
    struct server *server;
    uv_async_t wake_loop;
    pthread_t thread;
    bool has_thread;
    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t change;
    struct buf to_park;
    bool stopping;
};

/* Returns a libuv status. */
int closer_init(struct closer *closer, struct server *server);
/* Starts the thread, once the server has its store. */
bool closer_start(struct closer *closer, struct error *error);
/* Joins it. Call it before the API stops. */
void closer_stop(struct closer *closer);
/* Once no other thread can call closer_park. */
void closer_free(struct closer *closer);
/* Has the loop park the run, unless it has been heard from since. Any thread; it does not wait. */
void closer_park(struct closer *closer, const struct run_row *run);
