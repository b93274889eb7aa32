/* Reading the store on a worker thread, while the connection that asked waits. */
#pragma once

#include "daemon/connection.h"

/* The first member of a struct that holds the question and the answer. */
struct job {
    uv_work_t work;
    struct connection *connection;
    /* On the worker. */
    bool (*read)(struct job *job, struct store *store, struct error *error);
    /* On the loop, if `read` succeeded and the connection still wants the answer. */
    bool (*answer)(struct job *job, struct error *error);
    void (*free)(struct job *job);
    struct error error;
    bool ok;
};

/* An error from either step refuses the connection. */
void job_start(struct job *job, struct connection *connection);
