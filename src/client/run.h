/*
 * The inside of a simhealth_run, for src/client alone.
 *
 * A run judges each message in the caller's thread and numbers it: `seq` counts the messages so
 * far, and a stretch as its steps. The message then goes to a recording, or waits in the outbox
 * until the daemon acknowledges it: `durable_seq` counts those. If the outbox is full, messages are
 * dropped, which is a gap.
 *
 * The caller's threads and the run's one sender thread share the run under its one lock. That is
 * never held across a network call or the log callback.
 */
#pragma once

#include "base/address.h"
#include "base/table.h"
#include "client/gap.h"
#include "client/outbox.h"
#include "wire/writer.h"

#include <pthread.h>
#include <sys/types.h>

struct sender {
    /* Fixed once simhealth_open returns. */
    pthread_t thread;
    int wake_fd; /* an eventfd that ends the thread's poll */
    struct address address;
    char *server;        /* the address as it was given, for messages */
    struct buf greeting; /* the preamble and `open` */
    bool has_launch;

    /* Guarded by the run's lock. */
    uint64_t attempts_begun; /* to connect */
    uint64_t failed_attempt; /* the number of the latest, if it failed before `opened`; else 0 */
    uint32_t waiters;        /* calls that are waiting for an acknowledgement */
    bool was_accepted;       /* some daemon has answered `open` */
    bool spool_logged;       /* the user knows that the spool's file cannot be written */
    bool retry_now;          /* skip the pause before the next attempt */
    bool resolving;          /* the thread is in a name look-up, which cannot be interrupted */
    bool closing;            /* send `close` after the last message */
    bool stopping;           /* end the thread, whatever is still unsent */
    bool abandoned; /* the run was closed during a name look-up, and the thread must free it */
};

struct simhealth_run {
    /* Fixed once simhealth_open returns, except in a forked child. */
    char id[WIRE_MAX_RUN_ID_BYTES + 1];
    /* A page that reads 0 in a forked child; without it, each call compares process ids. */
    uint8_t *fork_mark;
    pid_t process;
    void (*log)(void *context, const char *message);
    void *log_context;
    size_t buffer_bytes;
    bool block_when_full;
    bool has_sender;

    /* Guards the rest. */
    pthread_mutex_t lock;
    /* Broadcast at each acknowledgement, failed attempt, refusal and end of a name look-up. */
    pthread_cond_t progress;
    struct judge *judge;
    struct buf message;            /* the one being encoded */
    struct buf extras;             /* a frame's faults and fit readings */
    struct table sent_attachments; /* the hashes of their contents, and of their places */
    uint64_t over_quota_bytes;     /* the daemon drops new ones from this size up; or 0 */
    struct findings findings;
    simhealth_link link;
    bool closed; /* the daemon, or the recording, has it all */
    uint64_t seq;
    uint64_t durable_seq; /* never past `seq` */
    uint64_t dropped_frames;
    struct error trouble;  /* why the link is down, if it is */
    bool trouble_unlogged; /* run_unlock logs it */
    bool quota_logged;
    struct outbox outbox;
    struct gap gap;
    struct catch_up catch_up;
    struct sender sender;
    int record_fd;        /* or -1 */
    struct buf recording; /* not yet written to it */
};

/* These are called without the lock. */

/* A run with no judge and no stream yet, or NULL if memory is short. */
simhealth_run *run_new(const simhealth_options *options);
/* No other thread may still use the run. */
void run_free(simhealth_run *run);
/* In a forked child, this first turns the run into one that only judges. */
void run_lock(simhealth_run *run);
/* Calls the user's log callback, if there is one. */
void run_log(const simhealth_run *run, const char *message);
/* Logs each string of a JSON array, which may be NULL. */
void run_log_warnings(const simhealth_run *run, const cJSON *warnings);
/* Takes up a reply's `over_quota_bytes`, which is NaN if it has none, and tells the user once. */
void attach_note_quota(simhealth_run *run, double over_quota_bytes);
/* The parts as the judge takes them, for the caller to free. The names are not copied. */
struct part *run_convert_parts(const simhealth_part *given, size_t count, struct error *error);
/* Starts the thread, which needs the address and the greeting. Errors are ERROR_NO_RESOURCES. */
bool sender_start(simhealth_run *run, struct error *error);
/* Creates the file and begins it with the greeting. Errors are ERROR_BAD_FILE. */
bool recorder_open(simhealth_run *run, const char *path, struct error *error);

/* All of the following need the lock. */

/* Afterwards it logs a recording's failure, if there is a new one. */
void run_unlock(simhealth_run *run);
/* Ends a public call: unlocks, and unless `ok` copies `cause` to the user's error. Returns `ok`. */
bool run_end_call(simhealth_run *run, bool ok, const struct error *cause, simhealth_error *error);
/* SIMHEALTH_UNKNOWN for a world that has had no frame, or does not exist. */
simhealth_verdict run_verdict(const simhealth_run *run, uint32_t world);
/* Makes the sender thread look at the run again. */
void sender_wake(const simhealth_run *run);

/* Whether every daemon so far has refused the run. It may yet be accepted, but nobody waits. */
bool stream_is_turned_away(const simhealth_run *run);
/* Whether a call that finds no room should wait for some. */
bool stream_may_wait(const simhealth_run *run);
/* Whether messages go anywhere. */
bool stream_is_live(const simhealth_run *run);
/*
 * Before a message changes a world, or GAP_PARTS: opens a gap if the outbox is full, or waits for
 * room, unlocked.
 */
void stream_admit(simhealth_run *run, uint32_t world);
/* Afterwards: counts `count` messages, and queues their bytes unless a gap is open. */
void stream_put(simhealth_run *run, enum chunk_kind kind, const struct buf *bytes, uint32_t count);
/* Sends or writes what is queued at once: after a failure, the simulator may soon exit. */
void stream_hurry(simhealth_run *run);
/* Puts as many messages as the parts need. */
void stream_put_parts(simhealth_run *run, struct wire_parts parts);
/* Frees what the daemon now has, and wakes the calls that wait for it. */
void stream_acknowledge(simhealth_run *run, uint64_t durable_seq);
/* On a new connection, whose daemon has everything up to `durable_seq`. */
void stream_resume(simhealth_run *run, uint64_t durable_seq);
/* From now on the run only judges. */
void stream_give_up(simhealth_run *run, const struct error *why);

/* A failure in any of these three ends the recording, by stream_give_up. */

/* Buffers the bytes, and writes once there are enough. */
void recorder_put(simhealth_run *run, const struct buf *bytes);
/* Writes what is buffered, which then counts as durable. */
void recorder_flush(simhealth_run *run);
/* Appends `close`, and syncs the file to disk. */
void recorder_finish(simhealth_run *run);
