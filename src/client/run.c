/* A run's memory, lock and log, and what becomes of it in a forked child. */
#include "client/run.h"

#include "base/condition.h"
#include "base/minmax.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* The kernel rounds this up to a page. */
#define FORK_MARK_BYTES 1
/* A smaller `buffer_bytes` is raised to this, so that a batch has room for a message. */
#define MIN_BUFFER_BYTES 256

static void init_lock(simhealth_run *run) {
    condition_init(&run->progress);
    pthread_mutex_init(&run->lock, NULL);
    run->process = getpid();
    if (run->fork_mark) {
        *run->fork_mark = 1;
    }
}

/* Reading this page is cheaper than a getpid at each frame. NULL if the kernel lacks the means. */
static uint8_t *new_fork_mark(void) {
    void *page =
        mmap(NULL, FORK_MARK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) {
        return NULL;
    }
    if (madvise(page, FORK_MARK_BYTES, MADV_WIPEONFORK) != 0) {
        munmap(page, FORK_MARK_BYTES);
        return NULL;
    }
    return page;
}

/*
 * A forked child has no sender thread. If the fork gave up waiting for it (see fork_gate.h), it may
 * have held the lock or been changing the lists, so those are forgotten rather than freed. So are
 * the descriptors, whose numbers the child may have reused.
 */
static void leave_parents_stream(simhealth_run *run) {
    init_lock(run);
    run->link = SIMHEALTH_LOCAL;
    run->has_sender = false;
    run->sender.wake_fd = run->record_fd = -1;
    run->trouble.code = ERROR_NONE;
    run->outbox = (struct outbox){0};
    run->gap = (struct gap){0};
    run->catch_up = (struct catch_up){0};
}

void run_lock(simhealth_run *run) {
    if (run->fork_mark ? !*run->fork_mark : run->process != getpid()) {
        leave_parents_stream(run);
    }
    pthread_mutex_lock(&run->lock);
}

void run_unlock(simhealth_run *run) {
    bool unlogged = run->trouble_unlogged;
    run->trouble_unlogged = false;
    pthread_mutex_unlock(&run->lock);
    /* A recording fails only once, so its error can be read without the lock. */
    if (unlogged) {
        run_log(run, run->trouble.message);
    }
}

bool run_end_call(simhealth_run *run, bool ok, const struct error *cause, simhealth_error *error) {
    run_unlock(run);
    if (!ok) {
        client_export_error(cause, error);
    }
    return ok;
}

simhealth_run *run_new(const simhealth_options *options) {
    simhealth_run *run = calloc(1, sizeof *run);
    if (!run) {
        return NULL;
    }
    run->sender.wake_fd = run->record_fd = -1;
    run->log = options->log;
    run->log_context = options->log_context;
    run->block_when_full = options->block_when_full;
    run->buffer_bytes = larger(options->buffer_bytes, MIN_BUFFER_BYTES);
    run->fork_mark = new_fork_mark();
    init_lock(run);
    outbox_init(&run->outbox, run->buffer_bytes);
    return run;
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
    gap_free(run);
    table_free(&run->sent_attachments);
    findings_free(&run->findings);
    buf_free(&run->message);
    buf_free(&run->extras);
    buf_free(&run->recording);
    buf_free(&run->sender.greeting);
    free(run->sender.server);
    pthread_cond_destroy(&run->progress);
    pthread_mutex_destroy(&run->lock);
    free(run);
}

void run_log(const simhealth_run *run, const char *message) {
    if (run->log) {
        run->log(run->log_context, message);
    }
}

void run_log_warnings(const simhealth_run *run, const cJSON *warnings) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, warnings) {
        if (cJSON_IsString(item)) {
            run_log(run, item->valuestring);
        }
    }
}

const char *simhealth_version(void) {
    return SIMHEALTH_VERSION;
}

const char *simhealth_run_id(const simhealth_run *run) {
    return run->id;
}

const struct judge *client_judge(const simhealth_run *run) {
    return run->judge;
}

bool client_export_error(const struct error *error, simhealth_error *out) {
    if (out) {
        snprintf(out->code, sizeof out->code, "%s", error_code_name(error->code));
        snprintf(out->message, sizeof out->message, "%s", error->code ? error->message : "");
    }
    return false;
}

bool client_import_error(const simhealth_error *error, struct error *out) {
    return error_set(out, error_code_named(error->code), "%s", error->message);
}
