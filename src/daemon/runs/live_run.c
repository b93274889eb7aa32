#include "daemon/runs/live_run.h"

#include "base/clock.h"
#include "base/minmax.h"
#include "daemon/net/connection.h"

#include <assert.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

/* Syncs and health queries keep a run from going stale, but are stored only this often. */
#define ACTIVITY_GRAIN_US 1000000
/* Returning memory to the system walks the heap, so it is only worth it after a large run. */
#define LARGE_RUN_BYTES (1U << 20)

static void on_flag_seen(void *context, const struct world *world, enum flag flag) {
    struct live_run *run = context;
    store_journal_flag(run->journal, world, flag, run->server->now_us);
}

static void on_episode_ended(void *context, const struct world *world, enum ended_by ended_by) {
    struct live_run *run = context;
    store_journal_episode(run->journal, world, ended_by, run->server->now_us);
}

static void push_verdict(struct live_run *run, const struct world *world) {
    struct world_summary summary = world_summarize(world);
    struct world_names names = judge_names(run->judge);
    struct buf *out = connection_begin_reply(run->owner, "verdict");
    json_put_integer(out, "world", summary.world);
    json_put_integer(out, "episode", (int64_t)summary.episode);
    world_put_failure_json(out, world, &names);
    connection_end_reply(run->owner);
}

static void on_failed(void *context, const struct world *world) {
    struct live_run *run = context;
    if (run->owner && run->owner->push) {
        push_verdict(run, world);
    }
    commit_failure(run);
}

struct judge_effects live_effects(struct live_run *run) {
    return (struct judge_effects){run, on_flag_seen, on_failed, on_episode_ended};
}

static void set_id(struct live_run *run, const char *given) {
    if (given) {
        snprintf(run->id, sizeof run->id, "%s", given);
        return;
    }
    uint64_t random = uv_hrtime();
    uv_random(NULL, NULL, &random, sizeof random, 0, NULL);
    wire_make_run_id(clock_wall_us(), random, run->id);
}

struct live_run *live_new(struct server *server, const struct wire_open *open,
                          struct error *error) {
    struct live_run *run = calloc(1, sizeof *run);
    if (!run) {
        error_no_memory(error);
        return NULL;
    }
    run->server = server;
    run->heard_ms = uv_now(&server->loop);
    set_id(run, open->run);
    struct judge_effects effects = live_effects(run);
    run->judge = wire_open_judge(open, &effects, error);
    if (!run->judge) {
        live_free(run);
        return NULL;
    }
    if (open->stream && !(run->stream = strdup(open->stream))) {
        error_no_memory(error);
        live_free(run);
        return NULL;
    }
    return run;
}

struct live_run *live_stub(const struct live_run *run) {
    struct live_run *stub = calloc(1, sizeof *stub);
    if (!stub || (run->stream && !(stub->stream = strdup(run->stream)))) {
        free(stub);
        return NULL;
    }
    stub->server = run->server;
    memcpy(stub->id, run->id, sizeof stub->id);
    memcpy(stub->token_name, run->token_name, sizeof stub->token_name);
    stub->heard_ms = run->heard_ms;
    stub->quota = run->quota;
    stub->progress.seq = stub->batched_seq = stub->durable_seq = run->durable_seq;
    return stub;
}

static int compare_ids(const void *a, const void *b) {
    return strcmp(a, b);
}

void live_free(struct live_run *run) {
    assert(!run->owner && LIST_EMPTY(&run->waiters));
    struct server *server = run->server;
    if (run->registered) {
        tdelete(run, &server->runs, compare_ids);
        server->run_count--;
    }
    server->has_freed_runs |= live_memory_bytes(run) >= LARGE_RUN_BYTES;
    store_journal_free(run->journal);
    judge_free(run->judge);
    free(run->stream);
    free(run);
}

bool live_register(struct live_run *run, struct error *error) {
    struct live_run **entry = tsearch(run, &run->server->runs, compare_ids);
    if (!entry) {
        return error_no_memory(error);
    }
    assert(*entry == run && !run->registered);
    run->registered = true;
    run->server->run_count++;
    return true;
}

struct live_run *live_find(struct server *server, const char *id) {
    struct live_run **found = tfind(id, &server->runs, compare_ids);
    return found ? *found : NULL;
}

static void free_registered(void *run) {
    ((struct live_run *)run)->registered = false;
    live_free(run);
}

void live_free_all(struct server *server) {
    tdestroy(server->runs, free_registered);
    server->runs = NULL;
    server->run_count = 0;
}

bool live_is_ready(const struct live_run *run) {
    return run->journal && run->judge;
}

bool live_has_stream(const struct live_run *run, const char *stream) {
    return strcmp(run->stream ? run->stream : "", stream ? stream : "") == 0;
}

size_t live_memory_bytes(const struct live_run *run) {
    return sizeof *run + (run->judge ? judge_memory_bytes(run->judge) : 0) +
           (run->journal ? store_journal_bytes(run->journal) : 0);
}

void live_attach(struct live_run *run, struct connection *owner) {
    assert(live_is_ready(run) && !run->owner && !owner->run);
    run->owner = owner;
    owner->run = run;
    run->counted = judge_totals(run->judge);
    run->progress.state = RUN_LIVE;
    caller_label(&owner->caller, (const struct sockaddr *)&owner->address, run->progress.by);
    run->progress.active_us = clock_wall_us();
    run->heard_ms = uv_now(&run->server->loop);
    commit_soon(run);
    if (log_allowed(&run->server->log_limit)) {
        log_line(LOG_INFO, "opened run=%s seq=%" PRIu64 " peer=%s by=%s", run->id,
                 run->progress.seq, owner->peer, run->progress.by);
    }
}

/* The totals that a sender reports after a gap may be lower, but a counter must never fall. */
static void count_since(_Atomic uint64_t *counter, uint64_t before, uint64_t now) {
    counter_add(counter, larger(now, before) - before);
}

static void count_frames(struct live_run *run) {
    struct judge_totals totals = judge_totals(run->judge);
    count_since(&run->server->counters.frames_total, run->counted.frames, totals.frames);
    count_since(&run->server->counters.contacts_total, run->counted.contacts, totals.contacts);
    run->counted = totals;
}

void live_detach(struct live_run *run, enum run_state state) {
    assert(run->owner && run->owner->run == run && state != RUN_LIVE);
    count_frames(run);
    if (state == RUN_CLOSED) {
        judge_close(run->judge);
        run->progress.active_us = run->server->now_us;
    }
    run->owner->run = NULL;
    run->owner = NULL;
    run->progress.state = state;
    commit_soon(run);
    commit_hurry(run);
    if (log_allowed(&run->server->log_limit)) {
        log_line(LOG_INFO, "%s run=%s seq=%" PRIu64 " by=%s",
                 state == RUN_CLOSED ? "closed" : "disconnected", run->id, run->progress.seq,
                 run->progress.by);
    }
}

void live_note_activity(struct live_run *run, bool changed) {
    int64_t now_us = run->server->now_us;
    run->heard_ms = uv_now(&run->server->loop);
    if (changed || llabs(now_us - run->progress.active_us) >= ACTIVITY_GRAIN_US) {
        run->progress.active_us = now_us;
        count_frames(run);
        commit_soon(run);
    }
}
