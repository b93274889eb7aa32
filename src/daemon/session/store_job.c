#include "daemon/session/store_job.h"

#include "daemon/net/connection.h"

#include <assert.h>

static struct job *take_first(struct job_queue *queue) {
    struct job *job = STAILQ_FIRST(queue);
    if (job) {
        STAILQ_REMOVE_HEAD(queue, in_queue);
    }
    return job;
}

static void read_store(struct job *job) {
    job->ok = job->read(job, job->connection->server->store, &job->error);
    if (!job->ok && job->error.code != ERROR_NOT_FOUND && job->error.code != ERROR_NO_MEMORY &&
        job->error.code != ERROR_RUN_DAMAGED) {
        error_set(&job->error, ERROR_STORE_UNAVAILABLE, "the daemon cannot read its store: %s",
                  job->error.message);
    }
}

static void *work(void *context) {
    struct workers *workers = context;
    pthread_setname_np(pthread_self(), "reader");
    pthread_mutex_lock(&workers->mutex);
    while (!workers->stopping) {
        struct job *job = take_first(&workers->waiting);
        if (!job) {
            pthread_cond_wait(&workers->change, &workers->mutex);
            continue;
        }
        pthread_mutex_unlock(&workers->mutex);
        read_store(job);
        pthread_mutex_lock(&workers->mutex);
        STAILQ_INSERT_TAIL(&workers->done, job, in_queue);
        uv_async_send(&workers->wake_loop);
    }
    pthread_mutex_unlock(&workers->mutex);
    return NULL;
}

static void finish(struct job *job) {
    struct connection *connection = job->connection;
    assert(connection->has_job && connection->phase != PHASE_CLOSED);
    connection->has_job = false;
    connection->progress_ms = uv_now(&connection->server->loop);
    if (job->ok && connection->phase == PHASE_READING) {
        job->ok = job->answer(job, &job->error);
    }
    if (!job->ok) {
        connection_refuse(connection, &job->error);
    }
    job->free(job);
    connection_resume(connection);
}

/* Jobs that end meanwhile wait for the next turn, so that one sender cannot keep the loop here. */
static void on_done(uv_async_t *async) {
    struct workers *workers = async->data;
    struct job_queue done = STAILQ_HEAD_INITIALIZER(done);
    pthread_mutex_lock(&workers->mutex);
    STAILQ_CONCAT(&done, &workers->done);
    pthread_mutex_unlock(&workers->mutex);
    for (struct job *job = take_first(&done); job; job = take_first(&done)) {
        finish(job);
    }
}

int workers_start(struct workers *workers, uv_loop_t *loop) {
    STAILQ_INIT(&workers->waiting);
    STAILQ_INIT(&workers->done);
    pthread_mutex_init(&workers->mutex, NULL);
    pthread_cond_init(&workers->change, NULL);
    workers->wake_loop.data = workers;
    int status = uv_async_init(loop, &workers->wake_loop, on_done);
    while (status == 0 && workers->thread_count < COUNT_OF(workers->threads)) {
        status = -pthread_create(&workers->threads[workers->thread_count], NULL, work, workers);
        workers->thread_count += status == 0;
    }
    return status;
}

void workers_stop(struct workers *workers) {
    if (workers->thread_count == 0) {
        return;
    }
    pthread_mutex_lock(&workers->mutex);
    assert(STAILQ_EMPTY(&workers->waiting) && STAILQ_EMPTY(&workers->done));
    workers->stopping = true;
    pthread_cond_broadcast(&workers->change);
    pthread_mutex_unlock(&workers->mutex);
    while (workers->thread_count > 0) {
        pthread_join(workers->threads[--workers->thread_count], NULL);
    }
}

void job_start(struct job *job, struct connection *connection) {
    struct workers *workers = &connection->server->workers;
    assert(!connection->has_job);
    job->connection = connection;
    connection->has_job = true;
    pthread_mutex_lock(&workers->mutex);
    STAILQ_INSERT_TAIL(&workers->waiting, job, in_queue);
    pthread_cond_signal(&workers->change);
    pthread_mutex_unlock(&workers->mutex);
}
