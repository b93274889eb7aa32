#include "daemon/job.h"

#include <pthread.h>

static void on_work(uv_work_t *work) {
    struct job *job = work->data;
    pthread_setname_np(pthread_self(), "reader");
    job->ok = job->read(job, job->connection->server->store, &job->error);
    if (!job->ok && !error_is(&job->error, "not_found") && !error_is(&job->error, "no_memory")) {
        error_set(&job->error, "store_unavailable", "the daemon cannot read its store: %s",
                  job->error.message);
    }
}

static void on_done(uv_work_t *work, int status) {
    (void)status;
    struct job *job = work->data;
    struct connection *connection = job->connection;
    connection->working = false;
    connection->progress_ms = uv_now(work->loop);
    if (connection->phase == PHASE_READING && !(job->ok && job->answer(job, &job->error))) {
        connection_refuse(connection, &job->error);
    }
    job->free(job);
    connection_resume(connection);
}

void job_start(struct job *job, struct connection *connection) {
    job->connection = connection;
    job->work.data = job;
    connection->working = true;
    uv_queue_work(&connection->server->loop, &job->work, on_work, on_done);
}
