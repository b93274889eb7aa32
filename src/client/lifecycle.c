/* Opening a run, waiting for its delivery, closing it, and what becomes of it in a forked child. */
#include "client/run.h"

#include "base/clock.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#define FORK_MARK_BYTES 1
#define MIN_BUFFER_BYTES 256
#define LONGEST_WAIT_S 1e9
/* Time enough to look up a numeric address. */
#define RESOLVER_GRACE_S 0.1

static void init_lock(simhealth_run *run) {
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&run->progress, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&run->lock, NULL);
    run->process = getpid();
    if (run->fork_mark) {
        *run->fork_mark = 1;
    }
}

static uint8_t *new_fork_mark(void) {
    void *page =
        mmap(NULL, FORK_MARK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED && madvise(page, FORK_MARK_BYTES, MADV_WIPEONFORK) != 0) {
        munmap(page, FORK_MARK_BYTES);
        return NULL;
    }
    return page == MAP_FAILED ? NULL : page;
}

/*
 * The sender did not come along, and may have held the lock or been changing its lists, so those
 * are forgotten rather than freed. So are the descriptors, which the child may have reused.
 */
static void leave_parents_stream(simhealth_run *run) {
    init_lock(run);
    run->link = SIMHEALTH_LOCAL;
    run->has_sender = false;
    run->sender.wake_fd = run->record_fd = -1;
    run->trouble.code = ERROR_NONE;
    run->outbox = (struct outbox){0};
    run->gap = (struct gap){0};
}

void run_lock(simhealth_run *run) {
    if (run->fork_mark ? !*run->fork_mark : run->process != getpid()) {
        leave_parents_stream(run);
    }
    pthread_mutex_lock(&run->lock);
}

void run_unlock(simhealth_run *run) {
    bool untold = run->trouble_untold;
    run->trouble_untold = false;
    pthread_mutex_unlock(&run->lock);
    /* A recording's trouble is final, so nothing changes it now. */
    if (untold) {
        run_log(run, run->trouble.message);
    }
}

void run_free(simhealth_run *run) {
    if (run->sender.wake_fd >= 0) {
        close(run->sender.wake_fd);
    }
    if (run->record_fd >= 0) {
        close(run->record_fd);
    }
    if (run->fork_mark) {
        munmap(run->fork_mark, FORK_MARK_BYTES);
    }
    judge_free(run->judge);
    outbox_clear(&run->outbox);
    gap_release(&run->gap, UINT64_MAX);
    table_free(&run->sent_attachments);
    buf_free(&run->message);
    buf_free(&run->extras);
    buf_free(&run->recording);
    buf_free(&run->sender.greeting);
    free(run->sender.server);
    pthread_cond_destroy(&run->progress);
    pthread_mutex_destroy(&run->lock);
    free(run);
}

static uint64_t random_u64(void) {
    uint64_t value = 0;
    if (getrandom(&value, sizeof value, GRND_NONBLOCK) != sizeof value) {
        int64_t seed[] = {clock_wall_us(), clock_monotonic_ns(), getpid()};
        value = hash_bytes(seed, sizeof seed);
    }
    return value;
}

static cJSON *parse_written(struct buf *text, struct error *error) {
    cJSON *json = text->failed ? NULL : json_parse((const char *)text->data, text->size, error);
    if (text->failed) {
        error_no_memory(error);
    }
    buf_free(text);
    return json;
}

/* Parts that do not fit in `open` are left in open->parts, to follow it. */
static bool write_greeting(simhealth_run *run, struct wire_open *open, const char *token,
                           struct error *error) {
    struct buf policy_text = {0};
    policy_put_json(&policy_text, NULL, judge_policy(run->judge));
    cJSON *policy = parse_written(&policy_text, error);
    if (!policy) {
        return false;
    }
    struct buf *greeting = &run->sender.greeting;
    struct wire_open sent = *open;
    sent.policy = policy;
    for (int tries = 0; tries == 0 || (tries == 1 && greeting->size > WIRE_MAX_JSON_BYTES);
         tries++) {
        sent.parts.count = tries == 0 ? open->parts.count : 0;
        buf_clear(greeting);
        wire_put_preamble(greeting);
        wire_put_open(greeting, WIRE_BINARY, &sent, token);
    }
    open->parts.count -= sent.parts.count;
    cJSON_Delete(policy);
    if (greeting->size > WIRE_MAX_JSON_BYTES) {
        return error_set(error, ERROR_TOO_LARGE, "the policy and tags are past the limit of 4 MiB");
    }
    return !greeting->failed || error_no_memory(error);
}

/* Without a daemon to say so, the same warnings come from here. */
static void log_own_warnings(const simhealth_run *run) {
    struct buf text = {0};
    struct error ignored;
    parts_put_warnings(&text, NULL, judge_parts(run->judge), judge_dt_s(run->judge));
    cJSON *warnings = parse_written(&text, &ignored);
    run_log_warnings(run, warnings);
    cJSON_Delete(warnings);
}

static bool start_stream(simhealth_run *run, const simhealth_options *options,
                         struct wire_open open, struct error *error) {
    char stream[33];
    bool started = false;
    if (options->record_path) {
        /* No made-up id, so that each sending of the file is a new run. */
        started = write_greeting(run, &open, NULL, error) &&
                  recorder_open(run, options->record_path, error);
    } else {
        snprintf(stream, sizeof stream, "%016" PRIx64 "%016" PRIx64, random_u64(), random_u64());
        open.run = run->id;
        open.stream = stream;
        open.resume = true;
        const char *token = options->token && *options->token ? options->token : NULL;
        run->sender.server = strdup(options->server);
        started = (run->sender.server || error_no_memory(error)) &&
                  address_parse(options->server, &run->sender.address, error) &&
                  text_check("token", token, NAME_MAX_BYTES, error) &&
                  write_greeting(run, &open, token, error) && sender_start(run, error);
    }
    if (started) {
        run_lock(run);
        stream_put_parts(run, open.parts);
        run_unlock(run);
    }
    return started;
}

static bool start_run(simhealth_run *run, const simhealth_options *options,
                      const struct part *parts, struct error *error) {
    struct wire_tag tags[WIRE_MAX_TAGS];
    for (size_t i = 0; i < options->tag_count && i < WIRE_MAX_TAGS; i++) {
        tags[i] = options->tags ? (struct wire_tag){options->tags[i].key, options->tags[i].value}
                                : (struct wire_tag){0};
    }
    struct wire_open open = {.name = options->name,
                             .run = options->run,
                             .engine = options->engine,
                             .worlds = options->worlds,
                             .dt_s = options->dt_s,
                             .tags = tags,
                             .tag_count = options->tag_count,
                             .parts = {parts, options->part_count}};
    struct judge_effects effects = {.context = run, .episode_ended = gap_keep_episode};
    struct policy *policy = wire_check_open(&open, error)
                                ? policy_from_text(options->policy, options->profile, error)
                                : NULL;
    run->judge = policy ? judge_new(policy, open.worlds, open.dt_s, &effects, error) : NULL;
    if (!run->judge || !judge_set_parts(run->judge, parts, options->part_count, error)) {
        return false;
    }
    if (options->run) {
        snprintf(run->id, sizeof run->id, "%s", options->run);
    } else {
        wire_make_run_id(clock_wall_us(), random_u64(), run->id);
    }
    if (options->record_path || !options->server) {
        log_own_warnings(run);
    }
    return !(options->record_path || options->server) || start_stream(run, options, open, error);
}

static simhealth_run *open_run(const simhealth_options *options, struct error *error) {
    if (!options || options->struct_size != sizeof *options) {
        error_set(error, ERROR_BAD_FIELD,
                  "options must come from this version's simhealth_default_options()");
        return NULL;
    }
    simhealth_run *run = calloc(1, sizeof *run);
    if (!run) {
        error_no_memory(error);
        return NULL;
    }
    run->sender.wake_fd = run->record_fd = -1;
    run->log = options->log;
    run->log_context = options->log_context;
    run->block_when_full = options->block_when_full;
    run->buffer_bytes =
        options->buffer_bytes > MIN_BUFFER_BYTES ? options->buffer_bytes : MIN_BUFFER_BYTES;
    run->fork_mark = new_fork_mark();
    init_lock(run);
    outbox_init(&run->outbox, run->buffer_bytes);
    struct part *parts = run_convert_parts(options->parts, options->part_count, error);
    bool started = parts && start_run(run, options, parts, error);
    free(parts);
    if (!started) {
        run_free(run);
        return NULL;
    }
    return run;
}

simhealth_run *simhealth_open(const simhealth_options *options, simhealth_error *error) {
    struct error cause;
    simhealth_run *run = open_run(options, &cause);
    if (!run) {
        client_export_error(&cause, error);
    }
    return run;
}

static struct timespec deadline_after(double timeout_s) {
    double wait_s = timeout_s > LONGEST_WAIT_S ? LONGEST_WAIT_S : timeout_s > 0 ? timeout_s : 0;
    int64_t at_ns = clock_monotonic_ns() + (int64_t)(wait_s * 1e9);
    return (struct timespec){at_ns / 1000000000, at_ns % 1000000000};
}

static bool wait_for_progress(simhealth_run *run, const struct timespec *deadline) {
    return pthread_cond_timedwait(&run->progress, &run->lock, deadline) == 0;
}

static void report_delivery(const simhealth_run *run, bool timed_out, simhealth_delivery *out) {
    if (!out) {
        return;
    }
    *out = (simhealth_delivery){.link = run->link,
                                .seq = run->seq,
                                .durable_seq = run->durable_seq,
                                .dropped_frames = run->dropped_frames,
                                .buffered_bytes = run->outbox.buffered_bytes};
    struct error trouble = run->trouble;
    if (timed_out && !trouble.code) {
        error_set(&trouble, ERROR_TIMED_OUT, "simhealthd at %s did not acknowledge in time",
                  run->sender.server);
    }
    client_export_error(&trouble, &out->trouble);
}

void simhealth_get_delivery(simhealth_run *run, simhealth_delivery *delivery) {
    run_lock(run);
    report_delivery(run, false, delivery);
    run_unlock(run);
}

static void hurry_sender(simhealth_run *run) {
    run->sender.waiters++;
    run->sender.retry_now = run->link != SIMHEALTH_CONNECTED;
    sender_wake(run);
}

static bool is_delivered(const simhealth_run *run, uint64_t seq) {
    return run->link == SIMHEALTH_LOCAL ||
           (run->link == SIMHEALTH_CONNECTED && run->durable_seq >= seq);
}

bool simhealth_sync(simhealth_run *run, double timeout_s, simhealth_delivery *delivery) {
    struct timespec deadline = deadline_after(timeout_s);
    run_lock(run);
    uint64_t seq = run->seq;
    if (run->has_sender) {
        /* The very first attempt is fresh enough, and may take long to fail. */
        uint64_t stale_attempts =
            run->link == SIMHEALTH_CONNECTING ? 0 : run->sender.attempts_begun;
        hurry_sender(run);
        while (!is_delivered(run, seq) && stream_is_live(run) &&
               run->sender.attempts_failed <= stale_attempts && wait_for_progress(run, &deadline)) {
        }
        run->sender.waiters--;
    } else if (stream_is_live(run)) {
        recorder_flush(run);
    }
    bool delivered = is_delivered(run, seq);
    report_delivery(run, !delivered, delivery);
    run_unlock(run);
    return delivered;
}

/* Releases the lock, and frees the run or leaves that to its thread. */
static void stop_sender(simhealth_run *run) {
    struct timespec grace = deadline_after(RESOLVER_GRACE_S);
    pthread_t thread = run->sender.thread;
    run->sender.stopping = true;
    sender_wake(run);
    while (run->sender.resolving && wait_for_progress(run, &grace)) {
    }
    bool abandoned = run->sender.abandoned = run->sender.resolving;
    run_unlock(run);
    if (abandoned) {
        pthread_detach(thread);
    } else {
        pthread_join(thread, NULL);
        run_free(run);
    }
}

bool simhealth_close(simhealth_run *run, double timeout_s, simhealth_delivery *delivery) {
    if (!run) {
        return true;
    }
    struct timespec deadline = deadline_after(timeout_s);
    run_lock(run);
    if (run->has_sender) {
        run->sender.closing = true;
        hurry_sender(run);
        while (!run->closed && stream_is_live(run) && wait_for_progress(run, &deadline)) {
        }
    } else if (stream_is_live(run)) {
        recorder_finish(run);
    }
    bool delivered = run->closed || run->link == SIMHEALTH_LOCAL;
    report_delivery(run, !delivered, delivery);
    if (run->has_sender) {
        stop_sender(run);
    } else {
        run_unlock(run);
        run_free(run);
    }
    return delivered;
}
