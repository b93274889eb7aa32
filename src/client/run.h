/* The inside of a simhealth_run, for src/client alone. */
#pragma once

#include "base/address.h"
#include "base/table.h"
#include "client/inspect.h"
#include "client/outbox.h"
#include "wire/writer.h"

#include <pthread.h>
#include <sys/types.h>

/* An ended episode or an attachment that a gap may have to carry, until it is acknowledged. */
struct keepsake {
    struct keepsake *next;
    uint64_t seq;
    uint32_t attachment_pieces; /* 0 for an episode */
    size_t size;
    uint8_t bytes[]; /* ready for the wire */
};

struct gap {
    bool open;        /* messages are being dropped */
    bool every_world; /* and it is not known which worlds the daemon lacks */
    uint64_t after_seq;
    struct keepsake *first;
    struct keepsake *last;
    size_t kept_bytes;
};

struct sender {
    pthread_t thread;
    int wake_fd;
    struct address address;
    char *server;
    struct buf greeting; /* the preamble and `open` */
    uint64_t attempts_begun;
    uint64_t attempts_failed; /* the number of the latest that did */
    uint32_t waiters;         /* calls that are waiting for an acknowledgement */
    bool retry_now;
    bool resolving;
    bool closing;
    bool stopping;
    bool abandoned; /* the run was closed during a name look-up, and the thread must free it */
};

struct simhealth_run {
    char id[WIRE_MAX_RUN_ID_BYTES + 1];
    /* A page that reads 0 in a forked child; without it, each call compares process ids. */
    uint8_t *fork_mark;
    pid_t process;
    void (*log)(void *context, const char *message);
    void *log_context;
    size_t buffer_bytes;
    bool block_when_full;
    bool has_sender;

    /* Guards the rest. It is never held across a network call or the log callback. */
    pthread_mutex_t lock;
    pthread_cond_t progress;
    struct judge *judge;
    struct buf message;
    struct buf extras;             /* a frame's faults and fit readings */
    struct table sent_attachments; /* the hashes of their contents, and of their places */
    simhealth_link link;
    bool closed; /* the daemon, or the recording, has it all */
    uint64_t seq;
    uint64_t durable_seq;
    uint64_t dropped_frames;
    struct error trouble;
    bool trouble_untold; /* to be logged once the lock is released */
    struct outbox outbox;
    struct gap gap;
    struct sender sender;
    int record_fd;
    struct buf recording;
};

void run_lock(simhealth_run *run);
void run_unlock(simhealth_run *run);
/* Without the lock. */
void run_log(const simhealth_run *run, const char *message);
void run_log_warnings(const simhealth_run *run, const cJSON *warnings);
void run_free(simhealth_run *run);
/* For the caller to free. */
struct part *run_convert_parts(const simhealth_part *given, size_t count, struct error *error);
simhealth_verdict run_verdict(const simhealth_run *run, uint32_t world);

/* All of the following need the lock. */

/* Whether messages go anywhere. */
bool stream_is_live(const simhealth_run *run);
/* Before a message is judged: waits for room, or opens a gap if there is none. */
void stream_admit(simhealth_run *run);
/* After it was: counts `count` messages, and queues their bytes unless a gap is open. */
void stream_put(simhealth_run *run, enum chunk_kind kind, const struct buf *bytes, uint32_t count);
/* After a failure, since the simulator may not live much longer. */
void stream_hurry(simhealth_run *run);
void stream_put_parts(simhealth_run *run, struct wire_parts parts);
void stream_acknowledge(simhealth_run *run, uint64_t durable_seq);
/* On a new connection, whose daemon has everything up to `durable_seq`. */
void stream_resume(simhealth_run *run, uint64_t durable_seq);
/* From now on the run only judges. */
void stream_give_up(simhealth_run *run, const struct error *why);

void gap_open(simhealth_run *run, bool every_world);
/* Queues the judge's word for all that was dropped. Without memory the gap stays open. */
void gap_close(simhealth_run *run);
bool gap_has_room(const simhealth_run *run, bool for_a_failure);
bool gap_keep(simhealth_run *run, const struct buf *bytes, uint64_t seq,
              uint32_t attachment_pieces);
/* The judge's `episode_ended` effect. */
void gap_keep_episode(void *context, const struct world *world, enum ended_by ended_by);
void gap_release(struct gap *gap, uint64_t durable_seq);

bool recorder_open(simhealth_run *run, const char *path, struct error *error);
void recorder_put(simhealth_run *run, const struct buf *bytes);
void recorder_flush(simhealth_run *run);
void recorder_finish(simhealth_run *run);

bool sender_start(simhealth_run *run, struct error *error);
void sender_wake(const simhealth_run *run);
