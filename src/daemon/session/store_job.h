/*
 * Reading the store on a worker thread, while the connection that asked takes no more messages.
 * libuv's own pool will not do: it starts at its first use, and aborts if it cannot. The functions
 * here are for the loop thread. A job belongs to a worker from job_start until its `read` returns.
 */
#pragma once

#include "store/store.h"

#include <pthread.h>
#include <sys/queue.h>
#include <uv.h>

struct connection;

/* The first member of a struct that holds the question and the answer. */
struct job {
    STAILQ_ENTRY(job) in_queue;
    struct connection *connection;
    /* On the worker, so it must not touch the connection or anything else of the loop's. */
    bool (*read)(struct job *job, struct store *store, struct error *error);
    /* On the loop, if `read` succeeded and the connection still wants the answer. */
    bool (*answer)(struct job *job, struct error *error);
    /* On the loop, last, whatever happened. */
    void (*free)(struct job *job);
    struct error error;
    bool ok;
};

STAILQ_HEAD(job_queue, job);

/* Starts as {0}. */
struct workers {
    pthread_t threads[4];
    size_t thread_count;
    uv_async_t wake_loop;
    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t change; /* a job is waiting, or the workers must stop */
    struct job_queue waiting;
    struct job_queue done;
    bool stopping;
};

/* Returns a libuv status. Call workers_stop either way. */
int workers_start(struct workers *workers, uv_loop_t *loop);
/* Joins the threads. No job may be under way. */
void workers_stop(struct workers *workers);
/* Takes `job`. An error from `read` or `answer` refuses the connection. */
void job_start(struct job *job, struct connection *connection);
