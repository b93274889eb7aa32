/* `simhealth run`: steps a model as `check` does, and streams it to a daemon or a file. */
#include "base/clock.h"
#include "base/text.h"
#include "cli/interrupt.h"
#include "cli/model/model_mains.h"
#include "cli/model/stepping.h"
#include "cli/net/endpoint.h"
#include "cli/output/print.h"
#include "wire/message.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* How long each wait for the daemon lasts, between updates of the progress line. */
#define SYNC_SLICE_S 0.2
/* Long enough for a daemon to be restarted in mid-run. */
#define OUTAGE_S 30
/* How long a busy daemon may take to answer `open`. A failed connection is reported at once. */
#define OPEN_S 15

/*
 * The library's warnings, which come from its sender thread. They are held back until the first
 * connection succeeds, because if it fails they would only repeat the error.
 */
struct log {
    pthread_mutex_t lock;
    bool released;
    struct buf held; /* each ends with a NUL */
};

struct stream {
    struct stepping stepping;
    simhealth_options options;
    struct endpoint endpoint;
    struct log log;
    struct buf tags;
    char name[NAME_MAX_BYTES + 1];
};

static void log_message(void *context, const char *message) {
    struct log *log = context;
    pthread_mutex_lock(&log->lock);
    if (log->released) {
        print_note("warning: %s", message);
    } else {
        buf_put(&log->held, message, strlen(message) + 1);
    }
    pthread_mutex_unlock(&log->lock);
}

static void log_release(struct log *log) {
    pthread_mutex_lock(&log->lock);
    const char *held = (const char *)log->held.data;
    for (size_t at = 0; at < log->held.size; at += strlen(held + at) + 1) {
        print_note("warning: %s", held + at);
    }
    log->released = true;
    pthread_mutex_unlock(&log->lock);
}

static bool read_tags(struct stream *stream, struct error *error) {
    const char *pair = NULL;
    for (size_t i = 0; (pair = args_text_at(stream->stepping.args, "tag", i)); i++) {
        simhealth_tag *tag = buf_extend(&stream->tags, sizeof *tag);
        if (!tag) {
            return error_no_memory(error);
        }
        size_t length = strcspn(pair, "=");
        *tag = (simhealth_tag){.key = strndup(pair, length), .value = pair + length + 1};
        stream->options.tags = (const simhealth_tag *)stream->tags.data;
        stream->options.tag_count++;
        if (!tag->key) {
            return error_no_memory(error);
        }
    }
    return true;
}

static const char *name_from_path(struct stream *stream, const char *path) {
    const char *file = basename(path);
    const char *dot = strrchr(file, '.');
    size_t length = strlen(file);
    if (dot && dot > file) {
        length = (size_t)(dot - file);
    }
    length = text_valid_prefix(file, length);
    snprintf(stream->name, sizeof stream->name, "%.*s", (int)length, file);
    return length ? stream->name : NULL;
}

static bool same_file(const char *path, const char *other) {
    struct stat a;
    struct stat b;
    if (!path || !other || stat(path, &a) != 0 || stat(other, &b) != 0) {
        return false;
    }
    return S_ISREG(a.st_mode) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool read_options(struct stream *stream, struct error *error) {
    const struct args *args = stream->stepping.args;
    simhealth_options *options = &stream->options;
    options->name = args_text(args, "name");
    if (!options->name) {
        options->name = name_from_path(stream, args->operands[0]);
    }
    options->run = args_text(args, "run");
    options->record_path = args_text(args, "record");
    if (same_file(options->record_path, args->operands[0]) ||
        same_file(options->record_path, args_text(args, "policy"))) {
        return error_set(error, ERROR_BAD_USAGE,
                         "--record would overwrite %s, which this command reads",
                         options->record_path);
    }
    options->block_when_full = true;
    options->log = log_message;
    options->log_context = &stream->log;
    options->server = options->token = NULL;
    if (!options->record_path) {
        if (!endpoint_from_args(&stream->endpoint, args, error)) {
            return false;
        }
        options->server = stream->endpoint.server;
        if (stream->endpoint.token[0]) {
            options->token = stream->endpoint.token;
        }
    }
    return read_tags(stream, error);
}

static bool delivery_error(const simhealth_delivery *delivery, struct error *error) {
    bool refused = delivery->link == SIMHEALTH_REFUSED;
    return error_set(error, refused ? ERROR_REFUSED : ERROR_UNREACHABLE, "%s",
                     delivery->trouble.message);
}

static bool connect_first(struct stream *stream, struct error *error) {
    simhealth_delivery delivery;
    if (!simhealth_sync(simulation_run(stream->stepping.run.simulation), OPEN_S, &delivery)) {
        return delivery_error(&delivery, error);
    }
    log_release(&stream->log);
    return true;
}

/* Waits until the daemon has stored everything. Gives up after OUTAGE_S without progress. */
static bool drain(struct stream *stream, struct error *error) {
    simhealth_delivery delivery;
    uint64_t durable_seq = UINT64_MAX;
    int64_t deadline_ns = 0;
    while (
        !simhealth_sync(simulation_run(stream->stepping.run.simulation), SYNC_SLICE_S, &delivery)) {
        if (delivery.durable_seq != durable_seq) {
            durable_seq = delivery.durable_seq;
            deadline_ns = clock_monotonic_ns() + OUTAGE_S * INT64_C(1000000000);
        }
        bool hopeless = delivery.link == SIMHEALTH_REFUSED ||
                        (delivery.link == SIMHEALTH_RETRYING && interrupt_pending());
        if (hopeless || clock_monotonic_ns() > deadline_ns) {
            return delivery_error(&delivery, error);
        }
        print_progress("Waiting for the daemon: %" PRIu64 " of %" PRIu64 " messages stored",
                       delivery.durable_seq, delivery.seq);
        usleep((useconds_t)(SYNC_SLICE_S * 1e6));
    }
    return true;
}

/* With a full buffer the library would block for ever, so wait here first, with a deadline. */
static bool keep_pace(struct stream *stream, struct error *error) {
    simhealth_delivery delivery;
    simhealth_get_delivery(simulation_run(stream->stepping.run.simulation), &delivery);
    bool behind = delivery.buffered_bytes > stream->options.buffer_bytes / 2;
    if (behind || delivery.link == SIMHEALTH_REFUSED) {
        return drain(stream, error);
    }
    return true;
}

static bool drain_and_close(struct stream *stream, struct error *error) {
    if (!drain(stream, error)) {
        return false;
    }
    simhealth_delivery delivery;
    bool closed = simulation_close(stream->stepping.run.simulation, OUTAGE_S, &delivery);
    stream->stepping.run.simulation = NULL;
    if (!closed) {
        return delivery_error(&delivery, error);
    }
    return true;
}

/* What was judged here is reported even if it could not all be stored. */
static int step_and_store(struct stream *stream) {
    struct stepping *stepping = &stream->stepping;
    struct error error;
    struct error trouble;
    if (!read_options(stream, &error) || !stepping_open(stepping, &stream->options, &error) ||
        !connect_first(stream, &error)) {
        return print_error(&error);
    }
    bool stored = true;
    while (stored && stepping_goes_on(stepping)) {
        if (!stepping_step(stepping, &error)) {
            return print_error(&error);
        }
        stored = keep_pace(stream, &trouble);
    }
    if (!stepping_conclude(stepping, &error)) {
        return print_error(&error);
    }
    char id[WIRE_MAX_RUN_ID_BYTES + 1];
    snprintf(id, sizeof id, "%s", simhealth_run_id(simulation_run(stepping->run.simulation)));
    if (stored) {
        stored = drain_and_close(stream, &trouble);
    }

    const char *record_path = stream->options.record_path;
    int status = stepping_report(stepping, stored && !record_path ? id : NULL);
    if (!stored) {
        error_context(&trouble, "the run is only partly stored");
        return print_error(&trouble);
    }
    if (record_path && !args_has(stepping->args, "json")) {
        print_newline();
        print_line(STYLE_PLAIN, "Recorded in %s", record_path);
    }
    return status;
}

int run_main(const struct args *args, const struct loader *loader) {
    struct stream stream = {
        .stepping = {.args = args, .loader = loader},
        .options = simhealth_default_options(),
        .log.lock = PTHREAD_MUTEX_INITIALIZER,
    };
    int status = step_and_store(&stream);

    stepping_free(&stream.stepping);
    for (size_t i = 0; i < stream.options.tag_count; i++) {
        free((char *)stream.options.tags[i].key);
    }
    buf_free(&stream.tags);
    buf_free(&stream.log.held);
    return status;
}
