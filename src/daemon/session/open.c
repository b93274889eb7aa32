/* `open`: a new run, or taking up one that is still in memory or only in the store. */
#include "base/clock.h"
#include "daemon/net/memory_budget.h"
#include "daemon/session/dispatch.h"
#include "daemon/session/store_job.h"
#include "wire/feature.h"

#include <assert.h>
#include <stdlib.h>

struct open_job {
    struct job job;
    struct live_run *run; /* until it is attached */
    bool resume;
    struct store_claim claim;
    struct store_opening opening;
    struct store_tag tags[]; /* and then the text that `opening` points to */
};

static bool refuse_taken_id(const struct live_run *run, struct error *error) {
    return error_set(error, ERROR_RUN_EXISTS,
                     "run: the id %s is in use; choose another, or set \"resume\" to go on with it",
                     run->id);
}

static bool refuse_change(const struct live_run *wanted, const char *field, struct error *error) {
    return error_set(error, ERROR_RESUME_MISMATCH,
                     "%s: run %s was opened with another value; open a new run instead", field,
                     wanted->id);
}

static bool check_policy(const struct live_run *wanted, const struct judge *judge,
                         struct error *error) {
    struct buf a = {0};
    struct buf b = {0};
    struct policy asked = *judge_policy(wanted->judge);
    /* A run that a 0.1.0 daemon opened as `training` has no grasp_m, and goes on without it. */
    if (asked.grasp_m == TRAINING_GRASP_M && judge_policy(judge)->grasp_m == 0) {
        asked.grasp_m = 0;
    }
    policy_put_json(&a, NULL, &asked);
    policy_put_json(&b, NULL, judge_policy(judge));
    bool same = strcmp(buf_text(&a), buf_text(&b)) == 0;
    bool failed = a.failed || b.failed;
    buf_free(&a);
    buf_free(&b);
    if (failed) {
        return error_no_memory(error);
    }
    if (!same) {
        return refuse_change(wanted, "policy", error);
    }
    return true;
}

/* Whether `wanted` describes the run that has this stream and judge. */
static bool check_resume(const struct live_run *wanted, const char *stream,
                         const struct judge *judge, struct error *error) {
    /* The client library always resumes, so this is how its user learns that an id is taken. */
    if (!live_has_stream(wanted, stream)) {
        return error_set(error, ERROR_RESUME_MISMATCH,
                         "stream: the id %s is in use by another sender; choose another id",
                         wanted->id);
    }
    if (judge_world_count(wanted->judge) != judge_world_count(judge)) {
        return refuse_change(wanted, "worlds", error);
    }
    return check_policy(wanted, judge, error);
}

static void answer_opened(struct connection *connection, const struct live_run *run) {
    struct buf *out = connection_begin_reply(connection, "opened");
    json_put_string(out, "run", run->id);
    json_put_integer(out, "seq", (int64_t)run->progress.seq);
    parts_put_warnings(out, "warnings", judge_parts(run->judge), judge_dt_s(run->judge));
    wire_put_features(out);
    connection_end_reply(connection);
}

/* The reply waits for a commit, so its seq is durable and the run is there for HTTP. */
static void start_run(struct connection *connection, struct live_run *run) {
    live_attach(run, connection);
    commit_hurry(run);
    connection_hold(connection, run);
    answer_opened(connection, run);
}

/* A paused simulator resumes by itself, so the run stays closed until it has something to say. */
static bool start_parked(struct connection *connection, const struct live_run *run,
                         struct error *error) {
    connection->parked = live_stub(run);
    if (!connection->parked) {
        return error_no_memory(error);
    }
    answer_opened(connection, run);
    return true;
}

static void answer_closed(struct connection *connection, struct live_run *run) {
    session_acknowledge(connection, run, "closed");
    connection_finish(connection);
}

/* Resumes `run`, which is still in memory. `wanted` is what this `open` describes. */
static bool take_over(struct connection *connection, const struct live_run *wanted,
                      struct live_run *run, struct error *error) {
    if (!live_is_ready(run)) {
        return error_set(error, ERROR_BUSY, "run %s is being read from the store; try again",
                         run->id);
    }
    if (!caller_check_owner(&connection->caller, run->id, run->token_name, error)) {
        return false;
    }
    if (!check_resume(wanted, run->stream, run->judge, error)) {
        return false;
    }
    if (run->progress.state == RUN_CLOSED) {
        answer_closed(connection, run);
        return true;
    }
    struct connection *older = run->owner;
    if (older) {
        struct error superseded;
        error_set(&superseded, ERROR_SUPERSEDED, "a newer connection has resumed run %s", run->id);
        connection_refuse(older, &superseded);
        connection_update(older);
    } else if (!budget_admit(run, error)) {
        return false;
    }
    start_run(connection, run);
    return true;
}

static bool read_claim(struct job *job, struct store *store, struct error *error) {
    struct open_job *open = (struct open_job *)job;
    struct judge_effects effects = live_effects(open->run);
    return store_claim(store, open->run->id, open->resume ? &effects : NULL, &open->claim, error);
}

/* The store has a run with this id, so go on from its judge. */
static bool restore(struct open_job *open, struct error *error) {
    struct live_run *run = open->run;
    struct store_claim *claim = &open->claim;
    if (!open->resume) {
        return refuse_taken_id(run, error);
    }
    if (!caller_check_owner(&open->job.connection->caller, run->id, claim->owner, error)) {
        return false;
    }
    if (!check_resume(run, claim->stream, claim->judge, error)) {
        return false;
    }
    memcpy(run->token_name, claim->owner, sizeof run->token_name);
    judge_free(run->judge);
    run->judge = claim->judge;
    claim->judge = NULL;
    run->progress.seq = run->batched_seq = run->durable_seq = claim->seq;
    return true;
}

static bool answer_claim(struct job *job, struct error *error) {
    struct open_job *open = (struct open_job *)job;
    struct live_run *run = open->run;
    if (open->claim.exists && !restore(open, error)) {
        return false;
    }
    if (open->claim.may_go_on && open->claim.state == RUN_CLOSED) {
        return start_parked(job->connection, run, error);
    }
    if (open->claim.exists && open->claim.state == RUN_CLOSED) {
        answer_closed(job->connection, run);
        return true;
    }
    if (!budget_admit(run, error)) {
        return false;
    }
    assert(!run->journal && !run->changed);
    run->journal = open->claim.journal;
    open->claim.journal = NULL;
    open->run = NULL;
    if (!open->claim.exists) {
        open->opening.at_us = clock_wall_us();
        store_journal_open(run->journal, &open->opening, run->judge);
    }
    start_run(job->connection, run);
    return true;
}

static void free_job(struct job *job) {
    struct open_job *open = (struct open_job *)job;
    if (open->run) {
        live_free(open->run);
    }
    store_journal_free(open->claim.journal);
    judge_free(open->claim.judge);
    free(open->claim.stream);
    free(open);
}

static size_t text_size(const char *text) {
    return text ? strlen(text) + 1 : 0;
}

static const char *copy_text(char **room, const char *text) {
    if (!text) {
        return NULL;
    }
    const char *copy = *room;
    *room = stpcpy(*room, text) + 1;
    return copy;
}

/* Copies what it needs of the message, which is gone after this turn. */
static struct open_job *new_job(struct live_run *run, const struct wire_open *message) {
    size_t size = sizeof(struct open_job) + text_size(message->name) + text_size(message->engine) +
                  text_size(message->launch);
    for (size_t i = 0; i < message->tag_count; i++) {
        size += sizeof(struct store_tag) + text_size(message->tags[i].key) +
                text_size(message->tags[i].value);
    }
    struct open_job *open = calloc(1, size);
    if (!open) {
        return NULL;
    }
    open->job = (struct job){.read = read_claim, .answer = answer_claim, .free = free_job};
    open->run = run;
    open->resume = message->resume;
    open->opening = (struct store_opening){
        .stream = run->stream, .tags = open->tags, .tag_count = message->tag_count};
    open->opening.owner = *run->token_name ? run->token_name : NULL;
    char *room = (char *)(open->tags + message->tag_count);
    open->opening.name = copy_text(&room, message->name);
    open->opening.engine = copy_text(&room, message->engine);
    if (message->launch && *message->launch) {
        open->opening.launch = copy_text(&room, message->launch);
    }
    for (size_t i = 0; i < message->tag_count; i++) {
        open->tags[i].key = copy_text(&room, message->tags[i].key);
        open->tags[i].value = copy_text(&room, message->tags[i].value);
    }
    return open;
}

/* Takes `run`. */
static bool look_up(struct connection *connection, struct live_run *run,
                    const struct wire_open *message, struct error *error) {
    if (live_register(run, error)) {
        struct open_job *open = new_job(run, message);
        if (open) {
            job_start(&open->job, connection);
            return true;
        }
        error_no_memory(error);
    }
    live_free(run);
    return false;
}

bool session_open(struct connection *connection, const struct wire_open *open,
                  struct error *error) {
    assert(!connection->run && !connection->awaited);
    const struct error *trouble = committer_trouble(&connection->server->committer);
    if (trouble) {
        *error = *trouble;
        return false;
    }
    struct live_run *wanted = live_new(connection->server, open, error);
    if (!wanted) {
        return false;
    }
    connection->push = open->push;
    memcpy(wanted->token_name, connection->caller.name, sizeof wanted->token_name);
    struct live_run *run = live_find(connection->server, wanted->id);
    if (!run) {
        return look_up(connection, wanted, open, error);
    }
    bool ok = false;
    if (open->resume) {
        ok = take_over(connection, wanted, run, error);
    } else {
        refuse_taken_id(run, error);
    }
    live_free(wanted);
    return ok;
}
