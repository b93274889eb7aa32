/* Answers the `health` message: from its judge for a run that is in memory, else from the store. */
#include "api/api.h"
#include "daemon/session/dispatch.h"
#include "daemon/session/store_job.h"

#include <stdlib.h>

struct health_job {
    struct job job;
    uint32_t world;
    struct buf object;
    char run[];
};

static bool read_world(struct job *job, struct store *store, struct error *error) {
    struct health_job *health = (struct health_job *)job;
    json_begin_object(&health->object, NULL);
    return api_put_world(store, health->run, health->world, &health->object, error);
}

static bool answer_world(struct job *job, struct error *error) {
    (void)error;
    const struct buf *object = &((struct health_job *)job)->object;
    struct buf *out = connection_begin_reply(job->connection, "health");
    /* The members, without their opening brace, go after the reply's own. */
    buf_put_u8(out, ',');
    buf_put(out, object->data + 1, object->size - 1);
    connection_end_reply(job->connection);
    return true;
}

static void free_job(struct job *job) {
    buf_free(&((struct health_job *)job)->object);
    free(job);
}

static bool ask_store(struct connection *connection, const char *run, uint32_t world,
                      struct error *error) {
    size_t size = strlen(run) + 1;
    struct health_job *health = calloc(1, sizeof *health + size);
    if (!health) {
        return error_no_memory(error);
    }
    health->job = (struct job){.read = read_world, .answer = answer_world, .free = free_job};
    health->world = world;
    memcpy(health->run, run, size);
    job_start(&health->job, connection);
    return true;
}

static bool ask_judge(struct connection *connection, const struct live_run *run, uint32_t world,
                      struct error *error) {
    uint32_t count = judge_world_count(run->judge);
    if (world >= count) {
        return error_set(error, ERROR_NOT_FOUND, "world: run %s has no world %u; its last is %u",
                         run->id, world, count - 1);
    }
    struct world_names names = judge_names(run->judge);
    world_put_json(connection_begin_reply(connection, "health"), world,
                   judge_world(run->judge, world), &names);
    connection_end_reply(connection);
    return true;
}

bool session_health(struct connection *connection, const char *run, uint32_t world,
                    struct error *error) {
    struct live_run *own = connection->run;
    if (own) {
        /* Replies go in order, so a sync that is waiting for its commit would delay this one. */
        if (connection->awaited) {
            commit_hurry(own);
        }
        live_note_activity(own, false);
    }
    if (!run && !own) {
        return error_set(error, ERROR_NOT_OPEN,
                         "no run is open; send \"open\" first, or give \"run\"");
    }
    if (!run) {
        return ask_judge(connection, own, world, error);
    }
    const struct live_run *asked = live_find(connection->server, run);
    if (asked && live_is_ready(asked)) {
        return ask_judge(connection, asked, world, error);
    }
    return ask_store(connection, run, world, error);
}
